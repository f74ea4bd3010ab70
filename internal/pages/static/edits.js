// Turns the editor's forms into the corrections that the journal takes.

import { readFields } from "./dom.js";
import { formatName, formatState, parseState } from "./format.js";

/** @import {Drive, StateChange} from "./drive.js" */
/** @import {Pin} from "./pins.js" */

/**
 * @typedef {object} Target A fault, a mark or an event that a form can act on.
 * @property {number} t
 * @property {number} end The same as t, but for a fault that lasts.
 * @property {string} text What the form's menu shows for it.
 * @property {string} value The fields by which a correction names it, as JSON.
 */

/**
 * Returns the correction that a form asks for.
 * @param {HTMLFormElement} form Its data-edit is its kind.
 * @param {boolean} remove Whether the button "Remove" was pressed, in a form that can move or remove its target.
 * @returns {object}
 */
export function correctionOf(form, remove) {
  const text = readFields(form);
  /** @param {string} name */
  const time = (name) => (text(name) === "" ? undefined : Number(text(name)));
  const t = time("t");
  const end = time("end");
  const to = time("to");
  const target = JSON.parse(text("target") || "{}");

  switch (form.dataset.edit) {
    case "note":
      return { note: { t, end, text: text("text") } };
    case "add_fault":
      return { add_fault: { kind: text("kind"), t, end, severity: text("severity"), detail: text("detail") } };
    case "dismiss_fault":
      return { dismiss_fault: { ...target, reason: text("reason") } };
    case "add_mark":
      return { add_mark: { t, kind: text("kind"), label: text("label") } };
    case "move_mark":
      return remove ? { remove_mark: target } : { move_mark: { ...target, to } };
    case "set_state":
      return { correct_event: { channel: text("channel"), t, value: parseState(text("channel"), text("value")) } };
    case "move_event":
      return { correct_event: remove ? { ...target, remove } : { ...target, to } };
    default:
      throw new Error(`there is no kind of edit ${form.dataset.edit}`);
  }
}

/**
 * Returns what a kind of form can act on in a drive.
 * @param {string} kind
 * @param {Drive} drive
 * @returns {Target[]}
 */
export function targetsOf(kind, drive) {
  if (kind === "move_event") return drive.events.map(eventTarget);
  const type = kind === "move_mark" ? "mark" : "fault";
  const pins = drive.pins.filter((pin) => pin.type === type && pin.source);
  return pins.map(pinTarget);
}

/**
 * @param {Pin} pin A fault or a mark.
 * @returns {Target}
 */
export function pinTarget({ t, end, text, source }) {
  const label = source && "label" in source ? source.label : undefined;
  return { t, end, text, value: JSON.stringify({ t, kind: source?.kind, label }) };
}

/**
 * @param {StateChange} event
 * @returns {Target}
 */
function eventTarget({ t, channel, value }) {
  const text = `${formatName(channel)}: ${formatState(channel, value)}`;
  return { t, end: t, text, value: JSON.stringify({ channel, t }) };
}
