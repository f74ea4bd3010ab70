// A session as the replay page holds it. Times are in seconds.

import { callAPI } from "./api.js";
import { clamp, countUpTo } from "./numbers.js";
import { makePins } from "./pins.js";
import { Track } from "./track.js";

/** @import {CurveJSON} from "./curve.js" */
/** @import {Pin} from "./pins.js" */

// These types are the parts of the API's answers that the page reads.

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} name
 * @property {string} driver
 * @property {{edits: number}} inputs How many entries of the journal it follows.
 * @property {number} duration_s
 * @property {number} samples
 * @property {string[]} states
 * @property {VideoLink[]} videos
 * @property {{name: string, replay?: boolean, offset_s?: number}[]} [attachments]
 * @property {{start: number, end: number}} [trim]
 * @property {{id: string, t_us: number}} [fork]
 */

/**
 * @typedef {object} VideoLink
 * @property {string} name
 * @property {string} [uri] Where a video is that is not stored here.
 * @property {string} [sha256] Only a stored video has one.
 * @property {string} [media_type]
 * @property {string} [warning]
 * @property {number} [frame_rate]
 * @property {number} offset_s The session time of the video's time zero.
 * @property {{video_s: number, session_s: number}[]} [sync]
 */

/**
 * @typedef {object} Fault
 * @property {string} kind
 * @property {number} t
 * @property {number} end
 * @property {string} detail
 * @property {string} severity
 * @property {number} [edit] The journal entry that added or dismissed it.
 * @property {string} [reason] Why it was dismissed.
 */

/**
 * @typedef {object} Report
 * @property {number | null} score
 * @property {string[]} tags
 * @property {Fault[]} faults
 * @property {Fault[]} [dismissed]
 * @property {Report} [as_driven] The report without the corrections, if there are any.
 */

/** @typedef {{t: number, channel: string, value: string}} StateChange */
/** @typedef {{t: number, kind: string, label: string}} Mark */
/** @typedef {{edit: number, t: number, end?: number, text: string, author?: string}} Note */
/** @typedef {{events: StateChange[], marks: Mark[], notes?: Note[]}} Moments */
/** @typedef {{id: string, parent?: string, name?: string, metadata?: any}} RoadUserHeader */

/** @typedef {Moments & {curves: CurveJSON[], children?: (RoadUserHeader & {curves: CurveJSON[]})[]}} AsDriven */
/** @typedef {{session: Session, moments: Moments, report: Report}} AsEdited All that an edit can change. */
/** @typedef {RoadUserHeader & {track: Track}} RoadUser */

const shortestStepSeconds = 0.001;
const longestStepSeconds = 1;

/**
 * @param {string} id
 * @returns {Promise<AsEdited>}
 */
async function fetchAsEdited(id) {
  // The session comes first, so that the rest has at least the edits that it counts.
  const session = await callAPI(`/sessions/${id}`);
  const [moments, report] = await Promise.all([
    callAPI(`/sessions/${id}/events`),
    callAPI(`/sessions/${id}/performance`),
  ]);
  return { session, moments, report };
}

/**
 * Returns the changes of one state. A trim repeats each state at its start, and such a repeat is left out.
 * @param {StateChange[]} events
 * @param {string} state
 */
function changesOf(events, state) {
  const own = events.filter((event) => event.channel === state);
  return own.filter((event, i) => event.value !== own[i - 1]?.value);
}

/** A drive's curves are whole, whatever its trim, so that what was cut off can still be seen. */
export class Drive extends Track {
  /** @param {string} id */
  static async load(id) {
    const [driven, edited] = await Promise.all([
      callAPI(`/sessions/${id}/process?as_driven=true&road_user=all`),
      fetchAsEdited(id),
    ]);
    return new Drive(driven, edited);
  }

  /**
   * @param {AsDriven} driven
   * @param {AsEdited} edited
   */
  constructor(driven, edited) {
    super(driven.curves);
    const { session } = edited;
    this.id = session.id;

    const lastEventTime = driven.events.at(-1)?.t ?? 0;
    const lastMarkTime = driven.marks.at(-1)?.t ?? 0;
    /** The time of the last sample, event or mark. */
    this.duration = Math.max(session.duration_s, lastEventTime, lastMarkTime);

    const meanInterval = session.duration_s / Math.max(session.samples - 1, 1);
    /** The mean time between samples, which is one step where there is no video. */
    this.sampleInterval = clamp(meanInterval, shortestStepSeconds, longestStepSeconds);

    const children = driven.children ?? [];
    /** @type {RoadUser[]} */
    this.roadUsers = children.map(({ curves, ...header }) => ({ ...header, track: new Track(curves ?? []) }));
    /** The events and marks as the simulator sent them. They fill in what a trim cuts off. */
    this.driven = { events: driven.events, marks: driven.marks };

    // The fields from here on follow the edits.
    this.session = session;
    this.report = edited.report;
    /** @type {StateChange[]} The events within the trim, which are those that an edit can name. */
    this.events = [];
    /** @type {Map<string, StateChange[]>} The changes of each state over the whole drive, by the state's name. */
    this.changes = new Map();
    /** @type {Pin[]} */
    this.pins = [];
    /** @type {number[]} The times of all the changes and pins, in order. */
    this.momentTimes = [];
    this.applyEdits(edited);
  }

  get videos() {
    return this.session.videos;
  }

  /** Fetches the edits that have been made since the drive was loaded. */
  async refresh() {
    this.applyEdits(await fetchAsEdited(this.id));
  }

  /** @param {AsEdited} edited */
  applyEdits({ session, moments, report }) {
    this.session = session;
    this.report = report;
    this.events = moments.events;

    const trimStart = session.trim?.start ?? 0;
    const trimEnd = session.trim?.end ?? Infinity;
    const eventsBefore = this.driven.events.filter((event) => event.t < trimStart);
    const eventsAfter = this.driven.events.filter((event) => event.t > trimEnd);
    const events = [...eventsBefore, ...moments.events, ...eventsAfter];
    const states = new Set([...session.states, ...events.map((event) => event.channel)]);
    this.changes = new Map();
    for (const state of states) {
      this.changes.set(state, changesOf(events, state));
    }

    const trimmedMarks = this.driven.marks.filter((mark) => mark.t < trimStart || mark.t > trimEnd);
    this.pins = makePins(moments, report, trimmedMarks);

    const allChanges = [...this.changes.values()].flat();
    this.momentTimes = [...allChanges, ...this.pins].map((moment) => moment.t);
    this.momentTimes.sort((a, b) => a - b);
  }

  /**
   * Returns a state's value at a time, if it has had one by then.
   * @param {string} name
   * @param {number} t
   * @returns {string | undefined}
   */
  state(name, t) {
    const changes = this.changes.get(name) ?? [];
    const passed = countUpTo(changes, t, (change) => change.t);
    return changes[passed - 1]?.value;
  }
}
