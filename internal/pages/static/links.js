// The replay page's forms that attach videos and line them up.

import { signed } from "./author.js";
import { api, find, json, tell } from "./dom.js";

/** @param {string} text */
function syncPoints(text) {
  return (text.match(/[^\s;]+/g) ?? []).map((pair) => {
    const match = /^([\d.]+)=(-?[\d.]+),?$/.exec(pair);
    if (!match) throw new Error(`"${pair}" is not two times in seconds, such as 600=601.2`);
    return { video_s: Number(match[1]), session_s: Number(match[2]) };
  });
}

/**
 * @param {string} session
 * @param {HTMLFormElement} form
 * @param {boolean} remove
 */
function submit(session, form, remove) {
  const fields = new FormData(form);
  const text = (/** @type {string} */ name) => String(fields.get(name) ?? "");
  const path = `/sessions/${session}/videos/${encodeURIComponent(form.dataset.name ?? text("camera"))}`;
  const change = { offset_s: Number(text("offset")), frame_rate: Number(text("rate")) || undefined };
  if (remove) return api(signed(path), { method: "DELETE" });
  if (form.dataset.name) return api(signed(path), json("PATCH", { ...change, sync: syncPoints(text("sync")) }));
  const file = fields.get("file");
  if (!(file instanceof File) || !file.name) return api(signed(path), json("PUT", { ...change, uri: text("uri") }));
  const query = { offset: text("offset"), frame_rate: text("rate") };
  return api(signed(path, query), { method: "PUT", headers: { "Content-Type": "application/octet-stream" }, body: file });
}

/** @param {string} session */
export function wireLinks(session) {
  const status = find("#video-status", HTMLElement);
  find("#videos", HTMLElement).addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!(event.target instanceof HTMLFormElement)) return;
    tell(status, "Sending…");
    try {
      await submit(session, event.target, event.submitter?.getAttribute("value") === "remove");
      location.reload();
    } catch (error) {
      tell(status, error);
    }
  });
}
