// One file on its way in: how it is read, the user's corrections, and what became of it.

import { addElement, find, messageOf, readFields } from "./dom.js";
import { formatName, formatTime } from "./format.js";
import { postFile } from "./import-api.js";
import { ColumnTable } from "./import-columns.js";
import { countOf, plainMessage } from "./import-words.js";

/** @typedef {import("./import-api.js").Accepted} Accepted */
/** @typedef {import("./import-api.js").Refused} Refused */

/** Each state's label and colour. */
const states = {
  checking: ["Reading…", ""],
  ready: ["Ready to send", "passed"],
  refused: ["Needs a correction", "failed"],
  failed: ["Not read", "failed"],
  sending: ["Sending…", ""],
  saved: ["Saved", "passed"],
};

/** The form's fields that bear on how the file is read. Like the others, each has its parameter's name. */
const readingFields = ["profile", "encoding", "frame", "steering_lock_deg", "rate", "clock"];
const sessionFields = ["driver", "scenario", "rig", "started_at"];

const maxBytes = Number(find("#import", HTMLElement).dataset.maxBytes);
/** A profile travels in the address, where each byte may take three. */
const maxProfileBytes = 64 * 1024;

const dateFormat = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });

/** It dispatches "state" when its state changes, "share" to offer its profile, and "remove". */
export class ImportedFile extends EventTarget {
  /** @type {keyof typeof states} */
  state = "checking";
  /** The YAML of the latest reading, or of the suggestion for a refused file. */
  profile = "";
  /** @type {string[] | undefined} The columns' titles as they were first read, before any correction. */
  #titles;
  #checking = new AbortController();

  /**
   * @param {import("./import-drop.js").ChosenFile} chosen
   * @param {boolean} isOpen Whether its columns show from the start.
   */
  constructor({ file, path }, isOpen) {
    super();
    this.file = file;
    this.path = path;
    const template = find("#import-file", HTMLTemplateElement);
    this.form = find("form", HTMLFormElement, document.importNode(template.content, true));
    this.form.ariaLabel = path;
    this.#part(".file-name").textContent = path;
    this.details = find("details", HTMLDetailsElement, this.form);
    this.details.open = isOpen;
    this.columns = new ColumnTable(this.form, () => this.#columnCorrected());
    this.#listen();
  }

  /** @param {string} selector */
  #part(selector) {
    return find(selector, HTMLElement, this.form);
  }

