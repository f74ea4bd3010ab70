// One channel over time: straight lines between control points, with gaps between its runs. Times are in seconds.

import { countUpTo, timeTolerance } from "./numbers.js";

/**
 * @typedef {object} CurveJSON A curve as the API gives it.
 * @property {string} channel
 * @property {string} unit
 * @property {boolean} [angle]
 * @property {{control_points: [number, number][]}[]} runs Each point is a time and a value.
 */

/**
 * @typedef {object} Point
 * @property {number} t
 * @property {number} value
 * @property {boolean} endsRun Whether a gap follows it, or the curve's end.
 */

/** @param {Point} point */
function timeOfPoint(point) {
  return point.t;
}

export class Curve {
  /** @param {CurveJSON} json */
  constructor(json) {
    this.unit = json.unit;
    /** Whether the values are degrees, which go on past a whole turn. */
    this.isAngle = json.angle ?? false;
    /** @type {Point[]} The points of all the runs, in order. */
    this.points = [];
    this.append(json, 0);
  }

  /**
   * Adds the next stretch of the curve, and returns how many points that took.
   * @param {CurveJSON} json
   * @param {number} maxGap The stretch is joined to the curve if it starts within this time of its end.
   */
  append(json, maxGap) {
    const before = this.points.length;
    const last = this.points.at(-1);
    const first = json.runs[0]?.control_points[0];
    let wholeTurns = 0;
    if (last && first && first[0] >= last.t && first[0] - last.t <= maxGap) {
      last.endsRun = false;
      // Each stretch of an angle is unwrapped by itself.
      if (this.isAngle) wholeTurns = Math.round((last.value - first[1]) / 360);
    }
    for (const { control_points: run } of json.runs) {
      for (const [i, [t, value]] of run.entries()) {
        if (last && t < last.t) continue;
        this.points.push({ t, value: value + 360 * wholeTurns, endsRun: i === run.length - 1 });
      }
    }
    return this.points.length - before;
  }

  /**
   * Returns the value at a time, with an angle unwrapped. There is none in a gap, or beyond the ends.
   * @param {number} t
   */
  at(t) {
    const passed = countUpTo(this.points, t, timeOfPoint);
    if (passed === 0) return undefined;
    const before = this.points[passed - 1];
    if (t - before.t < timeTolerance) return before.value;
    if (before.endsRun) return undefined;
    const after = this.points[passed];
    return before.value + ((after.value - before.value) * (t - before.t)) / (after.t - before.t);
  }

  /**
   * Returns the least and the greatest value between two times, if there is any value. Drawing these for each column
   * of pixels is what keeps a spike in sight at any zoom.
   * @param {number} from
   * @param {number} to
   */
  extent(from, to) {
    const ends = [this.at(from), this.at(to)].filter((value) => value !== undefined);
    let low = Math.min(...ends);
    let high = Math.max(...ends);
    const first = countUpTo(this.points, from, timeOfPoint);
    for (let i = first; i < this.points.length && this.points[i].t <= to; i++) {
      low = Math.min(low, this.points[i].value);
      high = Math.max(high, this.points[i].value);
    }
    return low <= high ? { low, high } : undefined;
  }
}
