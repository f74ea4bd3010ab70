// The replay page's panel for the debrief. It sends edits, and keeps the score and the lists up to date with them.

import { callAPI, jsonRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { addElement, find, messageOf, setText, showStatus } from "./dom.js";
import { Editor } from "./editor.js";
import { noValue } from "./format.js";
import { showJournal } from "./journal.js";
import { MomentList } from "./moments.js";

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
    this.status = find("#edit-status", HTMLElement);
    /** Whether an edit is on its way. No other is sent meanwhile, so a double click is one edit. */
    this.isSaving = false;
    /** How many entries the journal had when it was last shown. A journal only grows, so more means new edits. */
    this.shownEntries = 0;

    this.editor = new Editor(player, (edit) => this.save(this.journalPath, jsonRequest("POST", edit)));
    this.moments = new MomentList({
      seek: (t) => player.seek(t),
      undo: (edit) => this.undoOrRedo(edit, "undo"),
      dismiss: (fault) => this.editor.openFor("dismiss_fault", fault),
      move: (mark) => this.editor.openFor("move_mark", mark),
    });
    wireTabs();
    // Another instructor, or another tab, may have edited meanwhile.
    window.addEventListener("focus", () => {
      if (!this.isSaving) this.refresh().catch((error) => showStatus(this.status, error));
    });
    this.showResult();
  }

  /**
   * @param {number} n The number of a journal entry.
   * @param {"undo" | "redo"} action
   */
  undoOrRedo(n, action) {
    return this.save(`${this.journalPath}/${n}/${action}`, { method: "POST" });
  }

  /**
   * Adds to the journal, shows what came of it, and reports whether the server took the edit.
   * @param {string} path
   * @param {RequestInit} request
   */
  async save(path, request) {
    if (this.isSaving) return false;
    this.isSaving = true;
    showStatus(this.status, "Saving…");

    let outcome;
    let isSaved = false;
    try {
      /** @type {JournalEntry} */
      const entry = await callAPI(withAuthor(path), request);
      outcome = entry.summary;
      isSaved = true;
    } catch (error) {
      outcome = error;
    }
    // A refusal may be due to what someone else has just done, so the page catches up in either case.
    try {
      await this.refresh();
    } catch (error) {
      if (isSaved) outcome = new Error(`The edit is saved, but the page could not show it: ${messageOf(error)}`);
    }

    showStatus(this.status, outcome);
    this.isSaving = false;
    return isSaved;
  }

  /** @returns {Promise<JournalEntry[]>} */
  async fetchJournal() {
    const journal = await callAPI(this.journalPath);
    return journal.items;
  }

  /** Shows the journal for the first time. */
  async loadJournal() {
    this.showEntries(await this.fetchJournal());
  }

  /** Catches up with the journal, if it has grown. */
  async refresh() {
    const entries = await this.fetchJournal();
    if (entries.length <= this.shownEntries) return;
    await this.player.refresh();
    this.showResult();
    this.editor.refresh();
    this.showEntries(entries);
  }

  /** @param {JournalEntry[]} entries */
  showEntries(entries) {
    this.shownEntries = entries.length;
    showJournal(entries, (n, action) => this.undoOrRedo(n, action));
  }

  showResult() {
    const { report, pins } = this.player.drive;
    showScores(report);
    this.moments.show(pins);
    this.followCursor();
  }

  followCursor() {
    this.moments.followCursor(this.player.t);
    this.editor.followCursor();
  }
}
