// What moves on the map: the trainees' cars, and the other road users.

import { addSVGElement, setAttributes } from "./dom.js";

/** @import {Drive, RoadUser} from "./drive.js" */

/**
 * @typedef {object} MapView How the world is shown at one moment.
 * @property {number} pixelsPerMetre
 * @property {boolean} isCloseUp Whether the view is following the first car.
 * @property {(place: {x: number, y: number}) => string} translateTo The SVG transform to a place in the world.
 */

/** @typedef {{length: number, width: number}} Size In metres. */

/** @type {Size} */
const carSize = { length: 4.5, width: 1.8 };

/** @type {Map<unknown, Size>} The size of each kind of road user, for one whose metadata gives none. */
const usualSizes = new Map([
  ["lorry", { length: 8, width: 2.5 }],
  ["bus", { length: 12, width: 2.5 }],
  ["trailer", { length: 8, width: 2.5 }],
  ["cyclist", { length: 1.8, width: 0.6 }],
  ["pedestrian", { length: 0.5, width: 0.5 }],
]);

/** These kinds of road user have a colour of their own. */
const exposedKinds = ["cyclist", "pedestrian"];

const maxSizeMetres = 1000;
const smallestBodyPixels = 5;
const labelGapPixels = 4;
const maxLabelLetters = 24;

/** An arrow for a trainee's car, with a fan that shows where the driver looks. */
export class CarMarker {
  /**
   * @param {Element} parent
   * @param {Drive} drive
   * @param {string} className
   */
  constructor(parent, drive, className) {
    this.drive = drive;
    this.group = addSVGElement(parent, "g", { class: className });
    this.gaze = addSVGElement(this.group, "path", { class: "gaze", d: "M0 0L30-12A32 32 0 0 1 30 12Z" });
    addSVGElement(this.group, "path", { class: "car", d: "M9 0L-6-6L-3 0L-6 6Z" });
  }

  /**
   * @param {number} t
   * @param {MapView} view
   */
  show(t, view) {
    // The world's angles are anticlockwise, and those of SVG are clockwise.
    const pose = this.drive.pose(t);
    setAttributes(this.group, { display: pose ? "inline" : "none" });
    if (pose) setAttributes(this.group, { transform: `${view.translateTo(pose)} rotate(${-pose.heading})` });

    const yaw = this.drive.value("head_yaw", t);
    setAttributes(this.gaze, {
      display: yaw === undefined ? "none" : "inline",
      transform: `rotate(${-(yaw ?? 0)})`,
    });
  }
}

/**
 * Returns a length from a simulator's metadata if it makes sense, and otherwise the usual one.
 * @param {unknown} given
 * @param {number} usual
 */
function metresOr(given, usual) {
  const makesSense = typeof given === "number" && given > 0 && given < maxSizeMetres;
  return makesSense ? given : usual;
}

/** @param {string} name */
function shorten(name) {
  const letters = [...name];
  if (letters.length <= maxLabelLetters) return name;
  return `${letters.slice(0, maxLabelLetters - 1).join("")}…`;
}

/** A box with a pointed front for another road user. It is to scale, but never too small to see. */
export class RoadUserMarker {
  /**
   * @param {Element} parent
   * @param {RoadUser} roadUser
   */
  constructor(parent, roadUser) {
    const { id, metadata } = roadUser;
    const name = roadUser.name || id;
    this.track = roadUser.track;

    const usualSize = usualSizes.get(metadata?.kind) ?? carSize;
    /** @type {Size} */
    this.size = {
      length: metresOr(metadata?.length_m, usualSize.length),
      width: metresOr(metadata?.width_m, usualSize.width),
    };

    const className = exposedKinds.includes(metadata?.kind) ? "road-user exposed" : "road-user";
    this.group = addSVGElement(parent, "g", { class: className, "data-id": id, display: "none" });
    const tooltip = addSVGElement(this.group, "title");
    tooltip.textContent = name;
    this.body = addSVGElement(this.group, "path");
    this.label = addSVGElement(this.group, "text");
    // A trailer's name would cover its lorry's.
    if (!roadUser.parent) this.label.textContent = shorten(name);
  }

  /**
   * @param {number} t
   * @param {MapView} view
   */
  show(t, view) {
    const pose = this.track.pose(t);
    if (!pose) {
      setAttributes(this.group, { display: "none" });
      return;
    }
    setAttributes(this.group, { display: "inline", transform: view.translateTo(pose) });

    // These are pixels from the middle of the box.
    const front = Math.max(this.size.length * view.pixelsPerMetre, smallestBodyPixels) / 2;
    const side = Math.max(this.size.width * view.pixelsPerMetre, smallestBodyPixels) / 2;
    const noseLength = Math.min(side * 0.7, front);
    const shoulder = front - noseLength;
    setAttributes(this.body, {
      d: `M${-front} ${-side}H${shoulder}L${front} 0L${shoulder} ${side}H${-front}Z`,
      transform: `rotate(${(-pose.heading).toFixed(1)})`,
    });

    const radians = (pose.heading * Math.PI) / 180;
    const top = front * Math.abs(Math.sin(radians)) + side;
    setAttributes(this.label, {
      y: (-top - labelGapPixels).toFixed(1),
      display: view.isCloseUp ? "inline" : "none",
    });
  }
}
