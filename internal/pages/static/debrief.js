// The replay page's panel for the debrief: the score, the list of moments, and the journal.

import { signed } from "./author.js";
import { add, api, clock, find, json, setText, tell } from "./dom.js";
import { Editor, targetOf } from "./editor.js";
import { glyphs, pinClass } from "./strips.js";

/** @typedef {import("./drive.js").Pin} Pin */
/** @typedef {{n: number, at: string, author?: string, summary: string, undone?: boolean, skipped?: string, undo?: number, redo?: number}} Entry */

/**
 * @param {HTMLElement} element
 * @param {import("./drive.js").Report} report
 */
function showScore(element, { score, tags }) {
  const verdict = ["failed", "passed"].find((tag) => tags.includes(tag)) ?? "";
  element.replaceChildren(score === null ? "–" : String(Number(score.toFixed(1))), " ");
  if (verdict) add(element, "span", `badge ${verdict}`, verdict);
}

/**
 * Fills a list again, and keeps its place and the keyboard's.
 * @param {HTMLElement} list
 * @param {string} empty What it says with no items.
 * @param {() => void} fill
 */
function refill(list, empty, fill) {
  const { scrollTop } = list;
  const focused = list.contains(document.activeElement) ? document.activeElement?.closest("li")?.dataset.key : undefined;
  list.replaceChildren();
  fill();
  if (list.childElementCount === 0) add(list, "li", "note", empty);
  list.scrollTop = scrollTop;
  if (focused === undefined) return;
  const item = [...list.querySelectorAll("li")].find((li) => li.dataset.key === focused);
  ([...(item?.querySelectorAll("button") ?? [])].at(-1) ?? list).focus();
}

/**
 * Adds the button that acts on an item.
 * @param {HTMLElement} item
 * @param {string} verb
 * @param {string} what
 * @param {() => void} run
 */
function addAction(item, verb, what, run) {
  const button = add(add(item, "span", "edits"), "button", "button small", verb);
  button.ariaLabel = `${verb}: ${what}`;
  button.addEventListener("click", run);
}

export class Debrief {
  /** @param {import("./player.js").Player} player */
  constructor(player) {
    this.player = player;
    this.drive = player.drives[0];
    this.path = `/sessions/${this.drive.id}/journal`;
    this.status = find("#edit-status", HTMLElement);
    this.busy = false;
    /** How many entries the journal had when it was last shown. */
    this.entries = 0;
    /** @type {{pin: Pin, item: HTMLElement}[]} */
    this.items = [];
    /** @type {Element | null} The first of them that the cursor is in. */
    this.current = null;
    this.editor = new Editor(player, (edit) => this.send("", json("POST", edit)));
    const tabs = [...document.querySelectorAll("#debrief [aria-controls]")];
    for (const chosen of tabs) {
      chosen.addEventListener("click", () => {
        for (const tab of tabs) {
          tab.ariaPressed = String(tab === chosen);
          find(`#${tab.getAttribute("aria-controls")}`, HTMLElement).hidden = tab !== chosen;
        }
      });
    }
    // Another instructor, or another tab, may have edited meanwhile.
    window.addEventListener("focus", () => this.busy || this.refresh().catch((error) => tell(this.status, error)));
    this.showResult();
  }

  /**
   * Adds to the journal, and shows what came of it.
   * @param {string} action What follows the journal's path.
   * @param {RequestInit} request
   */
  async send(action, request = { method: "POST" }) {
    if (this.busy) return false; // a double click is one edit
    this.busy = true;
    tell(this.status, "Saving…");
    let outcome = await api(signed(this.path + action), request).catch((/** @type {Error} */ error) => error);
    const taken = !(outcome instanceof Error);
    // A refusal may be for what someone else has just done, so that is shown too.
    await this.refresh().catch((error) => {
      if (taken) outcome = new Error(`The edit is saved, but the page could not show it: ${error.message}`);
    });
    tell(this.status, outcome instanceof Error ? outcome : outcome.summary);
    this.busy = false;
    return taken;
  }

