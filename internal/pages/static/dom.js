// Helpers for finding and changing the elements of a page. Users' text only ever becomes textContent.

/**
 * Returns an element that the page's template is known to have.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [root]
 * @returns {T}
 */
export function find(selector, type, root = document) {
  const found = root.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Appends a new element to a parent, and returns the new element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {Element} parent
 * @param {K} tag
 */
export function addElement(parent, tag, className = "", text = "") {
  const element = document.createElement(tag);
  element.className = className;
  element.textContent = text;
  parent.append(element);
  return element;
}

/**
 * Appends a new SVG element to a parent, and returns the new element.
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string>} [attributes]
 */
export function addSVGElement(parent, tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  setAttributes(element, attributes);
  parent.append(element);
  return element;
}

/**
 * Sets only the attributes that differ, so that the browser has less to draw again.
 * @param {Element} element
 * @param {Record<string, string>} attributes
 */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
}

/**
 * Sets an element's text only if it differs, so that a screen reader is told once.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Returns an error's message, or any other value as text.
 * @param {unknown} outcome
 */
export function messageOf(outcome) {
  return outcome instanceof Error ? outcome.message : String(outcome);
}

/**
 * Shows how something went in a status line. An Error is shown as a failure.
 * @param {HTMLElement} status
 * @param {unknown} outcome
 */
export function showStatus(status, outcome) {
  status.classList.toggle("failed", outcome instanceof Error);
  status.textContent = messageOf(outcome);
}

/**
 * Shows a failure that is not about any one form, at the top of the replay page.
 * @param {unknown} error
 */
export function showTrouble(error) {
  const notice = find("#trouble", HTMLElement);
  notice.hidden = false;
  notice.textContent = messageOf(error);
}

/**
 * Resolves when the first of some events happens.
 * @param {EventTarget} target
 * @param {string[]} names
 */
export async function nextEvent(target, ...names) {
  const listening = new AbortController();
  await new Promise((resolve) => {
    for (const name of names) {
      target.addEventListener(name, resolve, { signal: listening.signal });
    }
  });
  listening.abort();
}

/**
 * Returns a function that reads a form's fields as they were at this call. A field that is absent reads as "".
 * @param {HTMLFormElement} form
 * @returns {(name: string) => string}
 */
export function readFields(form) {
  const fields = new FormData(form);
  return (name) => String(fields.get(name) ?? "");
}

/**
 * Returns the value of the button that submitted a form, or "" if it has none.
 * @param {SubmitEvent} event
 */
export function pressedButton(event) {
  return event.submitter?.getAttribute("value") ?? "";
}
