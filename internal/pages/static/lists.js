// What the debrief's two lists share: the list of moments, and the journal.

import { addElement } from "./dom.js";
import { controlsOf, RovingFocus } from "./roving.js";

/** A list that is one stop of the Tab key, and that can be filled anew while it is in use. */
export class List {
  /**
   * @param {HTMLElement} element
   * @param {string} emptyText What the list says when it has no items.
   */
  constructor(element, emptyText) {
    this.element = element;
    this.emptyText = emptyText;
    this.roving = new RovingFocus(element, "rows");
  }

  /**
   * Fills the list anew, and keeps its scroll position and the keyboard's place. Each item needs a data-key, by which
   * that place is found again.
   * @param {() => void} addItems
   */
  refill(addItems) {
    const { element, roving } = this;
    const { scrollTop } = element;
    const hadFocus = element.contains(document.activeElement) && document.activeElement !== element;
    const oldRow = roving.rows.findIndex((row) => roving.stop && row.includes(roving.stop));
    const column = roving.stop ? roving.rows[oldRow].indexOf(roving.stop) : 0;
    const key = keyOf(roving.stop);

    element.replaceChildren();
    addItems();
    if (element.childElementCount === 0) addElement(element, "li", "note", this.emptyText);
    element.scrollTop = scrollTop;

    roving.setRows([...element.children].map(controlsOf));
    // A list with no buttons is a stop itself, so that the keyboard can scroll it.
    element.tabIndex = roving.stop ? -1 : 0;
    const sameRow = roving.rows.find((row) => keyOf(row[0]) === key);
    if (sameRow) {
      roving.moveStop(sameRow[column] ?? sameRow[0]);
    } else if (oldRow >= 0) {
      roving.moveStop((roving.rows[oldRow] ?? roving.rows.at(-1))?.[0]);
    }
    // If its item has gone, the focus goes to the list, where another press of Enter does nothing.
    const successor = sameRow ? roving.stop : element;
    if (hadFocus) successor?.focus({ preventScroll: true });
  }
}

/** @param {HTMLElement | undefined} control */
function keyOf(control) {
  return control?.closest("li")?.dataset.key;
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
