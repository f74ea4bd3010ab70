// Brings a page that the server renders up to date, without losing what is typed in its forms.

import { find } from "./dom.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

/**
 * @param {ParentNode} form
 * @returns {Field[]}
 */
function fieldsOf(form) {
  return [.../** @type {NodeListOf<Field>} */ (form.querySelectorAll("input, textarea"))];
}

/**
 * Returns the hidden input that repeats a field's stored value, if it has one.
 * @param {Field} field
 */
function repeatOf(field) {
  const repeat = field.form?.elements.namedItem(`was_${field.name}`);
  return repeat instanceof HTMLInputElement ? repeat : undefined;
}

/** @param {Field} field */
function storedValueOf(field) {
  return repeatOf(field)?.value ?? field.defaultValue;
}

/**
 * Reports whether the user has changed a field from what is stored.
 * @param {Field} field
 */
export function isChanged(field) {
  if (field.type === "file") return field.value !== "";
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked !== field.defaultChecked;
  // A browser may write a value in its own way, as it does a time, so the stored one goes through a field too.
  const stored = /** @type {Field} */ (field.cloneNode());
  stored.value = storedValueOf(field);
  return field.value !== stored.value || field.validity.badInput;
}

/**
 * Moves the fields that the user has changed into a form's new copy. If someone else has changed one of them too, the
 * copy keeps the old count of edits seen, so that the server notices the conflict.
 * @param {HTMLFormElement} form
 * @param {HTMLFormElement} copy
 */
function carryChanges(form, copy) {
  const seen = form.querySelector("[name=seen]");
  const isSameSubject = form.dataset.subject === copy.dataset.subject;
  for (const field of fieldsOf(form).filter(isChanged)) {
    const fresh = fieldsOf(copy).find((candidate) => candidate.name === field.name);
    if (!fresh) continue;
    const isUnaffected = isSameSubject && storedValueOf(fresh) === storedValueOf(field);
    if (seen && !isUnaffected) copy.querySelector("[name=seen]")?.replaceWith(seen);
    const repeat = repeatOf(field);
    if (repeat) repeatOf(fresh)?.replaceWith(repeat);
    fresh.replaceWith(field);
  }
}

/**
 * Makes a page's new content look as the user left the old. Elements are matched by their ids.
 * @param {HTMLElement} main
 * @param {HTMLElement} fresh
 */
function carryState(main, fresh) {
  for (const element of main.querySelectorAll("form[id], details[id], [data-kept]")) {
    const copy = fresh.querySelector(`#${CSS.escape(element.id)}`);
    if (copy === element) continue; // It is inside one that is kept.
    if (element.hasAttribute("data-kept")) {
      copy?.replaceWith(element);
    } else if (element instanceof HTMLFormElement && copy instanceof HTMLFormElement) {
      carryChanges(element, copy);
    } else {
      copy?.toggleAttribute("open", element.hasAttribute("open"));
    }
  }
}

/**
 * Returns a selector for the copy of a control, if it can be told from the others.
 * @param {Element | null} control
 */
function selectorOf(control) {
  if (control?.id) return `#${CSS.escape(control.id)}`;
  const form = control?.closest("form[id]");
  const attribute = ["name", "value"].find((name) => control?.hasAttribute(name));
  if (!form || !attribute) return undefined;
  return `#${CSS.escape(form.id)} [${attribute}="${CSS.escape(control?.getAttribute(attribute) ?? "")}"]`;
}

/**
 * Replaces the page's main content with what the server now has at a path. An element with data-kept stays as it is.
 * @param {string} path
 */
export async function reloadContent(path) {
  const response = await fetch(path);
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = document.adoptNode(find("main", HTMLElement, page));
  const main = find("main", HTMLElement);

  const focused = document.activeElement;
  const focusedSelector = selectorOf(focused);
  const scrolled = [...main.querySelectorAll("[id]")].map(({ id, scrollTop }) => ({ id, scrollTop }));
  const { scrollX, scrollY } = window;
  carryState(main, fresh);
  main.replaceChildren(...fresh.childNodes);
  document.title = page.title;

  for (const { id, scrollTop } of scrolled) {
    if (scrollTop > 0) document.getElementById(id)?.scrollTo({ top: scrollTop });
  }
  window.scrollTo(scrollX, scrollY);
  const successor = focused?.isConnected ? focused : focusedSelector && document.querySelector(focusedSelector);
  if (successor instanceof HTMLElement) successor.focus({ preventScroll: true });
}
