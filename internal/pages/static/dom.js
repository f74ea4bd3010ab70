// Small helpers for the pages' scripts. Users' text only ever becomes textContent.

/**
 * Returns the element that a template is known to have.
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
 * Appends a new element.
 * @template {keyof HTMLElementTagNameMap} K
 * @param {Element} parent
 * @param {K} tag
 */
export function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent: text }));
}

/**
 * Changes text only if it differs, so that a screen reader is told once.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Calls the API, and throws the server's own words if it fails.
 * @param {string} path
 * @param {RequestInit} [init]
 * @returns {Promise<any>}
 */
export async function api(path, init) {
  const response = await fetch(`/api/v1${path}`, init);
  const body = response.status === 204 ? null : await response.json();
  if (!response.ok) throw new Error(body.detail);
  return body;
}

/**
 * Returns a request with a JSON body.
 * @param {string} method
 * @param {object} body
 */
export const json = (method, body) => ({ method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) });

/**
 * Resolves at the first of some events.
 * @param {EventTarget} target
 * @param {string[]} names
 */
export async function nextEvent(target, ...names) {
  const listening = new AbortController();
  await new Promise((resolve) => {
    for (const name of names) target.addEventListener(name, resolve, { signal: listening.signal });
  });
  listening.abort();
}

/**
 * Shows how something went, in a note: as a failure if it is an Error.
 * @param {HTMLElement} note
 * @param {unknown} outcome
 */
export function tell(note, outcome) {
  note.classList.toggle("failed", outcome instanceof Error);
  note.textContent = outcome instanceof Error ? outcome.message : String(outcome);
}

/**
 * Returns a reader of a form's fields, as they are now.
 * @param {HTMLFormElement} form
 */
export function fieldsOf(form) {
  const fields = new FormData(form);
  return (/** @type {string} */ name) => String(fields.get(name) ?? "");
}

export const speedUnit = document.documentElement.dataset.units ?? "km/h";
export const perMps = speedUnit === "mph" ? 1 / 0.44704 : 3.6;

/**
 * Writes seconds as m:ss, with so many decimals.
 * @param {number} seconds
 */
export function clock(seconds, decimals = 0) {
  const scale = 10 ** decimals;
  const cut = Math.floor(seconds * scale + 1e-6) / scale;
  return `${Math.floor(cut / 60)}:${(cut % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}
