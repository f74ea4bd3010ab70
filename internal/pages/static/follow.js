// Keeps the replay page up to date with its session, and with a drive that is still in progress.

import { find, showTrouble } from "./dom.js";
import { listen } from "./stream.js";

/** @import {Debrief} from "./debrief.js" */
/** @import {LiveReview, Stretch} from "./drive.js" */
/** @import {Player} from "./player.js" */

/** @typedef {{status: string, edits: number, samples: number}} SessionState */

// Stretches that are fitted one by one take more points than the saved curves do. At this many, the page starts again.
const maxAppendedPoints = 1e6;

export class Follower {
  /**
   * @param {Player} player
   * @param {Debrief} debrief
   */
  constructor(player, debrief) {
    this.player = player;
    this.debrief = debrief;
    /** How many control points have come since the drive was last sent whole. */
    this.appendedPoints = 0;
    /** Whether a pointer is down. A pin or a list that was made anew under it would lose its click. */
    this.isPressed = false;
    /** Whether the pins and the lists are behind the drive. */
    this.hasNewMoments = false;
    this.stop = this.connect();

    document.addEventListener("pointerdown", () => {
      this.isPressed = true;
    });
    for (const name of ["pointerup", "pointercancel"]) {
      // The click comes after this event.
      document.addEventListener(name, () => setTimeout(() => this.release()));
    }
  }

  connect() {
    const { drive, drives } = this.player;
    // Two drives are aligned as wholes, so a comparison waits for the end.
    const query = drives.length === 1 ? "?follow" : "";
    const handlers = {
      state: (/** @type {SessionState} */ state) => this.hearState(state),
      drive: (/** @type {Stretch} */ saved) => this.hearDrive(saved),
      more: (/** @type {Stretch} */ stretch) => this.hearMore(stretch),
      review: (/** @type {LiveReview} */ review) => this.hearReview(review),
      stage: (/** @type {string} */ stage) => this.hearStage(stage),
      gone: () => this.hearGone(),
    };
    return listen(`/sessions/${drive.id}/stream${query}`, handlers, (isConnected) => {
      find("#offline", HTMLElement).hidden = isConnected;
      if (!isConnected) this.hearStage("offline");
    });
  }

  /** @param {string} stage */
  hearStage(stage) {
    this.player.stage = stage;
    this.player.show();
  }

  /** @param {SessionState} state */
  hearState({ status, edits, samples }) {
    const { drive } = this.player;
    const isSealed = status !== "recording";
    if (isSealed && (drive.isRecording || samples !== drive.session.samples)) drive.isOutdated = true;
    if (drive.isOutdated || edits > drive.session.inputs.edits) this.debrief.refresh().catch(showTrouble);
  }

  /** @param {Stretch} saved */
  hearDrive(saved) {
    const { player } = this;
    this.appendedPoints = 0;
    // What is not saved comes next. Until then the drive keeps its length, so that the cursor keeps its place.
    player.showChange(() => player.drive.startLive(saved));
    this.showMoments();
  }

  /** @param {Stretch} stretch */
  hearMore(stretch) {
    const { player } = this;
    if (!player.drive.review) return; // The page has the sealed drive already.
    player.showChange(() => {
      this.appendedPoints += player.drive.append(stretch);
    });
    if (stretch.marks.length > 0 || stretch.events.length > 0) this.showMoments();
    if (this.appendedPoints > maxAppendedPoints) {
      this.stop();
      this.stop = this.connect();
    }
  }

  /** @param {LiveReview} review */
  hearReview(review) {
    const { drive } = this.player;
    if (!drive.review) return;
    drive.applyReview(review);
    this.showMoments();
  }

  hearGone() {
    this.stop();
    showTrouble("This session has been erased.");
  }

  showMoments() {
    this.hasNewMoments = this.isPressed;
    if (this.isPressed) return;
    this.player.showEdits();
    this.debrief.showEdits();
  }

  release() {
    this.isPressed = false;
    if (this.hasNewMoments) this.showMoments();
  }
}
