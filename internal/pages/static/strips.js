// The rows under one cursor: a ruler, the faults, marks and notes, the states and the curves. Times are in seconds.

import { addElement, find, setText } from "./dom.js";
import { formatName, formatReading } from "./format.js";
import { microsPerSecond } from "./numbers.js";
import { PinLanes } from "./pinlanes.js";
import { drawCurves, drawLane, drawRuler } from "./plots.js";
import { beforeStart } from "./track.js";

/** @import {Curve} from "./curve.js" */
/** @import {Drive} from "./drive.js" */
/** @import {Plot} from "./plots.js" */

/**
 * @typedef {object} Row
 * @property {HTMLElement} label Its part of the column of labels.
 * @property {HTMLElement} body Its part of the column of plots.
 * @property {HTMLCanvasElement} canvas
 * @property {boolean} isMinor Whether it is hidden until all channels are asked for.
 * @property {(plot: Plot) => void} [draw] Draws its canvas.
 * @property {(t: number) => void} [showReadings] Writes its values at the cursor into its label.
 */

/**
 * @typedef {object} Overlay An element that is placed by time.
 * @property {HTMLElement} element
 * @property {number} t
 * @property {number} [end] Where it ends, if it covers a stretch.
 */

/** These channels come first, in this order. */
const leadingChannels = ["speed", "steering", "throttle", "brake", "head_yaw", "lane_offset"];
const minorChannels = /^(position_.|direction_.|head_pitch|speed_limit)$/;

const fontSize = 11; // CSS pixels

/**
 * Returns the channels that any of the drives has, in the order of their rows.
 * @param {Drive[]} drives
 */
function channelsOf(drives) {
  const names = new Set(drives.flatMap((drive) => [...drive.curves.keys()]));
  const leading = leadingChannels.filter((name) => names.has(name));
  const others = [...names].filter((name) => !leadingChannels.includes(name));
  return [...leading, ...others];
}

export class Strips {
  /**
   * @param {object} options
   * @param {Drive[]} options.drives
   * @param {Curve | undefined} options.timeGained Where two drives are compared, the seconds that the first is ahead.
   * @param {(side: number, t: number) => number | undefined} options.timeOf A side's own time at a time of the page.
   * @param {(t: number) => void} options.seek Called when a pin is clicked.
   */
  constructor({ drives, timeGained, timeOf, seek }) {
    this.drives = drives;
    /** The drive whose pins and trim are shown. */
    this.drive = drives[0];
    this.timeOf = timeOf;
    this.labels = find("#labels", HTMLElement);
    /** @type {HTMLElement} */
    this.plots = find("#plots", HTMLElement);
    /** The page's time at the left edge of the plots. */
    this.from = 0;
    /** The page's time at their right edge. */
    this.to = 1;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Overlay[]} The elements that edits can change. */
    this.overlays = [];

    this.addRow("", "lane", drawRuler);
    const faults = this.addRow("Faults", "lane pins").body;
    const marks = this.addRow("Marks", "lane pins").body;
    const notes = this.addRow("Notes", "lane pins").body;
    this.pinLanes = new PinLanes(this.plots, { fault: faults, dismissed: faults, mark: marks, note: notes }, seek);
    this.showEdits();

