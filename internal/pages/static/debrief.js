// The replay page's panel for the debrief. It sends edits, and keeps the score and the lists up to date with them.

import { callAPI } from "./api.js";
import { withAuthor } from "./author.js";
import { addElement, find, setText, showTrouble } from "./dom.js";
import { Editor } from "./editor.js";
import { noValue } from "./format.js";
import { JournalList } from "./journal.js";
import { VideoForms } from "./links.js";
import { MomentList } from "./moments.js";
import { coalesce } from "./queue.js";
import { Saver } from "./saver.js";

/** @import {Report} from "./drive.js" */
/** @import {JournalEntry} from "./journal.js" */
/** @import {Player} from "./player.js" */

/**
 * @param {HTMLElement} element
 * @param {Report} report
 */
function showScore(element, { score, tags }) {
  const text = score === null ? noValue : String(Number(score.toFixed(1)));
  element.replaceChildren(text, " ");
  const verdict = ["failed", "passed"].find((tag) => tags.includes(tag));
  if (verdict) addElement(element, "span", `badge ${verdict}`, verdict);
}

/**
 * Shows the score, and beside it the score as driven if there are corrections.
 * @param {Report} report
 */
function showScores(report) {
  showScore(find("#score", HTMLElement), report);
  showScore(find("#score-driven", HTMLElement), report.as_driven ?? report);
  setText(find("#score-name", HTMLElement), report.as_driven ? "As edited" : "Score");
  find("#driven", HTMLElement).hidden = !report.as_driven;
  const whyNoScore = report.score === null ? report.unavailable?.score : undefined;
  setText(find("#why-no-score", HTMLElement), whyNoScore ? `There is no score, because ${whyNoScore}.` : "");
}

/**
 * Shows how a drive in progress is going, in place of its score.
 * @param {Report} report
 */
function showFaultsSoFar({ faults }) {
  const score = find("#score", HTMLElement);
  score.replaceChildren(String(faults.length), " ");
  addElement(score, "span", "badge", "provisional");
  setText(find("#score-name", HTMLElement), "Faults so far");
  find("#driven", HTMLElement).hidden = true;
}

function wireTabs() {
  const tabs = document.querySelectorAll("#debrief [aria-controls]");
  /** @param {Element} chosen */
  const choose = (chosen) => {
    for (const tab of tabs) {
      const panel = find(`#${tab.getAttribute("aria-controls")}`, HTMLElement);
      tab.ariaPressed = String(tab === chosen);
      panel.hidden = tab !== chosen;
    }
  };
  for (const tab of tabs) {
    tab.addEventListener("click", () => choose(tab));
  }
}

export class Debrief {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    this.journalPath = `/sessions/${player.drive.id}/journal`;
    /**
     * Brings the whole page up to date with the journal, and resolves once it shows every edit made before the call.
     * It can be called at any moment, and many times at once. What is typed, focused or chosen stays as it is.
     */
    this.refresh = coalesce(() => this.catchUp());
    this.saver = new Saver(() => find("#edit-status", HTMLElement), this.refresh);
    this.editor = new Editor(player, this.saver);
    this.videoForms = new VideoForms(player.drive, this.refresh);
    this.journal = new JournalList((n, action) => this.undoOrRedo(n, action));
    this.moments = new MomentList({
      seek: (t) => player.seek(t),
      undo: (edit) => this.undoOrRedo(edit, "undo"),
      dismiss: (fault) => this.editor.openFor("dismiss_fault", fault),
      move: (mark) => this.editor.openFor("move_mark", mark),
    });
    this.clipDialog = find("#clip", HTMLDialogElement);
    this.clipDialog.addEventListener("close", () => this.showCameras());
    wireTabs();
    // Another instructor, or another tab, may have edited meanwhile.
    window.addEventListener("focus", () => this.refresh().catch((error) => this.saver.say(error)));
    this.showResult();
  }

  /**
   * @param {number} n The number of a journal entry.
   * @param {"undo" | "redo"} action
   */
  undoOrRedo(n, action) {
    const path = `${this.journalPath}/${n}/${action}`;
    let summary = "";
    /** @type {string | undefined} */
    let before;
    this.saver.save({
      key: path,
      send: async () => {
        before = this.settingOf(n);
        summary = (await callAPI(withAuthor(path), { method: "POST" })).summary;
        return summary;
      },
      settle: (error) => {
        const hadNoEffect = !error && before !== undefined && before === this.settingOf(n);
        return hadNoEffect ? `${summary}. Nothing changes, because another edit overrides it.` : undefined;
      },
    });
  }

  /**
   * Returns the videos or the trim, as JSON, if a journal entry is about one of those.
   * @param {number} n
   */
  settingOf(n) {
    const entry = this.journal.entries?.find((candidate) => candidate.n === n);
    const { videos, trim } = this.player.drive.session;
    if (entry?.video || entry?.remove_video) return JSON.stringify(videos);
    return entry?.trim ? JSON.stringify(trim ?? {}) : undefined;
  }

  /** Does the work of refresh, which never runs it twice at once. */
  async catchUp() {
    /** @type {{items: JournalEntry[]}} */
    const { items } = await callAPI(this.journalPath);
    const latest = items.at(-1)?.n ?? 0;
    const { drive } = this.player;
    if (drive.isOutdated || latest > drive.session.inputs.edits) {
      await this.player.refresh();
      this.showEdits();
      this.videoForms.refresh();
      this.showCameras();
    }
    this.journal.show(items);
  }

  /** Shows the drive's result and its moments as they now are. */
  showEdits() {
    this.editor.refresh();
    this.showResult();
  }

  /** Makes the cameras follow the videos. A clip keeps those that it began with, until its dialog is closed. */
  showCameras() {
    if (!this.clipDialog.open) this.player.loadCameras().catch(showTrouble);
  }

  showResult() {
    const { session, report, pins } = this.player.drive;
    const heading = find(".instruments h2", HTMLElement, this.player.panels[0]);
    setText(find("a", HTMLElement, heading), session.name || session.id);
    setText(find(".note", HTMLElement, heading), session.driver);
    showScores(report);
    if (this.player.drive.isRecording) showFaultsSoFar(report);
    this.moments.show(pins);
    this.followCursor();
  }

  followCursor() {
    this.moments.followCursor(this.player.t);
    this.editor.followCursor();
  }
}
