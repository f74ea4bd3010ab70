// The replay page's forms, one for each kind of edit.

import { add, clock, fieldsOf, find } from "./dom.js";
import { gearName } from "./gauges.js";
import { title } from "./strips.js";

/** @typedef {import("./player.js").Player} Player */
/** @typedef {{text: (name: string) => string, time: (name: string) => number | undefined, target: any, remove: boolean}} Filled */

/** @type {Record<string, (form: Filled) => object>} What each form sends to the journal. */
const edits = {
  note: ({ text, time }) => ({ note: { t: time("t"), end: time("end"), text: text("text") } }),
  add_fault: ({ text, time }) => ({
    add_fault: { kind: text("kind"), t: time("t"), end: time("end"), severity: text("severity"), detail: text("detail") },
  }),
  dismiss_fault: ({ text, target }) => ({ dismiss_fault: { ...target, reason: text("reason") } }),
  add_mark: ({ text, time }) => ({ add_mark: { t: time("t"), kind: text("kind"), label: text("label") } }),
  move_mark: ({ time, target, remove }) => (remove ? { remove_mark: target } : { move_mark: { ...target, to: time("to") } }),
  trim: ({ time }) => ({ trim: { start: time("start"), end: time("end") } }),
  set_state: ({ text, time }) => ({ correct_event: { channel: text("channel"), t: time("t"), value: text("value") } }),
  move_event: ({ time, target, remove }) => ({ correct_event: { ...target, ...(remove ? { remove } : { to: time("to") }) } }),
};

/**
 * Returns the fields by which an edit names a fault or a mark, as an option's value.
 * @param {import("./drive.js").Pin} pin
 */
export function targetOf({ t, source }) {
  return JSON.stringify({ t, kind: source?.kind, label: source && "label" in source ? source.label : undefined });
}

/** Times are offered to the millisecond, and never later than they are. */
const seconds = (/** @type {number} */ t) => String(Math.floor(t * 1000 + 1e-6) / 1000);

export class Editor {
  /**
   * @param {Player} player
   * @param {(edit: object) => Promise<boolean>} send Reports whether the edit was taken.
   */
  constructor(player, send) {
    this.player = player;
    this.root = find("#editor", HTMLElement);
    this.kind = find("#edit-kind", HTMLSelectElement);
    this.forms = [...this.root.querySelectorAll("form")];
    /** The cursor's time when the fields last followed it. */
    this.followed = Number.NaN;
    this.kind.addEventListener("change", () => this.choose(this.kind.value));
    for (const form of this.forms) {
      form.addEventListener("submit", async (event) => {
        event.preventDefault();
        const text = fieldsOf(form);
        const time = (/** @type {string} */ name) => (text(name) === "" ? undefined : Number(text(name)));
        const remove = event.submitter?.getAttribute("value") === "remove";
        if (!(await send(edits[form.dataset.edit ?? ""]({ text, time, target: JSON.parse(text("target") || "{}"), remove })))) return;
        form.reset();
        this.choose(this.kind.value);
      });
      form.querySelector("[name=channel]")?.addEventListener("change", () => this.suggestValues());
    }
    for (const button of this.root.querySelectorAll("button[data-fill]")) {
      button.addEventListener("click", () => {
        const { t, loop } = player;
        const name = button.getAttribute("data-fill") ?? "";
        this.fill(name === "loop" ? { t: loop?.[0], end: loop?.[1] } : { [name]: t });
      });
    }
    this.choose(this.kind.value);
  }

  /** The form that is showing. */
  get form() {
    return find(`form[data-edit=${this.kind.value}]`, HTMLFormElement, this.root);
  }

  /**
   * Shows a form, with the cursor's time and whatever is nearest to it.
   * @param {string} kind
   */
  choose(kind) {
    this.kind.value = kind;
    for (const form of this.forms) form.hidden = form !== this.form;
    this.offer(null);
    const { t, drives } = this.player;
    const { start, end } = drives[0].session.trim ?? {};
    this.fill(kind === "trim" ? { start: start || undefined, end: end && end < drives[0].duration ? end : undefined } : { t, to: t });
  }

  /**
   * Shows a form for one fault or mark, ready to type in.
   * @param {string} kind
   * @param {string} target
   */
  open(kind, target) {
    this.choose(kind);
    this.offer(target);
    find("input", HTMLInputElement, this.form).focus();
  }

  /** @param {Record<string, number | undefined>} times */
  fill(times) {
    for (const [name, t] of Object.entries(times)) {
      const input = this.form.elements.namedItem(name);
      if (input instanceof HTMLInputElement) input.value = t === undefined ? "" : seconds(t);
    }
  }

  /** Keeps the form's time at the cursor, but not under someone who is typing while the drive plays. */
  follow() {
    const { t, loop, playing } = this.player;
    for (const button of this.root.querySelectorAll("[data-fill=loop]")) button.toggleAttribute("disabled", !loop);
    if (t === this.followed || (playing && this.form.contains(document.activeElement))) return;
    this.followed = t;
    const end = this.form.elements.namedItem("end");
    if (!(end instanceof HTMLInputElement && end.value)) this.fill({ t, to: t }); // a range stays as it was set
  }

  /**
   * Lists what the form can act on.
   * @param {string | null} wanted The one to choose, or else the nearest. By default it is the one chosen before.
   */
  offer(wanted = fieldsOf(this.form)("target")) {
    const { t: cursor, drives } = this.player;
    const menu = this.form.querySelector("select[name=target]");
    this.suggestValues();
    if (!(menu instanceof HTMLSelectElement)) return;
    const type = this.kind.value === "move_mark" ? "mark" : "fault";
    const choices =
      this.kind.value === "move_event"
        ? drives[0].events.map(({ t, channel, value }) => ({
            t,
            text: `${title(channel)}: ${channel === "gear" ? gearName(value) : value}`,
            value: JSON.stringify({ channel, t }),
          }))
        : drives[0].pins
            .filter((pin) => pin.type === type && pin.source)
            .map((pin) => ({ t: pin.t, text: pin.text, value: targetOf(pin) }));
    menu.replaceChildren();
    for (const { t, text, value } of choices) menu.add(new Option(`${clock(t, 1)} ${text}`, value));
    if (choices.length === 0) menu.add(new Option("There are none", ""));
    const nearest = choices.toSorted((a, b) => Math.abs(a.t - cursor) - Math.abs(b.t - cursor))[0];
    menu.value = wanted || (nearest?.value ?? ""); // if another has just removed it, nothing takes its place unasked
  }

  /** Suggests the values that the chosen state has had. */
  suggestValues() {
    const channel = find("[name=channel]", HTMLSelectElement, this.root).value;
    const usual = channel === "turn_signal" ? ["off", "left", "right", "hazard"] : [];
    const list = find("#state-values", HTMLElement);
    list.replaceChildren();
    for (const value of new Set([...usual, ...(this.player.drives[0].changes.get(channel) ?? []).map((e) => e.value).sort()])) {
      add(list, "option").value = value;
    }
  }
}
