// The rows under one cursor: a ruler, the faults, marks and notes, the states and the curves.

import { add, clock, find, perMps, setText, speedUnit } from "./dom.js";
import { gearName } from "./gauges.js";

/** @typedef {import("./drive.js").Drive} Drive */
/** @typedef {import("./drive.js").Curve} Curve */
/** @typedef {(side: number, t: number) => number | undefined} TimeOf A side's own time at a time of the page. */
/** @typedef {{pen: CanvasRenderingContext2D, width: number, height: number, inks: string[], dim: string, at: (x: number) => number}} Sheet */

const usual = ["speed", "steering", "throttle", "brake", "head_yaw", "lane_offset"];
const minor = /^(position_.|direction_.|head_pitch|speed_limit)$/;

export const glyphs = { fault: "●", dismissed: "○", mark: "◆", note: "■" };

/**
 * Returns the class that colours a pin.
 * @param {keyof typeof glyphs} type
 * @param {string | undefined} severity
 */
export const pinClass = (type, severity) => ({ fault: severity, dismissed: "dismissed", mark: "mark", note: "remark" })[type];

/** @param {string} name */
export const title = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");

/**
 * @param {string} channel
 * @param {string} unit
 * @param {number | undefined} v
 */
function reading(channel, unit, v) {
  if (v === undefined) return "–";
  if (channel === "speed" || channel === "speed_limit") return `${(v * perMps).toFixed(0)} ${speedUnit}`;
  if (unit === "0..1") return `${(v * 100).toFixed(0)}%`;
  const digits = (Math.abs(v) < 0.005 ? 0 : v).toFixed(Math.abs(v) >= 100 ? 0 : 2);
  return unit === "deg" ? `${Math.round(v)}°` : `${digits} ${unit === "1" ? "" : unit}`;
}

export class Strips {
  /**
   * @param {Drive[]} drives
   * @param {TimeOf} timeOf
   * @param {Curve | undefined} ahead
   * @param {(t: number) => void} seek
   */
  constructor(drives, timeOf, ahead, seek) {
    this.timeOf = timeOf;
    /** @type {HTMLElement} */
    this.plots = find("#plots", HTMLElement);
    this.from = 0;
    this.to = 1;
    /** @type {{label: HTMLElement, plot: HTMLElement, minor: boolean, draw: (sheet: Sheet) => void, read: (t: number) => void}[]} */
    this.rows = [];
    this.addRow("", "lane", (sheet) => this.drawRuler(sheet));
    this.drive = drives[0];
    this.seek = seek;
    const [fault, mark, note] = ["Faults", "Marks", "Notes"].map((name) => this.addRow(name, "lane", () => {}).plot);
    this.lanes = { fault, dismissed: fault, mark, note };
    /** @type {{t: number, element: HTMLElement, end?: number}[]} What is placed by time: at a moment, or over a stretch. */
    this.overlays = [];
    this.showEdits();
    drives.forEach((drive, side) => {
      for (const name of drive.changes.keys()) this.addRow(title(name), "lane", (sheet) => this.drawLane(sheet, drive, side, name));
    });
    if (ahead) this.addCurves("time_gained", [ahead], (_, t) => ahead.at(t));
    const rank = (/** @type {string} */ name) => (usual.includes(name) ? usual.indexOf(name) : usual.length);
    for (const name of [...new Set(drives.flatMap((d) => [...d.curves.keys()]))].sort((a, b) => rank(a) - rank(b))) {
      const curves = drives.map((d) => d.curves.get(name));
      this.addCurves(name, curves, (side, t) => drives[side].value(name, timeOf(side, t) ?? -1));
    }
  }

  /** Lays out again what edits change: the pins, and the shade over what is trimmed. */
  showEdits() {
    for (const { element } of this.overlays.splice(0)) element.remove();
    for (const { type, t, end, severity, text, aside } of this.drive.pins) {
      if (type === "note" && end > t) this.overlays.push({ t, end, element: add(this.lanes.note, "div", "stretch") });
      const element = add(this.lanes[type], "button", `pin ${pinClass(type, severity)}`, glyphs[type]);
      element.title = element.ariaLabel = `${clock(t)} ${text}${aside ? ` (${aside})` : ""}`;
      element.addEventListener("click", () => this.seek(t));
      this.overlays.push({ t, element });
    }
    const { trim, fork } = this.drive.session;
    const { duration } = this.drive;
    for (const [t, end] of trim
      ? [
          [0, trim.start],
          [Math.min(trim.end, duration), duration],
        ]
      : []) {
      if (end > t) this.overlays.push({ t, end, element: add(this.plots, "div", "trimmed") });
    }
    if (fork) this.overlays.push({ t: fork.t_us / 1e6, element: add(this.plots, "div", "forked", "Driven again") });
  }

  /**
   * @param {string} name
   * @param {string} kind
   * @param {(sheet: Sheet) => void} draw
   */
  addRow(name, kind, draw) {
    const label = add(find("#labels", HTMLElement), "div", `row ${kind}`, name);
    const row = { label, plot: add(this.plots, "div", `row ${kind}`), minor: false, draw, read: (/** @type {number} */ _) => {} };
    add(row.plot, "canvas");
    this.rows.push(row);
    return row;
  }

