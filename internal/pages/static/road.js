// A route as a line to find places on. Distances are in metres along it, so a standstill takes up none of it.

import { clamp } from "./numbers.js";

/** @import {RoutePoint} from "./route.js" */

/** @typedef {{x: number, y: number}} Vector */

/**
 * @typedef {object} Vertex
 * @property {number} x
 * @property {number} y
 * @property {number} distance
 * @property {Vector | undefined} heading The unit vector to the next vertex, unless the line ends or breaks here.
 */

/**
 * @typedef {object} Sample How far the car had come at some time.
 * @property {number} t
 * @property {number} distance It never goes down.
 * @property {number} vertex The index of the vertex at which its segment begins.
 */

/**
 * @typedef {object} Pass Where a road comes nearest to a point, on one of the times that it comes by.
 * @property {number} distance
 * @property {number} metresAway
 * @property {number} overshoot How far the point lies before the pass begins or after it ends.
 * @property {boolean} isAtEnd Whether that is because the recording begins, ends or breaks there.
 */

/** Two cars that are further apart than this are not on the same road. */
export const sameRoadMetres = 25;

// Two cars go the same way if their headings are within 60°.
const sameWayCosine = 0.5;

// Vertices are at least this far apart, so that the jitter of a standing car is neither a distance nor a heading.
const shortestSegmentMetres = 1;

// Two distances that are closer than this differ only by rounding.
const roundingMetres = 1e-6;

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function metresBetween(a, b) {
  const east = a.x - b.x;
  const north = a.y - b.y;
  return Math.sqrt(east * east + north * north);
}

/**
 * Returns how far a point lies ahead of a vertex, along that vertex's heading.
 * @param {Vertex} vertex
 * @param {Vector} point
 */
function metresAhead({ x, y, heading }, point) {
  return heading ? (point.x - x) * heading.x + (point.y - y) * heading.y : 0;
}

/**
 * Counts the numbers that are less than a limit.
 * @param {Float64Array} sorted
 * @param {number} limit
 */
