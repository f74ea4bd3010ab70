// Converts between a video's own time and the session's. Times are in seconds.

import { countUpTo } from "./numbers.js";

/** @import {VideoLink} from "./drive.js" */
/** @typedef {"video_s" | "session_s"} Clock */

export class VideoClock {
  /** @param {VideoLink} link */
  constructor(link) {
    const start = { video_s: 0, session_s: link.offset_s };
    /** Moments whose time is known on both clocks, in order. */
    this.syncPoints = [start, ...(link.sync ?? [])];
  }

  /** @param {number} videoTime */
  toSession(videoTime) {
    return this.convert(videoTime, "video_s", "session_s");
  }

  /** @param {number} sessionTime */
  toVideo(sessionTime) {
    return this.convert(sessionTime, "session_s", "video_s");
  }

  /**
   * Between two sync points the clocks drift evenly. Beyond them, both run at the same pace.
   * @param {number} t
   * @param {Clock} from
   * @param {Clock} to
   */
  convert(t, from, to) {
    const passed = countUpTo(this.syncPoints, t, (point) => point[from]);
    const before = this.syncPoints[Math.max(passed - 1, 0)];
    const after = this.syncPoints[passed];
    const isBetween = passed > 0 && after !== undefined;
    const pace = isBetween ? (after[to] - before[to]) / (after[from] - before[from]) : 1;
    return before[to] + (t - before[from]) * pace;
  }
}
