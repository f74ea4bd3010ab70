// What the simulator needs to know of the cursor: the time in its own replay, and where to fork the drive.

import { apiPrefix } from "./api.js";
import { find, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { microsPerSecond } from "./numbers.js";

/** @import {Drive} from "./drive.js" */

/**
 * Shows the cursor's time on the clock of each replay that the engine has made.
 * @param {Drive} drive
 * @param {number} cursor
 */
export function showEngineTimes(drive, cursor) {
  const attachments = drive.session.attachments ?? [];
  const replays = attachments.filter((attachment) => attachment.replay);
  const lines = replays.map((replay) => {
    const t = cursor - (replay.offset_s ?? 0);
    const reading = t < 0 ? "not begun" : `${formatTime(t, 3)} (${t.toFixed(3)} s)`;
    return `Engine replay ${replay.name}: ${reading}`;
  });
  setText(find("#engine", HTMLElement), lines.join(" · "));
}

/**
 * Shows how to drive again from the cursor.
 * @param {Drive} drive
 * @param {number} cursor
 */
export function showForkPoint(drive, cursor) {
  const t = Math.min(cursor, drive.session.duration_s);
  const micros = Math.round(t * microsPerSecond);
  setText(find("#fork", HTMLElement), `"fork": {"id": "${drive.id}", "t_us": ${micros}}`);
  // A fork copies the samples, so it goes on from the state as driven.
  find("#fork-state", HTMLAnchorElement).href = `${apiPrefix}/sessions/${drive.id}/state?t=${t}&as_driven=true`;
}
