// Draws the canvas of one strip: the ruler, a state's lane, or a channel's curves. Times are in seconds.

import { formatState, formatTime } from "./format.js";
import { beforeStart } from "./track.js";

/** @import {Curve} from "./curve.js" */
/** @import {Drive} from "./drive.js" */

/**
 * @typedef {object} Plot A canvas that is ready to be drawn on. Its lengths are in the device's pixels.
 * @property {CanvasRenderingContext2D} context
 * @property {number} width
 * @property {number} height
 * @property {string[]} sideColours The colour of each side.
 * @property {string} dimColour The colour of the ruler and of the line at zero.
 * @property {number} from The page's time at the left edge.
 * @property {number} to The page's time at the right edge.
 * @property {(side: number, x: number) => number | undefined} timeAt A side's own time at a column, if it has one.
 */

// The ruler takes the first of these steps that leaves its labels enough CSS pixels, or else divides the view evenly.
const rulerSteps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const rulerLabelWidth = 70;
const rulerDivisions = 8;

// A state's bar that is narrower than this is drawn darker, so that it can be seen.
const narrowBarWidth = 4;

const curveThickness = 1.5; // CSS pixels

/** @param {Plot} plot */
export function drawRuler({ context, width, height, dimColour, from, to }) {
  const span = to - from;
  const roomyStep = rulerSteps.find((step) => (step / span) * width > rulerLabelWidth * devicePixelRatio);
  const step = roomyStep ?? span / rulerDivisions;
  const decimals = step < 1 ? 1 : 0;
  const tickTop = height * 0.25;
  const labelIndent = 4;

  context.fillStyle = dimColour;
  for (let tick = Math.ceil(from / step); tick * step <= to; tick++) {
    const t = tick * step;
    const x = ((t - from) / span) * width;
    context.fillRect(x, tickTop, 1, height);
    context.fillText(formatTime(t, decimals), x + labelIndent, height / 2);
  }
}

/**
 * Draws a bar for each stretch of a state, unless its value is "off".
 * @param {Plot} plot
 * @param {number} side
 * @param {Drive} drive
 * @param {string} state
 */
export function drawLane(plot, side, drive, state) {
  const { width } = plot;
  const changes = drive.changes.get(state) ?? [];
  // Column x covers the time from edgeTimes[x] to edgeTimes[x + 1].
  const edgeTimes = Array.from({ length: width + 1 }, (_, x) => plot.timeAt(side, x));

  plot.context.fillStyle = plot.sideColours[side];
  let left = 0;
  for (const [i, change] of changes.entries()) {
    const end = changes[i + 1]?.t ?? drive.duration;
    while (left < width && (edgeTimes[left + 1] ?? beforeStart) < change.t) left++;
    let right = left;
    while (right < width && (edgeTimes[right + 1] ?? Infinity) < end) right++;

    const isAfterView = left === width;
    const isBeforeView = end < (edgeTimes[left] ?? 0);
    if (change.value === "off" || isAfterView || isBeforeView) continue;
    drawBar(plot, left, right - left, formatState(state, change.value));
  }
}

/**
 * Draws a bar at least a pixel wide, with its text if that fits.
 * @param {Plot} plot
 * @param {number} left
 * @param {number} width
 * @param {string} text
 */
function drawBar({ context, height }, left, width, text) {
  const barTop = height * 0.15;
  const barHeight = height * 0.7;
  context.globalAlpha = width < narrowBarWidth ? 0.8 : 0.2;
  context.fillRect(left, barTop, Math.max(width - 1, 1), barHeight);
  context.globalAlpha = 1;

  const leftPadding = 3;
  const rightPadding = 2;
  const textFits = context.measureText(text).width + leftPadding + rightPadding < width;
  if (textFits) context.fillText(text, left + leftPadding, height / 2 + 1);
}

/**
 * Returns the values that a plot's height must span. They are those of the whole drive, whatever the zoom.
 * @param {(Curve | undefined)[]} curves
 */
function valueRange(curves) {
  const values = [];
  for (const curve of curves) {
    if (curve?.unit === "0..1") values.push(0, 1);
    const extent = curve?.extent(0, Infinity);
    if (extent) values.push(extent.low, extent.high);
  }
  return { low: Math.min(...values), high: Math.max(...values) };
}

/**
 * Draws one channel of each side, on one scale.
 * @param {Plot} plot
 * @param {(Curve | undefined)[]} curves A side that lacks the channel has none.
 */
export function drawCurves(plot, curves) {
  const { context } = plot;
  const { low, high } = valueRange(curves);
  /** @param {number} value */
  const yOf = (value) => {
    const share = high > low ? (value - low) / (high - low) : 0.5;
    return plot.height * (0.9 - 0.8 * share); // a tenth of the height stays free above and below
  };

  if (low < 0 && high > 0) {
    context.fillStyle = plot.dimColour;
    context.globalAlpha = 0.35;
    context.fillRect(0, yOf(0), plot.width, 1);
    context.globalAlpha = 1;
  }
  // Side 0 is drawn last, so that it lies on top.
  for (let side = curves.length - 1; side >= 0; side--) {
    const curve = curves[side];
    if (curve) drawCurve(plot, side, curve, yOf);
  }
}

/**
 * Fills each column of pixels from the curve's least value in it to its greatest.
 * @param {Plot} plot
 * @param {number} side
 * @param {Curve} curve
 * @param {(value: number) => number} yOf
 */
function drawCurve({ context, width, sideColours, timeAt }, side, curve, yOf) {
  const thickness = curveThickness * devicePixelRatio;
  context.fillStyle = sideColours[side];
  for (let x = 0; x < width; x++) {
    const from = timeAt(side, x);
    const to = timeAt(side, x + 1);
    if (from === undefined || to === undefined) continue;
    const extent = curve.extent(from, to);
    if (!extent) continue;
    const top = yOf(extent.high);
    const bottom = yOf(extent.low);
    context.fillRect(x, top - thickness / 2, 1, bottom - top + thickness);
  }
}
