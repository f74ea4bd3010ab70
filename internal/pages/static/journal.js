// The debrief's list of a session's edits, newest first.

import { addElement, find, setText } from "./dom.js";
import { addAction, List } from "./lists.js";

/**
 * @typedef {object} JournalEntry
 * @property {number} n Its number, from 1.
 * @property {string} at When it was made.
 * @property {string} [author]
 * @property {string} summary What it did, in a line.
 * @property {boolean} [undone] Whether a later entry has undone it.
 * @property {string} [skipped] Why it no longer applies.
 * @property {object} [video] The link that it makes.
 * @property {string} [remove_video]
 * @property {object} [trim]
 * @property {number} [undo] The entry that it undoes.
 * @property {number} [redo] The entry that it redoes.
 */

/** @typedef {(n: number, action: "undo" | "redo") => void} UndoOrRedo */

/** @type {Intl.DateTimeFormatOptions} */
const dateFormat = { day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", timeZoneName: "short" };

export class JournalList {
  /** @param {UndoOrRedo} undoOrRedo */
  constructor(undoOrRedo) {
    this.undoOrRedo = undoOrRedo;
    this.list = new List(find("#journal", HTMLElement), "Nobody has edited this session.");
    /** @type {JournalEntry[] | undefined} The entries that are shown, oldest first. */
    this.entries = undefined;
  }

  /** @param {JournalEntry[]} entries Oldest first. */
  show(entries) {
    if (JSON.stringify(entries) === JSON.stringify(this.entries)) return;
    this.entries = entries;
    const skipped = entries.filter((entry) => entry.skipped).length;
    const count = skipped > 0 ? `${entries.length}, ${skipped} skipped` : `${entries.length}`;
    setText(find("#journal-tab", HTMLElement), `Journal (${count})`);

    this.list.refill(() => {
      for (const entry of entries.toReversed()) {
        addEntry(this.list.element, entry, this.undoOrRedo);
      }
    });
  }
}

/**
 * @param {HTMLElement} list
 * @param {JournalEntry} entry
 * @param {UndoOrRedo} undoOrRedo
 */
function addEntry(list, entry, undoOrRedo) {
  const item = addElement(list, "li");
  item.dataset.key = String(entry.n);
  addElement(item, "span", "note", String(entry.n));

  const words = addElement(item, "div");
  addElement(words, entry.undone ? "s" : "span", "", entry.summary);
  if (entry.skipped) addElement(words, "span", "note serious", `Skipped: ${entry.skipped}`);
  const when = new Date(entry.at).toLocaleString("en-GB", dateFormat);
  addElement(words, "span", "note", entry.author ? `${when}, ${entry.author}` : when);

  // An undo or a redo is reversed through the entry that it names, so it has no button of its own.
  if (entry.undo !== undefined || entry.redo !== undefined) return;
  if (entry.undone) {
    addAction(item, "Redo", entry.summary, () => undoOrRedo(entry.n, "redo"));
  } else {
    addAction(item, "Undo", entry.summary, () => undoOrRedo(entry.n, "undo"));
  }
}
