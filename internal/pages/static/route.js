// A drive's route, as points that are evenly spaced in time.

/** @import {Drive} from "./drive.js" */

/**
 * @typedef {object} RoutePoint
 * @property {number} t The session time, in seconds.
 * @property {number} x In metres.
 * @property {number} y In metres.
 * @property {number} distance The metres along the route from its first point.
 */

const pointsPerSecond = 20;

// The points of a long drive are further apart, so that there are at most this many steps between them.
const maxSteps = 40_000;

// Two points are not joined by a road if they are further apart than a car could have gone, with some slack.
const fastestMetresPerSecond = 120;
const slackMetres = 10;

/**
 * Returns about how many seconds lie between two points of a drive's route, where it has no gap.
 * @param {Drive} drive
 */
export function routeInterval(drive) {
  return Math.max(drive.duration / maxSteps, 1 / pointsPerSecond);
}

/** @param {Drive} drive */
function countSteps(drive) {
  const wanted = Math.ceil(drive.duration * pointsPerSecond);
  return Math.max(Math.min(wanted, maxSteps), 1);
}

/**
 * @param {RoutePoint[]} route
 * @param {number} t
 * @param {number} x
 * @param {number} y
 */
function addPoint(route, t, x, y) {
  const last = route.at(-1);
  const distance = last ? last.distance + Math.hypot(x - last.x, y - last.y) : 0;
  route.push({ t, x, y, distance });
}

/**
 * Returns the route that a drive's positions give. It has no points where they have a gap.
 * @param {Drive} drive
 */
export function routeFromPositions(drive) {
  /** @type {RoutePoint[]} */
  const route = [];
  const steps = countSteps(drive);
  for (let i = 0; i <= steps; i++) {
    const t = (drive.duration * i) / steps;
    const position = drive.vector("position", t);
    if (position) addPoint(route, t, position.x, position.y);
  }
  return route;
}

/**
 * Returns the parts of a route that were driven without a break. A gap or a teleport is a break.
 * @param {RoutePoint[]} route
 * @param {number} interval The usual seconds between two points.
 */
export function splitAtBreaks(route, interval) {
  const reach = slackMetres + fastestMetresPerSecond * interval;
  /** @type {RoutePoint[][]} */
  const pieces = [];
  for (const [i, point] of route.entries()) {
    const previous = route[i - 1];
    const isJoined = i > 0 && point.t - previous.t < 1.5 * interval && point.distance - previous.distance < reach;
    if (!isJoined) pieces.push([]);
    pieces[pieces.length - 1].push(point);
  }
  return pieces;
}

/**
 * Returns a straight route with the distances that a drive's speed gives, for a drive that has no positions.
 * @param {Drive} drive
 */
export function routeFromSpeed(drive) {
  /** @type {RoutePoint[]} */
  const route = [];
  const steps = countSteps(drive);
  const halfStep = drive.duration / steps / 2;
  let driven = 0;
  addPoint(route, 0, driven, 0);
  for (let i = 1; i <= steps; i++) {
    const t = (drive.duration * i) / steps;
    const speed = Math.abs(drive.value("speed", t - halfStep) ?? 0);
    driven += (speed * drive.duration) / steps;
    addPoint(route, t, driven, 0);
  }
  return route;
}
