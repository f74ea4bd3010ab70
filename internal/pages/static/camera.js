// One video, kept on the session's clock. When it is paused, it shows exactly the right frame. Times are in seconds.

import { apiPrefix } from "./api.js";
import { addElement, nextEvent, setText } from "./dom.js";
import { clamp, countUpTo, microsPerSecond } from "./numbers.js";
import { VideoClock } from "./videoclock.js";

/** @import {VideoLink} from "./drive.js" */

/**
 * @typedef {object} Frame
 * @property {number} t The session time from which it is shown.
 * @property {number} video_t Where to find it on the video's own clock.
 * @property {number} [still] Its number in the stream of stills, if that is not its own number.
 */

const noFrame = -1;

// The server answers with this status for an MP4 that has no index, and whose frames it cannot count.
const cannotBeListed = 409;

// These stand in for what a video with no index does not state, and bound the list of its frames.
const assumedFrameRate = 30;
const assumedDuration = 3600;
const maxCountedFrames = 2e6;

// Below this pace, a video is shown frame by frame instead of being played.
const slowestPlayedPace = 0.1;

// A video that is further off than this, at the usual pace, jumps to the right time.
const maxLag = 0.25;

// A smaller lag is made up by playing a little faster or slower, which does not stutter. The pace changes by a share
// for each second of lag, up to a limit, and a very small change is not worth making.
const catchUpPerSecond = 3;
const maxCatchUp = 0.3;
const smallestRateChange = 0.03;

// Browsers refuse a playback rate outside these.
const slowestPlaybackRate = 0.07;
const fastestPlaybackRate = 16;

// A seek to a frame's very start could be rounded to the frame before, so it goes this far into the frame.
const seekMargin = 0.0005;

// How long to wait for the picture to change after a seek, and how often to look. Without stills, the frame that is
// held is partly a guess, so it is not awaited for long.
const stillWaitMilliseconds = 5000;
const guessWaitMilliseconds = 100;
const pollMilliseconds = 2;

/** @param {Element} parent */
function addVideo(parent) {
  const video = addElement(parent, "video");
  video.muted = true;
  video.playsInline = true;
  video.preload = "auto";
  return video;
}

// Firefox stamps a picture with the element's current time, in whole seconds, which says nothing of the picture. It
// does not need the stamp, since it ends a seek only once the picture has changed.
const stampsPictures = !("mozPaintedFrames" in HTMLVideoElement.prototype);

/**
 * Returns the video time of the picture that a canvas would get from a stream. It is NaN if there is no picture yet,
 * and undefined if the time cannot be read, as when the picture is another site's.
 * @param {HTMLVideoElement} stream
 */
function pictureTime(stream) {
  if (!stampsPictures) return undefined;
  try {
    const picture = new VideoFrame(stream);
    const { timestamp } = picture;
    picture.close();
    return timestamp / microsPerSecond;
  } catch (error) {
    const hasNoPicture = error instanceof DOMException && error.name === "InvalidStateError";
    return hasNoPicture ? Number.NaN : undefined;
  }
}

/** @param {HTMLVideoElement} stream */
function isLoadingFrame(stream) {
  if (!stream.src || stream.error) return false;
  return stream.seeking || stream.readyState < stream.HAVE_CURRENT_DATA;
}

/**
 * A camera has two video elements, one over the other. Browsers seek exactly only where the frame rate is constant, so
 * a paused video is shown from "stills": a second stream of the same frames that has such a rate.
 */
