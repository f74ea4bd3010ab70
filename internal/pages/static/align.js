// Matches two drives by place: when was the other drive at the place where this one is?

import { Curve } from "./curve.js";
import { clamp } from "./numbers.js";
import { routeFromPositions, routeFromSpeed } from "./route.js";

/** @import {Drive} from "./drive.js" */
/** @import {RoutePoint} from "./route.js" */

/**
 * @typedef {object} Alignment Two curves over this drive's time. Both have gaps where the routes part.
 * @property {Curve} otherTime The other drive's time at the same place.
 * @property {Curve} timeGained The seconds by which this drive reached that place sooner.
 */

/** @typedef {{ownTime: number, otherTime: number}} Match The two drives' times at one place. */

// Two cars that are further apart than this are not on the same road.
const sameRoadMetres = 25;

// Between two places, the other route may be up to this many times as long as this one.
const detourFactor = 3;

// While the routes are apart the search is wide, so it is done only once in this distance.
const retryMetres = 5;

/**
 * Returns when a segment of a route passes nearest to a point, and how far from it.
 * @param {RoutePoint} start
 * @param {RoutePoint} end
 * @param {RoutePoint} point
 */
function nearestOnSegment(start, end, point) {
  const dx = end.x - start.x;
  const dy = end.y - start.y;
  const length = end.distance - start.distance;
  const projection = ((point.x - start.x) * dx + (point.y - start.y) * dy) / length ** 2;
  // A car that stands still makes a segment of no length, on which the projection is NaN.
  const fraction = Number.isNaN(projection) ? 0 : clamp(projection, 0, 1);
  return {
    t: start.t + fraction * (end.t - start.t),
    metresAway: Math.hypot(start.x + fraction * dx - point.x, start.y + fraction * dy - point.y),
  };
}

/**
 * Finds where a route passes nearest to a point. It stops after the first pass on the same road, so that a route which
 * comes by twice is matched lap to lap.
 * @param {RoutePoint[]} route
 * @param {RoutePoint} point
 * @param {number} firstSegment Where the search begins.
 * @param {number} lastDistance The distance along the route at which it ends.
 */
function nearestOnRoute(route, point, firstSegment, lastDistance) {
  let best = { segment: firstSegment, t: route[firstSegment].t, metresAway: Infinity };
  for (let segment = firstSegment; segment + 1 < route.length && route[segment].distance <= lastDistance; segment++) {
    const { t, metresAway } = nearestOnSegment(route[segment], route[segment + 1], point);
    if (metresAway < best.metresAway) best = { segment, t, metresAway };
    const hasPassed = best.metresAway < sameRoadMetres && metresAway > best.metresAway + sameRoadMetres;
    if (hasPassed) break;
  }
  return best;
}

/**
 * Walks along one route, and finds each of its points on another.
 * @param {RoutePoint[]} own
 * @param {RoutePoint[]} other
 * @returns {Match[][]} A list of matches for each stretch that the routes share.
 */
function matchRoutes(own, other) {
  if (other.length < 2) return [];
  /** @type {Match[][]} */
  const stretches = [];
  /** @type {Match[] | undefined} The stretch that is growing. There is none while the routes are apart. */
  let stretch;
  // These two are the latest match on the other route. Neither ever goes back.
  let otherSegment = 0;
  let otherTime = 0;
  // These two are distances along this route.
  let lastMatchAt = -Infinity;
  let lastSearchAt = -Infinity;

  for (const point of own) {
    if (!stretch && point.distance - lastSearchAt < retryMetres) continue;
    lastSearchAt = point.distance;
    const reach = other[otherSegment].distance + detourFactor * (point.distance - lastMatchAt) + sameRoadMetres;
    const nearest = nearestOnRoute(other, point, otherSegment, reach);
    if (nearest.metresAway >= sameRoadMetres) {
      stretch = undefined;
      continue;
    }
    otherSegment = nearest.segment;
    otherTime = Math.max(nearest.t, otherTime);
    lastMatchAt = point.distance;
    if (!stretch) {
      stretch = [];
      stretches.push(stretch);
    }
    stretch.push({ ownTime: point.t, otherTime });
  }
  return stretches;
}

/**
 * Matches two drives by their positions, or else by the distance driven.
 * @param {Drive} own
 * @param {Drive} other
 */
function matchDrives(own, other) {
  if (own.hasPositions && other.hasPositions) {
    return matchRoutes(routeFromPositions(own), routeFromPositions(other));
  }
  if (own.curves.has("speed") && other.curves.has("speed")) {
    return matchRoutes(routeFromSpeed(own), routeFromSpeed(other));
  }
  return [];
}

/**
 * Makes a curve with a run for each stretch.
 * @param {Match[][]} stretches
 * @param {(match: Match) => number} secondsOf
 */
function curveOf(stretches, secondsOf) {
  /** @type {(match: Match) => [number, number]} */
  const controlPoint = (match) => [match.ownTime, secondsOf(match)];
  const runs = stretches.map((stretch) => ({ control_points: stretch.map(controlPoint) }));
  return new Curve({ channel: "", unit: "s", runs });
}

/**
 * @param {Drive} own
 * @param {Drive} other
 * @returns {Alignment}
 */
export function alignByPlace(own, other) {
  const stretches = matchDrives(own, other);
  return {
    otherTime: curveOf(stretches, (match) => match.otherTime),
    timeGained: curveOf(stretches, (match) => match.otherTime - match.ownTime),
  };
}
