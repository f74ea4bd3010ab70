// The replay page's one clock, and all that follows it. Times are in seconds.

import { alignByPlace } from "./align.js";
import { updateCameras } from "./cameras.js";
import { find, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { showGauges } from "./gauges.js";
import { clamp, countUpTo, microsecond, microsPerSecond } from "./numbers.js";
import { isCurrent } from "./pins.js";
import { RouteMap } from "./routemap.js";
import { Strips } from "./strips.js";
import { beforeStart } from "./track.js";

/** @import {Camera} from "./camera.js" */
/** @import {Curve} from "./curve.js" */
/** @import {Drive} from "./drive.js" */
/** @import {Pin} from "./pins.js" */

const shortestDuration = 0.001;
const shortestLoop = 0.05;
const narrowestView = 0.5;

// When the cursor leaves the view, the view moves so that this share of it lies before the cursor.
const viewLeadIn = 0.1;

// A hidden tab gets no animation frames, and should not come back minutes further on.
const longestAdvance = 0.5;

// A live drive comes in stretches, so the cursor runs a little behind it. Beyond the most, it jumps to the usual.
const usualLiveLag = 0.4;
const maxLiveLag = 1.2;

// The pace of a drive that is aligned by place is measured over this time.
const paceWindow = 0.25;

/**
 * The player shows one drive, or two side by side. A "side" is an index into its drives: 0 for the session, and 1 for
 * the drive that it is compared with. The page's time is that of side 0.
 */
export class Player {
  /**
   * @param {Drive[]} drives
   * @param {HTMLElement[]} panels Where each drive's cameras and gauges are.
   * @param {() => void} onShow Called each time that the player has shown its state.
   */
  constructor(drives, panels, onShow) {
    this.drives = drives;
    this.panels = panels;
    this.onShow = onShow;

    /** The cursor, which is the page's time. It is rounded to a microsecond. */
    this.t = 0;
    /** How many times faster than real time it plays. */
    this.rate = 1;
    this.isPlaying = false;
    /** Whether the cursor keeps up with a drive that is in progress. It is playing then. */
    this.isFollowing = false;
    /** How such a drive is going, as a key of stageWords. */
    this.stage = "driving";
    /** @type {{from: number, to: number} | undefined} The range that playing repeats, if one is set. */
    this.loop = undefined;
    /** Whether side 1 is shown at the same place as side 0, instead of at the same time. */
    this.alignsByPlace = false;
    /** Whether the strips include the channels that are usually hidden. */
    this.showsAllChannels = false;
    /** The id of the latest request for an animation frame, by which pausing cancels it. */
    this.frameRequest = 0;

    /** How the two drives match by place. One drive alone has none. */
    this.alignment = this.align();
    /** @type {Camera[][]} The cameras of each side. There are none until loadCameras is called. */
    this.cameras = drives.map(() => []);
    this.map = new RouteMap(find("#map", SVGSVGElement), drives);
    this.strips = new Strips({
      drives,
      timeGained: this.alignment?.timeGained,
      timeOf: (side, t) => this.timeOf(side, t),
      seek: (t) => this.seek(t),
    });
  }

  /** The page's own session, which is the one that can be edited. */
  get drive() {
    return this.drives[0];
  }

  align() {
    const [own, other] = this.drives;
    return other ? alignByPlace(own, other) : undefined;
  }

  /** Whether the page's drive is in progress, and can be followed. */
  get isLive() {
    return this.drives.length === 1 && this.drive.isRecording;
  }

  /** Two drives that are aligned by time play to the end of the longer. */
  get duration() {
    const other = this.alignsByPlace ? undefined : this.drives[1];
    return Math.max(this.drive.duration, other?.duration ?? 0, shortestDuration);
  }

  /**
   * Returns a side's own time at a time of the page. Side 1 has none at a place that it did not pass.
   * @param {number} side
   * @param {number} t
   */
  timeOf(side, t) {
    if (side === 0 || !this.alignsByPlace) return t;
    return this.alignment?.otherTime.at(t);
  }

  /**
   * Moves the cursor, which stops following a live drive.
   * @param {number} t
   */
  seek(t) {
    this.isFollowing = false;
    this.moveCursor(t);
  }

  /**
   * Moves the cursor, and keeps it in view.
   * @param {number} t
   */
  moveCursor(t) {
    this.t = Math.round(clamp(t, 0, this.duration) * microsPerSecond) / microsPerSecond;
    const { from, to, span } = this.strips;
    if (this.t < from || this.t > to) this.setView(this.t - viewLeadIn * span, span);
    this.show();
  }

  /** Plays from the cursor, or from the start if the cursor is at the end of a drive that is over. */
  play() {
    cancelAnimationFrame(this.frameRequest);
    this.isPlaying = true;
    this.requestAdvance(performance.now());
    this.moveCursor(this.t >= this.duration && !this.isLive ? 0 : this.t);
  }

  /** Goes to the end. If the drive is in progress, the cursor keeps up with it from then on. */
  seekEnd() {
    this.seek(this.duration);
    if (!this.isLive) return;
    this.loop = undefined;
    this.isFollowing = true;
    this.play();
  }

  pause() {
    cancelAnimationFrame(this.frameRequest);
    this.isPlaying = false;
    this.seek(this.t);
  }

  /** @param {number} since When the cursor last moved, on the clock of performance.now. */
  requestAdvance(since) {
    this.frameRequest = requestAnimationFrame(() => {
      const now = performance.now();
      const elapsedSeconds = (now - since) / 1000;
      this.advance(Math.min(elapsedSeconds, longestAdvance));
      if (this.isPlaying) this.requestAdvance(now);
    });
  }

  /** @param {number} elapsed The real time that has passed. */
  advance(elapsed) {
    const t = this.t + elapsed * (this.isFollowing ? 1 : this.rate);
    const { loop, duration } = this;
    // Playing that catches up with a live drive goes on with it.
    this.isFollowing = this.isLive && !loop && (this.isFollowing || t >= duration);
    this.isPlaying = this.isFollowing || loop !== undefined || t < duration;
    if (loop && (t < loop.from || t >= loop.to)) {
      this.moveCursor(loop.from);
    } else if (this.isFollowing && t < duration - maxLiveLag) {
      this.moveCursor(duration - usualLiveLag);
    } else {
      this.moveCursor(t);
    }
  }

  /**
   * Pauses, and steps by a frame of the first camera that has one here, or else by a sample.
   * @param {1 | -1} direction
   */
  step(direction) {
    this.pause();
    const frameTimes = this.cameras[0].map((camera) => camera.neighbourTime(this.t, direction));
    const frameTime = frameTimes.find((t) => t !== undefined);
    this.seek(frameTime ?? this.t + direction * this.drive.sampleInterval);
  }

  /** Goes to the next event, mark, fault or note. */
  seekNextMoment() {
    const times = this.drive.momentTimes;
    const passed = countUpTo(times, this.t, (t) => t);
    if (passed < times.length) this.seek(times[passed]);
  }

  /** Goes to the previous event, mark, fault or note. */
  seekPreviousMoment() {
    const times = this.drive.momentTimes;
    const earlier = countUpTo(times, this.t - microsecond, (t) => t);
    if (earlier > 0) this.seek(times[earlier - 1]);
  }

  /**
   * Sets the loop between two times, in either order. A range that is too short, or is not a number, clears it.
   * @param {number} oneEnd
   * @param {number} otherEnd
   */
  setLoop(oneEnd, otherEnd) {
    const from = Math.max(Math.min(oneEnd, otherEnd), 0);
    const to = Math.min(Math.max(oneEnd, otherEnd), this.duration);
    this.loop = to - from >= shortestLoop ? { from, to } : undefined;
    this.show();
  }

  clearLoop() {
    this.loop = undefined;
    this.show();
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} around The time that keeps its place on the screen.
   */
  zoom(factor, around = this.t) {
    const { from, span } = this.strips;
    const shareBefore = (around - from) / span;
    const newSpan = Math.max(span / factor, narrowestView);
    this.setView(around - shareBefore * newSpan, newSpan);
    this.show();
  }

  /**
   * Sets the range of time that the strips show, and keeps it within the drive.
   * @param {number} from
   * @param {number} span
   */
  setView(from, span) {
    const shownSpan = Math.min(Math.max(span, narrowestView), this.duration);
    const shownFrom = clamp(from, 0, this.duration - shownSpan);
    this.strips.draw(shownFrom, shownFrom + shownSpan, this.showsAllChannels);
  }

  /** Fetches new edits and shows them. The cursor and the view stay where they are. */
  async refresh() {
    this.showChange(await this.drive.fetchChanges());
    this.showEdits();
  }

  /**
   * Shows a change to the drive's curves. A view of the whole drive stays so.
   * @param {() => void} change
   */
  showChange(change) {
    const showedAll = this.strips.span >= this.duration - microsecond;
    const { edition } = this.drive;
    change();
    if (this.drive.edition !== edition) this.alignment = this.align();
    this.map.showDrives();
    this.strips.showDrives(this.alignment?.timeGained);
    if (showedAll) this.strips.to = this.strips.from + this.duration;
    this.redraw();
  }

  /** @param {Map<string, Curve>[]} curves Each side's derived channels, by name. */
  showDerived(curves) {
    for (const [side, drive] of this.drives.entries()) drive.derived = curves[side];
    this.strips.forgetRows();
    this.strips.showDrives(this.alignment?.timeGained);
    this.redraw();
  }

  /** Shows the drive's pins and its trim as they now are. */
  showEdits() {
    this.strips.showEdits();
    this.redraw();
  }

  /** Makes the cameras follow the videos, and resolves when the new ones have loaded. */
  async loadCameras() {
    const earlier = this.cameras.flat();
    this.cameras = this.drives.map((drive, side) => {
      const parent = find(".cameras", HTMLElement, this.panels[side]);
      return updateCameras(parent, drive, this.cameras[side], () => this.show());
    });
    const added = this.cameras.flat().filter((camera) => !earlier.includes(camera));
    if (added.length === 0) return;
    this.show();
    await Promise.all(added.map((camera) => camera.load()));
  }

  /** Draws everything again, as after a change of size or of theme. */
  redraw() {
    this.map.measure();
    this.setView(this.strips.from, this.strips.span);
    this.t = Math.min(this.t, this.duration);
    this.show();
  }

  /** Makes every part of the page show the cursor's moment. */
  show() {
    const times = this.drives.map((_, side) => this.timeOf(side, this.t));
    for (const [side, time] of times.entries()) {
      this.showSide(side, time);
    }
    this.map.show(times);
    this.strips.showCursor(this.t);
    this.strips.showLoop(this.loop);
    setText(find("#time", HTMLElement), `${formatTime(this.t, 3)} / ${formatTime(this.duration)}`);
    if (this.alignment) {
      setText(find("#gain", HTMLElement), describeGain(this.alignment.timeGained.at(this.t)));
    }
    this.onShow();
  }

  /**
   * @param {number} side
   * @param {number | undefined} time The side's own time, if it has one.
   */
  showSide(side, time) {
    const drive = this.drives[side];
    const panel = this.panels[side];
    const t = time ?? beforeStart;
    const pace = this.paceOf(side, t);
    for (const camera of this.cameras[side]) {
      camera.show(time, pace);
    }
    showGauges(
      panel,
      (channel) => drive.value(channel, t),
      (state) => drive.state(state, t),
    );
    const currentPins = drive.pins.filter((pin) => isCurrent(pin, t));
    showCaptions(panel, currentPins);
  }

  /**
   * Returns how fast a side's own time is running. By place, it differs from the player's rate.
   * @param {number} side
   * @param {number} t The side's own time.
   */
  paceOf(side, t) {
    if (!this.isPlaying) return 0;
    const later = this.timeOf(side, this.t + paceWindow) ?? t;
    return (this.rate * (later - t)) / paceWindow;
  }
}

/**
 * Shows the faults at the cursor, or the marks if there are no faults, and the notes below them.
 * @param {HTMLElement} panel
 * @param {Pin[]} pins
 */
function showCaptions(panel, pins) {
  /** @param {Pin["type"]} type */
  const textsOf = (type) => pins.filter((pin) => pin.type === type).map((pin) => pin.text);
  const faults = textsOf("fault");
  const hasFaults = faults.length > 0;
  const captionTexts = hasFaults ? faults : textsOf("mark");

  const caption = find(".caption", HTMLElement, panel);
  setText(caption, captionTexts.join(" "));
  caption.classList.toggle("failed", hasFaults);
  setText(find(".remarks", HTMLElement, panel), textsOf("note").join(" · "));
}

/** @param {number | undefined} seconds */
function describeGain(seconds) {
  if (seconds === undefined) return "The other drive does not pass here.";
  const verb = seconds < 0 ? "lost" : "gained";
  return `The first drive has ${verb} ${Math.abs(seconds).toFixed(1)} s here.`;
}
