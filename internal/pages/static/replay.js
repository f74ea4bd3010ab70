// The replay page: its buttons, keys, pointer and address, on one Player.

import { wireClip } from "./clip.js";
import { Debrief } from "./debrief.js";
import { find, setText } from "./dom.js";
import { Drive } from "./drive.js";
import { showEngine } from "./engine.js";
import { wireLinks } from "./links.js";
import { Player } from "./player.js";

const rate = find("#rate", HTMLSelectElement);
const scrub = find("#scrub", HTMLInputElement);

/** @param {unknown} error */
function report(error) {
  Object.assign(find("#trouble", HTMLElement), { hidden: false, textContent: error instanceof Error ? error.message : String(error) });
}

/** @param {Player} player */
function wireButtons(player) {
  const changeRate = (/** @type {number} */ by) => {
    rate.selectedIndex = Math.min(Math.max(rate.selectedIndex + by, 0), rate.length - 1);
    player.rate = Number(rate.value);
  };
  /** @param {() => void} change */
  const redrawn = (change) => () => {
    change();
    player.redraw();
  };
  /** @type {[string, string[], () => void][]} A button's id, its keys, and what they do. */
  const commands = [
    ["play", [" ", "k"], () => player.play(!player.playing)],
    ["back", ["ArrowLeft", ","], () => player.step(-1)],
    ["forward", ["ArrowRight", "."], () => player.step(1)],
    ["", ["Shift+ArrowLeft"], () => player.seek(player.t - 1)],
    ["", ["Shift+ArrowRight"], () => player.seek(player.t + 1)],
    ["", ["Home"], () => player.seek(0)],
    ["", ["End"], () => player.seek(player.duration)],
    ["previous", ["p"], () => player.skip(-1)],
    ["next", ["n"], () => player.skip(1)],
    ["", ["["], () => changeRate(-1)],
    ["", ["]"], () => changeRate(1)],
    ["loop-in", ["i"], () => player.setLoop(player.t, player.loop && player.loop[1] > player.t ? player.loop[1] : player.duration)],
    ["loop-out", ["o"], () => player.setLoop(player.loop && player.loop[0] < player.t ? player.loop[0] : 0, player.t)],
    ["loop", ["l"], () => (player.loop ? player.setLoop(0, 0) : player.setLoop(player.t - 3, player.t + 5))],
    ["zoom-in", ["+", "="], () => player.zoom(2)],
    ["zoom-out", ["-"], () => player.zoom(0.5)],
    ["zoom-all", ["0"], () => player.zoom(1e-9)],
    ["all-channels", [], redrawn(() => Object.assign(player, { allChannels: !player.allChannels }))],
    ["map-route", [], redrawn(() => Object.assign(player.map, { close: false }))],
    ["map-close", [], redrawn(() => Object.assign(player.map, { close: true }))],
    ["", ["m"], redrawn(() => Object.assign(player.map, { close: !player.map.close }))],
    ["by-time", [], redrawn(() => Object.assign(player, { byPlace: false }))],
    ["by-place", [], redrawn(() => Object.assign(player, { byPlace: true }))],
  ];
  for (const [id, , run] of commands) {
    document.getElementById(id)?.addEventListener("click", (event) => {
      run();
      if (event.detail > 0) document.getElementById(id)?.blur(); // after a mouse click, Space plays
    });
  }
  rate.addEventListener("change", () => changeRate(0));
  document.addEventListener("keydown", (event) => {
    const target = event.target instanceof Element ? event.target : document.body;
    if (document.querySelector("dialog[open]")) return;
    const typing = target.matches("input:not(#scrub), select, textarea") || (event.key === " " && target.matches("button, summary"));
    const plain = event.key.length === 1 ? event.key.toLowerCase() : (event.shiftKey ? "Shift+" : "") + event.key;
    const command = commands.find(([, keys]) => keys.includes(plain));
    if (!command || typing || event.metaKey || event.ctrlKey !== event.altKey) return; // both together are AltGr
    event.preventDefault();
    command[2]();
  });
}

