// Records the replay's stage as VP9, one frame at a time, however long each takes.

import { clock, find, nextEvent } from "./dom.js";
import { paint } from "./paint.js";

/** @typedef {import("./player.js").Player} Player */

// These two are the rules of the server's recorder.
export const maxFrames = 3600;
const keyInterval = 60;

const [margin, footer] = [10, 24]; // CSS pixels

/** A canvas of a fixed size that shows the stage, and the session time below it. */
class Screen {
  constructor() {
    this.stage = find("#stage", HTMLElement);
    const box = this.stage.getBoundingClientRect();
    const [width, height] = [box.width + 2 * margin, box.height + 2 * margin + footer];
    const scale = Math.min(Math.max(devicePixelRatio, 1280 / width), 1920 / Math.max(width, height));
    const even = (/** @type {number} */ length) => 2 * Math.ceil((length * scale) / 2);
    this.canvas = Object.assign(document.createElement("canvas"), { width: even(width), height: even(height) });
  }

  /** @param {number} t */
  draw(t) {
    const pen = this.canvas.getContext("2d", { alpha: false });
    if (!pen) throw new Error("This browser cannot draw the clip.");
    const [box, page] = [this.stage.getBoundingClientRect(), getComputedStyle(document.documentElement)];
    const scale = this.canvas.width / (box.width + 2 * margin);
    const bottom = this.canvas.height / scale;
    pen.setTransform(scale, 0, 0, scale, (margin - box.x) * scale, (margin - box.y) * scale);
    Object.assign(pen, { fillStyle: page.backgroundColor }).fillRect(box.x - margin, box.y - margin, box.width + 2 * margin, bottom);
    paint(pen, this.stage);
    pen.setTransform(scale, 0, 0, scale, 0, 0);
    Object.assign(pen, { fillStyle: page.color, font: `600 15px ${page.fontFamily}` }).fillText(clock(t, 3), margin, bottom - margin);
  }

  /** @param {number} timestamp In microseconds. */
  capture(timestamp) {
    try {
      return new VideoFrame(this.canvas, { timestamp });
    } catch (error) {
      if (!(error instanceof DOMException && error.name === "SecurityError")) throw error;
      throw new Error("A video that plays from another site cannot be recorded. Attach its file, or open it from this computer.");
    }
  }
}

/**
 * Returns a frame as the server takes it: its time, its length and its data.
 * @param {EncodedVideoChunk} chunk
 */
function framed(chunk) {
  const bytes = new Uint8Array(12 + chunk.byteLength);
  const head = new DataView(bytes.buffer);
  head.setBigUint64(0, BigInt(chunk.timestamp));
  head.setUint32(8, chunk.byteLength);
  chunk.copyTo(bytes.subarray(12));
  return bytes;
}

/**
 * Moves the player through some frames, and returns them encoded.
 * @param {Player} player
 * @param {{from: number, frames: number, rate: number}} take
 * @param {(done: number) => void} progress
 * @param {AbortSignal} signal
 */
export async function film(player, { from, frames, rate }, progress, signal) {
  const screen = new Screen();
  const { width, height } = screen.canvas;
  // A full clip comes to at most about 60 MB at any rate, which is half of what the server takes.
  const config = { codec: "vp09.00.41.08", width, height, framerate: rate, bitrate: 130_000 * rate };
  if (!(await VideoEncoder.isConfigSupported(config)).supported) throw new Error("This browser cannot encode VP9 video.");
  /** @type {ReturnType<typeof framed>[]} */
  const parts = [];
  const broken = new AbortController();
  const stop = AbortSignal.any([signal, broken.signal]);
  const stopped = nextEvent(stop, "abort");
  const wait = async (/** @type {Promise<unknown>} */ step) => {
    if (!stop.aborted) await Promise.race([step, stopped]);
    stop.throwIfAborted();
  };
  const encoder = new VideoEncoder({ output: (chunk) => parts.push(framed(chunk)), error: (error) => broken.abort(error) });
  try {
    encoder.configure(config);
    for (let n = 0; n < frames; n++) {
      const micros = Math.round(from * 1e6 + (n * 1e6) / rate);
      player.seek(micros / 1e6);
      await wait(Promise.all(player.cameras.flat().map((camera) => camera.settle())));
      screen.draw(micros / 1e6);
      const frame = screen.capture(micros);
      encoder.encode(frame, { keyFrame: n % keyInterval === 0 });
      frame.close();
      // Neither wait is on a timer or on the screen, so a hidden tab goes on recording.
      while (encoder.encodeQueueSize > 1) await wait(nextEvent(encoder, "dequeue"));
      progress(n + 1);
    }
    await wait(encoder.flush());
  } finally {
    if (encoder.state !== "closed") encoder.close();
  }
  return { width, height, body: new Blob(parts, { type: "application/octet-stream" }) };
}