  /** Catches up with the journal, if it has grown. */
  async refresh() {
    /** @type {{items: Entry[]}} */
    const { items } = await api(this.path);
    if (items.length <= this.entries) return;
    await this.player.refresh();
    this.showResult();
    this.editor.offer();
    await this.showJournal(items);
  }

  /** Marks the moments that the cursor is in, and scrolls to them unless the list is in use. */
  follow() {
    const { t } = this.player;
    for (const { pin, item } of this.items) item.classList.toggle("now", pin.t <= t + 1e-6 && t <= Math.max(pin.end, pin.t + 3));
    this.editor.follow();
    const list = find("#moments", HTMLElement);
    const current = list.querySelector(".now");
    if (current === this.current) return;
    this.current = current;
    if (current instanceof HTMLElement && !list.matches(":hover, :focus-within")) list.scrollTop = current.offsetTop;
  }

  showResult() {
    const { report, pins } = this.drive;
    showScore(find("#score", HTMLElement), report);
    showScore(find("#score-driven", HTMLElement), report.as_driven ?? report);
    setText(find("#score-name", HTMLElement), report.as_driven ? "As edited" : "Score");
    find("#driven", HTMLElement).hidden = !report.as_driven;
    const list = find("#moments", HTMLElement);
    refill(list, "There are no faults, marks or notes.", () => {
      this.items = pins.map((pin) => ({ pin, item: this.addMoment(list, pin) }));
    });
    this.follow();
  }

  /**
   * @param {HTMLElement} list
   * @param {Pin} pin
   */
  addMoment(list, pin) {
    const { type, t, end, text, aside, edit } = pin;
    const item = add(list, "li");
    Object.assign(item.dataset, { type, key: `${t} ${text}` });
    const when = add(item, "button", "when");
    add(when, "span", pinClass(type, pin.severity), glyphs[type]).ariaHidden = "true";
    when.append(` ${clock(t)}`);
    when.title = `Go to this ${type === "dismissed" ? "dismissed fault" : `${pin.severity ?? ""} ${type}`.trim()}`;
    when.addEventListener("click", () => this.player.seek(t));
    const words = add(item, "div");
    add(words, type === "dismissed" ? "s" : "span", "", text);
    const more = [type === "note" && end > t && `Until ${clock(end)}`, type === "fault" && edit !== undefined && "Added in an edit", aside];
    if (more.some(Boolean)) add(words, "span", "note", more.filter(Boolean).join(" · "));
    if (edit !== undefined) addAction(item, type === "dismissed" ? "Restore" : "Remove", text, () => this.send(`/${edit}/undo`));
    else if (type === "fault") addAction(item, "Dismiss", text, () => this.editor.open("dismiss_fault", targetOf(pin)));
    else if (pin.source) addAction(item, "Move", text, () => this.editor.open("move_mark", targetOf(pin)));
    return item;
  }

  /** @param {Entry[]} [known] The entries, if they have just been fetched. */
  async showJournal(known) {
    /** @type {Entry[]} */
    const entries = known ?? (await api(this.path)).items;
    const list = find("#journal", HTMLElement);
    const skipped = entries.filter((entry) => entry.skipped).length;
    this.entries = entries.length;
    setText(find("#journal-tab", HTMLElement), `Journal (${entries.length}${skipped ? `, ${skipped} skipped` : ""})`);
    refill(list, "Nobody has edited this session.", () => {
      for (const { n, at, author, summary, undone, skipped, undo, redo } of entries.toReversed()) {
        const item = add(list, "li");
        item.dataset.key = String(n);
        add(item, "span", "note", String(n));
        const words = add(item, "div");
        add(words, undone ? "s" : "span", "", summary);
        if (skipped) add(words, "span", "note serious", `Skipped: ${skipped}`);
        const when = new Date(at).toLocaleString("en-GB", {
          day: "numeric",
          month: "short",
          hour: "2-digit",
          minute: "2-digit",
          timeZoneName: "short",
        });
        add(words, "span", "note", author ? `${when}, ${author}` : when);
        if (undo !== undefined || redo !== undefined) continue;
        addAction(item, undone ? "Redo" : "Undo", summary, () => this.send(`/${n}/${undone ? "redo" : "undo"}`));
      }
    });
  }
}
