// The import on the results page: files that are dropped or chosen, and the list that they join.

import { addElement, find, messageOf } from "./dom.js";
import { callsEnded } from "./import-api.js";
import { droppedFiles, withoutFolder } from "./import-drop.js";
import { ImportedFile } from "./import-file.js";
import { countOf } from "./import-words.js";

const panel = find("#import", HTMLElement);
const picker = find("#import-picker", HTMLInputElement);
const target = find("#import-target", HTMLElement);
const sendAll = find("#import-send-all", HTMLButtonElement);

/** It says why a folder that was dropped is not read. */
const dropProblem = addElement(panel, "p", "notice problem");
dropProblem.role = "alert";
dropProblem.hidden = true;

/** @type {Set<ImportedFile>} */
const files = new Set();

/** @param {ImportedFile["state"][]} states */
function filesIn(...states) {
  return [...files].filter((file) => states.includes(file.state));
}

/** @param {import("./import-drop.js").ChosenFile[]} chosen */
function addFiles(chosen) {
  dropProblem.hidden = true;
  const added = chosen.map((file) => new ImportedFile(file, chosen.length === 1));
  for (const file of added) {
    files.add(file);
    file.addEventListener("state", () => stateChanged(file));
    file.addEventListener("share", () => shareProfile(file));
    file.addEventListener("remove", () => {
      files.delete(file);
      showPanel();
      find("#import-choose", HTMLElement).focus();
    });
    find("#import-files", HTMLElement).append(file.form);
    file.check();
  }
  added[0]?.form.focus();
}

function showPanel() {
  const unsent = filesIn("checking", "ready", "refused", "failed", "sending").length;
  const ready = filesIn("ready").length;
  panel.hidden = files.size === 0 && dropProblem.hidden;
  panel.classList.toggle("several", unsent > 1);
  sendAll.hidden = unsent < 2;
  sendAll.disabled = ready === 0;
  sendAll.textContent =
    ready === unsent ? `Send all ${countOf(ready, "file")}` : `Send the ${ready} of ${unsent} that can go`;
}

/** @param {ImportedFile} file */
function stateChanged(file) {
  showPanel();
  if (file.state === "saved" || file.state === "ready") refreshAfterSending(file);
}

/** @param {ImportedFile} source */
async function shareProfile(source) {
  const profile = source.profile;
  await callsEnded(); // A file's titles are known once it has been read.
  const others = filesIn("checking", "ready", "refused", "failed").filter((file) => file !== source);
  const alike = others.filter((file) => file.hasTitlesOf(source));
  const skipped = others.filter((file) => !alike.includes(file));
  for (const file of alike) file.useProfile(`As ${source.path}`, profile);
  source.showShared(alike, skipped);
}

let listIsStale = false;

/**
 * Shows the new drives in the list, once nothing more is being sent.
 * @param {ImportedFile} file
 */
async function refreshAfterSending(file) {
  listIsStale ||= file.state === "saved";
  if (!listIsStale || filesIn("sending").length > 0) return;
  listIsStale = false;
  const response = await fetch(location.href);
  if (!response.ok) return; // Each file's card has the link to its drive.
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of ["#listing", "#exports"]) {
    find(part, HTMLElement).replaceWith(find(part, HTMLElement, page));
  }
}

/** @param {DragEvent} event */
function carriesFiles(event) {
  return event.dataTransfer?.types.includes("Files") ?? false;
}

document.addEventListener("dragover", (event) => {
  if (!carriesFiles(event)) return;
  event.preventDefault();
  target.hidden = false;
});
document.addEventListener("dragleave", (event) => {
  if (event.relatedTarget === null) target.hidden = true;
});
document.addEventListener("drop", async (event) => {
  if (!event.dataTransfer || !carriesFiles(event)) return;
  event.preventDefault();
  target.hidden = true;
  try {
    addFiles(await droppedFiles(event.dataTransfer));
  } catch (error) {
    dropProblem.textContent = messageOf(error);
    dropProblem.hidden = false;
    showPanel();
  }
});

document.addEventListener("click", (event) => {
  if (event.target instanceof Element && event.target.matches(".choose-files")) picker.click();
});
picker.addEventListener("change", () => {
  addFiles([...(picker.files ?? [])].map(withoutFolder));
  picker.value = ""; // The same file can then be chosen again.
});
sendAll.addEventListener("click", () => {
  for (const file of filesIn("ready")) file.send();
});
window.addEventListener("beforeunload", (event) => {
  if (filesIn("sending").length > 0) event.preventDefault();
});
