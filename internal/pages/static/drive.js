// A session as the replay page holds it. All times are in seconds.

import { api } from "./dom.js";

/**
 * @typedef {{name: string, uri?: string, sha256?: string, media_type?: string, frame_rate?: number, offset_s: number, sync?: {video_s: number, session_s: number}[]}} Link
 * @typedef {{t: number, channel: string, value: string}} Change
 * @typedef {{t: number, kind: string, label: string}} Mark
 * @typedef {{edit: number, t: number, end?: number, text: string, author?: string}} Note
 * @typedef {{kind: string, t: number, end: number, detail: string, severity: string, edit?: number, reason?: string}} Fault
 * @typedef {{score: number | null, tags: string[], faults: Fault[], dismissed?: Fault[], as_driven?: Report}} Report
 * @typedef {{name: string, replay?: boolean, offset_s?: number}} Attachment
 * @typedef {{id: string, duration_s: number, samples: number, states: string[], videos: Link[], attachments?: Attachment[], trim?: {start: number, end: number}, fork?: {id: string, t_us: number}}} Session
 * @typedef {{id: string, parent?: string, name?: string, metadata?: any, curves: CurveJSON[]}} Child
 * @typedef {{events: Change[], marks: Mark[], notes?: Note[]}} Moments
 * @typedef {{type: "fault" | "dismissed" | "mark" | "note", t: number, end: number, text: string, severity?: string, aside?: string, edit?: number, source?: Fault | Mark}} Pin
 *   What stands on the timeline. edit is the journal entry that put it there, and source is what an edit can name.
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

/** The curves of the trainee's car, or of another road user. */
export class Track {
  /** @param {CurveJSON[]} curves */
  constructor(curves) {
    this.curves = new Map(curves.map((c) => [c.channel, new Curve(c)]));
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
   * Returns where it is and which way it points, in degrees, if it is in the scene.
   * With no direction recorded it points the way it moves, or last moved.
   * @param {number} t
   */
  pose(t) {
    const [x, y] = [this.value("position_x", t), this.value("position_y", t)];
    if (x === undefined || y === undefined) return undefined;
    let [dx, dy] = [this.value("direction_x", t), this.value("direction_y", t)];
    if (dx === undefined || dy === undefined) {
      const moved = (/** @type {string} */ channel, now = 0, ago = 0) =>
        (this.value(channel, t + 0.5) ?? now) - (this.value(channel, t - ago) ?? now);
      [dx, dy] = [0, 0];
      for (let ago = 0.5; ago < 200 && Math.hypot(dx, dy) < 0.3; ago *= 2)
        [dx, dy] = [moved("position_x", x, ago), moved("position_y", y, ago)];
    }
    return { x, y, heading: (Math.atan2(dy, dx) * 180) / Math.PI };
  }
}

/** @param {Mark} mark */
export const markText = (mark) => mark.kind.replaceAll("_", " ") + (mark.label ? `: ${mark.label}` : "");

/**
 * Fetches all that an edit can change.
 * @param {string} id
 * @returns {Promise<[Session, Moments, Report]>}
 */
const fetchEdited = (id) => Promise.all([api(`/sessions/${id}`), api(`/sessions/${id}/events`), api(`/sessions/${id}/performance`)]);

/** A drive's curves are whole, whatever its trim, so that what was cut can still be seen. */
export class Drive extends Track {
  /** @param {string} id */
  static async load(id) {
    const [driven, edited] = await Promise.all([api(`/sessions/${id}/process?as_driven=true&road_user=all`), fetchEdited(id)]);
    return new Drive(driven, edited);
  }

  /**
   * @param {Moments & {curves: CurveJSON[], children?: Child[]}} driven
   * @param {[Session, Moments, Report]} edited
   */
  constructor({ curves, events, marks, children }, [session, moments, report]) {
    super(curves);
    this.id = session.id;
    this.videos = session.videos;
    this.duration = Math.max(session.duration_s, events.at(-1)?.t ?? 0, marks.at(-1)?.t ?? 0);
    /** The mean time between samples, which is a step where there is no video. */
    this.tick = Math.min(Math.max(session.duration_s / Math.max(session.samples - 1, 1), 0.001), 1);
    this.roadUsers = (children ?? []).map(({ curves, ...user }) => ({ ...user, track: new Track(curves ?? []) }));
    this.driven = { events, marks };
    this.session = session;
    this.report = report;
    /** @type {Change[]} Those within the trim, as edited. */
    this.events = [];
    /** @type {Map<string, Change[]>} */
    this.changes = new Map();
    /** @type {Pin[]} */
    this.pins = [];
    /** @type {number[]} */
    this.moments = [];
    this.applyEdits(session, moments, report);
  }

  /** Takes up the edits that have been made since it was loaded. */
  async refresh() {
    this.applyEdits(...(await fetchEdited(this.id)));
  }

  /**
   * @param {Session} session
   * @param {Moments} edited
   * @param {Report} report
   */
  applyEdits(session, edited, report) {
    Object.assign(this, { session, report, events: edited.events });
    const { start = 0, end = Infinity } = session.trim ?? {};
    const { events: all, marks } = this.driven;
    const events = [...all.filter((e) => e.t < start), ...edited.events, ...all.filter((e) => e.t > end)];
    // A trim repeats each state at its start.
    const changesOf = (/** @type {string} */ name) =>
      events.filter((e) => e.channel === name).filter((e, i, own) => e.value !== own[i - 1]?.value);
    this.changes = new Map([...new Set([...session.states, ...events.map((e) => e.channel)])].map((name) => [name, changesOf(name)]));
    /** @type {(m: Mark) => Pin} */
    const markPin = (m) => ({ type: "mark", t: m.t, end: m.t, text: markText(m) });
    /** @type {(f: Fault) => Pin} */
    const faultPin = (f) => ({ type: "fault", t: f.t, end: f.end, severity: f.severity, text: f.detail, edit: f.edit, source: f });
    /** @type {(n: Note) => Pin} */
    const notePin = (n) => ({ type: "note", t: n.t, end: Math.max(n.end ?? 0, n.t), text: n.text, aside: n.author, edit: n.edit });
    this.pins = [
      ...marks.filter((m) => m.t < start || m.t > end).map((m) => ({ ...markPin(m), aside: "Trimmed" })),
      ...edited.marks.map((m) => ({ ...markPin(m), source: m })),
      ...(report.dismissed ?? []).map((f) => /** @type {Pin} */ ({ ...faultPin(f), type: "dismissed", aside: `Dismissed: ${f.reason}` })),
      ...report.faults.map(faultPin),
      ...(edited.notes ?? []).map(notePin),
    ].sort((a, b) => a.t - b.t);
    this.moments = [...[...this.changes.values()].flat(), ...this.pins].map((e) => e.t).sort((a, b) => a - b);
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
