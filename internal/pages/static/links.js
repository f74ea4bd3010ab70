// The replay page's forms that attach videos and line them up.

import { callAPI, jsonRequest, uploadRequest } from "./api.js";
import { withAuthor } from "./author.js";
import { find, pressedButton, readFields, showStatus } from "./dom.js";

/**
 * Reads sync points as people type them: VIDEO=SESSION in seconds, with spaces or semicolons between the pairs.
 * @param {string} text
 */
function parseSyncPoints(text) {
  const pairs = text.match(/[^\s;]+/g) ?? [];
  return pairs.map((pair) => {
    const match = /^([\d.]+)=(-?[\d.]+),?$/.exec(pair);
    if (!match) throw new Error(`"${pair}" is not two times in seconds, such as 600=601.2`);
    return { video_s: Number(match[1]), session_s: Number(match[2]) };
  });
}

/**
 * @param {string} sessionID
 * @param {HTMLFormElement} form The form of a video that exists has its name in data-name.
 * @param {string} action The value of the button that was pressed.
 */
function submitVideo(sessionID, form, action) {
  const field = readFields(form);
  const name = form.dataset.name ?? field("camera");
  const path = `/sessions/${sessionID}/videos/${encodeURIComponent(name)}`;
  if (action === "remove") return callAPI(withAuthor(path), { method: "DELETE" });

  const timing = {
    offset_s: Number(field("offset")),
    frame_rate: Number(field("rate")) || undefined,
  };
  if (form.dataset.name) {
    const sync = parseSyncPoints(field("sync"));
    return callAPI(withAuthor(path), jsonRequest("PATCH", { ...timing, sync }));
  }

  const file = find("[name=file]", HTMLInputElement, form).files?.[0];
  if (file) {
    const parameters = { offset: field("offset"), frame_rate: field("rate") };
    return callAPI(withAuthor(path, parameters), uploadRequest(file));
  }
  return callAPI(withAuthor(path), jsonRequest("PUT", { ...timing, uri: field("uri") }));
}

/** @param {string} sessionID */
export function wireVideoForms(sessionID) {
  const status = find("#video-status", HTMLElement);
  find("#videos", HTMLElement).addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(event.target instanceof HTMLFormElement)) return;
    showStatus(status, "Sending…");
    try {
      await submitVideo(sessionID, event.target, pressedButton(event));
      location.reload();
    } catch (error) {
      showStatus(status, error);
    }
  });
}
