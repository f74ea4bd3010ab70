// Keeps the player's state in the page's address, so that a link opens at the same moment and in the same view.

import { find } from "./dom.js";
import { clamp, microsecond, microsPerSecond } from "./numbers.js";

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
  player.setLoop(...parseRange(query.get("loop")));

  const [viewFrom, viewTo] = parseRange(query.get("zoom"));
  const isZoomed = viewTo > viewFrom;
  const usualTime = isZoomed ? clamp(defaultTime(player), viewFrom, viewTo) : defaultTime(player);
  const t = Number(query.get("t") ?? usualTime);
  player.seek(Number.isNaN(t) ? 0 : t);
  if (isZoomed) player.setView(viewFrom, viewTo - viewFrom);
  if (player.isLive && !query.has("t") && !player.loop) player.seekEnd();
  player.show();
}

/**
 * Reads a range such as "20-28". A side that is missing or is no number is NaN.
 * @param {string | null} text
 * @returns {[number, number]}
 */
function parseRange(text) {
  const [from, to] = (text ?? "").split("-").map(Number);
  return [from, to ?? Number.NaN];
}

/** @param {{from: number, to: number}} range */
function formatRange({ from, to }) {
  return `${from.toFixed(3)}-${to.toFixed(3)}`;
}

/**
 * Returns the query parameters for the player's state. One that is at its default is "".
 * @param {Player} player
 */
function parametersOf({ t, isFollowing, loop, strips, duration, alignsByPlace, map }) {
  const mapView = map.isCloseUp ? "close" : "route";
  const isZoomed = strips.span < duration - microsecond;
  return {
    t: isFollowing ? "" : String(t),
    loop: loop ? formatRange(loop) : "",
    zoom: isZoomed ? formatRange(strips) : "",
    align: alignsByPlace ? "place" : "",
    map: map.isCloseUp === map.opensCloseUp ? "" : mapView,
  };
}

/**
 * Puts the player's state into the query of a page that compares its drive with another, or with none.
 * @param {Player} player
 * @param {URLSearchParams | FormData} query
 */
function carryView(player, query) {
  const parameters = parametersOf(player);
  // A cursor that has not been moved is left out, so that a fork and its original open where they part.
  if (player.t === defaultTime(player) && !player.drives[1]) parameters.t = "";
  if (!query.get("with")) parameters.align = "";
  setParameters(query, parameters);
}

/**
 * Makes the form and the links that begin or end a comparison keep the moment, the loop and the zoom.
 * @param {Player} player
 */
export function keepViewOnCompare(player) {
  find("#compare", HTMLFormElement).addEventListener("formdata", (event) => carryView(player, event.formData));
  for (const link of document.querySelectorAll("a.beside")) {
    if (!(link instanceof HTMLAnchorElement)) continue;
    const update = () => {
      const query = new URLSearchParams(link.search);
      carryView(player, query);
      link.search = String(query);
    };
    // A link can also be opened in a new tab, or copied, without a click.
    link.addEventListener("pointerdown", update);
    link.addEventListener("click", update);
  }
}

/**
 * @param {URLSearchParams | FormData} query
 * @param {Record<string, string>} parameters One that is "" is removed.
 */
function setParameters(query, parameters) {
  for (const [name, value] of Object.entries(parameters)) {
    if (value) {
      query.set(name, value);
    } else {
      query.delete(name);
    }
  }
}

/**
 * Writes the player's state into the address.
 * @param {Player} player
 */
export function updateAddress(player) {
  const url = new URL(location.href);
  setParameters(url.searchParams, parametersOf(player));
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
