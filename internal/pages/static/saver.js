// Sends edits one after another, and says in a status line how each went.

import { messageOf, showStatus } from "./dom.js";
import { Queue } from "./queue.js";
import { explainRefusal } from "./refusals.js";

/**
 * @typedef {object} Save
 * @property {string} key It is the same for two saves only if one is a repeat of the other.
 * @property {() => Promise<string>} send Makes the request, and returns what to say of its success.
 * @property {HTMLFormElement} [form] The form whose words a refusal uses.
 * @property {(error: unknown) => string | Error | undefined} [settle] Called once the page has caught up, with the
 * error if the save failed. It may return what to say instead.
 */

export class Saver {
  /**
   * @param {() => HTMLElement} findStatus Returns the status line.
   * @param {() => Promise<void>} refresh Brings the page up to date with the journal.
   */
  constructor(findStatus, refresh) {
    this.findStatus = findStatus;
    this.refresh = refresh;
    this.queue = new Queue();
    /** @type {Set<string>} The keys of the saves that have not ended. */
    this.pending = new Set();
    /** @type {Error[]} The failures that have not been shown yet, because later saves are still on their way. */
    this.failures = [];
    window.addEventListener("beforeunload", (event) => {
      // The first save has been sent, but those behind it would be lost.
      if (this.pending.size > 1) event.preventDefault();
    });
  }

  /** @param {string | Error} outcome */
  say(outcome) {
    showStatus(this.findStatus(), outcome);
    if (outcome instanceof Error) this.findStatus().scrollIntoView({ block: "nearest" });
  }

  /**
   * Makes a save once the earlier ones have ended. A repeat of one that has not ended is ignored.
   * @param {Save} save
   */
  async save(save) {
    if (this.pending.has(save.key)) return;
    this.pending.add(save.key);
    this.say("Saving…");
    const outcome = await this.queue.add(() => this.run(save)).finally(() => this.pending.delete(save.key));
    if (outcome instanceof Error) this.failures.push(outcome);
    if (this.pending.size > 0) return;

    const failures = this.failures.splice(0);
    this.say(failures.length > 0 ? new Error(failures.map(messageOf).join(" ")) : outcome);
  }

  /**
   * @param {Save} save
   * @returns {Promise<string | Error>} What to say of it.
   */
  async run({ send, form, settle }) {
    let outcome;
    let refusal;
    try {
      outcome = await send();
    } catch (error) {
      refusal = error;
      outcome = explainRefusal(error, form);
    }
    // A refusal may be due to what someone else has just done, so the page catches up in either case.
    try {
      await this.refresh();
    } catch (error) {
      if (!refusal) outcome = new Error(`The edit is saved, but the page could not show it: ${messageOf(error)}`);
    }
    return settle?.(refusal) ?? outcome;
  }
}
