// The wall of drives in progress, and of those that have just ended.

import { Card } from "./card.js";
import { find, setText } from "./dom.js";
import { listen } from "./stream.js";

/** @import {CardJSON} from "./card.js" */

/**
 * @typedef {object} WallUpdate
 * @property {string[]} order The id of every card, with those that need attention first.
 * @property {CardJSON[]} changed
 * @property {boolean} more Whether there are drives in progress beyond these.
 */

// Cards stay in their places for this long after a pointer has moved over them, so that a click lands on the right one.
const steadyMilliseconds = 1000;

const wall = find("#wall", HTMLElement);
const ended = find("#ended", HTMLElement);
const status = find("#status", HTMLElement);

/** @type {Map<string, Card>} The cards by their ids, in the order that they should have. */
let cards = new Map();
let steadyTimer = 0;

/**
 * Makes some cards the children of a grid. It moves only those that are out of place, and keeps the focus.
 * @param {HTMLElement} grid
 * @param {Card[]} wanted
 */
function arrange(grid, wanted) {
  const focused = document.activeElement;
  for (const [i, { element }] of wanted.entries()) {
    if (grid.children[i] !== element) grid.insertBefore(element, grid.children[i] ?? null);
  }
  if (focused instanceof HTMLElement && focused !== document.activeElement) focused.focus({ preventScroll: true });
}

function arrangeAll() {
  const all = [...cards.values()];
  const inProgress = all.filter((card) => !card.hasEnded);
  const over = all.filter((card) => card.hasEnded);
  arrange(ended, over);
  arrange(wall, inProgress);
  find("#ended-title", HTMLElement).hidden = over.length === 0;
}

function holdSteady() {
  clearTimeout(steadyTimer);
  steadyTimer = window.setTimeout(() => {
    steadyTimer = 0;
    arrangeAll();
  }, steadyMilliseconds);
}

/** @param {WallUpdate} update */
function showWall({ order, changed, more }) {
  const earlier = cards;
  cards = new Map(order.map((id) => [id, earlier.get(id) ?? new Card(id)]));
  for (const [id, card] of earlier) {
    if (!cards.has(id)) card.element.remove();
  }
  for (const drive of changed) {
    cards.get(drive.id)?.show(drive);
  }
  if (steadyTimer === 0) arrangeAll();

  const inProgress = [...cards.values()].filter((card) => !card.hasEnded).length;
  find("#nobody", HTMLElement).hidden = cards.size > 0;
  setText(status, more ? `The first ${inProgress} drives in progress` : `${inProgress} in progress`);
}

/** @param {boolean} isConnected */
function showConnection(isConnected) {
  document.body.classList.toggle("stale", !isConnected);
  if (!isConnected) setText(status, "The server is out of reach, so this is not live.");
}

for (const grid of [wall, ended]) {
  grid.addEventListener("pointermove", holdSteady);
  grid.addEventListener("pointerdown", holdSteady);
}
listen("/live/stream", { wall: showWall }, showConnection);
