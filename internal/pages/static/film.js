// Records the replay's stage as VP9, one frame at a time, however long each takes.

import { nextEvent } from "./dom.js";
import { microsPerSecond } from "./numbers.js";
import { ClipScreen } from "./screen.js";

/** @import {Player} from "./player.js" */

// These two are the rules of the server's recorder.
export const maxFrames = 3600;
const keyframeInterval = 60;

// A full clip comes to at most about 60 MB at any rate, which is half of what the server takes.
const bitsPerFrame = 130_000;

/** VP9 in profile 0, at level 4.1, with 8 bits to a colour. */
const codec = "vp09.00.41.08";

const timeBytes = 8;
const lengthBytes = 4;

/**
 * Returns a frame as the server takes it: its time in microseconds and its length, both big-endian, and its data.
 * @param {EncodedVideoChunk} chunk
 */
function frameBytes(chunk) {
  const headerBytes = timeBytes + lengthBytes;
  const bytes = new Uint8Array(headerBytes + chunk.byteLength);
  const header = new DataView(bytes.buffer);
  header.setBigUint64(0, BigInt(chunk.timestamp));
  header.setUint32(timeBytes, chunk.byteLength);
  chunk.copyTo(bytes.subarray(headerBytes));
  return bytes;
}

/**
 * Returns a function that waits for a promise, but throws the signal's reason as soon as it is aborted.
 * @param {AbortSignal} signal
 * @returns {(promise: Promise<unknown>) => Promise<void>}
 */
function abortableWait(signal) {
  const aborted = nextEvent(signal, "abort");
  return async (promise) => {
    if (!signal.aborted) await Promise.race([promise, aborted]);
    signal.throwIfAborted();
  };
}

/**
 * Moves the player through some frames, and returns them encoded as the body of a request for a clip.
 * @param {Player} player
 * @param {{from: number, frames: number, rate: number}} clip
 * @param {(framesDone: number) => void} onProgress
 * @param {AbortSignal} cancelled
 */
export async function recordFrames(player, { from, frames, rate }, onProgress, cancelled) {
  const screen = new ClipScreen();
  const { width, height } = screen.canvas;
  const config = { codec, width, height, framerate: rate, bitrate: bitsPerFrame * rate };
  const { supported } = await VideoEncoder.isConfigSupported(config);
  if (!supported) throw new Error("This browser cannot encode VP9 video.");

  /** @type {Uint8Array<ArrayBuffer>[]} */
  const encodedFrames = [];
  const encoderFailure = new AbortController();
  const wait = abortableWait(AbortSignal.any([cancelled, encoderFailure.signal]));
  const encoder = new VideoEncoder({
    output: (chunk) => encodedFrames.push(frameBytes(chunk)),
    error: (error) => encoderFailure.abort(error),
  });
  const cameras = player.cameras.flat();

  try {
    encoder.configure(config);
    // No wait in this loop is for an animation frame, so a hidden tab goes on recording.
    for (let n = 0; n < frames; n++) {
      const micros = Math.round(from * microsPerSecond + (n * microsPerSecond) / rate);
      const t = micros / microsPerSecond;
      player.seek(t);
      await wait(Promise.all(cameras.map((camera) => camera.waitForFrame())));

      screen.draw(t);
      const frame = screen.capture(micros);
      encoder.encode(frame, { keyFrame: n % keyframeInterval === 0 });
      frame.close();
      while (encoder.encodeQueueSize > 1) {
        await wait(nextEvent(encoder, "dequeue"));
      }
      onProgress(n + 1);
    }
    await wait(encoder.flush());
  } finally {
    if (encoder.state !== "closed") encoder.close();
  }
  return { width, height, body: new Blob(encodedFrames, { type: "application/octet-stream" }) };
}
