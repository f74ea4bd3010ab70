// What the debrief's two lists share: the list of moments, and the journal.

import { addElement } from "./dom.js";

/**
 * Fills a list anew, and keeps its scroll position and the keyboard's focus. Each item needs a data-key, by which the
 * one that had the focus is found again.
 * @param {HTMLElement} list
 * @param {string} emptyText What the list says when it has no items.
 * @param {() => void} addItems
 */
export function refillList(list, emptyText, addItems) {
  const { scrollTop } = list;
  const focusedKey = keyOfFocusedItem(list);
  list.replaceChildren();
  addItems();
  if (list.childElementCount === 0) addElement(list, "li", "note", emptyText);
  list.scrollTop = scrollTop;
  if (focusedKey !== undefined) focusItem(list, focusedKey);
}

/** @param {HTMLElement} list */
function keyOfFocusedItem(list) {
  const focused = document.activeElement;
  if (!list.contains(focused)) return undefined;
  return focused?.closest("li")?.dataset.key;
}

/**
 * Gives the focus to an item's last button, or to the list if there is no such button any more.
 * @param {HTMLElement} list
 * @param {string} key
 */
function focusItem(list, key) {
  const items = [...list.querySelectorAll("li")];
  const item = items.find((candidate) => candidate.dataset.key === key);
  const buttons = item ? [...item.querySelectorAll("button")] : [];
  const target = buttons.at(-1) ?? list;
  target.focus();
}

/**
 * Adds the button that acts on an item.
 * @param {HTMLElement} item
 * @param {string} verb The button's text.
 * @param {string} subject What it acts on, for a screen reader.
 * @param {() => void} onClick
 */
export function addAction(item, verb, subject, onClick) {
  // The class "edits" hides the button from a user who may not edit.
  const holder = addElement(item, "span", "edits");
  const button = addElement(holder, "button", "button small", verb);
  button.ariaLabel = `${verb}: ${subject}`;
  button.addEventListener("click", onClick);
}
