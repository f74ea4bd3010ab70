// The replay page's buttons and keys, which all act on one Player. Times are in seconds.

import { find, setText } from "./dom.js";
import { clamp } from "./numbers.js";
import { wirePointer } from "./pointer.js";
import { stageWords } from "./stage.js";

/** @import {Editor} from "./editor.js" */
/** @import {Player} from "./player.js" */

/**
 * @typedef {object} Command
 * @property {string} [button] The id of its button.
 * @property {string[]} [keys] Its keys, as keyName writes them.
 * @property {boolean} [once] Whether a key that is held down counts only once.
 * @property {() => void} run
 */

const rateMenu = find("#rate", HTMLSelectElement);
const scrubber = find("#scrub", HTMLInputElement);

// A loop that is switched on covers this much on each side of the cursor.
const loopBefore = 3;
const loopAfter = 5;

// A zoom by this factor shows the whole of any drive.
const zoomToAll = 1e-9;

/**
 * @param {Player} player
 * @returns {Command[]}
 */
function playbackCommands(player) {
  return [
    { button: "play", keys: [" ", "k"], run: () => (player.isPlaying ? player.pause() : player.play()) },
    { button: "back", keys: ["ArrowLeft", ","], run: () => player.step(-1) },
    { button: "forward", keys: ["ArrowRight", "."], run: () => player.step(1) },
    { button: "previous", keys: ["p"], run: () => player.seekPreviousMoment() },
    { button: "next", keys: ["n"], run: () => player.seekNextMoment() },
    { keys: ["Shift+ArrowLeft"], run: () => player.seek(player.t - 1) },
    { keys: ["Shift+ArrowRight"], run: () => player.seek(player.t + 1) },
    { keys: ["Home"], run: () => player.seek(0) },
    { button: "now", keys: ["End"], run: () => player.seekEnd() },
    { keys: ["["], run: () => changeRate(player, -1) },
    { keys: ["]"], run: () => changeRate(player, 1) },
    { button: "loop-in", keys: ["i"], run: () => startLoopHere(player) },
    { button: "loop-out", keys: ["o"], run: () => endLoopHere(player) },
    { button: "loop", keys: ["l"], run: () => toggleLoop(player) },
  ];
}

/**
 * @param {Player} player
 * @returns {Command[]}
 */
function viewCommands(player) {
  const toggleAllChannels = () => {
    player.showsAllChannels = !player.showsAllChannels;
    player.redraw();
  };
  /** @param {boolean} isCloseUp */
  const setCloseUp = (isCloseUp) => {
    player.map.isCloseUp = isCloseUp;
    player.redraw();
  };
  /** @param {boolean} alignsByPlace */
  const setAlignsByPlace = (alignsByPlace) => {
    player.alignsByPlace = alignsByPlace;
    player.redraw();
  };
  return [
    { button: "zoom-in", keys: ["+", "="], run: () => player.zoom(2) },
    { button: "zoom-out", keys: ["-"], run: () => player.zoom(0.5) },
    { button: "zoom-all", keys: ["0"], run: () => player.zoom(zoomToAll) },
    { button: "all-channels", run: toggleAllChannels },
    { button: "map-route", run: () => setCloseUp(false) },
    { button: "map-close", run: () => setCloseUp(true) },
    { keys: ["m"], run: () => setCloseUp(!player.map.isCloseUp) },
    { button: "by-time", run: () => setAlignsByPlace(false) },
    { button: "by-place", run: () => setAlignsByPlace(true) },
  ];
}

/**
 * @param {Editor} editor
 * @returns {Command[]}
 */
function editCommands(editor) {
  return [
    { button: "quick-note", keys: ["t"], once: true, run: () => editor.beginNote() },
    { button: "quick-fault", keys: ["f"], once: true, run: () => editor.addQuickFault() },
  ];
}

/**
 * @param {Player} player
 * @param {number} steps How far to move in the menu of rates.
 */
function changeRate(player, steps) {
  rateMenu.selectedIndex = clamp(rateMenu.selectedIndex + steps, 0, rateMenu.length - 1);
  player.rate = Number(rateMenu.value);
}

