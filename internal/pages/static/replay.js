// The replay page: loads its drives, and connects the page's parts to one Player.

import { applyAddress, keepViewOnCompare, updateAddress } from "./address.js";
import { ClipDialog } from "./clip.js";
import { showControls, wireControls } from "./controls.js";
import { Debrief } from "./debrief.js";
import { DerivedStrips } from "./derived.js";
import { find, showTrouble } from "./dom.js";
import { Drive } from "./drive.js";
import { showEngineTimes, showForkPoint } from "./engine.js";
import { Follower } from "./follow.js";
import { Player } from "./player.js";
import { ignoreRepeatedPresses } from "./presses.js";

/** @param {Player} player */
function redrawOnNewSizeOrTheme(player) {
  const redraw = () => player.redraw();
  new ResizeObserver(redraw).observe(find("#stage", HTMLElement));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
}

async function start() {
  const panels = [...document.querySelectorAll("section.side")].filter((panel) => panel instanceof HTMLElement);
  const drives = await Promise.all(panels.map((panel) => Drive.load(panel.dataset.id ?? "")));
  /** @type {Player} */
  const player = new Player(drives, panels, () => {
    showControls(player);
    showEngineTimes(player.drive, player.t);
    showForkPoint(player.drive, player.t);
    updateAddress(player);
    debrief.followCursor();
    derived.refresh().catch(showTrouble);
  });
  const derived = new DerivedStrips(player);
  const debrief = new Debrief(player);
  applyAddress(player);
  wireControls(player, debrief.editor);
  keepViewOnCompare(player);
  ignoreRepeatedPresses();
  redrawOnNewSizeOrTheme(player);

  // The rest of the page still works if the journal or a video cannot be loaded.
  await Promise.all([debrief.refresh().catch(showTrouble), player.loadCameras().catch(showTrouble)]);

  new ClipDialog(player).wire();
  new Follower(player, debrief);
  document.body.classList.add("loaded");
}

start().catch(showTrouble);
