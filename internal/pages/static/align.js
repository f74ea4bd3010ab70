// Matches two drives by place: when was the other at the place where this one is?

import { Curve } from "./drive.js";

/** @typedef {import("./drive.js").Drive} Drive */
/** @typedef {{t: number, x: number, y: number, s: number}} Spot */

// Further apart than this, in metres, two cars are not on the same road.
const sameRoad = 25;

/**
 * Samples a route. With no positions, it is the distance driven along a line.
 * @param {Drive} drive
 * @param {boolean} positions
 */
export function trace(drive, positions) {
  /** @type {Spot[]} */
  const spots = [];
  const steps = Math.min(Math.ceil(drive.duration * 20), 40000) || 1;
  for (let i = 0, driven = 0; i <= steps; i++) {
    const t = (drive.duration * i) / steps;
    if (i > 0) driven += (Math.abs(drive.value("speed", t - drive.duration / steps / 2) ?? 0) * drive.duration) / steps;
    const [x, y] = positions ? [drive.value("position_x", t), drive.value("position_y", t)] : [driven, 0];
    if (x === undefined || y === undefined) continue;
    const last = spots.at(-1);
    spots.push({ t, x, y, s: last ? last.s + Math.hypot(x - last.x, y - last.y) : 0 });
  }
  return spots;
}

/** @param {Drive} drive */
export const hasPositions = (drive) => drive.curves.has("position_x") && drive.curves.has("position_y");

/**
 * Finds where a route passes nearest to p, from one of its spots up to a
 * distance along it. It stops at the first good pass, so that a route which
 * comes by twice matches lap to lap.
 * @param {Spot[]} route
 * @param {Spot} p
 * @param {number} from
 * @param {number} reach
 */
function nearest(route, p, from, reach) {
  let best = { i: from, t: route[from].t, off: Number.POSITIVE_INFINITY };
  for (let i = from; i + 1 < route.length && route[i].s <= reach; i++) {
    const [a, b] = [route[i], route[i + 1]];
    const along = ((p.x - a.x) * (b.x - a.x) + (p.y - a.y) * (b.y - a.y)) / (b.s - a.s) ** 2 || 0;
    const f = Math.min(Math.max(along, 0), 1);
    const off = Math.hypot(a.x + f * (b.x - a.x) - p.x, a.y + f * (b.y - a.y) - p.y);
    if (off < best.off) best = { i, t: a.t + f * (b.t - a.t), off };
    else if (best.off < sameRoad && off > best.off + sameRoad) break;
  }
  return best;
}

/**
 * Returns the other drive's time at each time of this one, and the seconds that
 * this one is ahead there. Both have gaps where the routes part.
 * @param {Drive} own
 * @param {Drive} other
 */
export function alignByPlace(own, other) {
  const positions = hasPositions(own) && hasPositions(other);
  const known = positions || (own.curves.has("speed") && other.curves.has("speed"));
  const route = known ? trace(other, positions) : [];
  /** @type {[number, number][][]} */
  const runs = [[]];
  let match = { i: 0, t: 0 };
  let [matchedAt, triedAt] = [Number.NEGATIVE_INFINITY, Number.NEGATIVE_INFINITY];
  for (const p of route.length > 1 ? trace(own, positions) : []) {
    const run = runs[runs.length - 1];
    if (run.length === 0 && p.s - triedAt < 5) continue; // off the route, the search is wide, and so is done seldom
    triedAt = p.s;
    const found = nearest(route, p, match.i, route[match.i].s + 3 * (p.s - matchedAt) + sameRoad);
    if (found.off < sameRoad) {
      [match, matchedAt] = [{ i: found.i, t: Math.max(found.t, match.t) }, p.s];
      run.push([p.t, match.t]);
    } else if (run.length > 0) {
      runs.push([]);
    }
  }
  /** @param {(t: number, otherT: number) => number} value */
  const curve = (value) =>
    new Curve({ channel: "", unit: "s", runs: runs.map((run) => ({ control_points: run.map(([t, u]) => [t, value(t, u)]) })) });
  return { otherTime: curve((_, u) => u), ahead: curve((t, u) => u - t) };
}
