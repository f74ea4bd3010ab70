// One video, kept on the session's clock: exact to the frame when paused.

import { add, api, nextEvent, setText } from "./dom.js";
import { upTo } from "./drive.js";

/** @typedef {import("./drive.js").Link} Link */
/** @typedef {{t: number, video_t: number}} Frame */

/**
 * Maps a time through sync points, at its own pace beyond them.
 * @param {number[][]} points
 * @param {number} t
 * @param {0 | 1} from 0 for a video time and 1 for a session time.
 */
function through(points, t, from) {
  const i = upTo(points, t, (p) => p[from]);
  const [a, b] = [points[Math.max(i - 1, 0)], points[i]];
  const pace = i > 0 && b ? (b[1 - from] - a[1 - from]) / (b[from] - a[from]) : 1;
  return a[1 - from] + (t - a[from]) * pace;
}

/**
 * Returns the video time of the picture that a canvas would get: NaN if there is
 * none yet, and undefined if it is another site's.
 * @param {HTMLVideoElement} stream
 */
function pictureTime(stream) {
  try {
    const picture = new VideoFrame(stream);
    const { timestamp } = picture;
    picture.close();
    return timestamp / 1e6;
  } catch (error) {
    return error instanceof DOMException && error.name === "InvalidStateError" ? Number.NaN : undefined;
  }
}

export class Camera {
  /**
   * @param {Element} parent
   * @param {string} session
   * @param {Link} link
   * @param {() => void} changed Called when it has frames to show.
   */
  constructor(parent, session, link, changed) {
    this.link = link;
    this.path = `/sessions/${session}/videos/${link.name}`;
    this.points = [[0, link.offset_s], ...(link.sync ?? []).map((p) => [p.video_s, p.session_s])];
    this.figure = add(parent, "figure", "camera dark");
    const element = () => Object.assign(add(this.figure, "video"), { muted: true, playsInline: true, preload: "auto" });
    // Browsers seek exactly only where the frame rate is constant, so a paused
    // WebM is shown from a second stream of the same frames that has such a rate.
    this.still = element();
    this.video = element();
    this.stillLength = 0;
    this.running = false;
    this.caption = add(this.figure, "figcaption", "", link.name);
    /** @type {Frame[]} */
    this.frames = [];
    this.end = 0;
    /** The frame that was last sought, or -1 while the video runs by itself. */
    this.sought = -1;
    this.trouble = "";
    this.video.addEventListener("loadedmetadata", () => {
      if (link.media_type !== "video/webm") this.countFrames();
      changed();
    });
    this.still.addEventListener("loadedmetadata", changed);
    for (const video of [this.still, this.video]) video.addEventListener("seeked", () => this.reveal());
    this.video.addEventListener("error", () => {
      this.trouble = "this browser cannot play it";
      changed();
    });
  }

  async load() {
    if (!this.link.sha256) return this.offer(this.link.uri ?? "");
    if (this.link.media_type === "video/webm") {
      ({ frames: this.frames, end: this.end, still_s: this.stillLength = 0 } = await api(`${this.path}/frames`));
    }
    if (this.stillLength) this.still.src = `/api/v1${this.path}/stills`;
    this.video.src = `/api/v1${this.path}/play`;
  }

