// The curves of the trainee's car, or of another road user. Times are in seconds.

import { Curve } from "./curve.js";

/** @import {CurveJSON} from "./curve.js" */

/**
 * @typedef {object} Pose
 * @property {number} x In metres.
 * @property {number} y In metres.
 * @property {number} heading In degrees, anticlockwise from the x axis.
 */

/** A time at which no track has a value. It stands in for that of a drive which has nothing to show. */
export const beforeStart = -1;

// A movement shows a heading once it is this long. It is sought over ever longer times, up to a limit.
const clearMovementMetres = 0.3;
const firstLookSeconds = 0.5;
const longestLookSeconds = 200;

export class Track {
  /** @param {CurveJSON[]} curves */
  constructor(curves) {
    /** The curves by the names of their channels. */
    this.curves = new Map(curves.map((json) => [json.channel, new Curve(json)]));
  }

  /**
   * Adds the next stretch of some curves, and returns how many points that took.
   * @param {CurveJSON[]} curves
   * @param {number} maxGap
   */
  appendCurves(curves, maxGap) {
    let points = 0;
    for (const json of curves) {
      const curve = this.curves.get(json.channel) ?? new Curve({ ...json, runs: [] });
      this.curves.set(json.channel, curve);
      points += curve.append(json, maxGap);
    }
    return points;
  }

  get hasPositions() {
    return this.curves.has("position_x") && this.curves.has("position_y");
  }

  /**
   * Returns a channel's value at a time, if it has one. An angle is from -180 up to 180 degrees.
   * @param {string} channel
   * @param {number} t
   */
  value(channel, t) {
    const curve = this.curves.get(channel);
    const value = curve?.at(t);
    if (value === undefined || !curve?.isAngle) return value;
    const wholeTurns = Math.floor((value + 180) / 360);
    return value - 360 * wholeTurns;
  }

  /**
   * Returns the channels NAME_x and NAME_y at a time, if both have a value.
   * @param {"position" | "direction"} name
   * @param {number} t
   */
  vector(name, t) {
    const x = this.value(`${name}_x`, t);
    const y = this.value(`${name}_y`, t);
    if (x === undefined || y === undefined) return undefined;
    return { x, y };
  }

  /**
   * Returns where the road user is and which way it points, if it is in the scene.
   * @param {number} t
   * @returns {Pose | undefined}
   */
  pose(t) {
    const position = this.vector("position", t);
    if (!position) return undefined;
    const direction = this.vector("direction", t) ?? this.movement(t, position);
    const radians = Math.atan2(direction.y, direction.x);
    return { x: position.x, y: position.y, heading: (radians * 180) / Math.PI };
  }

  /**
   * Returns the way that the road user moves, or last moved. It stands in for a direction that was not recorded.
   * @param {number} t
   * @param {{x: number, y: number}} position Where it is at that time.
   */
  movement(t, position) {
    const nextX = this.value("position_x", t + firstLookSeconds) ?? position.x;
    const nextY = this.value("position_y", t + firstLookSeconds) ?? position.y;
    let moved = { x: 0, y: 0 };
    for (let ago = firstLookSeconds; ago < longestLookSeconds; ago *= 2) {
      const earlierX = this.value("position_x", t - ago) ?? position.x;
      const earlierY = this.value("position_y", t - ago) ?? position.y;
      moved = { x: nextX - earlierX, y: nextY - earlierY };
      if (Math.hypot(moved.x, moved.y) >= clearMovementMetres) break;
    }
    return moved;
  }
}
