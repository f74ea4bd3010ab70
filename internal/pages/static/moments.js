// The debrief's list of faults, marks and notes, which follows the cursor.

import { addElement, find } from "./dom.js";
import { formatTime } from "./format.js";
import { addAction, List } from "./lists.js";
import { isCurrent, pinClass, pinGlyphs } from "./pins.js";

/** @import {Pin} from "./pins.js" */

/**
 * @typedef {object} MomentActions What the buttons of the list do.
 * @property {(t: number) => void} seek
 * @property {(edit: number) => void} undo
 * @property {(fault: Pin) => void} dismiss
 * @property {(mark: Pin) => void} move
 */

/**
 * Returns what kind of thing a pin is, such as "serious fault".
 * @param {Pin} pin
 */
function kindOf(pin) {
  if (pin.type === "dismissed") return "dismissed fault";
  return pin.severity ? `${pin.severity} ${pin.type}` : pin.type;
}

/**
 * Returns the small print under a pin's text.
 * @param {Pin} pin
 */
function detailsOf(pin) {
  const details = [];
  if (pin.type === "note" && pin.end > pin.t) details.push(`Until ${formatTime(pin.end)}`);
  if (pin.type === "fault" && pin.edit !== undefined) details.push("Added in an edit");
  if (pin.aside) details.push(pin.aside);
  return details.join(" · ");
}

export class MomentList {
  /** @param {MomentActions} actions */
  constructor(actions) {
    this.actions = actions;
    this.list = new List(find("#moments", HTMLElement), "There are no faults, marks or notes.");
    /** @type {{pin: Pin, item: HTMLElement}[]} Each pin, with its item in the list. */
    this.rows = [];
    /** @type {string | undefined} The key of the first item that the cursor is in. A new one is scrolled to. */
    this.firstCurrent = undefined;
  }

  /** @param {Pin[]} pins */
  show(pins) {
    this.list.refill(() => {
      this.rows = pins.map((pin) => ({ pin, item: this.addItem(pin) }));
    });
  }

  /**
   * Highlights the items that the cursor is in, and scrolls to them unless the list is in use.
   * @param {number} t
   */
  followCursor(t) {
    for (const { pin, item } of this.rows) {
      item.classList.toggle("now", isCurrent(pin, t));
    }
    const first = this.rows.find(({ pin }) => isCurrent(pin, t))?.item;
    if (first?.dataset.key === this.firstCurrent) return;
    this.firstCurrent = first?.dataset.key;
    const { element, roving } = this.list;
    if (!first || element.matches(":hover, :focus-within")) return;
    element.scrollTop = first.offsetTop;
    roving.moveStop(find("button", HTMLElement, first));
  }

  /** @param {Pin} pin */
  addItem(pin) {
    const item = addElement(this.list.element, "li");
    item.dataset.type = pin.type;
    // Two notes can be alike. A fault keeps its key when it is dismissed.
    item.dataset.key = pin.type === "note" ? `note ${pin.edit}` : `${pin.t} ${pin.text}`;

    const when = addElement(item, "button", "when");
    const glyph = addElement(when, "span", pinClass(pin), pinGlyphs[pin.type]);
    glyph.ariaHidden = "true";
    when.append(` ${formatTime(pin.t)}`);
    when.title = `Go to this ${kindOf(pin)}`;
    when.addEventListener("click", (event) => {
      this.actions.seek(pin.t);
      // After a click of the mouse the button gives up the focus, so that the arrow keys step through frames.
      if (event.detail > 0) when.blur();
    });

    const words = addElement(item, "div");
    addElement(words, pin.type === "dismissed" ? "s" : "span", "", pin.text);
    const details = detailsOf(pin);
    if (details) addElement(words, "span", "note", details);

    this.addEditButton(item, pin);
    return item;
  }

  /**
   * Offers to undo the edit that made a pin, or else to correct what the drive itself has.
   * @param {HTMLElement} item
   * @param {Pin} pin
   */
  addEditButton(item, pin) {
    const { edit, text } = pin;
    if (edit !== undefined) {
      const verb = pin.type === "dismissed" ? "Restore" : "Remove";
      addAction(item, verb, text, () => this.actions.undo(edit));
      return;
    }
    if (pin.type === "fault") {
      addAction(item, "Dismiss", text, () => this.actions.dismiss(pin));
      return;
    }
    if (pin.source) addAction(item, "Move", text, () => this.actions.move(pin));
  }
}
