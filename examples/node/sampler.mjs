// A sampler in Node.js, with only the official NATS client and JSON batches.
// It sends two simulated minutes. Run "npm ci", "tacho ingest", and then
// "node sampler.mjs [NATS URL]".
//
// It keeps its batches in memory until they are saved. One that must outlive a
// crash would write them to disk first.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { jetstream } from "@nats-io/jetstream";
import { Kvm } from "@nats-io/kv";
import { connect } from "@nats-io/transport-node";

const [rate, batchSize, samples] = [60, 3000, 7200];
const drive = randomUUID();
const session = {
  id: `node-${drive.slice(0, 8)}`,
  drive,
  name: "Simulated in Node.js",
  driver: "sim-node",
  started_at: new Date().toISOString(),
};

/** @param {number} seq */
function batch(seq) {
  const first = seq * batchSize;
  const times = Array.from({ length: Math.min(batchSize, samples - first) }, (_, i) => (first + i) / rate);
  return JSON.stringify({
    format: 1,
    session,
    seq,
    last: first + batchSize >= samples,
    t_us: times.map((t) => Math.round(t * 1e6)),
    channels: [
      { name: "speed", values: times.map((t) => 7 - 7 * Math.cos(t / 10)) },
      // JSON.stringify writes NaN as null, which means "not sampled".
      { name: "fuel", unit: "l", tolerance: 0.01, values: times.map((t) => (Number.isInteger(t) ? 40 - t / 500 : Number.NaN)) },
    ],
    events: [{ t_us: Math.round(times[0] * 1e6), channel: "gear", value: String(seq + 1) }],
  });
}

const connection = await connect({ servers: process.argv[2] ?? "127.0.0.1:4222" });
const stream = jetstream(connection);
const notices = await new Kvm(connection).open("TACHO_SESSIONS");
const batches = Array.from({ length: Math.ceil(samples / batchSize) }, (_, seq) => batch(seq));

// Only the notice says that a drive is safe, so whatever it does not count goes again.
let notice = { status: "recording", batches: 0, samples: 0, error: "no ingester answered" };
for (let poll = 0; poll < 600 && notice.status === "recording"; poll++) {
  if (poll % 100 === 0) {
    for (const body of batches.slice(notice.batches)) await stream.publish(`tacho.batch.${session.id}`, body);
  }
  await sleep(100);
  notice = (await notices.get(`${session.id}.${drive}`))?.json() ?? notice;
}
await connection.close();

if (notice.status !== "complete") throw new Error(`${notice.status}: ${notice.error}`);
console.log(`saved ${session.id} with ${notice.samples} samples`);
