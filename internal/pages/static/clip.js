// The dialog that saves a range of the replay as a video.

import { clock, fieldsOf, find, setText, tell } from "./dom.js";
import { film, maxFrames } from "./film.js";

/** @typedef {import("./player.js").Player} Player */

const dialog = find("#clip", HTMLDialogElement);
const form = find("form", HTMLFormElement, dialog);
const controls = find("fieldset", HTMLFieldSetElement, dialog);
const bar = find("progress", HTMLProgressElement, dialog);
const status = find("#clip-status", HTMLElement);
const file = find("#clip-file", HTMLAnchorElement);
const cancel = find("#clip-cancel", HTMLButtonElement);

/** @param {Player} player */
function takeOf(player) {
  const text = fieldsOf(form);
  const [from, to, rate] = [Number(text("from")), Math.min(Number(text("to")), player.duration), Number(text("rate"))];
  const wanted = Math.ceil((to - from) * rate - 1e-4);
  if (!(wanted > 0)) throw new Error(`A clip must start before its end, and before the drive's at ${player.duration.toFixed(3)} s.`);
  return { from, rate, frames: Math.min(wanted, maxFrames), full: wanted > maxFrames };
}

/** @param {ReturnType<typeof takeOf>} take */
function describe({ from, rate, frames, full }) {
  const range = `${frames.toLocaleString("en")} frames, from ${clock(from, 3)} to ${clock(from + frames / rate, 3)}.`;
  return full ? `${range} That is the most that a clip holds, so the rest of the range is left out.` : range;
}

/**
 * @param {Player} player
 * @param {ReturnType<typeof takeOf>} take
 * @param {AbortSignal} signal
 */
async function save(player, take, signal) {
  const { id } = player.drives[0];
  tell(status, `Recording ${describe(take)}`);
  Object.assign(bar, { max: take.frames, value: 0 });
  const { width, height, body } = await film(player, take, (value) => Object.assign(bar, { value }), signal);
  const response = await fetch(`/api/v1/sessions/${id}/clip?width=${width}&height=${height}`, { method: "POST", body, signal });
  if (!response.ok) throw new Error((await response.json()).detail);
  const video = await response.blob();
  URL.revokeObjectURL(file.href);
  const download = `${id}-${Math.floor(take.from)}s.webm`;
  Object.assign(file, { href: URL.createObjectURL(video), download, textContent: download, hidden: false }).click();
  tell(status, `Saved ${describe(take)}`);
}

/** @param {boolean} busy */
function setBusy(busy) {
  controls.disabled = busy;
  bar.hidden = !busy;
  setText(cancel, busy ? "Cancel" : "Close");
  cancel.focus();
}

/** @param {Player} player */
export function wireClip(player) {
  /** @type {AbortController | undefined} */
  let recording;
  const preview = () => {
    try {
      tell(status, describe(takeOf(player)));
    } catch (error) {
      tell(status, error);
    }
  };
  find("#clip-open", HTMLElement).addEventListener("click", () => {
    player.play(false);
    const start = Math.max(Math.min(player.t, player.duration - 1), 0);
    const [from, to] = player.loop ?? [start, Math.min(start + 10, player.duration)];
    for (const [name, t] of Object.entries({ from, to }))
      find(`[name=${name}]`, HTMLInputElement, form).value = String(Number(t.toFixed(3)));
    controls.disabled = !("VideoEncoder" in window);
    if (!controls.disabled) preview();
    else tell(status, new Error("Recording needs WebCodecs. This browser lacks it, or offers it only on localhost and over HTTPS."));
    dialog.showModal();
  });
  form.addEventListener("input", preview);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { t, strips } = player;
    const view = /** @type {const} */ ([strips.from, strips.to - strips.from]);
    recording = new AbortController();
    try {
      const take = takeOf(player); // before its fields are disabled
      file.hidden = true;
      setBusy(true);
      await save(player, take, recording.signal);
    } catch (error) {
      tell(status, recording.signal.aborted ? "Cancelled. Nothing was saved." : error);
    }
    recording = undefined;
    setBusy(false);
    player.view(...view);
    player.seek(t);
  });
  cancel.addEventListener("click", () => (recording ? recording.abort() : dialog.close()));
  dialog.addEventListener("close", () => recording?.abort());
}
