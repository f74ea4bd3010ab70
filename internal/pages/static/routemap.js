// The scene from above: the route, each car and where its driver looks, and the other road users.

import { hasPositions, trace } from "./align.js";
import { setText } from "./dom.js";

/** @typedef {import("./drive.js").Drive} Drive */
/** @typedef {{x: number, y: number, scale: number}} View The place in the middle, and the pixels to a metre. */

const closeSpan = 75; // metres across the close view

/** @type {Map<unknown, number[]>} The length and width in metres, by kind, where the metadata gives none. */
const usualSizes = new Map([
  ["lorry", [8, 2.5]],
  ["bus", [12, 2.5]],
  ["trailer", [8, 2.5]],
  ["cyclist", [1.8, 0.6]],
  ["pedestrian", [0.5, 0.5]],
]);

/**
 * @param {Element} element
 * @param {Record<string, string>} attributes
 */
function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== value) element.setAttribute(name, value);
  }
  return element;
}

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string>} attributes
 */
function shape(parent, tag, attributes = {}) {
  return set(parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag)), attributes);
}

/**
 * @param {Element} parent
 * @param {Drive["roadUsers"][number]} user
 */
function addRoadUser(parent, { id, name, parent: owner, metadata, track }) {
  const exposed = ["cyclist", "pedestrian"].includes(metadata?.kind);
  const group = shape(parent, "g", { class: exposed ? "road-user exposed" : "road-user", "data-id": id, display: "none" });
  shape(group, "title").textContent = name || id;
  const body = shape(group, "path");
  const label = shape(group, "text");
  const letters = [...(name || id)];
  // A trailer's name would cover its lorry's.
  if (!owner) label.textContent = letters.length > 24 ? `${letters.slice(0, 23).join("")}…` : letters.join("");
  const usual = usualSizes.get(metadata?.kind) ?? [4.5, 1.8];
  const [length, width] = [metadata?.length_m, metadata?.width_m].map((m, i) =>
    typeof m === "number" && m > 0 && m < 1000 ? m : usual[i],
  );
  return { track, group, body, label, length, width };
}

export class RouteMap {
  /**
   * @param {SVGSVGElement} svg
   * @param {Drive[]} drives The road users are those of the first.
   */
  constructor(svg, drives) {
    this.svg = svg;
    this.routes = shape(svg, "g");
    this.roadUsers = drives[0].roadUsers.map((user) => addRoadUser(svg, user));
    this.cars = drives.map((drive, i) => {
      const side = { class: i ? "other" : "own" };
      const path = shape(shape(this.routes, "g", side), "path", { class: "path" });
      const marker = shape(svg, "g", side);
      const gaze = shape(marker, "path", { class: "gaze", d: "M0 0L30-12A32 32 0 0 1 30 12Z" });
      shape(marker, "path", { class: "car", d: "M9 0L-6-6L-3 0L-6 6Z" });
      return { drive, path, marker, gaze, spots: hasPositions(drive) ? trace(drive, true) : [] };
    });
    this.ruler = shape(svg, "path", { class: "ruler" });
    this.legend = shape(svg, "text", { x: "2" });
    this.usuallyClose = drives.length === 1 && this.roadUsers.length > 0 && hasPositions(drives[0]);
    /** Whether the view follows the first car, near enough to show road users at their size. */
    this.close = this.usuallyClose;
    this.size = { width: 0, height: 0 };
    const spots = this.cars.flatMap((car) => car.spots);
    const [[left, right], [bottom, top]] = /** @type {const} */ (["x", "y"]).map((axis) =>
      spots.reduce(([low, high], p) => [Math.min(low, p[axis]), Math.max(high, p[axis])], spots.length ? [Infinity, -Infinity] : [0, 0]),
    );
    this.bounds = { x: (left + right) / 2, y: (bottom + top) / 2, width: Math.max(right - left, 20), height: Math.max(top - bottom, 20) };
    this.traceRoutes();
  }