export class Camera {
  /**
   * @param {Element} parent
   * @param {string} sessionID
   * @param {VideoLink} link
   * @param {() => void} onChange Called when the camera has frames to show, or has failed.
   */
  constructor(parent, sessionID, link, onChange) {
    this.link = link;
    this.path = `/sessions/${sessionID}/videos/${link.name}`;
    this.clock = new VideoClock(link);
    this.figure = addElement(parent, "figure", "camera dark");
    /** The stream that is shown while paused, if the video has stills. */
    this.stills = addVideo(this.figure);
    /** The stream that is played. Without stills, it is also shown while paused. */
    this.video = addVideo(this.figure);
    this.caption = addElement(this.figure, "figcaption", "", link.name);

    /** @type {Frame[]} Every frame of the video. It is empty until the video has loaded. */
    this.frames = [];
    /** The session time at which the last frame stops being shown. */
    this.end = 0;
    /** How long each frame lasts in the stream of stills, or 0 if the video has no stills. */
    this.stillDuration = 0;
    /** Whether the server knows the time of each frame. */
    this.hasIndex = false;
    /** Whether the file breaks off before the recording's end. */
    this.isCutShort = false;
    /** Whether the video is running by itself, instead of being held at a frame. */
    this.isPlaying = false;
    /** The index of the frame that was last sought, or noFrame while the video is running by itself. */
    this.heldFrame = noFrame;
    /** Why the video cannot be shown, or "". */
    this.problem = "";

    this.video.addEventListener("loadedmetadata", () => {
      if (!this.hasIndex) this.countFrames();
      onChange();
    });
    this.video.addEventListener("error", () => {
      this.problem = "this browser cannot play it";
      onChange();
    });
    this.video.addEventListener("seeked", () => this.switchStream());
    this.stills.addEventListener("loadedmetadata", onChange);
    this.stills.addEventListener("seeked", () => this.switchStream());
    this.stills.addEventListener("error", () => {
      // The stream that plays can be paused too, if less exactly.
      this.stillDuration = 0;
      this.heldFrame = noFrame;
      onChange();
    });
  }

  get hasStills() {
    return this.stillDuration > 0;
  }

  async load() {
    const isStored = Boolean(this.link.sha256);
    if (!isStored) {
      this.offerReference(this.link.uri ?? "");
      return;
    }
    const index = await this.fetchIndex();
    if (index) {
      this.hasIndex = true;
      this.frames = index.frames;
      this.end = index.end;
      this.stillDuration = index.still_s ?? 0;
      this.isCutShort = index.cut_short ?? false;
    }
    // A browser plays an address from memory if the page has played it before, even though another file has taken this
    // camera's name since. So each address ends in the file's digest.
    const version = `#${this.link.sha256}`;
    if (this.hasStills) this.stills.src = `${apiPrefix}${this.path}/stills${version}`;
    this.video.src = `${apiPrefix}${this.path}/play${version}`;
  }

  /** Returns the server's list of a stored video's frames, unless that is only counted from a frame rate. */
  async fetchIndex() {
    const response = await fetch(`${apiPrefix}${this.path}/frames`);
    if (response.status === cannotBeListed) return undefined;
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    return answer.counted ? undefined : answer;
  }

  /**
   * Offers to open a video that is kept elsewhere. It is fetched only when the user asks.
   * @param {string} uri
   */
  offerReference(uri) {
    const offer = addElement(this.figure, "div", "offer");
    /** @param {string} source */
    const open = (source) => {
      this.video.src = source;
      offer.remove();
    };
    addElement(offer, "p", "", uri);

    if (/^https?:\/\//i.test(uri)) {
      const button = addElement(offer, "button", "button", "Play it from there");
      button.addEventListener("click", () => open(uri));
    }

    const label = addElement(offer, "label", "", "Open it from this computer");
    const picker = addElement(label, "input");
    picker.type = "file";
    picker.addEventListener("change", () => {
      const file = picker.files?.[0];
      if (file) open(URL.createObjectURL(file));
    });
  }

  /** Lists the frames of a video that has no index, from its stated rate. */
  countFrames() {
    const rate = this.link.frame_rate || assumedFrameRate;
    const duration = Number.isFinite(this.video.duration) ? this.video.duration : assumedDuration;
    const roundingSlack = 0.01; // of a frame
    const count = Math.min(Math.ceil(duration * rate - roundingSlack), maxCountedFrames);
    this.frames = [];
    for (let i = 0; i < count; i++) {
      const middle = (i + 0.5) / rate;
      this.frames.push({ t: this.clock.toSession(i / rate), video_t: middle });
    }
    this.end = this.clock.toSession(duration);
  }

  /**
   * Returns the index of the frame that is shown at a session time, or noFrame.
   * @param {number} t
   */
  frameAt(t) {
    if (t > this.end) return noFrame;
    return countUpTo(this.frames, t, (frame) => frame.t) - 1;
  }

  /**
   * Returns the session time of the frame before or after the one that is shown at t, if both exist.
   * @param {number} t
   * @param {1 | -1} direction
   * @returns {number | undefined}
   */
  neighbourTime(t, direction) {
    const frame = this.frameAt(t);
    if (frame === noFrame) return undefined;
    return this.frames[frame + direction]?.t;
  }

