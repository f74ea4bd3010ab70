// Matches two drives by place: when was the other drive at the place where this one is?

import { findAnchors } from "./anchors.js";
import { Curve } from "./curve.js";
import { clamp } from "./numbers.js";
import { metresBetween, Road, sameRoadMetres } from "./road.js";
import { routeFromPositions, routeFromSpeed, routeInterval, splitAtBreaks } from "./route.js";

/** @import {Anchor} from "./anchors.js" */
/** @import {Drive} from "./drive.js" */
/** @import {Pass, Vector} from "./road.js" */
/** @import {RoutePoint} from "./route.js" */

/**
 * @typedef {object} Alignment Two curves over this drive's time. Both have gaps where the routes part.
 * @property {Curve} otherTime The other drive's time at the same place.
 * @property {Curve} timeGained The seconds by which this drive reached that place sooner.
 */

/** @typedef {{ownTime: number, otherTime: number}} Match The two drives' times at one place. */

// Between anchors, a place is sought this far on each side of where it is expected on the other road.
const searchMetres = 30;

// A match may lie this far past the next anchor, which can be on a car's second try at a place after it has reversed.
const anchorSlackMetres = 10;

// Of two passes, the one that is further from where it is expected counts as further away, up to a limit.
const penaltyPerMetre = 0.1;
const maxPenaltyMetres = 3;

// Two drives that begin or end this near to each other do so at the same place. Elsewhere, a place that is beyond the
// end of the other's recording has no match, but for the error of its positions.
const sameEndMetres = 5;
const positionErrorMetres = 0.2;

// A car that takes longer than this to get past a place is standing there.
const standingSeconds = 1;
const standingMetres = 0.25; // on each side

/**
 * Reports whether a place lies beyond an end of the other's recording.
 * @param {Road} own
 * @param {number} distance The place on this road.
 * @param {Pass} pass
 */
function isUnrecorded(own, distance, pass) {
  const isNearOwnEnd = Math.min(distance, own.length - distance) <= sameEndMetres;
  return pass.isAtEnd && pass.overshoot > (isNearOwnEnd ? sameEndMetres : positionErrorMetres);
}

/**
 * Returns where a vertex may be on the other road: as far after the latest match as it is on this one, or as far before
 * the next anchor. Neither says anything of a place that is well into a detour or a spare lap.
 * @param {number} index A vertex of this road.
 * @param {number} distance Its distance on this road.
 * @param {Anchor | undefined} latest
 * @param {Anchor | undefined} next
 */
function expectedDistances(index, distance, latest, next) {
  const expected = [];
  const followsLatest = latest && (latest.vertex === index - 1 || distance - latest.own <= searchMetres);
  if (followsLatest) expected.push(latest.other + distance - latest.own);
  const beforeNext = next ? next.other - (next.own - distance) : -Infinity;
  if (beforeNext >= (latest?.other ?? 0) - searchMetres) expected.push(beforeNext);
  return expected;
}

/**
 * Returns a road's passes of a point around some distances, for the first heading that has any.
 * @param {Road} road
 * @param {Vector} point
 * @param {Vector[]} headings
 * @param {number[]} distances
 */
function findPassesAround(road, point, headings, distances) {
  for (const heading of headings) {
    const passes = distances.flatMap((at) => road.findPasses(point, heading, at - searchMetres, at + searchMetres));
    if (passes.length > 0) return passes;
  }
  return [];
}

/**
 * Finds a vertex on the other road, between the latest match and the next anchor.
 * @param {Road} own
 * @param {Road} other
 * @param {number} index The vertex.
 * @param {Anchor | undefined} latest
 * @param {Anchor | undefined} next
 * @returns {number | undefined} Its distance on the other road.
 */
