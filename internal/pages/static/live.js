// The wall of drives in progress.

import { callAPI } from "./api.js";
import { find, setText } from "./dom.js";
import { formatTime } from "./format.js";
import { showGauges } from "./gauges.js";

/**
 * @typedef {object} LiveDrive The latest state of a drive in progress.
 * @property {string} id
 * @property {string} name
 * @property {string} driver
 * @property {string} scenario
 * @property {string} rig
 * @property {number} t The session time, in seconds.
 * @property {number} age_s How long ago the server heard this.
 * @property {Record<string, number> | null} values
 * @property {Record<string, string> | null} states
 */

// Samplers publish every 200 ms too, so the wall is under half a second behind.
const refreshMilliseconds = 200;

// A drive that has not been heard for this long gets a badge that says so.
const silentAfterSeconds = 3;

const wall = find("#wall", HTMLElement);
const status = find("#status", HTMLElement);

/** @type {Map<string, HTMLElement>} The card of each drive on the wall, by its id. */
const cards = new Map();

/** @param {string} id */
function addCard(id) {
  const template = find("#drive", HTMLTemplateElement);
  const card = document.importNode(find("section", HTMLElement, template.content), true);
  wall.append(card);
  cards.set(id, card);
  return card;
}

/** @param {LiveDrive[]} drives The drives whose cards stay. */
function removeOtherCards(drives) {
  for (const [id, card] of cards) {
    if (drives.some((drive) => drive.id === id)) continue;
    card.remove();
    cards.delete(id);
  }
}

/** @param {LiveDrive} drive */
function showDrive(drive) {
  const card = cards.get(drive.id) ?? addCard(drive.id);
  setText(find(".who", HTMLElement, card), drive.driver || drive.id);
  const what = drive.name || drive.scenario || drive.id;
  setText(find(".what", HTMLElement, card), drive.rig ? `${drive.rig} · ${what}` : what);
  setText(find(".when", HTMLElement, card), formatTime(drive.t, 1));
  find(".badge", HTMLElement, card).hidden = drive.age_s < silentAfterSeconds;
  showGauges(
    card,
    (channel) => drive.values?.[channel],
    (state) => drive.states?.[state],
  );
}

async function refresh() {
  try {
    /** @type {{items: LiveDrive[], more: boolean}} */
    const { items: drives, more } = await callAPI("/live");
    removeOtherCards(drives);
    for (const drive of drives) {
      showDrive(drive);
    }
    find("#nobody", HTMLElement).hidden = drives.length > 0;
    setText(status, more ? `The first ${drives.length} drives in progress` : `${drives.length} in progress`);
  } catch {
    setText(status, "The server is out of reach, so this is not live.");
  }
  setTimeout(refresh, refreshMilliseconds);
}

refresh();