/**
 * Starts the loop at the cursor. It keeps its end if that is later, and otherwise runs to the end of the drive.
 * @param {Player} player
 */
function startLoopHere(player) {
  const { t, loop } = player;
  const to = loop && loop.to > t ? loop.to : player.duration;
  player.setLoop(t, to);
}

/**
 * Ends the loop at the cursor. It keeps its start if that is earlier, and otherwise runs from the start of the drive.
 * @param {Player} player
 */
function endLoopHere(player) {
  const { t, loop } = player;
  const from = loop && loop.from < t ? loop.from : 0;
  player.setLoop(from, t);
}

/** @param {Player} player */
function toggleLoop(player) {
  if (player.loop) {
    player.clearLoop();
  } else {
    player.setLoop(player.t - loopBefore, player.t + loopAfter);
  }
}

/** @param {Command[]} commands */
function wireButtons(commands) {
  for (const command of commands) {
    // The buttons that align two drives are absent unless two are compared.
    const button = command.button ? document.getElementById(command.button) : null;
    button?.addEventListener("click", (event) => {
      command.run();
      // After a click of the mouse the button gives up the focus, so that Space plays instead of pressing it again.
      const isMouseClick = event.detail > 0;
      if (isMouseClick) button.blur();
    });
  }
}

/**
 * Returns a character in lower case, or the name of another key with "Shift+" before it if that is held.
 * @param {KeyboardEvent} event
 */
function keyName(event) {
  if (event.key.length === 1) return event.key.toLowerCase();
  return event.shiftKey ? `Shift+${event.key}` : event.key;
}

/**
 * Reports whether a key belongs to a dialog, to the element that has the focus, or to the browser.
 * @param {KeyboardEvent} event
 */
function isForSomethingElse(event) {
  if (event.defaultPrevented || document.querySelector("dialog[open]")) return true;
  const target = event.target instanceof Element ? event.target : document.body;
  if (target.matches("input:not(#scrub), select, textarea")) return true;
  if (event.key === " " && target.matches("button, summary")) return true;
  // Ctrl and Alt together are AltGr, which some keyboards need for "[" and "]".
  return event.metaKey || event.ctrlKey !== event.altKey;
}

/** @param {Command[]} commands */
function wireKeys(commands) {
  document.addEventListener("keydown", (event) => {
    if (isForSomethingElse(event)) return;
    const key = keyName(event);
    const command = commands.find((candidate) => candidate.keys?.includes(key));
    if (!command) return;
    event.preventDefault();
    if (!event.repeat || !command.once) command.run();
  });
}

/**
 * @param {Player} player
 * @param {Editor} editor
 */
export function wireControls(player, editor) {
  const commands = [...playbackCommands(player), ...viewCommands(player), ...editCommands(editor)];
  wireButtons(commands);
  wireKeys(commands);
  wirePointer(player, scrubber);
  rateMenu.addEventListener("change", () => {
    player.rate = Number(rateMenu.value);
  });
}

/**
 * Makes the controls show the player's state.
 * @param {Player} player
 */
export function showControls(player) {
  setText(find("#play", HTMLElement), player.isPlaying ? "Pause" : "Play");
  document.body.classList.toggle("live", player.isLive);
  document.body.classList.toggle("recording", player.drive.isRecording);
  const { label, sentence } = stageWords.get(player.stage) ?? { label: "", sentence: "" };
  setText(find("#now", HTMLElement), player.isFollowing ? label : "Back to now");
  find("#now", HTMLElement).classList.toggle("driving", player.stage === "driving");
  setText(find("#stage-note", HTMLElement), sentence);
  scrubber.max = String(player.duration);
  scrubber.value = String(player.t);
  const pressedByID = {
    "map-route": !player.map.isCloseUp,
    "map-close": player.map.isCloseUp,
    loop: player.loop !== undefined,
    now: player.isFollowing,
    "all-channels": player.showsAllChannels,
    "by-time": !player.alignsByPlace,
    "by-place": player.alignsByPlace,
  };
  for (const [id, isPressed] of Object.entries(pressedByID)) {
    document.getElementById(id)?.setAttribute("aria-pressed", String(isPressed));
  }
}
