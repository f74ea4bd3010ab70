// The route from above, with each car and where its driver looks.

import { hasPositions, trace } from "./align.js";

/** @typedef {import("./drive.js").Drive} Drive */

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(parent, tag, attributes) {
  const element = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export class RouteMap {
  /**
   * @param {SVGSVGElement} svg
   * @param {Drive[]} drives
   */
  constructor(svg, drives) {
    this.svg = svg;
    this.cars = drives.map((drive, i) => {
      const group = shape(svg, "g", { class: i ? "other" : "own" });
      const path = shape(group, "path", { class: "path" });
      const marker = shape(group, "g", { class: i ? "other" : "own" });
      const gaze = shape(marker, "path", { class: "gaze", d: "M0 0L30-12A32 32 0 0 1 30 12Z" });
      shape(marker, "path", { class: "car", d: "M9 0L-6-6L-3 0L-6 6Z" });
      return { drive, path, marker, gaze, spots: hasPositions(drive) ? trace(drive, true) : [] };
    });
    this.legend = shape(svg, "text", { x: "2", y: "12" });
    /** @type {(x: number, y: number) => string} */
    this.place = () => "0 0";
  }

  /** Fits the routes to the map's size. */
  layout() {
    const spots = this.cars.flatMap((car) => car.spots);
    const { width, height } = this.svg.getBoundingClientRect();
    const [[left, right], [bottom, top]] = /** @type {const} */ (["x", "y"]).map((axis) =>
      spots.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], [Infinity, -Infinity]),
    );
    const scale = Math.min((width - 44) / Math.max(right - left, 20), (height - 44) / Math.max(top - bottom, 20));
    this.place = (x, y) =>
      `${(width / 2 + (x - (left + right) / 2) * scale).toFixed(1)} ${(height / 2 - (y - (top + bottom) / 2) * scale).toFixed(1)}`;
    this.legend.textContent = spots.length ? "" : "No positions were recorded.";
    for (const { path, spots, drive } of this.cars) {
      const step = Math.max(drive.duration / 40000, 0.05);
      // A gap or a teleport is not a road.
      const joined = (/** @type {number} */ i) =>
        i > 0 && spots[i].t - spots[i - 1].t < 1.5 * step && spots[i].s - spots[i - 1].s < 10 + 120 * step;
      path.setAttribute("d", spots.map((p, i) => (joined(i) ? "L" : "M") + this.place(p.x, p.y)).join(""));
    }
  }

  /** @param {(number | undefined)[]} times Each drive's time. */
  show(times) {
    this.cars.forEach(({ drive, marker, gaze }, i) => {
      const value = (/** @type {string} */ channel, later = 0) => drive.value(channel, (times[i] ?? -9) + later);
      const [x, y, yaw] = [value("position_x"), value("position_y"), value("head_yaw")];
      marker.setAttribute("display", x === undefined || y === undefined ? "none" : "inline");
      if (x === undefined || y === undefined) return;
      const moved = (/** @type {string} */ channel, now = 0) => (value(channel, 0.5) ?? now) - (value(channel, -0.5) ?? now);
      const heading = Math.atan2(value("direction_y") ?? moved("position_y", y), value("direction_x") ?? moved("position_x", x));
      marker.setAttribute("transform", `translate(${this.place(x, y)}) rotate(${(-heading * 180) / Math.PI})`);
      gaze.setAttribute("display", yaw === undefined ? "none" : "inline");
      gaze.setAttribute("transform", `rotate(${-(yaw ?? 0)})`);
    });
  }
}
