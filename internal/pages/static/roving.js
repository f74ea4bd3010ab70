// Makes many buttons or links one stop of the Tab key. The arrow keys move the focus among them.

import { clamp } from "./numbers.js";

/** @type {Record<string, number | undefined>} How many rows each key moves by. */
const rowSteps = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

/** @type {Record<string, number | undefined>} */
const sideSteps = { ArrowLeft: -1, ArrowRight: 1 };

export class RovingFocus {
  /**
   * @param {HTMLElement} container
   * @param {"rows" | "line"} layout In a line, each row is one control, and left and right move between rows too.
   */
  constructor(container, layout) {
    this.layout = layout;
    /** @type {HTMLElement[][]} The controls of each row. No row is empty. */
    this.rows = [];
    /** @type {HTMLElement | undefined} The one control that Tab stops at. */
    this.stop = undefined;
    container.addEventListener("keydown", (event) => this.onKeyDown(event));
    container.addEventListener("focusin", (event) => {
      const control = this.rows.flat().find((candidate) => candidate === event.target);
      if (control) this.moveStop(control);
    });
  }

  /**
   * Says which controls there are now.
   * @param {HTMLElement[][]} rows
   * @param {HTMLElement | undefined} stop If it is not among them, Tab stops at the first.
   */
  setRows(rows, stop = this.stop) {
    this.rows = rows.filter((row) => row.length > 0);
    const controls = this.rows.flat();
    for (const control of controls) {
      if (control.tabIndex !== -1) control.tabIndex = -1;
    }
    this.moveStop(stop && controls.includes(stop) ? stop : controls[0]);
  }

  /** @param {HTMLElement | undefined} control */
  moveStop(control) {
    if (this.stop) this.stop.tabIndex = -1;
    if (control) control.tabIndex = 0;
    this.stop = control;
  }

  /** @param {KeyboardEvent} event */
  onKeyDown(event) {
    const { stop, rows } = this;
    const hasModifier = event.shiftKey || event.ctrlKey || event.altKey || event.metaKey;
    const isArrow = event.key in rowSteps || event.key in sideSteps;
    if (!stop || hasModifier || !isArrow) return;
    event.preventDefault();

    const sideStep = sideSteps[event.key] ?? 0;
    const rowStep = rowSteps[event.key] ?? (this.layout === "line" ? sideStep : 0);
    const rowIndex = rows.findIndex((row) => row.includes(stop));
    const column = rows[rowIndex].indexOf(stop) + sideStep;
    const row = rows[clamp(rowIndex + rowStep, 0, rows.length - 1)];
    row[clamp(column, 0, row.length - 1)].focus();
  }
}

/**
 * Returns the buttons and links of a row. A user who may not edit is not shown those that edit, so they are left out.
 * @param {Element} row
 */
export function controlsOf(row) {
  const mayEdit = document.body.dataset.role !== "viewer";
  const controls = [...row.querySelectorAll("a[href], button")].filter((control) => control instanceof HTMLElement);
  return controls.filter((control) => mayEdit || !control.closest(".edits"));
}