    /** How many rows come before those of the states and the channels. */
    this.fixedRows = this.rows.length;
    /** What those were made for. */
    this.rowsKey = "";
    this.showDrives(timeGained);
  }

  /**
   * Gives each state and channel a row, unless they have the right ones already.
   * @param {Curve | undefined} timeGained
   */
  showDrives(timeGained) {
    const { drives, timeOf } = this;
    const key = drives.map((drive) => [drive.edition, drive.curves.size, drive.changes.size]).join();
    if (key === this.rowsKey) return;
    this.rowsKey = key;
    for (const { label, body } of this.rows.splice(this.fixedRows)) {
      label.remove();
      body.remove();
    }

    for (const [side, drive] of drives.entries()) {
      for (const state of drive.changes.keys()) {
        this.addRow(formatName(state), "lane", (plot) => drawLane(plot, side, drive, state));
      }
    }
    if (timeGained) this.addChannelRow("time_gained", [timeGained], (_, t) => timeGained.at(t));
    for (const name of new Set(drives.flatMap((drive) => [...drive.derived.keys()]))) {
      const curves = drives.map((drive) => drive.derived.get(name));
      this.addChannelRow(name, curves, (side, t) => curves[side]?.at(timeOf(side, t) ?? beforeStart));
    }
    for (const channel of channelsOf(drives)) {
      const curves = drives.map((drive) => drive.curves.get(channel));
      this.addChannelRow(channel, curves, (side, t) => drives[side].value(channel, timeOf(side, t) ?? beforeStart));
    }
  }

  /** Makes the next call of showDrives build the rows again. */
  forgetRows() {
    this.rowsKey = "";
  }

  /** The time across the plots. */
  get span() {
    return this.to - this.from;
  }

  /**
   * @param {string} name
   * @param {"lane" | "lane pins" | ""} kind A lane is a low row.
   * @param {(plot: Plot) => void} [draw]
   */
  addRow(name, kind, draw) {
    const label = addElement(this.labels, "div", `row ${kind}`, name);
    const body = addElement(this.plots, "div", `row ${kind}`);
    const canvas = addElement(body, "canvas");
    /** @type {Row} */
    const row = { label, body, canvas, isMinor: false, draw };
    this.rows.push(row);
    return row;
  }

  /**
   * @param {string} channel
   * @param {(Curve | undefined)[]} curves One for each side.
   * @param {(side: number, t: number) => number | undefined} valueAt A side's value at a time of the page.
   */
  addChannelRow(channel, curves, valueAt) {
    const isExpression = /\W/.test(channel);
    const row = this.addRow(isExpression ? channel : formatName(channel), "", (plot) => drawCurves(plot, curves));
    if (isExpression) row.label.title = channel;
    row.isMinor = minorChannels.test(channel);
    row.label.dataset.channel = channel;
    row.body.dataset.channel = channel;

    const line = addElement(row.label, "span");
    const readouts = curves.map(() => addElement(line, "b"));
    row.showReadings = (t) => {
      for (const [side, readout] of readouts.entries()) {
        const unit = curves[side]?.unit ?? "";
        setText(readout, formatReading(channel, unit, valueAt(side, t)));
      }
    };
  }

  /** Makes the overlays anew: the pins, the shade over what is trimmed off, and where a fork begins. */
  showEdits() {
    // The pins come first, since they note which of them has the focus before it is removed.
    this.pinLanes.show(this.drive.pins);
    for (const overlay of this.overlays) {
      overlay.element.remove();
    }
    this.overlays = this.pinLanes.buttons.map(({ pin, element }) => ({ element, t: pin.t }));

    for (const note of this.drive.pins.filter((pin) => pin.type === "note")) {
      this.addStretch(this.pinLanes.lanes.note, "stretch", note.t, note.end);
    }
    const { session, duration } = this.drive;
    if (session.trim) {
      this.addStretch(this.plots, "trimmed", 0, session.trim.start);
      this.addStretch(this.plots, "trimmed", session.trim.end, duration);
    }
    if (session.fork) {
      const element = addElement(this.plots, "div", "forked", "Driven again");
      this.overlays.push({ element, t: session.fork.t_us / microsPerSecond });
    }
  }

  /**
   * Adds an overlay that covers a stretch of time, unless the stretch is empty.
   * @param {HTMLElement} parent
   * @param {string} className
   * @param {number} t
   * @param {number} end
   */
  addStretch(parent, className, t, end) {
    if (end <= t) return;
    const element = addElement(parent, "div", className);
    this.overlays.push({ element, t, end });
  }

  /**
   * Returns the CSS length from the left edge of the plots to a time.
   * @param {number} t
   */
  leftOf(t) {
    return `${(100 * (t - this.from)) / this.span}%`;
  }

  /**
   * Returns the CSS length from a time to the right edge of the plots.
   * @param {number} t
   */
  rightOf(t) {
    return `calc(100% - ${this.leftOf(t)})`;
  }

  /**
   * Returns the page's time under a pointer.
   * @param {number} clientX
   */
  timeAt(clientX) {
    const { left, width } = this.plots.getBoundingClientRect();
    return this.from + ((clientX - left) / width) * this.span;
  }

  /**
   * Shows a range of time.
   * @param {number} from
   * @param {number} to
   * @param {boolean} showsMinorRows
   */
  draw(from, to, showsMinorRows) {
    this.from = from;
    this.to = to;
    for (const { element, t, end } of this.overlays) {
      element.hidden = (end ?? t) < from || t > to;
      element.style.left = this.leftOf(Math.max(t, from));
      if (end !== undefined) element.style.right = this.rightOf(Math.min(end, to));
    }
    this.pinLanes.followView();
    for (const row of this.rows) {
      const isHidden = row.isMinor && !showsMinorRows;
      row.label.hidden = isHidden;
      row.body.hidden = isHidden;
      if (!isHidden) this.drawRow(row);
    }
  }

  /** @param {Row} row */
  drawRow({ canvas, draw }) {
    const context = canvas.getContext("2d");
    if (!context) return;
    const width = Math.round(canvas.clientWidth * devicePixelRatio);
    const height = Math.round(canvas.clientHeight * devicePixelRatio);
    // Setting the size also clears the canvas.
    canvas.width = width;
    canvas.height = height;
    context.font = `${fontSize * devicePixelRatio}px system-ui, sans-serif`;
    context.textBaseline = "middle";

    // The style sheet passes the theme's colours in these properties of the canvas.
    const style = getComputedStyle(canvas);
    draw?.({
      context,
      width,
      height,
      sideColours: [style.color, style.outlineColor],
      dimColour: style.borderTopColor,
      from: this.from,
      to: this.to,
      timeAt: (side, x) => this.timeOf(side, this.from + (x / width) * this.span),
    });
  }

  /** @param {number} t */
  showCursor(t) {
    find("#cursor", HTMLElement).style.left = this.leftOf(t);
    for (const row of this.rows) {
      row.showReadings?.(t);
    }
  }

  /** @param {{from: number, to: number} | undefined} loop */
  showLoop(loop) {
    const shade = find("#range", HTMLElement);
    shade.hidden = !loop;
    if (!loop) return;
    shade.style.left = this.leftOf(loop.from);
    shade.style.right = this.rightOf(loop.to);
  }
}