function locate(own, other, index, latest, next) {
  const vertex = own.vertices[index];
  const lowest = latest?.other ?? 0;
  const highest = next ? next.other + anchorSlackMetres : other.length;
  const expected = expectedDistances(index, vertex.distance, latest, next);
  const passes = findPassesAround(other, vertex, own.headingsAt(index), expected);

  const recorded = passes.filter((pass) => !isUnrecorded(own, vertex.distance, pass));
  const distances = recorded.map((pass) => clamp(pass.distance, lowest, highest));
  // While this car goes a way that the other did not, as in reversing, the other waits where it was.
  if (passes.length === 0 && latest?.vertex === index - 1) distances.push(lowest);

  let best;
  let leastCost = Infinity;
  for (const distance of distances) {
    const metresAway = metresBetween(vertex, other.placeAt(distance));
    const cost = metresAway + Math.min(penaltyPerMetre * Math.abs(distance - expected[0]), maxPenaltyMetres);
    if (metresAway < sameRoadMetres && cost < leastCost) {
      best = distance;
      leastCost = cost;
    }
  }
  return best;
}

/**
 * Returns the distance on the other road of each vertex of this one, where it has one. They never go down.
 * @param {Road} own
 * @param {Road} other
 */
function matchVertices(own, other) {
  const anchors = findAnchors(own, other);
  let passed = 0;
  /** @type {Anchor | undefined} */
  let latest;
  return own.vertices.map((vertex, index) => {
    const next = anchors.at(passed);
    const isAnchor = next?.vertex === index;
    if (isAnchor) passed++;
    const distance = isAnchor ? Math.max(next.other, latest?.other ?? 0) : locate(own, other, index, latest, next);
    if (distance !== undefined) latest = { vertex: index, own: vertex.distance, other: distance };
    return distance;
  });
}

/**
 * Returns when a car was at a distance. If it stood there, that is the moment of its wait which is nearest to a time.
 * @param {Road} road
 * @param {number} distance
 * @param {number} wanted
 */
function timeOfPlace(road, distance, wanted) {
  const arrival = road.timeAt(distance - standingMetres);
  const departure = road.timeAt(distance + standingMetres);
  return departure - arrival > standingSeconds ? clamp(wanted, arrival, departure) : road.timeAt(distance);
}

/**
 * @param {Road} own
 * @param {Road} other
 * @returns {Match[][]} A list of matches for each stretch that the roads share.
 */
function matchRoads(own, other) {
  const otherDistances = matchVertices(own, other);
  /** @type {Match[][]} */
  const stretches = [];
  let latest = { ownTime: 0, otherTime: 0 };
  /** The vertex of the sample before, if that had a match. */
  let matchedVertex = -Infinity;
  for (const { t, distance, vertex } of own.samples) {
    const start = own.vertices[vertex];
    const from = otherDistances[vertex];
    const to = otherDistances[vertex + 1];
    if (!start.heading || from === undefined || to === undefined) continue;
    const fraction = (distance - start.distance) / (own.vertices[vertex + 1].distance - start.distance);

    // While both cars stand, both clocks run.
    const wanted = latest.otherTime + t - latest.ownTime;
    const otherTime = timeOfPlace(other, from + fraction * (to - from), wanted);
    latest = { ownTime: t, otherTime: Math.max(otherTime, latest.otherTime) };
    if (vertex > matchedVertex + 1) stretches.push([]);
    stretches[stretches.length - 1].push(latest);
    matchedVertex = vertex;
  }
  return stretches;
}

/**
 * Matches two drives by their positions, or else by the distance driven.
 * @param {Drive} own
 * @param {Drive} other
 */
function matchDrives(own, other) {
  /** @param {(drive: Drive) => RoutePoint[]} routeOf */
  const matchBy = (routeOf) => {
    const [ownRoad, otherRoad] = [own, other].map(
      (drive) => new Road(splitAtBreaks(routeOf(drive), routeInterval(drive))),
    );
    return matchRoads(ownRoad, otherRoad);
  };
  if (own.hasPositions && other.hasPositions) return matchBy(routeFromPositions);
  if (own.curves.has("speed") && other.curves.has("speed")) return matchBy(routeFromSpeed);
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
