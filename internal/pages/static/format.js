// How times, readings and names are written for people.

/** What stands in place of a value that is not known. */
export const noValue = "–";

/** The unit that the user has chosen for speeds. */
export const speedUnit = document.documentElement.dataset.units ?? "km/h";

const mphPerMetrePerSecond = 1 / 0.44704;
const kmhPerMetrePerSecond = 3.6;

/**
 * Converts a speed to the user's unit.
 * @param {number} metresPerSecond
 */
export function inSpeedUnit(metresPerSecond) {
  const factor = speedUnit === "mph" ? mphPerMetrePerSecond : kmhPerMetrePerSecond;
  return metresPerSecond * factor;
}

/**
 * Rounds down to some decimals. A number that is short of a step only by the error of floating point reaches it.
 * @param {number} value
 * @param {number} decimals
 */
function roundDown(value, decimals) {
  const slack = 1e-6;
  const scale = 10 ** decimals;
  return Math.floor(value * scale + slack) / scale;
}

/**
 * Writes a time for a form, to the millisecond. It is rounded down, so it is never later than its moment.
 * @param {number} time
 */
export function formatSeconds(time) {
  return String(roundDown(time, 3));
}

/**
 * Writes seconds as m:ss, with some decimals. Like a clock, it never shows a time that has not yet come.
 * @param {number} time
 */
export function formatTime(time, decimals = 0) {
  const shown = roundDown(time, decimals);
  const minutes = Math.floor(shown / 60);
  const seconds = (shown % 60).toFixed(decimals);
  const width = decimals > 0 ? "00.".length + decimals : "00".length;
  return `${minutes}:${seconds.padStart(width, "0")}`;
}

/**
 * Writes a channel's value with its unit.
 * @param {string} channel
 * @param {string} unit
 * @param {number | undefined} value
 */
export function formatReading(channel, unit, value) {
  if (value === undefined) return noValue;
  if (channel === "speed" || channel === "speed_limit") return `${inSpeedUnit(value).toFixed(0)} ${speedUnit}`;
  if (unit === "m/s") return `${formatNumber(inSpeedUnit(value))} ${speedUnit}`;
  if (unit === "0..1") return `${(value * 100).toFixed(0)}%`;
  if (unit === "deg") return `${Math.round(value)}°`;
  const shownUnit = unit === "1" ? "" : unit;
  return `${formatNumber(value)} ${shownUnit}`;
}

/** @param {number} value */
function formatNumber(value) {
  const size = Math.abs(value);
  if (size < 0.005) return "0.00"; // not "-0.00"
  return value.toFixed(size >= 100 ? 0 : 2);
}

/**
 * Writes a state's value. Reverse and neutral are shown as they are on a gear lever.
 * @param {string} state
 * @param {string} value
 */
export function formatState(state, value) {
  if (state === "gear" && value === "-1") return "R";
  if (state === "gear" && value === "0") return "N";
  return value;
}

/**
 * Reads a state's value as people type it. It takes back what formatState writes.
 * @param {string} state
 * @param {string} text
 */
export function parseState(state, text) {
  if (state !== "gear") return text;
  const gear = text.trim().toUpperCase();
  if (gear === "R") return "-1";
  return gear === "N" ? "0" : gear;
}

/**
 * Turns a name such as "turn_signal" into a label such as "Turn signal".
 * @param {string} name
 */
export function formatName(name) {
  return name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
}