/** @param {Player} player */
function wirePointer(player) {
  const { strips } = player;
  let anchor = 0;
  /** @param {PointerEvent} event */
  const drag = (event) =>
    event.shiftKey ? player.setLoop(anchor, strips.timeAt(event.clientX)) : player.seek(within(strips.timeAt(event.clientX)));
  const within = (/** @type {number} */ t) => Math.min(Math.max(t, strips.from + 1e-6), strips.to - 1e-6);
  strips.plots.addEventListener("pointerdown", (event) => {
    if (event.target instanceof HTMLButtonElement || event.button !== 0) return;
    anchor = strips.timeAt(event.clientX);
    strips.plots.setPointerCapture(event.pointerId);
    drag(event);
  });
  strips.plots.addEventListener("pointermove", (event) => strips.plots.hasPointerCapture(event.pointerId) && drag(event));
  strips.plots.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    player.zoom(Math.exp(-event.deltaY / 200), strips.timeAt(event.clientX));
  });
  scrub.addEventListener("input", () => player.seek(Number(scrub.value)));
}

let addressTimer = 0;

/**
 * Makes the controls show the player's state, and the address open at it.
 * @param {Player} player
 */
function reflect(player) {
  setText(find("#play", HTMLElement), player.playing ? "Pause" : "Play");
  Object.assign(scrub, { max: String(player.duration), value: String(player.t) });
  showEngine(player.drives[0], player.t);
  const { close, usuallyClose } = player.map;
  const pressed = {
    "map-route": !close,
    "map-close": close,
    loop: !!player.loop,
    "all-channels": player.allChannels,
    "by-time": !player.byPlace,
    "by-place": player.byPlace,
  };
  for (const [id, on] of Object.entries(pressed)) document.getElementById(id)?.setAttribute("aria-pressed", String(on));
  const url = new URL(location.href);
  const parts = {
    t: String(player.t),
    loop: player.loop?.map((t) => t.toFixed(3)).join("-"),
    align: player.byPlace ? "place" : "",
    map: close === usuallyClose ? "" : close ? "close" : "route",
  };
  for (const [name, value] of Object.entries(parts)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  const address = Object.assign(find("[name=back]", HTMLInputElement), { value: url.pathname + url.search });
  if (addressTimer) return; // browsers limit how often the address may change
  addressTimer = window.setTimeout(() => {
    addressTimer = 0;
    history.replaceState(null, "", address.value);
  }, 350);
}

async function start() {
  const panels = [...document.querySelectorAll("section.side")].filter((panel) => panel instanceof HTMLElement);
  const drives = await Promise.all(panels.map((panel) => Drive.load(panel.dataset.id ?? "")));
  /** @type {Player} */
  const player = new Player(drives, panels, () => {
    reflect(player);
    debrief.follow();
  });
  const debrief = new Debrief(player);
  const asked = new URLSearchParams(location.search);
  const [loopFrom, loopTo] = (asked.get("loop") ?? "").split("-").map(Number);
  player.byPlace = asked.get("align") === "place";
  if (asked.has("map")) player.map.close = asked.get("map") === "close";
  player.map.layout();
  player.view(0, player.duration);
  player.setLoop(loopFrom, loopTo);
  const { trim, fork } = drives[0].session;
  // Beside its original, a fork opens where the two part.
  player.seek(Number(asked.get("t") ?? (fork && fork.id === drives[1]?.id ? fork.t_us / 1e6 : trim?.start)) || 0);
  wireButtons(player);
  wirePointer(player);
  wireLinks(drives[0].id);
  const resized = new ResizeObserver(() => player.redraw());
  resized.observe(find("#stage", HTMLElement));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => player.redraw());
  await Promise.all([debrief.showJournal(), ...player.cameras.flat().map((camera) => camera.load())].map((step) => step.catch(report)));
  wireClip(player);
  document.body.classList.add("loaded");
}

start().catch(report);
