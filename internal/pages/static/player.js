// The replay page's one clock, and all that follows it.

import { alignByPlace } from "./align.js";
import { Camera } from "./camera.js";
import { clock, find, setText } from "./dom.js";
import { upTo } from "./drive.js";
import { showGauges } from "./gauges.js";
import { RouteMap } from "./routemap.js";
import { Strips } from "./strips.js";

/** @typedef {import("./drive.js").Drive} Drive */

const narrowest = 0.5; // seconds across the strips

export class Player {
  /**
   * @param {Drive[]} drives The session, and any that it is compared with.
   * @param {HTMLElement[]} panels
   * @param {() => void} moved Called after each change.
   */
  constructor(drives, panels, moved) {
    this.drives = drives;
    this.panels = panels;
    this.moved = moved;
    this.t = 0;
    this.rate = 1;
    this.playing = false;
    this.byPlace = false;
    this.allChannels = false;
    /** @type {[number, number] | undefined} */
    this.loop = undefined;
    this.animation = 0;
    this.places = drives[1] ? alignByPlace(drives[0], drives[1]) : undefined;
    this.cameras = drives.map((d, side) =>
      d.videos.map((link) => new Camera(find(".cameras", HTMLElement, panels[side]), d.id, link, () => this.show())),
    );
    this.map = new RouteMap(find("#map", SVGSVGElement), drives);
    const timeOf = (/** @type {number} */ side, /** @type {number} */ t) => this.timeOf(side, t);
    this.strips = new Strips(drives, timeOf, this.places?.ahead, (t) => this.seek(t));
  }

  /** The page's time is the first drive's. By time, it runs to the end of the longer. */
  get duration() {
    return Math.max(this.drives[0].duration, this.byPlace ? 0 : (this.drives[1]?.duration ?? 0), 0.001);
  }

  /**
   * @param {number} side
   * @param {number} t
   */
  timeOf(side, t) {
    return side > 0 && this.byPlace ? this.places?.otherTime.at(t) : t;
  }

  /** @param {number} t */
  seek(t) {
    this.t = Math.round(Math.min(Math.max(t, 0), this.duration) * 1e6) / 1e6;
    const { from, to } = this.strips;
    if (this.t < from || this.t > to) this.view(this.t - 0.1 * (to - from), to - from);
    this.show();
  }

  /** @param {boolean} playing */
  play(playing) {
    cancelAnimationFrame(this.animation);
    this.playing = playing;
    let last = performance.now();
    const tick = () => {
      const now = performance.now();
      // A hidden tab gets no ticks, and should not come back minutes further on.
      const t = this.t + Math.min((now - last) / 1000, 0.5) * this.rate;
      last = now;
      this.playing = this.loop !== undefined || t < this.duration;
      this.seek(this.loop && (t >= this.loop[1] || t < this.loop[0]) ? this.loop[0] : t);
      if (this.playing) this.animation = requestAnimationFrame(tick);
    };
    if (playing) this.animation = requestAnimationFrame(tick);
    this.seek(playing && this.t >= this.duration ? 0 : this.t);
  }

  /**
   * Steps by a frame of the first camera that has one here, or else by a sample.
   * @param {1 | -1} by
   */
  step(by) {
    this.play(false);
    for (const camera of this.cameras[0]) {
      const i = camera.frameAt(this.t);
      if (i >= 0 && camera.frames[i + by]) return this.seek(camera.frames[i + by].t);
    }
    this.seek(this.t + by * this.drives[0].tick);
  }

  /**
   * Goes to the next or the previous event, mark or fault.
   * @param {1 | -1} by
   */
  skip(by) {
    const { moments } = this.drives[0];
    const t = moments[by > 0 ? upTo(moments, this.t, Number) : upTo(moments, this.t - 1e-6, Number) - 1];
    if (t !== undefined) this.seek(t);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  setLoop(from, to) {
    const [start, end] = [Math.max(Math.min(from, to), 0), Math.min(Math.max(from, to), this.duration)];
    this.loop = end - start >= 0.05 ? [start, end] : undefined;
    this.show();
  }

  /**
   * @param {number} factor Above 1 zooms in.
   * @param {number} around
   */
  zoom(factor, around = this.t) {
    const { from, to } = this.strips;
    const span = Math.max((to - from) / factor, narrowest);
    this.view(around - ((around - from) / (to - from)) * span, span);
    this.show();
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  view(from, span) {
    const shown = Math.min(span, this.duration);
    this.strips.from = Math.min(Math.max(from, 0), this.duration - shown);
    this.strips.to = this.strips.from + shown;
    this.strips.draw(this.allChannels);
  }

  /** Takes up new edits, and stays where it is. */
  async refresh() {
    await this.drives[0].refresh();
    this.strips.showEdits();
    this.redraw();
  }

  /** Draws everything again, as after a change of size or of theme. */
  redraw() {
    this.map.layout();
    this.view(this.strips.from, this.strips.to - this.strips.from);
    this.seek(this.t);
  }

  show() {
    const times = this.drives.map((_, side) => this.timeOf(side, this.t));
    this.drives.forEach((drive, side) => {
      const t = times[side] ?? -1;
      const pace = this.playing ? (this.rate * ((this.timeOf(side, this.t + 0.25) ?? t) - t)) / 0.25 : 0;
      for (const camera of this.cameras[side]) camera.show(times[side], pace);
      showGauges(
        this.panels[side],
        (channel) => drive.value(channel, t),
        (name) => drive.state(name, t),
      );
      const now = drive.pins.filter((pin) => pin.type !== "dismissed" && pin.t <= t + 1e-6 && t <= Math.max(pin.end, pin.t + 3));
      const [faults, marks, notes] = ["fault", "mark", "note"].map((type) => now.filter((pin) => pin.type === type).map((pin) => pin.text));
      const caption = find(".caption", HTMLElement, this.panels[side]);
      setText(caption, (faults.length ? faults : marks).join(" "));
      setText(find(".remarks", HTMLElement, this.panels[side]), notes.join(" · "));
      caption.classList.toggle("failed", faults.length > 0);
    });
    this.map.show(times);
    this.strips.show(this.t);
    const range = find("#range", HTMLElement);
    range.hidden = !this.loop;
    if (this.loop) {
      range.style.left = this.strips.share(this.loop[0]);
      range.style.right = `calc(100% - ${this.strips.share(this.loop[1])})`;
    }
    setText(find("#time", HTMLElement), `${clock(this.t, 3)} / ${clock(this.duration)}`);
    if (this.places) setText(find("#gain", HTMLElement), gainText(this.places.ahead.at(this.t)));
    this.moved();
  }
}

/** @param {number | undefined} ahead */
function gainText(ahead) {
  if (ahead === undefined) return "The other drive does not pass here.";
  return `The first drive has ${ahead < 0 ? "lost" : "gained"} ${Math.abs(ahead).toFixed(1)} s here.`;
}
