// One drive's card on the wall. It is a link to the drive's replay.

import { addElement, find, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { showGauges } from "./gauges.js";
import { lateWords } from "./stage.js";

/** @import {Fault} from "./drive.js" */

/**
 * @typedef {object} CardJSON
 * @property {string} id
 * @property {string} name
 * @property {string} driver
 * @property {string} scenario
 * @property {string} rig
 * @property {number} t The session time, in seconds.
 * @property {Record<string, number> | null} values
 * @property {Record<string, string> | null} states
 * @property {"driving" | "paused" | "saving" | "late" | "sealed" | "taken"} stage
 * @property {number} faults How many there are.
 * @property {Fault[] | null} latest The last few of them.
 * @property {boolean} critical Whether any of them is.
 * @property {number} judged_to_s The time up to which faults have been looked for.
 * @property {number | null} score
 * @property {string} verdict
 * @property {string} why_no_score
 */

// A card says so when its faults are further behind the drive than this.
const laggingSeconds = 3;

/** What a card's badge says at each stage but the last. */
const stageBadges = {
  driving: "",
  paused: "Paused",
  saving: "Saving",
  late: "Not saved yet",
  taken: "Will be refused",
};

/**
 * Returns the text and the class of a card's badge.
 * @param {CardJSON} drive
 */
function badgeOf({ stage, score, verdict }) {
  if (stage !== "sealed") return { text: stageBadges[stage], className: stage === "taken" ? "failed" : "" };
  const points = score === null ? "" : ` ${Number(score.toFixed(1))}`;
  return { text: verdict ? verdict + points : "No score", className: verdict };
}

/** @param {number} count */
function countFaults(count) {
  if (count === 0) return "No faults";
  return count === 1 ? "1 fault" : `${count} faults`;
}

/**
 * Returns the line that sums up a card's faults. It claims no more than has been looked at.
 * @param {CardJSON} drive
 */
function summaryOf({ stage, faults, t, judged_to_s: judgedTo, why_no_score: whyNoScore }) {
  if (stage === "taken") return "Another drive has this id, so this one must be sent again under another.";
  if (stage === "late") return lateWords;
  if (stage === "sealed" && whyNoScore) return `${countFaults(faults)}. There is no score, because ${whyNoScore}.`;
  if (stage === "sealed") return countFaults(faults);
  const isLagging = t - judgedTo > laggingSeconds;
  if (isLagging && judgedTo === 0 && faults === 0) return "Not checked for faults yet";
  const until = isLagging ? `up to ${formatTime(judgedTo)}` : "so far";
  return `${countFaults(faults)} ${until} · provisional`;
}

export class Card {
  /** @param {string} id */
  constructor(id) {
    const template = find("#drive", HTMLTemplateElement);
    this.element = document.importNode(find("a", HTMLAnchorElement, template.content), true);
    this.element.dataset.id = id;
    this.replayPath = `/sessions/${encodeURIComponent(id)}/replay`;
    this.hasEnded = false;
    /** The faults that are listed, as JSON. */
    this.listed = "";
  }

  /** @param {CardJSON} drive */
  show(drive) {
    const { element } = this;
    /** @param {string} selector */
    const part = (selector) => find(selector, HTMLElement, element);
    this.hasEnded = ["saving", "late", "sealed"].includes(drive.stage);
    element.dataset.stage = drive.stage;
    element.classList.toggle("alarming", drive.critical && !this.hasEnded);
    // The replay under a taken id is another drive's.
    if (drive.stage === "taken") {
      element.removeAttribute("href");
    } else if (!element.href) {
      element.href = this.replayPath;
    }

    setText(part(".who"), drive.driver || drive.id);
    const what = drive.name || drive.scenario || drive.id;
    setText(part(".what"), drive.rig ? `${drive.rig} · ${what}` : what);
    setText(part(".when"), formatTime(drive.t, 1));
    const badge = badgeOf(drive);
    setText(part(".badge"), badge.text);
    part(".badge").className = `badge ${badge.className}`;
    setText(part(".tally"), summaryOf(drive));
    this.listFaults(drive.latest ?? []);
    showGauges(
      element,
      (channel) => drive.values?.[channel],
      (state) => drive.states?.[state],
    );
  }

  /** @param {Fault[]} faults Oldest first. */
  listFaults(faults) {
    const listed = JSON.stringify(faults);
    if (listed === this.listed) return;
    this.listed = listed;
    const list = find(".faults", HTMLElement, this.element);
    list.replaceChildren();
    for (const { t, severity, detail } of faults.toReversed()) {
      const item = addElement(list, "li");
      addElement(item, "span", severity, `● ${formatTime(t)}`).title = `A ${severity} fault`;
      addElement(item, "span", "", detail);
    }
  }
}