  /** @param {string} name */
  #button(name) {
    return find(`button[name=${name}]`, HTMLButtonElement, this.form);
  }

  /** @param {string} name */
  #input(name) {
    return find(`input[name=${name}]`, HTMLInputElement, this.form);
  }

  #listen() {
    const picker = find(".profile-picker", HTMLInputElement, this.form);
    const actions = {
      remove: () => this.#remove(),
      suggest: () => this.useProfile("Tacho's suggestion", this.profile),
      download: () => this.#downloadProfile(),
      load: () => picker.click(),
      share: () => this.dispatchEvent(new Event("share")),
      undo: () => this.useProfile("", ""),
    };
    for (const [name, action] of Object.entries(actions)) this.#button(name).addEventListener("click", action);
    picker.addEventListener("change", () => this.#loadProfile(picker));
    this.#part("select[name=profile]").addEventListener("change", () => this.columns.corrections.clear());
    this.#part(".reading").addEventListener("change", () => this.check());
    this.#input("started_at").addEventListener("change", () => this.check());
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      // Enter in a field of the reading only asks to see the result.
      if (!this.#part(".reading").contains(document.activeElement)) this.send();
    });
  }

  #remove() {
    this.#checking.abort();
    this.form.remove();
    this.dispatchEvent(new Event("remove"));
  }

  #columnCorrected() {
    const namesTime = [...this.columns.corrections.values()].at(-1)?.name === "time";
    if (namesTime) this.#input("rate").value = "";
    this.check();
  }

  /**
   * Reads the file by a profile's text in place of all corrections, or with "" as at first.
   * @param {string} label
   * @param {string} text
   */
  useProfile(label, text) {
    const select = find("select[name=profile]", HTMLSelectElement, this.form);
    select.querySelector(".own")?.remove();
    if (text !== "") addElement(select, "option", "own", label).value = text;
    select.value = text;
    find("select[name=frame]", HTMLSelectElement, this.form).value = "";
    this.#input("steering_lock_deg").value = "";
    this.#input("rate").value = "";
    this.columns.corrections.clear();
    this.check();
  }

  /**
   * Reports whether another file is known to have the same column titles, in the same order.
   * @param {ImportedFile} other
   */
  hasTitlesOf(other) {
    return Boolean(this.#titles?.length) && JSON.stringify(this.#titles) === JSON.stringify(other.#titles);
  }

  /**
   * Says which files this one's profile went to.
   * @param {ImportedFile[]} alike
   * @param {ImportedFile[]} skipped
   */
  showShared(alike, skipped) {
    const sentences = [`This now applies to ${countOf(alike.length, "other file")}.`];
    if (skipped.length > 0) {
      const names = skipped.map((other) => other.path).join(", ");
      sentences.push(`These were skipped, as they do not have the same column titles: ${names}.`);
    }
    this.#part(".shared").textContent = sentences.join(" ");
  }

  /** @param {HTMLInputElement} picker */
  async #loadProfile(picker) {
    const file = picker.files?.[0];
    if (!file) return;
    if (file.size > maxProfileBytes) {
      this.#showProblems([`${file.name} is over ${maxProfileBytes / 1024} KiB, which is too large for a profile.`]);
    } else {
      this.useProfile(file.name, await file.text());
    }
    picker.value = "";
  }

  #downloadProfile() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([this.profile], { type: "application/yaml" }));
    link.download = `${this.file.name.replace(/\.[^.]*$/, "")}.yaml`;
    link.click();
    URL.revokeObjectURL(link.href);
  }

  #parameters() {
    const field = readFields(this.form);
    const parameters = new URLSearchParams({ file: this.path });
    for (const name of [...readingFields, ...sessionFields]) {
      const value = field(name).trim();
      if (value !== "") parameters.set(name, value);
    }
    for (const column of this.columns.parameters()) parameters.append("column", column);
    return parameters;
  }

  /** Asks how the file would be read now. An answer to an earlier question is dropped. */
  async check() {
    this.#checking.abort();
    this.#checking = new AbortController();
    const signal = this.#checking.signal;
    const parameters = this.#parameters();
    parameters.set("dry_run", "true");
    this.#setState("checking");
    try {
      if (this.file.size > maxBytes) {
        throw new Error(`The file is over ${maxBytes / 2 ** 20} MiB. Pack it with gzip, and import that.`);
      }
      const answer = await postFile(this.file, parameters, signal);
      if (!signal.aborted) this.#showReading(answer);
    } catch (error) {
      if (signal.aborted) return;
      this.#showProblems([messageOf(error)]);
      this.#setState("failed");
    }
  }

  /** Sends a file that is ready. One that could not be checked is checked again. */
  async send() {
    if (this.state === "failed") return this.check();
    if (this.state !== "ready") return;
    const parameters = this.#parameters();
    if (this.form.contains(document.activeElement)) this.form.focus(); // Its controls are about to be disabled.
    this.#setState("sending");
    try {
      const answer = await postFile(this.file, parameters);
      if ("detail" in answer) throw new Error(answer.detail);
      this.#showSaved(answer);
    } catch (error) {
      this.#showProblems([messageOf(error)]);
      this.#setState("ready");
    }
  }

  /** @param {keyof typeof states} state */
  #setState(state) {
    this.state = state;
    const [label, colour] = states[state];
    this.form.dataset.state = state;
    this.form.ariaBusy = String(state === "checking");
    this.#part(".state").textContent = label;
    this.#part(".state").className = `badge state ${colour}`;

    const controls = find("fieldset", HTMLFieldSetElement, this.form);
    controls.disabled = state === "sending";
    controls.hidden = state === "saved";
    this.#button("remove").disabled = state === "sending";
    this.#button("remove").textContent = state === "saved" ? "Close" : "Remove";
    this.#button("send").disabled = state !== "ready" && state !== "failed";
    this.#button("send").textContent = state === "failed" ? "Try again" : "Send";
    this.#button("suggest").disabled = state !== "refused";
    for (const name of ["download", "share"]) this.#button(name).disabled = state !== "ready" || this.profile === "";
    this.dispatchEvent(new Event("state"));
  }

  /** @param {Accepted | Refused} answer */
  #showReading(answer) {
    this.profile = answer.profile;
    this.#titles ??= answer.columns.map((column) => column.title);
    this.#part(".shared").textContent = "";
    this.columns.show(answer);
    showList(this.#part(".warnings"), answer.warnings);
    if ("detail" in answer) {
      this.#showProblems([answer.detail, ...answer.further]);
      this.#part(".advice").hidden = answer.columns.length === 0;
      this.#part(".suggestion").hidden = !answer.profile_works;
      this.#part(".outline").textContent = "";
      this.details.open = true;
      this.#setState("refused");
      return;
    }
    this.#showProblems([]);
    // What the file or its path gives stands unless something else is typed.
    for (const name of /** @type {const} */ (["driver", "scenario"])) {
      if (this.#input(name).value === "") this.#input(name).placeholder = answer[name];
    }
    const startIsOwn = answer.file_has_start || this.#input("started_at").value !== "";
    const source = startIsOwn ? "" : ", which is when the file was last saved";
    const extent = `${countOf(answer.rows, "row")} over ${formatTime(answer.duration_s, 1)}`;
    this.#part(".outline").textContent = `${extent}, dated ${dateFormat.format(new Date(answer.started_at))}${source}.`;
    this.#part(".start").hidden = answer.file_has_start;
    this.#part(".steady").hidden = !answer.uneven && !this.#input("clock").checked;
    this.details.hidden = answer.columns.length === 0; // A drive log says how it is read.
    this.#setState("ready");
  }

  /** @param {string[]} messages */
  #showProblems(messages) {
    showList(this.#part(".problem"), messages);
    this.#part(".advice").hidden = true;
  }

  /** @param {Accepted} drive */
  #showSaved(drive) {
    this.#showProblems([]);
    showList(this.#part(".warnings"), drive.warnings);
    const link = find(".outcome a", HTMLAnchorElement, this.form);
    link.href = `/sessions/${encodeURIComponent(drive.id)}`;
    link.textContent = "Open the drive";
    const badge = this.#part(".outcome .badge");
    const withoutVerdict = drive.status === "complete" ? "no verdict" : drive.status;
    badge.textContent = formatName(drive.verdict || withoutVerdict || "saved");
    badge.className = `badge ${drive.verdict}`;
    const score = drive.score === null ? "" : `Score ${drive.score.toFixed(1)}. `;
    const repeat = drive.existed ? "It was here already, so no second drive was made." : "";
    this.#part(".outcome .detail").textContent = score + repeat;
    this.#part(".outcome").hidden = false;
    this.#setState("saved");
  }
}

/**
 * Fills a notice's list with the server's messages, and hides it if there are none.
 * @param {HTMLElement} notice
 * @param {string[]} messages
 */
function showList(notice, messages) {
  const list = find("ul", HTMLElement, notice);
  list.replaceChildren();
  for (const message of messages) addElement(list, "li", "", plainMessage(message));
  notice.hidden = messages.length === 0;
}
