// A sampler in Node.js, with only the official NATS client and JSON batches. It sends two simulated minutes.
// Run "npm ci", "tacho ingest", and then "node sampler.mjs [NATS URL]".
//
// It keeps its batches in memory until they are saved. A sampler that must outlive a crash would write them to disk
// first.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";

/** @import {NatsConnection} from "@nats-io/transport-node" */

/**
 * @typedef {object} Notice What the ingester says of a drive.
 * @property {string} status It is "recording" until the drive is saved or refused.
 * @property {number} batches How many batches are stored, with none missing between them.
 * @property {number} samples
 * @property {string} [error]
 */

const samplesPerSecond = 60;
const samplesPerBatch = 3000;
const sampleCount = 120 * samplesPerSecond;
const batchCount = Math.ceil(sampleCount / samplesPerBatch);

// The notice is read ten times a second for a minute. What it does not count is sent again every ten seconds.
const pollMilliseconds = 100;
const maxPolls = 600;
const pollsPerResend = 100;

// This token tells the drive from any other that is sent under the same id.
const driveToken = randomUUID();

const session = {
  id: `node-${driveToken.slice(0, 8)}`,
  drive: driveToken,
  name: "Simulated in Node.js",
  driver: "sim-node",
  started_at: new Date().toISOString(),
};

/** @param {number} seconds */
function toMicroseconds(seconds) {
  return Math.round(seconds * 1e6);
}

/**
 * Returns the simulated speed, in metres a second.
 * @param {number} seconds
 */
function speedAt(seconds) {
  return 7 - 7 * Math.cos(seconds / 10);
}

/**
 * Returns the simulated fuel in litres, which is sampled only once a second. Null means "not sampled".
 * @param {number} seconds
 */
function fuelAt(seconds) {
  return Number.isInteger(seconds) ? 40 - seconds / 500 : null;
}

/**
 * Returns one batch of the drive as JSON.
 * @param {number} seq The batch's number, from 0.
 */
function makeBatch(seq) {
  const firstSample = seq * samplesPerBatch;
  const endSample = Math.min(firstSample + samplesPerBatch, sampleCount);
  const times = [];
  for (let sample = firstSample; sample < endSample; sample++) {
    times.push(sample / samplesPerSecond);
  }
  return JSON.stringify({
    format: 1,
    session,
    seq,
    last: seq === batchCount - 1,
    t_us: times.map(toMicroseconds),
    channels: [
      { name: "speed", values: times.map(speedAt) },
      { name: "fuel", unit: "l", tolerance: 0.01, values: times.map(fuelAt) },
    ],
    events: [{ t_us: toMicroseconds(times[0]), channel: "gear", value: String(seq + 1) }],
  });
}

/**
 * Sends a drive, and returns the last notice of it. Only the notice says that a batch is safe, so whatever it does
 * not count is sent again.
 * @param {NatsConnection} connection
 * @param {string[]} batches
 */
async function deliver(connection, batches) {
  const stream = jetstream(connection);
  const notices = await new Kvm(connection).open("TACHO_SESSIONS");

  /** @type {Notice} */
  let notice = { status: "recording", batches: 0, samples: 0, error: "no ingester answered" };
  for (let poll = 0; poll < maxPolls && notice.status === "recording"; poll++) {
    if (poll % pollsPerResend === 0) {
      const unsaved = batches.slice(notice.batches);
      for (const batch of unsaved) {
        await stream.publish(`tacho.batch.${session.id}`, batch);
      }
    }
    await sleep(pollMilliseconds);
    const entry = await notices.get(`${session.id}.${driveToken}`);
    if (entry) notice = entry.json();
  }
  return notice;
}

const batches = Array.from({ length: batchCount }, (_, seq) => makeBatch(seq));
const connection = await connect({ servers: process.argv[2] ?? "127.0.0.1:4222" });
const notice = await deliver(connection, batches);
await connection.close();

if (notice.status !== "complete") throw new Error(`${notice.status}: ${notice.error}`);
console.log(`saved ${session.id} with ${notice.samples} samples`);