  /** The routes are in metres from their middle, since SVG has too few digits for a world's coordinates. */
  traceRoutes() {
    const { x, y } = this.bounds;
    for (const { path, spots, drive } of this.cars) {
      const step = Math.max(drive.duration / 40000, 0.05);
      // A gap or a teleport is not a road.
      const joined = (/** @type {number} */ i) =>
        i > 0 && spots[i].t - spots[i - 1].t < 1.5 * step && spots[i].s - spots[i - 1].s < 10 + 120 * step;
      path.setAttribute("d", spots.map((p, i) => `${joined(i) ? "L" : "M"}${(p.x - x).toFixed(2)} ${(y - p.y).toFixed(2)}`).join(""));
    }
  }

  /** Takes up the map's size. */
  layout() {
    this.size = this.svg.getBoundingClientRect();
  }

  /** @param {(number | undefined)[]} times Each drive's time. */
  show(times) {
    const { size, bounds } = this;
    const poses = this.cars.map(({ drive }, i) => drive.pose(times[i] ?? -9));
    const followed = this.close ? poses[0] : undefined;
    const whole = Math.min((size.width - 44) / bounds.width, (size.height - 44) / bounds.height);
    const scale = Math.max(followed ? Math.min(size.width, size.height) / closeSpan : whole, 1e-6);
    const middle = followed ?? bounds;
    const place = (/** @type {{x: number, y: number}} */ { x, y }) =>
      `translate(${(size.width / 2 + (x - middle.x) * scale).toFixed(1)} ${(size.height / 2 - (y - middle.y) * scale).toFixed(1)})`;
    set(this.routes, { transform: `${place(bounds)} scale(${scale})` });
    this.cars.forEach(({ drive, marker, gaze }, i) => {
      const [pose, yaw] = [poses[i], drive.value("head_yaw", times[i] ?? -9)];
      set(marker, pose ? { display: "inline", transform: `${place(pose)} rotate(${-pose.heading})` } : { display: "none" });
      set(gaze, { display: yaw === undefined ? "none" : "inline", transform: `rotate(${-(yaw ?? 0)})` });
    });
    for (const user of this.roadUsers) {
      const pose = user.track.pose(times[0] ?? -9);
      set(user.group, pose ? { display: "inline", transform: place(pose) } : { display: "none" });
      if (pose) drawRoadUser(user, pose.heading, scale, followed !== undefined);
    }
    this.drawScale(scale);
  }

  /** @param {number} scale */
  drawScale(scale) {
    const known = this.cars.some((car) => car.spots.length > 0);
    const power = 10 ** Math.floor(Math.log10(60 / scale));
    const metres = power * ([5, 2].find((k) => k * power * scale <= 60) ?? 1);
    set(this.ruler, { d: known ? `M2 ${this.size.height - 6}v4h${(metres * scale).toFixed(1)}v-4` : "" });
    set(this.legend, { y: String(this.size.height - 9) });
    setText(this.legend, known ? `${Number(metres.toPrecision(1))} m` : "No positions were recorded.");
  }
}

/**
 * Draws a box with a pointed front: to scale, but never too small to see.
 * @param {ReturnType<typeof addRoadUser>} user
 * @param {number} heading
 * @param {number} scale
 * @param {boolean} named
 */
function drawRoadUser({ body, label, length, width }, heading, scale, named) {
  const [l, w] = [length, width].map((metres) => Math.max(metres * scale, 5) / 2);
  const shoulder = l - Math.min(w * 0.7, l);
  set(body, { d: `M${-l} ${-w}H${shoulder}L${l} 0L${shoulder} ${w}H${-l}Z`, transform: `rotate(${(-heading).toFixed(1)})` });
  const reach = l * Math.abs(Math.sin((heading * Math.PI) / 180)) + w;
  set(label, { y: (-reach - 4).toFixed(1), display: named ? "inline" : "none" });
}
