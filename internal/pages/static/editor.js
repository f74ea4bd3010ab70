// The replay page's forms, one for each kind of edit. One is shown at a time, and its times follow the cursor.

import { addElement, find, pressedButton, readFields } from "./dom.js";
import { correctionOf, pinTarget, targetsOf } from "./edits.js";
import { formatTime, roundDown } from "./format.js";

/** @import {Pin} from "./pins.js" */
/** @import {Player} from "./player.js" */

const turnSignalValues = ["off", "left", "right", "hazard"];

// Times are offered to the millisecond. They are rounded down, so none is later than the moment that it stands for.
const timeDecimals = 3;

export class Editor {
  /**
   * @param {Player} player
   * @param {(correction: object) => Promise<boolean>} save Reports whether the server took the correction.
   */
  constructor(player, save) {
    this.player = player;
    this.save = save;
    this.root = find("#editor", HTMLElement);
    this.kindMenu = find("#edit-kind", HTMLSelectElement);
    this.forms = this.root.querySelectorAll("form");
    /** Where the cursor was when the form last followed it. A time that was typed stays until the cursor moves. */
    this.followedTime = Number.NaN;

    this.kindMenu.addEventListener("change", () => this.showForm(this.kind));
    for (const form of this.forms) {
      form.addEventListener("submit", (event) => this.submit(form, event));
      form.querySelector("[name=channel]")?.addEventListener("change", () => this.suggestStateValues());
    }
    for (const button of this.root.querySelectorAll("button[data-fill]")) {
      button.addEventListener("click", () => this.fillFromPlayer(button.getAttribute("data-fill") ?? ""));
    }
    this.showForm(this.kind);
  }

  /** The kind of edit that is chosen. */
  get kind() {
    return this.kindMenu.value;
  }

  /** The form that is shown. */
  get form() {
    return find(`form[data-edit=${this.kind}]`, HTMLFormElement, this.root);
  }

  /**
   * Saves a form's correction. A form that is refused keeps what was typed.
   * @param {HTMLFormElement} form
   * @param {SubmitEvent} event
   */
  async submit(form, event) {
    event.preventDefault();
    const correction = correctionOf(form, pressedButton(event) === "remove");
    const isSaved = await this.save(correction);
    if (!isSaved) return;
    form.reset();
    this.showForm(this.kind);
  }

  /**
   * Shows a form, with the cursor's time and the target that is nearest to it.
   * @param {string} kind
   */
  showForm(kind) {
    this.kindMenu.value = kind;
    for (const form of this.forms) {
      form.hidden = form !== this.form;
    }
    this.suggestStateValues();
    this.listTargets("");
    if (kind === "trim") {
      this.fillTrim();
    } else {
      this.fillCursorTime();
    }
  }

  /**
   * Shows a form for one fault or mark, ready to type in.
   * @param {string} kind
   * @param {Pin} pin
   */
  openFor(kind, pin) {
    this.showForm(kind);
    this.listTargets(pinTarget(pin).value);
    find("input", HTMLInputElement, this.form).focus();
  }

  /** Updates the form's choices after an edit, and keeps the target that is chosen. */
  refresh() {
    const field = readFields(this.form);
    this.suggestStateValues();
    this.listTargets(field("target"));
  }

  /** Keeps the form's time at the cursor. */
  followCursor() {
    const { t, loop, isPlaying } = this.player;
    for (const button of this.root.querySelectorAll("[data-fill=loop]")) {
      button.toggleAttribute("disabled", !loop);
    }
    // A playing drive must not change the form under someone who is typing in it.
    const isTyping = isPlaying && this.form.contains(document.activeElement);
    if (t === this.followedTime || isTyping) return;
    this.followedTime = t;

    // A range stays as it was set.
    const hasRange = Boolean(this.input("end")?.value);
    if (!hasRange) this.fillCursorTime();
  }

  /**
   * Returns an input of the form that is shown, if it has one of that name.
   * @param {string} name
   */
  input(name) {
    const element = this.form.elements.namedItem(name);
    return element instanceof HTMLInputElement ? element : undefined;
  }

  /**
   * Sets a time in the form that is shown, if it has an input of that name.
   * @param {string} name
   * @param {number | undefined} t With no time, the input is emptied.
   */
  fillTime(name, t) {
    const input = this.input(name);
    if (!input) return;
    input.value = t === undefined ? "" : String(roundDown(t, timeDecimals));
  }

  fillCursorTime() {
    this.fillTime("t", this.player.t);
    this.fillTime("to", this.player.t);
  }

  /** Shows the session's trim. A side on which nothing is cut off is left empty. */
  fillTrim() {
    const { session, duration } = this.player.drive;
    const start = session.trim?.start ?? 0;
    const end = session.trim?.end ?? 0;
    this.fillTime("start", start > 0 ? start : undefined);
    this.fillTime("end", end > 0 && end < duration ? end : undefined);
  }

  /**
   * Does what a button with data-fill asks for.
   * @param {string} what The name of an input that takes the cursor's time, or "loop" for the loop's range.
   */
  fillFromPlayer(what) {
    const { t, loop } = this.player;
    if (what === "loop") {
      this.fillTime("t", loop?.from);
      this.fillTime("end", loop?.to);
    } else {
      this.fillTime(what, t);
    }
  }

  /**
   * Fills the form's menu of targets, if it has one.
   * @param {string} wanted The value of the target to choose, or "" for the one nearest to the cursor.
   */
  listTargets(wanted) {
    const menu = this.form.querySelector("select[name=target]");
    if (!(menu instanceof HTMLSelectElement)) return;
    const targets = targetsOf(this.kind, this.player.drive);
    menu.replaceChildren();
    for (const { t, text, value } of targets) {
      menu.add(new Option(`${formatTime(t, 1)} ${text}`, value));
    }
    if (targets.length === 0) menu.add(new Option("There are none", ""));

    if (wanted) {
      // If someone else has just removed the target, the menu is left blank. No other takes its place unasked.
      menu.value = wanted;
      return;
    }
    const cursor = this.player.t;
    const nearestFirst = targets.toSorted((a, b) => Math.abs(a.t - cursor) - Math.abs(b.t - cursor));
    menu.value = nearestFirst[0]?.value ?? "";
  }

  /** Suggests the values that the chosen state usually has, and those that it has had in this drive. */
  suggestStateValues() {
    const state = find("[name=channel]", HTMLSelectElement, this.root).value;
    const usualValues = state === "turn_signal" ? turnSignalValues : [];
    const changes = this.player.drive.changes.get(state) ?? [];
    const seenValues = changes.map((change) => change.value).sort();

    const list = find("#state-values", HTMLElement);
    list.replaceChildren();
    for (const value of new Set([...usualValues, ...seenValues])) {
      const option = addElement(list, "option");
      option.value = value;
    }
  }
}
