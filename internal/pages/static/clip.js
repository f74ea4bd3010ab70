// The dialog that saves a range of the replay as a video. Times are in seconds.

import { apiPrefix } from "./api.js";
import { find, readFields, setText, showStatus } from "./dom.js";
import { maxFrames, recordFrames } from "./film.js";
import { formatTime } from "./format.js";

/** @import {Player} from "./player.js" */

/**
 * @typedef {object} Clip What is to be recorded.
 * @property {number} from
 * @property {number} rate In frames a second.
 * @property {number} frames
 * @property {boolean} startsAtZero Whether its time is counted from its first frame, instead of being the session's.
 * @property {boolean} isCutShort Whether the range that was asked for has more frames than a clip holds.
 */

// With no loop, the dialog offers this much from the cursor on. It starts early enough not to be very short.
const offeredLength = 10;
const shortestOfferedLength = 1;

/** @param {Clip} clip */
function describe({ from, rate, frames, isCutShort }) {
  const to = from + frames / rate;
  const range = `${frames.toLocaleString("en")} frames, from ${formatTime(from, 3)} to ${formatTime(to, 3)}.`;
  if (!isCutShort) return range;
  return `${range} That is the most that a clip holds, so the rest of the range is left out.`;
}

/**
 * Returns the range that the dialog opens with.
 * @param {Player} player
 */
function offeredRange({ t, loop, duration }) {
  if (loop) return loop;
  const latestStart = duration - shortestOfferedLength;
  const from = Math.max(Math.min(t, latestStart), 0);
  return { from, to: Math.min(from + offeredLength, duration) };
}

export class ClipDialog {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.dialog = find("#clip", HTMLDialogElement);
    this.form = find("form", HTMLFormElement, this.dialog);
    this.fields = find("fieldset", HTMLFieldSetElement, this.dialog);
    this.clockChoice = find("[name=clock]", HTMLSelectElement, this.dialog);
    this.progress = find("progress", HTMLProgressElement, this.dialog);
    this.status = find("#clip-status", HTMLElement);
    this.fileLink = find("#clip-file", HTMLAnchorElement);
    this.cancelButton = find("#clip-cancel", HTMLButtonElement);
    /** @type {AbortController | undefined} Cancels the recording that is under way. There is none at other times. */
    this.recording = undefined;
  }

  wire() {
    find("#clip-open", HTMLElement).addEventListener("click", () => this.open());
    this.form.addEventListener("input", () => this.preview());
    this.form.addEventListener("submit", (event) => this.submit(event));
    this.dialog.addEventListener("close", () => this.recording?.abort());
    this.cancelButton.addEventListener("click", () => {
      if (this.recording) {
        this.recording.abort();
      } else {
        this.dialog.close();
      }
    });
  }

  open() {
    this.player.pause();
    const { from, to } = offeredRange(this.player);
    this.setTime("from", from);
    this.setTime("to", to);

    const canRecord = "VideoEncoder" in window;
    this.fields.disabled = !canRecord;
    if (canRecord) {
      this.preview();
    } else {
      const why = "Recording needs WebCodecs. This browser lacks it, or offers it only on localhost and over HTTPS.";
      showStatus(this.status, new Error(why));
    }
    this.dialog.showModal();
  }

  /**
   * @param {"from" | "to"} name
   * @param {number} t
   */
  setTime(name, t) {
    const input = find(`[name=${name}]`, HTMLInputElement, this.form);
    input.value = String(Number(t.toFixed(3)));
  }

  /**
   * Returns the clip that the form asks for, and throws if it would be empty.
   * @returns {Clip}
   */
  readClip() {
    const { duration } = this.player;
    const field = readFields(this.form);
    const from = Number(field("from"));
    const to = Math.min(Number(field("to")), duration);
    const rate = Number(field("rate"));
    const roundingSlack = 1e-4; // of a frame
    const wantedFrames = Math.ceil((to - from) * rate - roundingSlack);
    if (Number.isNaN(wantedFrames) || wantedFrames <= 0) {
      throw new Error(`A clip must start before its end, and before the drive's at ${duration.toFixed(3)} s.`);
    }
    return {
      from,
      rate,
      frames: Math.min(wantedFrames, maxFrames),
      startsAtZero: field("clock") === "zero",
      isCutShort: wantedFrames > maxFrames,
    };
  }

  /** Says what would be recorded, or why nothing can be. */
  preview() {
    try {
      showStatus(this.status, describe(this.readClip()));
    } catch (error) {
      showStatus(this.status, error);
    }
  }

  /**
   * Records the clip, and then puts the player back as it was.
   * @param {SubmitEvent} event
   */
  async submit(event) {
    event.preventDefault();
    const cursor = this.player.t;
    const { from, span } = this.player.strips;
    this.recording = new AbortController();
    const { signal } = this.recording;
    try {
      // A disabled field cannot be read, so this comes before setBusy.
      const clip = this.readClip();
      this.fileLink.hidden = true;
      this.setBusy(true);
      showStatus(this.status, `Recording ${describe(clip)}`);
      const video = await this.record(clip, signal);
      this.download(video, `${this.player.drive.id}-${Math.floor(clip.from)}s.webm`);
      showStatus(this.status, `Saved ${describe(clip)}`);
    } catch (error) {
      showStatus(this.status, signal.aborted ? "Cancelled. Nothing was saved." : error);
    }
    this.recording = undefined;
    this.setBusy(false);
    this.player.setView(from, span);
    this.player.seek(cursor);
  }

  /** @param {boolean} isBusy */
  setBusy(isBusy) {
    this.fields.disabled = isBusy;
    this.clockChoice.disabled = isBusy;
    this.progress.hidden = !isBusy;
    setText(this.cancelButton, isBusy ? "Cancel" : "Close");
    this.cancelButton.focus();
  }

  /**
   * Encodes a clip's frames, and has the server make a WebM of them.
   * @param {Clip} clip
   * @param {AbortSignal} signal
   */
  async record(clip, signal) {
    /** @param {number} framesDone */
    const showProgress = (framesDone) => {
      this.progress.value = framesDone;
    };
    this.progress.max = clip.frames;
    showProgress(0);
    const { width, height, body } = await recordFrames(this.player, clip, showProgress, signal);

    const query = `width=${width}&height=${height}&from_zero=${clip.startsAtZero}`;
    const url = `${apiPrefix}/sessions/${this.player.drive.id}/clip?${query}`;
    const response = await fetch(url, { method: "POST", body, signal });
    if (!response.ok) {
      const problem = await response.json();
      throw new Error(problem.detail);
    }
    return response.blob();
  }

  /**
   * Saves a video, and leaves a link by which to save it again.
   * @param {Blob} video
   * @param {string} name
   */
  download(video, name) {
    const link = this.fileLink;
    URL.revokeObjectURL(link.href); // frees the clip before this one
    link.href = URL.createObjectURL(video);
    link.download = name;
    link.textContent = name;
    link.hidden = false;
    link.click();
  }
}
