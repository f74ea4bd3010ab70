// The session page's forms that go through the API: undo, redo and attachments.

import { callAPI, isConflict, jsonRequest, uploadRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { find, messageOf, pressedButton, readFields } from "./dom.js";
import { ignoreRepeatedPresses } from "./presses.js";
import { askToReplace, withdrawQuestion } from "./question.js";
import { coalesce, Queue } from "./queue.js";
import { isChanged, reloadContent } from "./reload.js";
import { controlsOf, RovingFocus } from "./roving.js";
import { Saver } from "./saver.js";
import { listen } from "./stream.js";

const sessionID = find("[data-session]", HTMLElement).dataset.session;
const sessionPath = `/sessions/${sessionID}`;

const maxNameLength = 64;

/** Each reload makes the page's elements anew, so they are looked up by their ids when they are needed. */
async function reload() {
  await reloadContent(sessionPath);
  makeListsOneStop();
}

const reloads = new Queue();
const refresh = coalesce(() => reloads.add(reload));
const historySaver = new Saver(() => find("#history-status", HTMLElement), refresh);
const attachmentSaver = new Saver(() => find("#attachment-status", HTMLElement), refresh);

/** Makes each table and the history one stop of the Tab key, however long it is. */
function makeListsOneStop() {
  for (const list of document.querySelectorAll("main > section tbody, #road-users tbody, .history")) {
    if (!(list instanceof HTMLElement)) continue;
    const focused = list.querySelector(":focus");
    const rows = [...list.children].map(controlsOf);
    new RovingFocus(list, "rows").setRows(rows, focused instanceof HTMLElement ? focused : undefined);
  }
}

/** Returns the number of the latest journal entry that the page shows. */
function shownEdits() {
  return find("[data-session]", HTMLElement).dataset.seen ?? "";
}

/** @param {string} id */
function findForm(id) {
  const form = document.getElementById(id);
  return form instanceof HTMLFormElement ? form : undefined;
}

/**
 * @param {string} name
 * @param {Record<string, string>} parameters
 */
function attachmentPath(name, parameters) {
  return withAuthor(`${sessionPath}/attachments/${encodeURIComponent(name)}`, parameters);
}

/** @param {string} action An entry's number and what to do with it, such as "3/undo". */
function undoOrRedo(action) {
  const path = withAuthor(`${sessionPath}/journal/${action}`);
  historySaver.save({ key: action, send: async () => (await callAPI(path, { method: "POST" })).summary });
}

/**
 * Returns the request for what the user has changed in an attachment's form, if anything.
 * @param {HTMLFormElement} form
 */
function patchOf(form) {
  const changed = [...form.querySelectorAll("input")].filter(isChanged);
  const name = changed.find((input) => input.name === "name")?.value;
  const offset = changed.find((input) => input.name === "offset")?.valueAsNumber;
  return changed.length > 0 ? jsonRequest("PATCH", { name, offset_s: offset }) : undefined;
}

/**
 * @param {HTMLFormElement} form Its data-name is that of the attachment.
 * @param {boolean} remove
 */
function changeAttachment(form, remove) {
  const name = form.dataset.name ?? "";
  const request = remove ? { method: "DELETE" } : patchOf(form);
  if (!request) {
    attachmentSaver.say(`The attachment ${name} is as it was.`);
    return;
  }
  const path = attachmentPath(name, { seen: readFields(form)("seen") });
  attachmentSaver.save({
    key: JSON.stringify([name, request]),
    form,
    send: async () => {
      await callAPI(path, request);
      return `The attachment ${name} is ${remove ? "removed" : "saved"}.`;
    },
    settle: (error) => {
      const current = findForm(form.id);
      if (!current || (error && !isConflict(error))) return undefined;
      // The user now knows of every change so far, so the next save may replace it.
      find("[name=seen]", HTMLInputElement, current).value = shownEdits();
      const offset = current.querySelector("[name=offset]");
      if (offset instanceof HTMLInputElement) offset.defaultValue = current.dataset.offset ?? "";
      return undefined;
    },
  });
}

/**
 * Uploads a form's file, or links its address.
 * @param {string} formID
 * @param {string} seen The latest journal entry whose attachments the user has agreed to replace.
 */
function addAttachment(formID, seen) {
  const form = find(`#${formID}`, HTMLFormElement);
  const field = readFields(form);
  const name = field("name");
  const picker = form.querySelector("[type=file]");
  const file = picker instanceof HTMLInputElement ? picker.files?.[0] : undefined;
  const replay = field("replay") ? { replay: "true", offset: field("offset") } : undefined;
  const path = attachmentPath(name, file ? { file: file.name, seen } : { uri: field("uri"), seen, ...replay });
  attachmentSaver.save({
    key: path,
    form,
    send: async () => {
      await callAPI(path, file ? uploadRequest(file) : { method: "PUT" });
      return `The attachment ${name} is added.`;
    },
    settle: (error) => {
      const current = find(`#${formID}`, HTMLFormElement);
      if (isConflict(error)) {
        askBeforeAdding(current, messageOf(error));
        return new Error(`The attachment ${name} is not added yet.`);
      }
      const hasMovedOn = readFields(current)("name") !== name;
      if (!error && !hasMovedOn) current.reset();
      return undefined;
    },
  });
}

/**
 * @param {HTMLFormElement} form
 * @param {string} reason
 */
function askBeforeAdding(form, reason) {
  const seen = shownEdits();
  askToReplace(form, `${reason} Replace it?`, () => addAttachment(form.id, seen));
}

/** @param {HTMLFormElement} form */
function addOrAsk(form) {
  withdrawQuestion(form);
  const name = readFields(form)("name");
  if (findForm(`change-${name}`)) {
    askBeforeAdding(form, `There is an attachment ${name} already.`);
  } else {
    addAttachment(form.id, shownEdits());
  }
}

/**
 * Makes a chosen file suggest the attachment's name, unless one has been typed.
 * @param {HTMLInputElement} picker
 */
function suggestName(picker) {
  const nameInput = find("#upload [name=name]", HTMLInputElement);
  if (nameInput.value !== "") return;
  const fileName = picker.files?.[0]?.name ?? "";
  const words = fileName.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  nameInput.value = words.join("-").slice(0, maxNameLength);
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.dataset.api) return;
  event.preventDefault();
  if (form.dataset.api === "journal") {
    undoOrRedo(pressedButton(event));
  } else if (form.dataset.name) {
    changeAttachment(form, pressedButton(event) === "remove");
  } else {
    addOrAsk(form);
  }
});
document.addEventListener("change", ({ target }) => {
  if (target instanceof HTMLInputElement && target.matches("#upload [type=file]")) suggestName(target);
});
ignoreRepeatedPresses();
makeListsOneStop();

/**
 * Reloads the page if it is still behind the server when the reloads before have ended.
 * @param {{status: string, edits: number}} state
 */
function followState({ status, edits }) {
  const reloadIfBehind = async () => {
    const shown = find("[data-session]", HTMLElement).dataset;
    if (status !== shown.status || edits > Number(shown.seen)) await reload();
  };
  reloads.add(reloadIfBehind).catch((error) => {
    historySaver.say(new Error(`The page is out of date: ${messageOf(error)}`));
  });
}

const stopListening = listen(`${sessionPath}/stream`, { state: followState, gone: () => stopListening() });
