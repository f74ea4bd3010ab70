// The wall of drives in progress.

import { api, clock, find, setText } from "./dom.js";
import { showGauges } from "./gauges.js";

/**
 * @typedef {object} Live
 * @property {string} id
 * @property {string} name
 * @property {string} driver
 * @property {string} scenario
 * @property {number} t
 * @property {number} age_s
 * @property {Record<string, number> | null} values
 * @property {Record<string, string> | null} states
 */

// Samplers publish every 200 ms, so the wall is under half a second behind.
const askEvery = 200;
const wall = find("#wall", HTMLElement);
const notice = find("#status", HTMLElement);
/** @type {Map<string, Element>} */
const cards = new Map();

/** @param {Live} drive */
function show(drive) {
  const card =
    cards.get(drive.id) ??
    wall.appendChild(document.importNode(find("section", HTMLElement, find("#drive", HTMLTemplateElement).content), true));
  cards.set(drive.id, card);
  setText(find(".who", HTMLElement, card), drive.driver || drive.id);
  setText(find(".what", HTMLElement, card), drive.name || drive.scenario || drive.id);
  setText(find(".when", HTMLElement, card), clock(drive.t, 1));
  find(".badge", HTMLElement, card).hidden = drive.age_s < 3;
  showGauges(
    card,
    (channel) => drive.values?.[channel],
    (state) => drive.states?.[state],
  );
}

async function refresh() {
  try {
    /** @type {{items: Live[], more: boolean}} */
    const { items, more } = await api("/live");
    for (const [id, card] of cards) {
      if (items.some((drive) => drive.id === id)) continue;
      card.remove();
      cards.delete(id);
    }
    items.forEach(show);
    find("#nobody", HTMLElement).hidden = items.length > 0;
    setText(notice, more ? `The first ${items.length} drives in progress` : `${items.length} in progress`);
  } catch {
    setText(notice, "The server is out of reach, so this is not live.");
  }
  setTimeout(refresh, askEvery);
}

refresh();