export function countBelow(sorted, limit) {
  let low = 0;
  let high = sorted.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (sorted[middle] < limit) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/**
 * Returns the indexes of the points of an unbroken route that become vertices.
 * @param {RoutePoint[]} piece
 */
function chooseVertices(piece) {
  const chosen = [0];
  for (const [i, point] of piece.entries()) {
    if (metresBetween(point, piece[chosen[chosen.length - 1]]) >= shortestSegmentMetres) chosen.push(i);
  }
  // The last segment is stretched to where the car ended.
  const last = piece.length - 1;
  const lastStart = chosen.at(-2);
  if (lastStart !== undefined && metresBetween(piece[last], piece[lastStart]) >= shortestSegmentMetres) {
    chosen[chosen.length - 1] = last;
  }
  return chosen;
}

export class Road {
  /** @param {RoutePoint[][]} pieces The unbroken parts of a route, in order. */
  constructor(pieces) {
    /** @type {Vertex[]} */
    this.vertices = [];
    /** @type {Sample[]} One for each point of the route. */
    this.samples = [];
    for (const piece of pieces) {
      this.addPiece(piece);
    }
    // These repeat the distances in a form that is quick to search.
    this.vertexDistances = Float64Array.from(this.vertices, (vertex) => vertex.distance);
    this.sampleDistances = Float64Array.from(this.samples, (sample) => sample.distance);
    this.length = this.vertices.at(-1)?.distance ?? 0;
    /** The length without what its breaks jump over. */
    this.drivenLength = 0;
    for (const [i, vertex] of this.vertices.entries()) {
      if (vertex.heading) this.drivenLength += this.vertices[i + 1].distance - vertex.distance;
    }
  }

  /** @param {RoutePoint[]} piece */
  addPiece(piece) {
    const { vertices, samples } = this;
    const first = vertices.length;
    const chosen = chooseVertices(piece);
    for (const [i, pointIndex] of chosen.entries()) {
      const { x, y } = piece[pointIndex];
      const before = vertices.at(-1);
      const length = before ? metresBetween(before, { x, y }) : 0;
      if (before && i > 0) before.heading = { x: (x - before.x) / length, y: (y - before.y) / length };
      vertices.push({ x, y, distance: (before?.distance ?? 0) + length, heading: undefined });
    }

    let segment = 0;
    for (const [i, point] of piece.entries()) {
      if (i === chosen[segment + 1] && segment + 2 < chosen.length) segment++;
      const start = vertices[first + segment];
      const end = vertices[first + segment + 1] ?? start;
      const reached = clamp(start.distance + metresAhead(start, point), start.distance, end.distance);
      samples.push({ t: point.t, distance: Math.max(reached, samples.at(-1)?.distance ?? 0), vertex: first + segment });
    }
  }

  /**
   * Returns the index of the last vertex that is at or before a distance, or else 0.
   * @param {number} distance
   */
  vertexAt(distance) {
    return Math.max(countBelow(this.vertexDistances, distance + roundingMetres) - 1, 0);
  }

  /**
   * Returns the ways that the car came to a vertex and left it. There are none if it did not move.
   * @param {number} index
   */
  headingsAt(index) {
    const headings = [this.vertices[index - 1]?.heading, this.vertices[index].heading];
    return headings.filter((heading) => heading !== undefined);
  }

  /**
   * @param {number} distance
   * @returns {Vector}
   */
  placeAt(distance) {
    const { x, y, heading, distance: start } = this.vertices[this.vertexAt(distance)];
    if (!heading) return { x, y };
    return { x: x + heading.x * (distance - start), y: y + heading.y * (distance - start) };
  }

  /**
   * Returns when the car went beyond a distance, or when its route ended.
   * @param {number} distance
   */
  timeAt(distance) {
    const passed = countBelow(this.sampleDistances, distance + roundingMetres);
    const before = this.samples[passed - 1];
    const after = this.samples[passed];
    if (!before || !after) return (before ?? after).t;
    const fraction = Math.max(distance - before.distance, 0) / (after.distance - before.distance);
    return before.t + fraction * (after.t - before.t);
  }

  /**
   * Finds each time that the road comes by a point, going the same way, between two distances.
   * @param {Vector} point
   * @param {Vector} heading
   * @param {number} from
   * @param {number} to
   * @returns {Pass[]} In order of distance.
   */
  findPasses(point, heading, from, to) {
    const { vertices } = this;
    /** @type {Pass[]} */
    const passes = [];
    let isPassing = false;
    let index = this.vertexAt(from);
    while (index + 1 < vertices.length && vertices[index].distance <= to) {
      const nearest = this.nearestOnSegment(index, point, heading);
      if (nearest && !isPassing) passes.push(nearest);
      if (nearest && nearest.metresAway < passes[passes.length - 1].metresAway) passes[passes.length - 1] = nearest;
      isPassing = nearest !== undefined;
      index = isPassing ? index + 1 : this.nextWithinReach(index + 1, point);
    }
    return passes;
  }

  /**
   * Returns the first segment from an index on that could be near a point. A road must go at least as far as the point
   * is away to get there, so most of it need not be looked at.
   * @param {number} index
   * @param {Vector} point
   */
  nextWithinReach(index, point) {
    const vertex = this.vertices[index];
    const earliest = vertex.distance + metresBetween(vertex, point) - sameRoadMetres;
    const skipsSome = earliest > (this.vertices[index + 1]?.distance ?? Infinity);
    return skipsSome ? this.vertexAt(earliest) : index;
  }

  /**
   * Returns where a segment is nearest to a point, if it is on the same road and goes the same way.
   * @param {number} index
   * @param {Vector} point
   * @param {Vector} heading
   * @returns {Pass | undefined}
   */
  nearestOnSegment(index, point, heading) {
    const start = this.vertices[index];
    const way = start.heading;
    if (!way || way.x * heading.x + way.y * heading.y < sameWayCosine) return undefined;
    const end = this.vertices[index + 1];
    const ahead = metresAhead(start, point);
    const along = clamp(ahead, 0, end.distance - start.distance);
    const metresAway = metresBetween(point, { x: start.x + along * way.x, y: start.y + along * way.y });
    if (metresAway >= sameRoadMetres) return undefined;
    const isAtEnd = ahead < 0 ? !this.vertices[index - 1]?.heading : !end.heading;
    return { distance: start.distance + along, metresAway, overshoot: Math.abs(ahead - along), isAtEnd };
  }
}
