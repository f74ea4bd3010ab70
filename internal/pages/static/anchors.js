// Decides which lap of one road goes with which lap of another, by looking at both as wholes.
//
// Stations are spread along the first road. Each time that the second road passes a station is a candidate. The anchors
// are the chain of candidates that goes forward on both roads and leaves out the least of what they have in common.

import { clamp, countUpTo } from "./numbers.js";
import { countBelow } from "./road.js";

/** @import {Pass, Road, Vector, Vertex} from "./road.js" */

/**
 * @typedef {object} Anchor One place on both roads.
 * @property {number} vertex Its index on the first road.
 * @property {number} own Its distance on the first road.
 * @property {number} other Its distance on the second.
 */

// These two bound the time and the memory, however long the drives are.
const maxStations = 4000;
const maxPassesPerStation = 64;

const closestStationsMetres = 5;

// A station that lies further than this beyond the end of a pass is only near that road, and not on it.
const maxOvershootMetres = 1;

// An anchor at the start is worth this share more than one at the end. So where one drive has spare laps, they are its
// last.
const earlinessBonus = 0.01;

// What follows a chain is searched again this many times, and must be this long to count.
const maxSequels = 8;
const shortestSequelMetres = 100;

/**
 * Returns a function that finds a road's passes of one station after another. Where there are too many laps, it finds
 * those that are nearest to the station in the distance driven, and looks no further than the last station had to.
 * @param {Road} road
 * @returns {(station: Vertex, heading: Vector) => Pass[]}
 */
function passFinder(road) {
  let reach = road.length;
  return (station, heading) => {
    for (; ; reach *= 2) {
      const from = station.distance - reach;
      const to = station.distance + reach;
      const passes = road.findPasses(station, heading, from, to);
      const isWholeRoad = from <= 0 && to >= road.length;
      if (!isWholeRoad && passes.length < maxPassesPerStation / 2) continue;
      if (passes.length <= maxPassesPerStation) return passes;

      reach *= maxPassesPerStation / passes.length;
      const earlier = countUpTo(passes, station.distance, (pass) => pass.distance);
      const first = clamp(earlier - maxPassesPerStation / 2, 0, passes.length - maxPassesPerStation);
      return passes.slice(first, first + maxPassesPerStation);
    }
  };
}

/**
 * @param {Road} own
 * @param {Road} other
 * @param {number} spacing The least distance between stations.
 * @returns {Anchor[]} In order along the first road. Those of one station are in reverse order along the second.
 */
function findCandidates(own, other, spacing) {
  const candidates = [];
  const findPasses = passFinder(other);
  let nextStation = 0;
  for (const [vertex, station] of own.vertices.entries()) {
    if (station.distance < nextStation || !station.heading) continue;
    nextStation = (Math.floor(station.distance / spacing) + 1) * spacing;
    const passes = findPasses(station, station.heading).filter((pass) => pass.overshoot <= maxOvershootMetres);
    for (const pass of passes.reverse()) {
      candidates.push({ vertex, own: station.distance, other: pass.distance });
    }
  }
  return candidates;
}

/**
 * Returns the score of the best chain that ends with each candidate, and the candidate before it in that chain.
 * @param {Anchor[]} candidates
 * @param {(candidate: Anchor) => number} worthOf
 */
function scoreChains(candidates, worthOf) {
  const scores = new Float64Array(candidates.length);
  const previous = new Int32Array(candidates.length);
  /** @param {number} index */
  const scoreOf = (index) => (index < 0 ? 0 : scores[index]);

  // This is a Fenwick tree over the distances on the second road. It gives the best chain that ends before any of them.
  const distances = Float64Array.from(candidates, (candidate) => candidate.other).sort();
  const tree = new Int32Array(candidates.length + 1).fill(-1);
  for (const [index, candidate] of candidates.entries()) {
    const rank = countBelow(distances, candidate.other);
    let best = -1;
    for (let node = rank; node > 0; node -= node & -node) {
      if (scoreOf(tree[node]) > scoreOf(best)) best = tree[node];
    }
    previous[index] = best;
    scores[index] = scoreOf(best) + worthOf(candidate);
    for (let node = rank + 1; node < tree.length; node += node & -node) {
      if (scores[index] > scoreOf(tree[node])) tree[node] = index;
    }
  }
  return { scores, previous };
}

/**
 * Divides a road into steps, and returns a function that counts those up to a distance which the other road passes too.
 * @param {number[]} distances The distances of the candidates on that road.
 * @param {number} spacing The length of a step.
 * @returns {(distance: number) => number}
 */
function sharedStepCounter(distances, spacing) {
  const steps = Float64Array.from(new Set(distances.map((distance) => Math.floor(distance / spacing)))).sort();
  return (distance) => countBelow(steps, Math.floor(distance / spacing) + 1);
}

/**
 * Returns the chain that skips the least. A detour costs nothing, since the other road never passes there. A lap that
 * is skipped does, unless the other drive has ended by then.
 * @param {Anchor[]} candidates
 * @param {number} spacing
 */
function bestChain(candidates, spacing) {
  const ownDistances = candidates.map((candidate) => candidate.own);
  const otherDistances = candidates.map((candidate) => candidate.other);
  const ownSteps = sharedStepCounter(ownDistances, spacing);
  const otherSteps = sharedStepCounter(otherDistances, spacing);
  const ownTotal = ownSteps(Infinity);
  const otherTotal = otherSteps(Infinity);
  const { scores, previous } = scoreChains(candidates, ({ own, other }) => {
    const lateness = (ownSteps(own) + otherSteps(other)) / (ownTotal + otherTotal);
    return 1 + earlinessBonus * (1 - lateness);
  });

  let last = -1;
  let leastSkipped = Infinity;
  for (const [index, { own, other }] of candidates.entries()) {
    const ownPassed = ownSteps(own);
    const otherPassed = otherSteps(other);
    // Each anchor accounts for a step of both roads.
    const skippedSoFar = ownPassed + otherPassed - 2 * scores[index];
    const skipped = skippedSoFar + Math.min(ownTotal - ownPassed, otherTotal - otherPassed);
    if (skipped < leastSkipped) {
      leastSkipped = skipped;
      last = index;
    }
  }
  const chain = [];
  for (let index = last; index >= 0; index = previous[index]) {
    chain.push(candidates[index]);
  }
  return chain.reverse();
}

/**
 * Returns places that two roads share, in an order that goes forward on both.
 * @param {Road} own
 * @param {Road} other
 */
export function findAnchors(own, other) {
  if (own.drivenLength === 0 || other.drivenLength === 0) return [];
  const spacing = Math.max(own.drivenLength / maxStations, closestStationsMetres);
  let candidates = findCandidates(own, other, spacing);
  const anchors = bestChain(candidates, spacing);
  // A chain stops rather than skip many laps to reach a short road after them, such as the way back to the yard.
  for (let round = 0; round < maxSequels && anchors.length > 0; round++) {
    const last = anchors[anchors.length - 1];
    candidates = candidates.filter((candidate) => candidate.own > last.own && candidate.other > last.other);
    const sequel = bestChain(candidates, spacing);
    if ((sequel.length - 1) * spacing < shortestSequelMetres) break;
    anchors.push(...sequel);
  }
  return anchors;
}
