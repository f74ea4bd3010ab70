// Asks before an upload takes the place of something that has the same name.

import { addElement } from "./dom.js";

/**
 * Takes away a form's question, if it has one.
 * @param {HTMLFormElement} form
 */
export function withdrawQuestion(form) {
  form.querySelector(".question")?.remove();
}

/**
 * Shows a question at the end of a form. It goes when it is answered, or when the form is changed.
 * @param {HTMLFormElement} form
 * @param {string} text
 * @param {() => void} replace Called if the user agrees.
 */
export function askToReplace(form, text, replace) {
  withdrawQuestion(form);
  const question = addElement(form, "p", "question notice actions");
  question.role = "alert";
  addElement(question, "span", "", text);

  /**
   * @param {string} label
   * @param {string} className
   * @param {() => void} [act]
   */
  const addAnswer = (label, className, act) => {
    const button = addElement(question, "button", className, label);
    button.type = "button";
    button.addEventListener("click", () => {
      question.remove();
      form.querySelector("button")?.focus();
      act?.();
    });
  };
  addAnswer("Replace it", "button danger", replace);
  addAnswer("Keep it", "button");
  form.addEventListener("input", () => question.remove(), { once: true });
}
