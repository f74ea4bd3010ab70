// The replay page's forms that attach videos and line them up.

import { callAPI, isConflict, jsonRequest, uploadRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { find, messageOf, pressedButton, readFields, setText } from "./dom.js";
import { askToReplace, withdrawQuestion } from "./question.js";
import { Saver } from "./saver.js";
import { SharedFields } from "./shared.js";

/** @import {Drive, VideoLink} from "./drive.js" */

/**
 * Reads sync points as people type them: VIDEO=SESSION in seconds, with spaces or semicolons between the pairs.
 * @param {string} text
 */
function parseSyncPoints(text) {
  const pairs = text.match(/[^\s;]+/g) ?? [];
  return pairs.map((pair) => {
    const match = /^(\d*\.?\d+)\.?=(-?\d*\.?\d+)\.?,?$/.exec(pair);
    if (!match) throw new Error(`"${pair}" is not two times in seconds, such as 600=601.2`);
    return { video_s: Number(match[1]), session_s: Number(match[2]) };
  });
}

/**
 * Returns the body of a request that makes a form's changes, and no others.
 * @param {Record<string, string>} changes
 */
function patchOf({ offset, sync, rate }) {
  return {
    offset_s: offset === undefined ? undefined : Number(offset),
    sync: sync === undefined ? undefined : parseSyncPoints(sync),
    frame_rate: rate === undefined ? undefined : Number(rate),
  };
}

/**
 * @param {Drive} drive
 * @param {string} name
 * @param {Record<string, string>} parameters
 */
function videoPath(drive, name, parameters) {
  return withAuthor(`/sessions/${drive.id}/videos/${encodeURIComponent(name)}`, parameters);
}

/** The form that lines up or removes one video. */
class TimingForm {
  /**
   * @param {Drive} drive
   * @param {string} name
   * @param {Saver} saver
   */
  constructor(drive, name, saver) {
    this.drive = drive;
    this.name = name;
    this.saver = saver;
    const template = find("#timing-form", HTMLTemplateElement);
    this.form = find("form", HTMLFormElement, document.importNode(template.content, true));
    this.form.dataset.name = name;
    setText(find("h2 span", HTMLElement, this.form), name);
    this.fields = new SharedFields(this.form, ["offset", "sync", "rate"]);
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (pressedButton(event) === "remove") {
        this.remove();
      } else {
        this.save();
      }
    });
  }

  get link() {
    return this.drive.videos.find((link) => link.name === this.name);
  }

  /** Follows the video's link. If that has gone, so does the form, unless something has been typed in it. */
  refresh() {
    const { link, form } = this;
    const remark = find("h2 .note", HTMLElement, form);
    if (!link) {
      setText(remark, "This video has been removed.");
      if (!this.fields.hasChanges) this.close();
      return;
    }
    setText(remark, link.uri ?? link.warning ?? "");
    find(".rate", HTMLElement, form).hidden = Boolean(link.frames);
    const values = {
      offset: String(link.offset_s),
      sync: (link.sync ?? []).map((point) => `${point.video_s}=${point.session_s}`).join(" "),
      rate: String(link.frame_rate ?? ""),
    };
    this.fields.follow(values, this.drive.session.inputs.edits, link.sha256 ?? link.uri);
  }

  close() {
    if (this.form.contains(document.activeElement)) find("#videos summary", HTMLElement).focus();
    this.form.remove();
  }

  path() {
    return videoPath(this.drive, this.name, { seen: String(this.fields.seen()) });
  }

  save() {
    if (!this.fields.hasChanges) {
      this.saver.say(`The video ${this.name} is as it was.`);
      return;
    }
    const changes = this.fields.changes();
    this.saver.save({
      key: JSON.stringify([this.name, changes]),
      form: this.form,
      send: async () => {
        await callAPI(this.path(), jsonRequest("PATCH", patchOf(changes)));
        return `The video ${this.name} is lined up.`;
      },
      settle: (error) => void this.fields.settle(changes, error),
    });
  }

  remove() {
    const path = this.path();
    this.saver.save({
      key: `remove ${this.name}`,
      send: async () => {
        await callAPI(path, { method: "DELETE" });
        return `The video ${this.name} is removed.`;
      },
      settle: (error) => void (this.link ? this.fields.settle({}, error) : this.close()),
    });
  }
}

