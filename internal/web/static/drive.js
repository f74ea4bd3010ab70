// A session as the replay page holds it. All times are in seconds.

import { api } from "./dom.js";

/**
 * @typedef {{name: string, uri?: string, sha256?: string, media_type?: string, frame_rate?: number, offset_s: number, sync?: {video_s: number, session_s: number}[]}} Link
 * @typedef {{t: number, channel: string, value: string}} Change
 * @typedef {{t: number, end: number, text: string, severity: string}} Pin A fault, or a mark with the severity "mark".
 * @typedef {{channel: string, unit: string, angle?: boolean, runs: {control_points: [number, number][]}[]}} CurveJSON
 */

/**
 * Counts the items at or before t, to the microsecond.
 * @template T
 * @param {readonly T[]} items
 * @param {number} t
 * @param {(item: T) => number} at
 */
export function upTo(items, t, at) {
  let low = 0;
  for (let high = items.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (at(items[middle]) <= t + 4e-7) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class Curve {
  /** @param {CurveJSON} json */
  constructor(json) {
    this.unit = json.unit;
    this.angle = json.angle ?? false;
    /** Time, value, and 1 where a run ends. */
    this.points = json.runs.flatMap(({ control_points: run }) => run.map(([t, v], i) => [t, v, Number(i === run.length - 1)]));
  }

  /**
   * Returns the value, with an angle unwrapped, or nothing in a gap or past the ends.
   * @param {number} t
   */
  at(t) {
    const i = upTo(this.points, t, (p) => p[0]) - 1;
    if (i < 0) return undefined;
    const [t0, v0, last] = this.points[i];
    if (t - t0 < 4e-7) return v0;
    return last ? undefined : v0 + ((this.points[i + 1][1] - v0) * (t - t0)) / (this.points[i + 1][0] - t0);
  }

  /**
   * Returns the least and the greatest value between two times. Drawing these
   * for each column of pixels is what keeps a spike in sight at any zoom.
   * @param {number} from
   * @param {number} to
   * @returns {[number, number] | undefined}
   */
  extent(from, to) {
    const ends = [this.at(from), this.at(to)].filter((v) => v !== undefined);
    let [low, high] = [Math.min(...ends), Math.max(...ends)];
    for (let i = upTo(this.points, from, (p) => p[0]); i < this.points.length && this.points[i][0] <= to; i++) {
      low = Math.min(low, this.points[i][1]);
      high = Math.max(high, this.points[i][1]);
    }
    return low <= high ? [low, high] : undefined;
  }
}

export class Drive {
  /** @param {string} id */
  static async load(id) {
    const [process, performance] = await Promise.all([api(`/sessions/${id}/process`), api(`/sessions/${id}/performance`)]);
    return new Drive(process, performance.faults);
  }

  /**
   * @param {{session: {id: string, duration_s: number, samples: number, states: string[], videos: Link[]}, curves: CurveJSON[], events: Change[], marks: {t: number, kind: string, label: string}[]}} process
   * @param {{t: number, end: number, detail: string, severity: string}[]} faults
   */
  constructor({ session, curves, events, marks }, faults) {
    this.id = session.id;
    this.videos = session.videos;
    this.duration = Math.max(session.duration_s, events.at(-1)?.t ?? 0, marks.at(-1)?.t ?? 0);
    /** The mean time between samples, which is a step where there is no video. */
    this.tick = Math.min(Math.max(session.duration_s / Math.max(session.samples - 1, 1), 0.001), 1);
    this.curves = new Map(curves.map((c) => [c.channel, new Curve(c)]));
    this.changes = new Map(session.states.map((name) => [name, events.filter((e) => e.channel === name)]));
    /** @type {Pin[]} */
    this.pins = [
      ...marks.map((m) => ({ t: m.t, end: m.t, severity: "mark", text: m.kind.replaceAll("_", " ") + (m.label ? `: ${m.label}` : "") })),
      ...faults.map((f) => ({ t: f.t, end: f.end, severity: f.severity, text: f.detail })),
    ];
    this.moments = [...events, ...this.pins].map((e) => e.t).sort((a, b) => a - b);
  }

  /**
   * @param {string} channel
   * @param {number} t
   */
  value(channel, t) {
    const curve = this.curves.get(channel);
    const v = curve?.at(t);
    return v !== undefined && curve?.angle ? v - 360 * Math.floor((v + 180) / 360) : v;
  }

  /**
   * @param {string} name
   * @param {number} t
   * @returns {string | undefined}
   */
  state(name, t) {
    const changes = this.changes.get(name) ?? [];
    return changes[upTo(changes, t, (e) => e.t) - 1]?.value;
  }
}
