// How the import writes names, numbers and the server's messages for someone who edits no profile.

import { formatName } from "./format.js";

/** @type {[RegExp, string][]} What the server says of profiles, and what the page has in their place. */
const rewordings = [
  [/\. If so, add to a profile: frame: .*$/s, ". If so, choose its axes"],
  [/\. If so, add to a profile: .*$/s, ""],
  [/: choose one in a profile, as .*$/s, ": choose one"],
  [/: give a profile with .*$/s, ": choose its unit, or leave it out"],
  [/: a profile must give steering_lock_deg$/, ": give the steering at full lock"],
  [/, which also needs steering_lock_deg/, ""],
  [/, or else say unit: deg/, ""],
  [/, which frame says/, ""],
  [/ To read them, give signals in a profile\.$/, ""],
  [/ To join them, add to a profile: .*$/s, ""],
  [
    /^there is no column "time" for time; .*$/s,
    "no column is known as the time: choose one, or give the rows a second",
  ],
  [/: name them in a profile$/, ": choose what each is read as"],
  [/ in a profile$/, ""],
  [/^(The file came without its folders, .*)$/s, "$1 Drop its whole folder here instead."],
  [/^file: /, ""],
  [/the sender's time zone/, "this computer's time zone"],
];

/**
 * Returns one of the server's messages as a sentence. One that is not known stays as it is.
 * @param {string} message
 */
export function plainMessage(message) {
  let text = message;
  for (const [pattern, replacement] of rewordings) text = text.replace(pattern, replacement);
  const end = text.endsWith(".") ? "" : ".";
  return text.charAt(0).toUpperCase() + text.slice(1) + end;
}

const unitLabels = new Map([
  ["s", "seconds"],
  ["ms", "milliseconds"],
  ["us", "microseconds"],
  ["ns", "nanoseconds"],
  ["min", "minutes"],
  ["h", "hours"],
  ["deg", "degrees"],
  ["rad", "radians"],
  ["arcmin", "minutes of arc"],
  ["mi", "miles"],
  ["0..1", "0 to 1"],
  ["byte", "0 to 255"],
  ["normalized", "-1 to 1"],
  ["1", "no unit"],
]);

/** @param {string} unit */
export function unitLabel(unit) {
  return unitLabels.get(unit) ?? unit;
}

/**
 * Turns a name such as "position_x" into a label such as "Position X", and "lorry.speed" into "Lorry: speed".
 * @param {string} name
 */
export function quantityLabel(name) {
  return formatName(name.replace(".", ": ")).replace(/ [wxyz]$/, (axis) => axis.toUpperCase());
}

// A large number keeps all its whole digits, so that the two ends of a Unix time differ.
const rangeFormat = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 1,
  roundingPriority: "morePrecision",
  signDisplay: "negative",
  useGrouping: false,
});

/**
 * @param {number} one
 * @param {number} other
 */
export function formatRange(one, other) {
  const low = rangeFormat.format(Math.min(one, other));
  const high = rangeFormat.format(Math.max(one, other));
  return low === high ? low : `${low} to ${high}`;
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function countOf(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}