  /**
   * @param {number | undefined} t The session time, if there is one to show.
   * @param {number} pace How fast session time is running. It is 0 when paused.
   */
  show(t, pace) {
    const frame = t === undefined ? noFrame : this.frameAt(t);
    this.figure.classList.toggle("dark", frame === noFrame);
    setText(this.caption, this.captionFor(frame));
    if (t === undefined || frame === noFrame || this.video.readyState === this.video.HAVE_NOTHING) {
      this.video.pause();
      return;
    }
    this.isPlaying = pace >= slowestPlayedPace;
    if (this.isPlaying) {
      this.play(t, pace);
    } else {
      this.hold(frame);
    }
  }

  /** @param {number} frame */
  captionFor(frame) {
    const { name } = this.link;
    if (this.problem) return `${name} · ${this.problem}`;
    if (this.frames.length === 0) return name;
    if (frame === noFrame && this.isCutShort) return `${name} · no video at this time; the file was cut short`;
    if (frame === noFrame) return `${name} · no video at this time`;
    return `${name} · frame ${frame}`;
  }

  /**
   * Keeps the video running in step with the session.
   * @param {number} t
   * @param {number} pace
   */
  play(t, pace) {
    const { video } = this;
    this.heldFrame = noFrame;
    if (video.seeking) return;

    const lag = this.clock.toVideo(t) - video.currentTime;
    if (Math.abs(lag) > maxLag * Math.max(pace, 1)) video.currentTime += lag;
    this.switchStream();

    const catchUp = clamp(lag * catchUpPerSecond, -maxCatchUp, maxCatchUp);
    const rate = clamp(pace * (1 + catchUp), slowestPlaybackRate, fastestPlaybackRate);
    if (Math.abs(rate / video.playbackRate - 1) > smallestRateChange) video.playbackRate = rate;

    if (video.paused && !video.ended) {
      video.play().catch(() => {
        // The video was paused again before it could start.
      });
    }
  }

  /**
   * Pauses the video at a frame.
   * @param {number} frame
   */
  hold(frame) {
    this.video.pause();
    const stillsAreLoading = this.hasStills && this.stills.readyState === this.stills.HAVE_NOTHING;
    if (frame === this.heldFrame || stillsAreLoading) return;
    this.heldFrame = frame;
    // The caption names the new frame at once, so it must say that the picture is still the old one.
    this.figure.classList.add("seeking");
    if (this.hasStills) {
      const still = this.frames[frame].still ?? frame;
      this.stills.currentTime = (still + 0.5) * this.stillDuration;
    } else {
      this.video.currentTime = this.frames[frame].video_t + seekMargin;
    }
  }

  /** Resolves once the frame that is held can be drawn on a canvas, or never will be. */
  async waitForFrame() {
    const stream = this.hasStills ? this.stills : this.video;
    while (isLoadingFrame(stream)) {
      await nextEvent(stream, "seeked", "loadeddata", "canplay", "error");
    }
    if (!stream.src) return;

    // A seek can end before the picture has changed.
    const deadline = performance.now() + (this.hasStills ? stillWaitMilliseconds : guessWaitMilliseconds);
    while (!stream.error && this.hasStalePicture(stream) && performance.now() < deadline) {
      await new Promise((resolve) => setTimeout(resolve, pollMilliseconds));
    }
    this.switchStream();
  }

  /**
   * Reports whether a stream's picture is known not to be the frame that is held.
   * @param {HTMLVideoElement} stream
   */
  hasStalePicture(stream) {
    if (this.heldFrame === noFrame) return false;
    const start = pictureTime(stream);
    if (start === undefined) return false;
    const isCurrent = start <= stream.currentTime && stream.currentTime < start + this.heldFrameDuration();
    return !isCurrent;
  }

  /** Returns how long the held frame lasts in its stream. Without stills, it is the time since the frame before. */
  heldFrameDuration() {
    if (this.hasStills) return this.stillDuration;
    if (this.heldFrame === 0) return Infinity;
    return this.frames[this.heldFrame].video_t - this.frames[this.heldFrame - 1].video_t;
  }

  /** Shows the stream that suits playing or pausing. It waits for that stream's seek to end, so nothing flickers. */
  switchStream() {
    const wanted = this.hasStills && !this.isPlaying ? this.stills : this.video;
    if (wanted.seeking) return;
    this.figure.classList.remove("seeking");
    this.stills.classList.toggle("shown", wanted === this.stills);
    this.video.classList.toggle("shown", wanted === this.video);
  }
}