  /**
   * @param {string} name
   * @param {(Curve | undefined)[]} curves
   * @param {(side: number, t: number) => number | undefined} value
   */
  addCurves(name, curves, value) {
    const row = this.addRow(title(name), "", (sheet) => this.drawCurves(sheet, curves));
    const line = add(row.label, "span");
    const readouts = curves.map(() => add(line, "b"));
    row.minor = minor.test(name);
    row.label.dataset.channel = row.plot.dataset.channel = name;
    row.read = (t) => {
      for (const [side, readout] of readouts.entries()) setText(readout, reading(name, curves[side]?.unit ?? "", value(side, t)));
    };
  }

  /** @param {number} t */
  share(t) {
    return `${(100 * (t - this.from)) / (this.to - this.from)}%`;
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { left, width } = this.plots.getBoundingClientRect();
    return this.from + ((clientX - left) / width) * (this.to - this.from);
  }

  /** @param {boolean} all Whether to show the minor channels too. */
  draw(all) {
    for (const { t, end, element } of this.overlays) {
      element.hidden = (end ?? t) < this.from || t > this.to;
      element.style.left = this.share(Math.max(t, this.from));
      if (end !== undefined) element.style.right = `calc(100% - ${this.share(Math.min(end, this.to))})`;
    }
    for (const row of this.rows) {
      row.plot.hidden = row.label.hidden = row.minor && !all;
      const canvas = find("canvas", HTMLCanvasElement, row.plot);
      const pen = canvas.getContext("2d");
      if (row.plot.hidden || !pen) continue;
      const [width, height] = [Math.round(canvas.clientWidth * devicePixelRatio), Math.round(canvas.clientHeight * devicePixelRatio)];
      const style = getComputedStyle(canvas); // which carries the theme's colours
      Object.assign(canvas, { width, height });
      pen.font = `${11 * devicePixelRatio}px system-ui, sans-serif`;
      pen.textBaseline = "middle";
      row.draw({
        pen,
        width,
        height,
        inks: [style.color, style.outlineColor],
        dim: style.borderTopColor,
        at: (x) => this.from + (x / width) * (this.to - this.from),
      });
    }
  }

  /** @param {number} t */
  show(t) {
    find("#cursor", HTMLElement).style.left = this.share(t);
    for (const row of this.rows) row.read(t);
  }

  /** @param {Sheet} sheet */
  drawRuler({ pen, width, height, dim }) {
    const span = this.to - this.from;
    const step =
      [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((s) => (s / span) * width > 70 * devicePixelRatio) ?? span / 8;
    pen.fillStyle = dim;
    for (let k = Math.ceil(this.from / step); k * step <= this.to; k++) {
      const x = ((k * step - this.from) / span) * width;
      pen.fillRect(x, height * 0.25, 1, height);
      pen.fillText(clock(k * step, step < 1 ? 1 : 0), x + 4, height / 2);
    }
  }

  /**
   * Draws every stretch of a state at least a pixel wide.
   * @param {Sheet} sheet
   * @param {Drive} drive
   * @param {number} side
   * @param {string} name
   */
  drawLane({ pen, width, height, inks, at }, drive, side, name) {
    const changes = drive.changes.get(name) ?? [];
    const times = Array.from({ length: width + 1 }, (_, x) => this.timeOf(side, at(x)));
    pen.fillStyle = inks[side];
    let x = 0;
    changes.forEach(({ t, value }, i) => {
      const end = changes[i + 1]?.t ?? drive.duration;
      while (x < width && (times[x + 1] ?? -1) < t) x++;
      let right = x;
      while (right < width && (times[right + 1] ?? Infinity) < end) right++;
      if (value === "off" || x === width || end < (times[x] ?? 0)) return;
      const text = name === "gear" ? gearName(value) : value;
      pen.globalAlpha = right - x < 4 ? 0.8 : 0.2;
      pen.fillRect(x, height * 0.15, Math.max(right - x - 1, 1), height * 0.7);
      pen.globalAlpha = 1;
      if (pen.measureText(text).width + 5 < right - x) pen.fillText(text, x + 3, height / 2 + 1);
    });
  }

  /**
   * @param {Sheet} sheet
   * @param {(Curve | undefined)[]} curves
   */
  drawCurves({ pen, width, height, inks, dim, at }, curves) {
    const extents = curves.flatMap((curve) => (curve?.unit === "0..1" ? [0, 1] : []).concat(curve?.extent(0, Infinity) ?? []));
    const [low, high, thick] = [Math.min(...extents), Math.max(...extents), 1.5 * devicePixelRatio];
    const y = (/** @type {number} */ v) => height * (0.9 - 0.8 * (high > low ? (v - low) / (high - low) : 0.5));
    pen.fillStyle = dim;
    pen.globalAlpha = 0.35;
    if (low < 0 && high > 0) pen.fillRect(0, y(0), width, 1);
    pen.globalAlpha = 1;
    for (const [side, curve] of [...curves.entries()].reverse()) {
      pen.fillStyle = inks[side];
      for (let x = 0; x < width; x++) {
        const [from, to] = [this.timeOf(side, at(x)), this.timeOf(side, at(x + 1))];
        const extent = from === undefined || to === undefined ? undefined : curve?.extent(from, to);
        if (extent) pen.fillRect(x, y(extent[1]) - thick / 2, 1, y(extent[0]) - y(extent[1]) + thick);
      }
    }
  }
}
