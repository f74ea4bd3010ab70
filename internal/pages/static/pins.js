// Pins are what stands on the timeline and in the list of moments: faults, marks and notes. Times are in seconds.

import { microsecond } from "./numbers.js";

/** @import {Fault, Mark, Moments, Note, Report} from "./drive.js" */

/**
 * @typedef {object} Pin
 * @property {"fault" | "dismissed" | "mark" | "note"} type
 * @property {number} t
 * @property {number} end The same as t for a pin that is one moment.
 * @property {string} text
 * @property {string} [severity] That of a fault.
 * @property {string} [aside] A remark that is shown after the text, such as a note's author.
 * @property {number} [edit] The number of the journal entry that put it there.
 * @property {Fault | Mark} [source] What a further edit can name. A mark that is trimmed off has none.
 */

export const pinGlyphs = { fault: "●", dismissed: "○", mark: "◆", note: "■" };

// A pin stays current for at least this long, so that there is time to read it.
const readingSeconds = 3;

/**
 * Returns the class that colours a pin.
 * @param {Pin} pin
 */
export function pinClass(pin) {
  if (pin.type === "fault") return pin.severity;
  if (pin.type === "note") return "remark"; // the class "note" is for small print
  return pin.type;
}

/**
 * Reports whether the cursor is in a pin.
 * @param {Pin} pin
 * @param {number} t
 */
export function isCurrent(pin, t) {
  const until = Math.max(pin.end, pin.t + readingSeconds);
  return pin.t <= t + microsecond && t <= until;
}

/**
 * Returns all the pins of a drive, in order of time.
 * @param {Moments} edited
 * @param {Report} report
 * @param {Mark[]} trimmedMarks The marks that a trim has cut off.
 * @returns {Pin[]}
 */
export function makePins(edited, report, trimmedMarks) {
  const dismissed = report.dismissed ?? [];
  const notes = edited.notes ?? [];
  const pins = [
    ...trimmedMarks.map(trimmedMarkPin),
    ...edited.marks.map(markPin),
    ...dismissed.map(dismissedPin),
    ...report.faults.map(faultPin),
    ...notes.map(notePin),
  ];
  return pins.sort((a, b) => a.t - b.t);
}

/** What to call the kinds of mark that speak of the recording. */
const recordingMarkNames = new Map([
  ["tacho.lost", "lost from the recording"],
  ["tacho.warning", "about the data"],
  ["tacho.doubtful", "left out of the measures"],
]);

/**
 * @param {Mark} mark
 * @returns {Pin}
 */
function markPin(mark) {
  const kind = recordingMarkNames.get(mark.kind) ?? mark.kind.replaceAll("_", " ");
  const text = mark.label ? `${kind}: ${mark.label}` : kind;
  return { type: "mark", t: mark.t, end: mark.t, text, source: mark };
}

/**
 * @param {Mark} mark
 * @returns {Pin}
 */
function trimmedMarkPin(mark) {
  return { ...markPin(mark), source: undefined, aside: "Trimmed" };
}

/**
 * @param {Fault} fault
 * @returns {Pin}
 */
function faultPin(fault) {
  const { t, end, severity, detail, edit } = fault;
  return { type: "fault", t, end, severity, text: detail, edit, source: fault };
}

/**
 * @param {Fault} fault
 * @returns {Pin}
 */
function dismissedPin(fault) {
  return { ...faultPin(fault), type: "dismissed", aside: `Dismissed: ${fault.reason}` };
}

/**
 * @param {Note} note
 * @returns {Pin}
 */
function notePin(note) {
  const end = Math.max(note.end ?? 0, note.t);
  return { type: "note", t: note.t, end, text: note.text, aside: note.author, edit: note.edit };
}