  /**
   * A video that is kept elsewhere is fetched only when the user asks.
   * @param {string} uri
   */
  offer(uri) {
    const offer = add(this.figure, "div", "offer");
    /** @param {string} source */
    const open = (source) => {
      this.video.src = source;
      offer.remove();
    };
    add(offer, "p", "", uri);
    if (/^https?:\/\//i.test(uri)) add(offer, "button", "button", "Play it from there").addEventListener("click", () => open(uri));
    const picker = Object.assign(add(add(offer, "label", "", "Open it from this computer"), "input"), { type: "file" });
    picker.addEventListener("change", () => picker.files?.[0] && open(URL.createObjectURL(picker.files[0])));
  }

  /** With no index, frames are counted from the stated rate. */
  countFrames() {
    const rate = this.link.frame_rate || 30;
    const length = Number.isFinite(this.video.duration) ? this.video.duration : 3600;
    const at = (/** @type {number} */ k) => ({ t: through(this.points, k / rate, 0), video_t: (k + 0.5) / rate });
    this.frames = Array.from({ length: Math.min(Math.ceil(length * rate - 0.01), 2e6) }, (_, k) => at(k));
    this.end = through(this.points, length, 0);
  }

  /**
   * Returns the frame that shows at a session time, or -1.
   * @param {number} t
   */
  frameAt(t) {
    return t <= this.end ? upTo(this.frames, t, (f) => f.t) - 1 : -1;
  }

  /**
   * @param {number | undefined} t The session time, if there is one to show.
   * @param {number} pace How fast it is running; 0 when paused.
   */
  show(t, pace) {
    const { video, frames } = this;
    const i = t === undefined ? -1 : this.frameAt(t);
    this.figure.classList.toggle("dark", i < 0);
    const state = i < 0 ? "no video at this time" : `frame ${i}`;
    setText(this.caption, frames.length || this.trouble ? `${this.link.name} · ${this.trouble || state}` : this.link.name);
    if (t === undefined || i < 0 || video.readyState === 0) return video.pause();
    this.running = pace >= 0.1;
    if (!this.running) return this.hold(i);
    const behind = through(this.points, t, 1) - video.currentTime;
    this.sought = -1;
    if (video.seeking) return;
    if (Math.abs(behind) > 0.25 * Math.max(pace, 1)) video.currentTime += behind;
    this.reveal();
    // A small lag is made up by running a little faster, which does not stutter.
    const rate = Math.min(Math.max(pace * (1 + Math.min(Math.max(behind * 3, -0.3), 0.3)), 0.07), 16);
    if (Math.abs(rate / video.playbackRate - 1) > 0.03) video.playbackRate = rate;
    if (video.paused && !video.ended) video.play().catch(() => {}); // a pause came first
  }

  /** @param {number} i */
  hold(i) {
    this.video.pause();
    if (i === this.sought || (this.stillLength && this.still.readyState === 0)) return;
    this.sought = i;
    // At a frame's very start, rounding could give the one before.
    if (this.stillLength) this.still.currentTime = (i + 0.5) * this.stillLength;
    else this.video.currentTime = this.frames[i].video_t + 0.0005;
  }

  /** Resolves once the frame that is held can be read, or never will be. */
  async settle() {
    const stream = this.stillLength ? this.still : this.video;
    while (stream.src && !stream.error && (stream.seeking || stream.readyState < stream.HAVE_CURRENT_DATA)) {
      await nextEvent(stream, "seeked", "loadeddata", "canplay", "error");
    }
    if (!stream.src) return;
    // A seek can end before the picture has changed. Without stills, the frame
    // that is held is partly a guess, so it is not awaited for long.
    const patience = performance.now() + (this.stillLength ? 5000 : 100);
    while (!stream.error && this.lags(stream) && performance.now() < patience) await new Promise((resolve) => setTimeout(resolve, 2));
    this.reveal();
  }

  /**
   * Reports whether a stream's picture is another than the frame that is held.
   * @param {HTMLVideoElement} stream
   */
  lags(stream) {
    const t = this.sought < 0 ? undefined : pictureTime(stream);
    if (t === undefined) return false;
    const [before, held] = [this.frames[this.sought - 1], this.frames[this.sought]];
    const length = this.stillLength || held.video_t - (before?.video_t ?? Number.NEGATIVE_INFINITY);
    return !(t <= stream.currentTime && stream.currentTime < t + length);
  }

  /** Changes to the stream that is wanted once it has arrived, so that nothing flickers. */
  reveal() {
    const [wanted, other] = this.stillLength && !this.running ? [this.still, this.video] : [this.video, this.still];
    if (wanted.seeking) return;
    wanted.classList.add("shown");
    other.classList.remove("shown");
  }
}
