// The replay page's forms, one for each kind of edit. One is shown at a time, and its times follow the cursor.

import { callAPI, jsonRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { addElement, find, pressedButton } from "./dom.js";
import { draftOf, restoreDraft, setDraftAside, typedWords } from "./drafts.js";
import { correctionOf, pinTarget } from "./edits.js";
import { formatName, formatSeconds, formatState } from "./format.js";
import { explainRefusal } from "./refusals.js";
import { TargetMenu } from "./targets.js";
import { TrimForm } from "./trim.js";

/** @import {Draft} from "./drafts.js" */
/** @import {Pin} from "./pins.js" */
/** @import {Player} from "./player.js" */
/** @import {Saver} from "./saver.js" */

/** The values that are suggested for a state, even if the drive never had them. */
const usualStateValues = new Map([
  ["turn_signal", ["off", "left", "right", "hazard"]],
  ["gear", ["R", "N"]],
]);

/** The kinds of edit that can be made while a drive is followed live, and those that need it to have a state. */
const liveKinds = ["note", "add_fault", "dismiss_fault"];
const stateKinds = ["set_state", "move_event"];

export class Editor {
  /**
   * @param {Player} player
   * @param {Saver} saver
   */
  constructor(player, saver) {
    this.player = player;
    this.saver = saver;
    this.root = find("#editor", HTMLElement);
    this.kindMenu = find("#edit-kind", HTMLSelectElement);
    this.forms = this.root.querySelectorAll("form");
    this.trim = new TrimForm(find("[data-edit=trim]", HTMLFormElement, this.root), player.drive, saver);
    /** @type {Map<HTMLFormElement, TargetMenu>} */
    this.targetMenus = new Map();
    /** Where the cursor was when the form last followed it. A time that was typed stays until the cursor moves. */
    this.followedTime = Number.NaN;
    /** Whether the form has just been sent, and has not been touched since. Its time is then free to move on. */
    this.isIdle = false;
    /** Whether the keys are the player's again once the form is sent, as after a note that was begun with its key. */
    this.returnsKeys = false;
    /** @type {Set<HTMLFormElement>} The forms whose time stays until they are empty, wherever the cursor goes. */
    this.pinned = new Set();

    window.addEventListener("beforeunload", (event) => {
      if ([...this.forms].some(typedWords)) event.preventDefault();
    });
    for (const name of ["input", "focusin"]) {
      this.root.addEventListener(name, () => {
        this.isIdle = false;
      });
    }
    this.root.addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.giveUpFocus();
    });
    this.kindMenu.addEventListener("change", () => this.showForm(this.kind));
    for (const form of this.forms) {
      form.addEventListener("submit", (event) => this.submit(form, event));
      form.querySelector("[name=channel]")?.addEventListener("change", () => this.suggestStateValues());
      const menu = form.querySelector("[name=target]");
      if (menu instanceof HTMLSelectElement) {
        this.targetMenus.set(form, new TargetMenu(menu, form.dataset.edit ?? "", player.drive));
      }
    }
    for (const button of this.root.querySelectorAll("button[data-fill]")) {
      button.addEventListener("click", () => this.fillFromPlayer(button.getAttribute("data-fill") ?? ""));
    }
    this.offerKinds();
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
   * Saves a form's correction. The form is emptied at once, so that the next can be typed while this one is on its way.
   * @param {HTMLFormElement} form
   * @param {SubmitEvent} event
   */
  submit(form, event) {
    event.preventDefault();
    if (form === this.trim.form) {
      this.trim.submit();
      return;
    }
    const correction = correctionOf(form, pressedButton(event) === "remove");
    const draft = draftOf(form);
    const path = withAuthor(`/sessions/${this.player.drive.id}/journal`);
    // A form with no text stays as it is until it is saved, so a second press is the same edit and is ignored.
    if (draft.words) this.clearForm();
    if (this.returnsKeys) this.giveUpFocus();
    this.saver.save({
      key: JSON.stringify(correction),
      form,
      send: async () => (await callAPI(path, jsonRequest("POST", correction))).summary,
      settle: (error) => void (error ? this.keepRefused(draft, error) : this.moveOnFrom(draft)),
    });
  }

  /** Starts a note at the cursor, ready to type in. One that is half typed keeps its time. */
  beginNote() {
    if (!this.root.checkVisibility()) return; // This user may not edit.
    this.showForm("note");
    this.input("text")?.focus();
    this.returnsKeys = true;
  }

  giveUpFocus() {
    this.returnsKeys = false;
    if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
  }

  /** Adds a fault at the cursor at once. A drive that is over has no such hurry, and a stray key must not rescore it. */
  addQuickFault() {
    const { drive, t, isLive } = this.player;
    if (!isLive || !this.root.checkVisibility()) return;
    const correction = { add_fault: { kind: "observation", severity: "minor", t: Number(formatSeconds(t)) } };
    const path = withAuthor(`/sessions/${drive.id}/journal`);
    this.saver.save({
      key: JSON.stringify(correction),
      send: async () => (await callAPI(path, jsonRequest("POST", correction))).summary,
    });
  }

  /** Offers the kinds of edit that the drive can take now, and the states that it has. */
  offerKinds() {
    const { changes, review } = this.player.drive;
    for (const option of this.kindMenu.options) {
      option.hidden = stateKinds.includes(option.value) && changes.size === 0;
      option.disabled = option.hidden || (review !== undefined && !liveKinds.includes(option.value));
    }
    const stateMenu = find("[name=channel]", HTMLSelectElement, this.root);
    for (const state of changes.keys()) {
      const isListed = [...stateMenu.options].some((option) => option.value === state);
      if (!isListed) stateMenu.add(new Option(formatName(state), state));
    }
  }

  /** Empties the form that is shown, but for its target. */
  clearForm() {
    const targets = this.targetMenus.get(this.form);
    this.form.reset();
    this.pinned.delete(this.form);
    this.isIdle = true;
    if (targets) targets.menu.value = targets.value;
    this.suggestStateValues();
    this.fillCursorTime();
  }

  /**
   * Offers the next target after a draft has been saved, unless the user has chosen one meanwhile.
   * @param {Draft} draft
   */
  moveOnFrom({ form, values }) {
    const targets = this.targetMenus.get(form);
    if (!targets || targets.value !== values.get("target")) return;
    targets.selectNearest(this.player.t);
    if (form === this.form) this.fillCursorTime();
  }

  /**
   * Puts a refused draft back into its form, or sets it aside if the user has gone on to something else.
   * @param {Draft} draft
   * @param {unknown} error
   */
  keepRefused(draft, error) {
    if (!draft.words) return; // It never left its form.
    if (draft.form === this.form && !typedWords(draft.form)) {
      this.restore(draft);
    } else {
      setDraftAside(draft, explainRefusal(error, draft.form).message, () => this.reopen(draft));
    }
  }

  /** @param {Draft} draft */
  restore(draft) {
    restoreDraft(draft);
    this.pinned.add(draft.form);
    this.targetMenus.get(draft.form)?.choose(draft.values.get("target") ?? "");
    this.suggestStateValues();
  }

  /**
   * Shows a draft that was set aside. Whatever is typed in its form is set aside in turn.
   * @param {Draft} draft
   */
  reopen(draft) {
    const displaced = draftOf(draft.form);
    if (displaced.words) setDraftAside(displaced, "Not saved yet.", () => this.reopen(displaced));
    this.showForm(draft.form.dataset.edit ?? "");
    this.restore(draft);
    find("input", HTMLInputElement, this.form).focus();
  }

  /**
   * Shows a form, with the cursor's time and the target that is nearest to it. One that is half typed stays as it is.
   * @param {string} kind
   */
  showForm(kind) {
    this.kindMenu.value = kind;
    for (const form of this.forms) {
      form.hidden = form !== this.form;
    }
    this.suggestStateValues();
    if (typedWords(this.form)) {
      this.pinned.add(this.form);
      return;
    }
    this.pinned.delete(this.form);
    this.targetMenus.get(this.form)?.selectNearest(this.player.t);
    this.fillCursorTime();
  }

  /**
   * Shows a form for one fault or mark, ready to type in.
   * @param {string} kind
   * @param {Pin} pin
   */
  openFor(kind, pin) {
    this.showForm(kind);
    this.targetMenus.get(this.form)?.choose(pinTarget(pin).value);
    this.returnsKeys = this.player.isLive;
    find("input", HTMLInputElement, this.form).focus();
  }

  /** Updates the forms after an edit. What is typed or chosen in them stays. */
  refresh() {
    this.offerKinds();
    this.trim.refresh();
    this.suggestStateValues();
    for (const targets of this.targetMenus.values()) {
      targets.refresh();
    }
  }

  /** Keeps the form's time, or the fault that it dismisses, at the cursor. */
  followCursor() {
    const { t, loop, isPlaying } = this.player;
    for (const button of this.root.querySelectorAll("[data-fill=loop]")) {
      button.toggleAttribute("disabled", !loop);
    }
    // What someone began to type while the drive played is about that moment, even after the drive has stopped.
    const hasFocus = this.form.contains(document.activeElement) && !this.isIdle;
    if (!hasFocus && !typedWords(this.form)) {
      this.pinned.delete(this.form);
    } else if (isPlaying) {
      this.pinned.add(this.form);
    }
    if (t === this.followedTime || this.pinned.has(this.form)) return;
    this.followedTime = t;

    // A range stays as it was set.
    const hasRange = Boolean(this.input("end")?.value);
    if (!hasRange) this.fillCursorTime();
    // The forms that move something keep their target, since the cursor says where it is to go.
    if (this.kind === "dismiss_fault") this.followWithDismissal();
  }

  /** A fault that was chosen stays until the cursor is put in another, and one with a reason stays in any case. */
  followWithDismissal() {
    const { t, isPlaying } = this.player;
    const targets = this.targetMenus.get(this.form);
    if (!targets || typedWords(this.form)) return;
    if (!targets.isChosen || (!isPlaying && targets.isInAnother(t))) targets.selectNearest(t);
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
    input.value = t === undefined ? "" : formatSeconds(t);
  }

  fillCursorTime() {
    this.fillTime("t", this.player.t);
    this.fillTime("to", this.player.t);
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

  /** Suggests the values that the chosen state usually has, and those that it has had in this drive. */
  suggestStateValues() {
    const state = find("[name=channel]", HTMLSelectElement, this.root).value;
    const usualValues = usualStateValues.get(state) ?? [];
    const changes = this.player.drive.changes.get(state) ?? [];
    const seenValues = changes.map((change) => formatState(state, change.value)).sort();

    const list = find("#state-values", HTMLElement);
    list.replaceChildren();
    for (const value of new Set([...usualValues, ...seenValues])) {
      const option = addElement(list, "option");
      option.value = value;
    }
  }
}
