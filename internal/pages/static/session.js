// The session page's forms that go through the API: undo, redo and attachments.

import { callAPI, jsonRequest, uploadRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { find, pressedButton, readFields, showStatus } from "./dom.js";

const sessionID = find("[data-session]", HTMLElement).dataset.session;
const sessionPath = `/sessions/${sessionID}`;

const maxNameLength = 64;

/** @param {string} action An entry's number and what to do with it, such as "3/undo". */
function submitJournal(action) {
  return callAPI(withAuthor(`${sessionPath}/journal/${action}`), { method: "POST" });
}

/**
 * @param {HTMLFormElement} form The form of an attachment that exists has its name in data-name.
 * @param {string} action The value of the button that was pressed.
 */
function submitAttachment(form, action) {
  const field = readFields(form);
  const name = form.dataset.name ?? field("name");
  const path = `${sessionPath}/attachments/${encodeURIComponent(name)}`;
  const offset = field("offset");
  switch (action) {
    case "remove":
      return callAPI(withAuthor(path), { method: "DELETE" });
    case "link": {
      const replay = field("replay") ? { replay: "true", offset } : undefined;
      return callAPI(withAuthor(path, { uri: field("uri"), ...replay }), { method: "PUT" });
    }
    case "save": {
      const isRenamed = field("name") !== form.dataset.name;
      const change = {
        name: isRenamed ? field("name") : undefined,
        offset_s: offset ? Number(offset) : undefined,
      };
      return callAPI(withAuthor(path), jsonRequest("PATCH", change));
    }
    default: {
      const file = find("[type=file]", HTMLInputElement, form).files?.[0];
      return callAPI(withAuthor(path, { file: file?.name ?? "" }), uploadRequest(file));
    }
  }
}

/**
 * Sends a form, and then shows the page again or says why it could not.
 * @param {HTMLFormElement} form
 * @param {SubmitEvent} event
 */
async function submit(form, event) {
  event.preventDefault();
  const status = find("[role=status]", HTMLElement, form.closest("section") ?? document);
  showStatus(status, "Saving…");
  try {
    if (form.dataset.api === "journal") {
      await submitJournal(pressedButton(event));
    } else {
      await submitAttachment(form, pressedButton(event));
    }
    location.reload();
  } catch (error) {
    showStatus(status, error);
  }
}

/** Makes a chosen file suggest the attachment's name, unless one has been typed. */
function wireNameSuggestion() {
  const form = find("#upload", HTMLFormElement);
  const picker = find("[type=file]", HTMLInputElement, form);
  picker.addEventListener("change", () => {
    const nameInput = find("[name=name]", HTMLInputElement, form);
    if (nameInput.value !== "") return;
    const fileName = picker.files?.[0]?.name ?? "";
    const words = fileName.toLowerCase().match(/[a-z0-9]+/g) ?? [];
    nameInput.value = words.join("-").slice(0, maxNameLength);
  });
}

/** @type {NodeListOf<HTMLFormElement>} */
const forms = document.querySelectorAll("form[data-api]");
for (const form of forms) {
  form.addEventListener("submit", (event) => submit(form, event));
}
wireNameSuggestion();
