// The inputs of a form that shows settings which a colleague may change too, such as the trim or a video's offset.

import { isConflict } from "./api.js";
import { find } from "./dom.js";

/**
 * @typedef {object} Reading A setting as the page once read it.
 * @property {string} value
 * @property {number} seen The number of the latest journal entry at that time.
 * @property {string} subject What it was a setting of, such as a video's file.
 */

/**
 * @typedef {object} Field
 * @property {HTMLInputElement} input
 * @property {Reading} base What the input showed before the user changed it.
 * @property {Reading} latest
 */

/** @param {Field} field */
function isChanged({ input, base }) {
  // A number that is half typed has no value yet.
  return input.value !== base.value || input.validity.badInput;
}

/**
 * An input follows the session until the user changes it. It then remembers how much of the journal the user had seen,
 * so that the server can tell whether saving it would overwrite someone else's change.
 */
export class SharedFields {
  /**
   * @param {HTMLFormElement} form
   * @param {string[]} names
   */
  constructor(form, names) {
    /** @type {Map<string, Field>} */
    this.fields = new Map();
    for (const name of names) {
      const input = find(`[name=${name}]`, HTMLInputElement, form);
      const reading = { value: input.value, seen: 0, subject: "" };
      this.fields.set(name, { input, base: reading, latest: reading });
    }
  }

  /**
   * Shows the settings in each input that the user has not changed.
   * @param {Record<string, string>} values
   * @param {number} seen
   */
  follow(values, seen, subject = "") {
    for (const [name, field] of this.fields) {
      const { input, base } = field;
      const value = values[name];
      field.latest = { value, seen, subject };
      if (!isChanged(field) && input.value !== value) input.value = value;
      const isUnaffected = value === base.value && subject === base.subject;
      if (!isChanged(field) || isUnaffected || input.value === value) field.base = field.latest;
    }
  }

  /**
   * Returns the text of each input that the user has changed, by its name.
   * @returns {Record<string, string>}
   */
  changes() {
    const changed = [...this.fields].filter(([, field]) => isChanged(field));
    return Object.fromEntries(changed.map(([name, field]) => [name, field.input.value]));
  }

  get hasChanges() {
    return [...this.fields.values()].some(isChanged);
  }

  /** Returns the latest journal entry up to which the user has seen every change to these settings. */
  seen() {
    return Math.min(...[...this.fields.values()].map((field) => field.base.seen));
  }

  /**
   * Takes in how a save went. Call it once the page has caught up with the journal.
   * @param {Record<string, string>} sent What changes returned for that save.
   * @param {unknown} error Why it failed, or undefined.
   */
  settle(sent, error) {
    // After a conflict the user has been told of the other change, so the next save may replace it.
    if (error && !isConflict(error)) return;
    for (const [name, field] of this.fields) {
      if (!error && !(name in sent)) continue;
      const isSaved = !error && field.input.value === sent[name];
      if (isSaved) field.input.value = field.latest.value;
      field.base = field.latest;
    }
  }
}
