// The buttons that stand for pins on the strips. Together they are one stop of the Tab key.

import { addElement } from "./dom.js";
import { formatTime } from "./format.js";
import { pinClass, pinGlyphs } from "./pins.js";
import { RovingFocus } from "./roving.js";

/** @import {Pin} from "./pins.js" */

/**
 * Returns how far a pointer is to the left or the right of an element's middle, in pixels.
 * @param {HTMLElement} element
 * @param {number} clientX
 */
function distanceFrom(element, clientX) {
  const { left, width } = element.getBoundingClientRect();
  return Math.abs(left + width / 2 - clientX);
}

export class PinLanes {
  /**
   * @param {HTMLElement} plots
   * @param {Record<Pin["type"], HTMLElement>} lanes The row that holds each type of pin.
   * @param {(t: number) => void} seek Called when a pin is pressed.
   */
  constructor(plots, lanes, seek) {
    this.lanes = lanes;
    this.seek = seek;
    this.roving = new RovingFocus(plots, "line");
    /** @type {{pin: Pin, element: HTMLElement}[]} Each pin with its button, in order of time. */
    this.buttons = [];
  }

  /**
   * Shows some pins in place of the earlier ones. The keyboard keeps its place, or moves to the nearest pin.
   * @param {Pin[]} pins
   */
  show(pins) {
    const stop = this.buttons.find(({ element }) => element === this.roving.stop);
    const hadFocus = stop?.element === document.activeElement;
    for (const { element } of this.buttons) {
      element.remove();
    }
    this.buttons = pins.map((pin) => ({ pin, element: this.addButton(pin) }));
    if (!stop) return;

    const { t, text } = stop.pin;
    const same = this.buttons.find(({ pin }) => pin.t === t && pin.text === text);
    const nearestFirst = this.buttons.toSorted((a, b) => Math.abs(a.pin.t - t) - Math.abs(b.pin.t - t));
    const successor = (same ?? nearestFirst[0])?.element;
    this.roving.moveStop(successor);
    if (hadFocus) successor?.focus({ preventScroll: true });
  }

  /** Lets the keyboard reach the pins that are in view. Call it after they have been placed. */
  followView() {
    const inView = this.buttons.filter(({ element }) => !element.hidden);
    this.roving.setRows(inView.map(({ element }) => [element]));
  }

  /** @param {Pin} pin */
  addButton(pin) {
    const lane = this.lanes[pin.type];
    const aside = pin.aside ? ` (${pin.aside})` : "";
    const description = `${formatTime(pin.t)} ${pin.text}${aside}`;
    const button = addElement(lane, "button", `pin ${pinClass(pin)}`, pinGlyphs[pin.type]);
    button.ariaLabel = description;
    button.title = description;
    button.tabIndex = -1;
    button.addEventListener("click", (event) => {
      const isFromKeyboard = event.detail === 0;
      if (isFromKeyboard) {
        this.seek(pin.t);
        return;
      }
      // The pin gives up the focus, so that the arrow keys step through frames and Space plays.
      button.blur();
      this.seek(this.nearestPin(lane, event.clientX).t);
    });
    return button;
  }

  /**
   * Returns the pin that a pointer is aimed at. Buttons overlap where pins are close, so the top one may not be it.
   * @param {HTMLElement} lane It has at least one pin in view.
   * @param {number} clientX
   */
  nearestPin(lane, clientX) {
    const inLane = this.buttons.filter(({ element }) => element.parentElement === lane && !element.hidden);
    const measured = inLane.map(({ pin, element }) => ({ pin, pixels: distanceFrom(element, clientX) }));
    measured.sort((a, b) => a.pixels - b.pixels);
    return measured[0].pin;
  }
}
