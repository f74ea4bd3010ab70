// Keeps the player's state in the page's address, so that a link opens at the same moment and in the same view.

import { find } from "./dom.js";
import { microsPerSecond } from "./numbers.js";

/** @import {Player} from "./player.js" */

// Browsers limit how often the address may change.
const updateMilliseconds = 350;

/** Whether a timer is running that will put the latest address into the browser's bar. */
let isUpdatePending = false;

/**
 * Returns the time at which the page opens if its address names none.
 * @param {Player} player
 */
function defaultTime(player) {
  const { trim, fork } = player.drive.session;
  // Beside its original, a fork opens where the two part.
  if (fork && fork.id === player.drives[1]?.id) return fork.t_us / microsPerSecond;
  return trim?.start ?? 0;
}

/**
 * Puts the player in the state that the address asks for, and shows it for the first time.
 * @param {Player} player
 */
export function applyAddress(player) {
  const query = new URLSearchParams(location.search);
  player.alignsByPlace = query.get("align") === "place";
  if (query.has("map")) player.map.isCloseUp = query.get("map") === "close";
  player.map.measure();
  player.setView(0, player.duration);

  const loop = query.get("loop") ?? "";
  const [loopFrom, loopTo] = loop.split("-").map(Number);
  player.setLoop(loopFrom, loopTo);

  const t = Number(query.get("t") ?? defaultTime(player));
  player.seek(Number.isNaN(t) ? 0 : t);
}

/**
 * Returns the query parameters for the player's state. One that is at its default is "".
 * @param {Player} player
 */
function parametersOf({ t, loop, alignsByPlace, map }) {
  const mapView = map.isCloseUp ? "close" : "route";
  return {
    t: String(t),
    loop: loop ? `${loop.from.toFixed(3)}-${loop.to.toFixed(3)}` : "",
    align: alignsByPlace ? "place" : "",
    map: map.isCloseUp === map.opensCloseUp ? "" : mapView,
  };
}

/**
 * Writes the player's state into the address.
 * @param {Player} player
 */
export function updateAddress(player) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(parametersOf(player))) {
    if (value) {
      url.searchParams.set(name, value);
    } else {
      url.searchParams.delete(name);
    }
  }
  // The form that changes the theme or the units comes back to the address in this field.
  const back = find("[name=back]", HTMLInputElement);
  back.value = url.pathname + url.search;

  if (isUpdatePending) return;
  isUpdatePending = true;
  setTimeout(() => {
    isUpdatePending = false;
    history.replaceState(null, "", back.value);
  }, updateMilliseconds);
}
