// The picture of a clip: a canvas of a fixed size that shows the replay's stage, and the session time below it.

import { find } from "./dom.js";
import { formatTime } from "./format.js";
import { clamp } from "./numbers.js";
import { paint } from "./paint.js";

// These are in CSS pixels.
const margin = 10;
const footerHeight = 24;

// These are in the video's pixels. Where both cannot hold, the second wins.
const smallestWidth = 1280;
const longestSide = 1920;

/**
 * Rounds up to an even number, which a video's width and height must be.
 * @param {number} pixels
 */
function roundUpToEven(pixels) {
  return 2 * Math.ceil(pixels / 2);
}

export class ClipScreen {
  constructor() {
    this.stage = find("#stage", HTMLElement);
    const box = this.stage.getBoundingClientRect();
    const width = box.width + 2 * margin;
    const height = box.height + 2 * margin + footerHeight;
    const scale = clamp(devicePixelRatio, smallestWidth / width, longestSide / Math.max(width, height));
    this.canvas = document.createElement("canvas");
    this.canvas.width = roundUpToEven(width * scale);
    this.canvas.height = roundUpToEven(height * scale);
  }

  /**
   * Copies the stage as it is now.
   * @param {number} t The session time to write below it, in seconds.
   */
  draw(t) {
    const context = this.canvas.getContext("2d", { alpha: false });
    if (!context) throw new Error("This browser cannot draw the clip.");
    const pageStyle = getComputedStyle(document.documentElement);

    // The window may have changed since the clip began, so the stage is measured again. These are in CSS pixels.
    const box = this.stage.getBoundingClientRect();
    const left = box.x - margin;
    const top = box.y - margin;
    const width = box.width + 2 * margin;
    const scale = this.canvas.width / width;
    const height = this.canvas.height / scale;

    // The stage is painted in the window's coordinates.
    context.setTransform(scale, 0, 0, scale, -left * scale, -top * scale);
    context.fillStyle = pageStyle.backgroundColor;
    context.fillRect(left, top, width, height);
    paint(context, this.stage);

    // The time is placed from the canvas's own corner.
    context.setTransform(scale, 0, 0, scale, 0, 0);
    context.fillStyle = pageStyle.color;
    context.font = `600 15px ${pageStyle.fontFamily}`;
    context.fillText(formatTime(t, 3), margin, height - margin);
  }

  /**
   * Returns what was last drawn. The caller must close it.
   * @param {number} timestamp In microseconds.
   */
  capture(timestamp) {
    try {
      return new VideoFrame(this.canvas, { timestamp });
    } catch (error) {
      const isFromAnotherSite = error instanceof DOMException && error.name === "SecurityError";
      if (!isFromAnotherSite) throw error;
      throw new Error(
        "A video that plays from another site cannot be recorded. Attach its file, or open it from this computer.",
      );
    }
  }
}
