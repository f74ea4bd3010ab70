// What the simulator needs of the cursor: the time in its own replay, and where to fork the drive.

import { clock, find, setText } from "./dom.js";

/**
 * @param {import("./drive.js").Drive} drive
 * @param {number} cursor
 */
export function showEngine(drive, cursor) {
  const replays = (drive.session.attachments ?? []).filter((a) => a.replay);
  const reading = (/** @type {number} */ t) => (t < 0 ? "not begun" : `${clock(t, 3)} (${t.toFixed(3)} s)`);
  setText(find("#engine", HTMLElement), replays.map((a) => `Engine replay ${a.name}: ${reading(cursor - (a.offset_s ?? 0))}`).join(" · "));
  const t = Math.min(cursor, drive.session.duration_s);
  setText(find("#fork", HTMLElement), `"fork": {"id": "${drive.id}", "t_us": ${Math.round(t * 1e6)}}`);
  // A fork copies the samples, so it goes on from the state as driven.
  find("#fork-state", HTMLAnchorElement).href = `/api/v1/sessions/${drive.id}/state?t=${t}&as_driven=true`;
}
