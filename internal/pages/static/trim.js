// The editor's form for the trim. It sends only the side that was changed, so a colleague's other side stays.

import { callAPI, jsonRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { formatSeconds } from "./format.js";
import { SharedFields } from "./shared.js";

/** @import {Drive} from "./drive.js" */
/** @import {Saver} from "./saver.js" */

const sides = ["start", "end"];

export class TrimForm {
  /**
   * @param {HTMLFormElement} form
   * @param {Drive} drive
   * @param {Saver} saver
   */
  constructor(form, drive, saver) {
    this.form = form;
    this.drive = drive;
    this.saver = saver;
    this.fields = new SharedFields(form, sides);
    this.refresh();
  }

  /** Shows the session's trim. A side on which nothing is cut off is left empty. */
  refresh() {
    const { trim, duration_s: duration, inputs } = this.drive.session;
    const values = {
      start: trim && trim.start > 0 ? formatSeconds(trim.start) : "",
      end: trim && trim.end < duration ? formatSeconds(trim.end) : "",
    };
    this.fields.follow(values, inputs.edits);
  }

  submit() {
    if (!this.fields.hasChanges) {
      this.saver.say("The trim is as it was.");
      return;
    }
    const changes = this.fields.changes();
    this.saver.save({
      key: JSON.stringify(changes),
      form: this.form,
      send: () => this.send(changes),
      settle: (error) => void this.fields.settle(changes, error),
    });
  }

  /** @param {Record<string, string>} changes */
  async send(changes) {
    const keep = sides.find((side) => !(side in changes)) ?? "";
    const path = withAuthor(`/sessions/${this.drive.id}/journal`, { keep, seen: String(this.fields.seen()) });
    // An empty field is 0, which is the drive's own side.
    const trim = { start: Number(changes.start ?? 0), end: Number(changes.end ?? 0) };
    const entry = await callAPI(path, jsonRequest("POST", { trim }));
    return entry.summary;
  }
}