export class VideoForms {
  /**
   * @param {Drive} drive
   * @param {() => Promise<void>} refreshPage
   */
  constructor(drive, refreshPage) {
    this.drive = drive;
    this.refreshPage = refreshPage;
    // Videos have a saver of their own, so that a long upload does not hold up the notes.
    this.saver = new Saver(() => find("#video-status", HTMLElement), refreshPage);
    /** @type {TimingForm[]} */
    this.timingForms = [];
    this.attachForm = find("#attach", HTMLFormElement);
    this.attachForm.addEventListener("submit", (event) => {
      event.preventDefault();
      this.attachOrAsk();
    });
    this.refresh();
  }

  /** Gives each video a form, and brings those up to date. What is typed in them stays. */
  refresh() {
    for (const { name } of this.drive.videos) {
      if (this.timingForms.some((timing) => timing.name === name)) continue;
      const timing = new TimingForm(this.drive, name, this.saver);
      const next = this.timingForms.find((other) => other.name > name);
      (next?.form ?? this.attachForm).before(timing.form);
      this.timingForms.splice(next ? this.timingForms.indexOf(next) : this.timingForms.length, 0, timing);
    }
    for (const timing of this.timingForms) {
      timing.refresh();
    }
    this.timingForms = this.timingForms.filter((timing) => timing.form.isConnected);
  }

  async attachOrAsk() {
    withdrawQuestion(this.attachForm);
    const field = readFields(this.attachForm);
    const file = find("[name=file]", HTMLInputElement, this.attachForm).files?.[0];
    if (!file && field("uri") === "") {
      this.saver.say(new Error("Choose a file, or give the video's address."));
      return;
    }
    // This spares a long upload under a name that a colleague has just used. The server has the last word.
    await Promise.allSettled([this.refreshPage()]);
    if (this.drive.videos.some((link) => link.name === field("camera"))) {
      this.ask(`There is a video ${field("camera")} already.`, field, file);
    } else {
      this.attach(field, file, this.drive.session.inputs.edits);
    }
  }

  /**
   * @param {string} reason
   * @param {(name: string) => string} field
   * @param {File | undefined} file
   */
  ask(reason, field, file) {
    const seen = this.drive.session.inputs.edits;
    const text = `${reason} Replace it, with its offset and sync points?`;
    askToReplace(this.attachForm, text, () => this.attach(field, file, seen));
  }

  /**
   * @param {(name: string) => string} field
   * @param {File | undefined} file
   * @param {number} seen The latest journal entry whose videos the user has agreed to replace.
   */
  attach(field, file, seen) {
    const name = field("camera");
    const path = videoPath(this.drive, name, {
      offset: field("offset"),
      frame_rate: field("rate"),
      seen: String(seen),
    });
    this.saver.save({
      key: JSON.stringify(["attach", name, file?.name, field("uri")]),
      form: this.attachForm,
      send: async () => {
        await callAPI(path, file ? uploadRequest(file) : jsonRequest("PUT", { uri: field("uri") }));
        return `The video ${name} is attached.`;
      },
      settle: (error) => {
        if (isConflict(error)) {
          this.ask(messageOf(error), field, file);
          return new Error(`The video ${name} is not attached yet.`);
        }
        if (!error) this.clearAttachForm(field, file);
        return undefined;
      },
    });
  }

  /**
   * Empties the form after a video has been attached, unless the next has been entered meanwhile.
   * @param {(name: string) => string} sent
   * @param {File | undefined} file
   */
  clearAttachForm(sent, file) {
    const form = this.attachForm;
    const field = readFields(form);
    const hasSameText = ["camera", "uri", "offset", "rate"].every((name) => field(name) === sent(name));
    const hasSameFile = find("[name=file]", HTMLInputElement, form).files?.[0] === file;
    if (!hasSameText || !hasSameFile) return;
    find("[name=camera]", HTMLInputElement, form).defaultValue = "";
    form.reset();
  }
}
