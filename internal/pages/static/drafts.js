// What has been typed into one of the editor's forms, and the list of such drafts that could not be saved.

import { addElement, find } from "./dom.js";
import { addAction } from "./lists.js";

/**
 * @typedef {object} Draft
 * @property {HTMLFormElement} form
 * @property {Map<string, string>} values The text of each field, by its name.
 * @property {string} words What was typed, without its times, in a line.
 */

/**
 * Returns what is typed in a form's fields for text. Its times and menus fill themselves, so they do not count.
 * @param {HTMLFormElement} form
 */
export function typedWords(form) {
  const inputs = [...form.querySelectorAll("input")].filter((input) => input.type === "text" && input.value !== "");
  return inputs.map((input) => input.value).join(", ");
}

/**
 * @param {HTMLFormElement} form
 * @returns {Draft}
 */
export function draftOf(form) {
  const values = new Map([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  return { form, values, words: typedWords(form) };
}

/**
 * Puts a draft back into its form.
 * @param {Draft} draft
 */
export function restoreDraft({ form, values }) {
  for (const [name, value] of values) {
    const field = form.elements.namedItem(name);
    if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement) field.value = value;
  }
}

/**
 * Lists a draft that cannot be in its form, because something else has been typed there.
 * @param {Draft} draft
 * @param {string} reason
 * @param {() => void} reopen Called when the user asks for it back.
 */
export function setDraftAside(draft, reason, reopen) {
  const item = addElement(find("#unsaved", HTMLElement), "li");
  const words = addElement(item, "div", "", draft.words);
  addElement(words, "span", "note failed", reason);
  addAction(item, "Edit", draft.words, () => {
    item.remove();
    reopen();
  });
  addAction(item, "Discard", draft.words, () => item.remove());
}
