// A session as the replay page holds it. Times are in seconds.

import { callAPI } from "./api.js";
import { clamp, countUpTo, microsPerSecond } from "./numbers.js";
import { makePins } from "./pins.js";
import { Track } from "./track.js";

/** @import {Curve, CurveJSON} from "./curve.js" */
/** @import {Pin} from "./pins.js" */

// These types are the parts of the API's answers that the page reads.

/**
 * @typedef {object} Session
 * @property {string} id
 * @property {string} name
 * @property {string} driver
 * @property {{edits: number}} inputs How many entries of the journal it follows.
 * @property {string} status
 * @property {string} [was] The status of a deleted session's drive.
 * @property {number} max_gap_us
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
 * @property {number} [frames] How many it has, if they are indexed.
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
 * @property {{score?: string}} [unavailable] Why it lacks what it does.
 * @property {Report} [as_driven] The report without the corrections, if there are any.
 */

/** @typedef {{t: number, channel: string, value: string}} StateChange */
/** @typedef {{t: number, kind: string, label: string}} Mark */
/** @typedef {{edit: number, t: number, end?: number, text: string, author?: string}} Note */
/** @typedef {{events: StateChange[], marks: Mark[], notes?: Note[]}} Moments */
/** @typedef {{id: string, parent?: string, name?: string, metadata?: any}} RoadUserHeader */

/** @typedef {Moments & {curves: CurveJSON[], children?: (RoadUserHeader & {curves: CurveJSON[]})[]}} AsDriven */
/** @typedef {AsDriven & {duration_s: number, samples: number}} Stretch A drive, or the next piece of one. */
/** @typedef {{faults: Fault[], dismissed: Fault[] | null, notes: Note[] | null}} LiveReview What is known so far. */
/** @typedef {{session: Session, moments: Moments, report: Report}} AsEdited All that an edit can change. */
/** @typedef {RoadUserHeader & {track: Track}} RoadUser */

const shortestStepSeconds = 0.001;
const longestStepSeconds = 1;

/**
 * @param {Session} session It was fetched first, so the rest has at least the edits that it counts.
 * @returns {Promise<AsEdited>}
 */
async function fetchAsEdited(session) {
  const [moments, report] = await Promise.all([
    callAPI(`/sessions/${session.id}/events`),
    callAPI(`/sessions/${session.id}/performance`),
  ]);
  return { session, moments, report };
}

/**
 * @param {Session} session
 * @returns {Promise<Stretch>}
 */
async function fetchAsDriven(session) {
  const { session: described, ...driven } = await callAPI(
    `/sessions/${session.id}/process?as_driven=true&road_user=all`,
  );
  return { ...driven, duration_s: described.duration_s, samples: described.samples };
}

/** @param {Session} session */
function isRecording(session) {
  return (session.was ?? session.status) === "recording";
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
    const session = await callAPI(`/sessions/${id}`);
    const [driven, edited] = await Promise.all([fetchAsDriven(session), fetchAsEdited(session)]);
    return new Drive(driven, edited);
  }

  /**
   * @param {Stretch} driven
   * @param {AsEdited} edited
   */
  constructor(driven, edited) {
    super([]);
    const { session } = edited;
    this.id = session.id;
    /** The time of the last sample, event or mark. */
    this.duration = 0;
    /** The mean time between samples, which is one step where there is no video. */
    this.sampleInterval = longestStepSeconds;
    this.samples = 0;
    /** @type {RoadUser[]} */
    this.roadUsers = [];
    /** @type {Moments} The events and marks as the simulator sent them. They fill in what a trim cuts off. */
    this.driven = { events: [], marks: [] };
    /** @type {Map<string, Curve>} The curves of derived channels and typed expressions, by name. */
    this.derived = new Map();
    /** Rises whenever the curves are replaced, instead of being added to. */
    this.edition = 0;
    /** @type {LiveReview | undefined} It has one while it is followed live. */
    this.review = undefined;
    /** Whether the server has sealed the drive since its curves were fetched. */
    this.isOutdated = false;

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
    this.replace(driven);
    this.applyEdits(edited);
  }

  get isRecording() {
    return this.review !== undefined || isRecording(this.session);
  }

  get videos() {
    return this.session.videos;
  }

  /** @param {Stretch} driven All that is known of the drive. */
  replace(driven) {
    this.edition++;
    this.curves = new Map();
    this.roadUsers = [];
    this.driven = { events: [], marks: [] };
    this.duration = 0;
    this.samples = 0;
    this.append(driven);
  }

  /**
   * Adds the next stretch of the drive, and returns how many control points that took.
   * @param {Stretch} stretch
   */
  append({ duration_s: duration, samples, curves, events, marks, children }) {
    const maxGap = this.session.max_gap_us / microsPerSecond;
    let points = this.appendCurves(curves, maxGap);
    const byID = new Map(this.roadUsers.map((roadUser) => [roadUser.id, roadUser]));
    for (const { id, parent, name, metadata, curves: ownCurves } of children ?? []) {
      const roadUser = byID.get(id) ?? { id, parent, name, metadata, track: new Track([]) };
      if (!byID.has(id)) this.roadUsers.push(roadUser);
      points += roadUser.track.appendCurves(ownCurves ?? [], maxGap);
    }

    this.samples += samples;
    this.duration = Math.max(this.duration, duration, events.at(-1)?.t ?? 0, marks.at(-1)?.t ?? 0);
    if (samples > 0) {
      const meanInterval = duration / Math.max(this.samples - 1, 1);
      this.sampleInterval = clamp(meanInterval, shortestStepSeconds, longestStepSeconds);
    }
    if (events.length > 0 || marks.length > 0) {
      this.driven = { events: this.driven.events.concat(events), marks: this.driven.marks.concat(marks) };
      if (this.review) this.applyReview(this.review);
    }
    return points;
  }

  /**
   * Begins to follow the drive live, or begins again. It keeps its length until the rest has come.
   * @param {Stretch} saved
   */
  startLive(saved) {
    this.replace({ ...saved, duration_s: Math.max(saved.duration_s, this.duration) });
    this.applyReview(this.review ?? { faults: [], dismissed: null, notes: null });
  }

  /**
   * Shows a live drive as it is driven, with its notes and its faults so far.
   * @param {LiveReview} review
   */
  applyReview(review) {
    this.review = review;
    this.applyEdits({
      session: { ...this.session, trim: undefined },
      moments: { ...this.driven, notes: review.notes ?? [] },
      report: { score: null, tags: [], faults: review.faults, dismissed: review.dismissed ?? [] },
    });
  }

  /**
   * Fetches the edits that have been made since the drive was loaded, and its curves if it has been sealed since.
   * @returns {Promise<() => void>} Applies them.
   */
  async fetchChanges() {
    /** @type {Session} */
    const session = await callAPI(`/sessions/${this.id}`);
    if (this.review && isRecording(session)) {
      return () => {
        this.session = { ...session, trim: undefined };
      };
    }
    const hasOtherSamples = this.review !== undefined || session.samples !== this.samples;
    const [driven, edited] = await Promise.all([hasOtherSamples && fetchAsDriven(session), fetchAsEdited(session)]);
    return () => {
      // The drive may have begun to be followed meanwhile, and then the page has more than was fetched.
      if (this.review && isRecording(session)) return;
      this.review = undefined;
      this.isOutdated &&= isRecording(session);
      if (driven) this.replace(driven);
      this.applyEdits(edited);
    };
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
