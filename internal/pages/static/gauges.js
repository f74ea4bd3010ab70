// The wheel, the pedals and the speed, in the SVG of the template "gauges".

import { find, perMps, setText, speedUnit } from "./dom.js";

/**
 * @param {ParentNode} root
 * @param {(channel: string) => number | undefined} value
 * @param {(state: string) => string | undefined} state
 */
export function showGauges(root, value, state) {
  /** @param {string} name */
  const part = (name) => find(`.gauges .${name}`, SVGElement, root);
  const steering = value("steering");
  part("wheel").style.setProperty("--turn", `${-(steering ?? 0)}deg`); // left is positive
  part("wheel").classList.toggle("unknown", steering === undefined);
  for (const pedal of ["brake", "throttle"]) {
    part(pedal).style.setProperty("--pressed", String(Math.min(Math.max(value(pedal) ?? 0, 0), 1)));
  }
  const speed = value("speed");
  setText(part("speed"), speed === undefined ? "–" : Math.abs(speed * perMps).toFixed(0));
  setText(part("unit"), speedUnit);
  setText(part("gear"), gearName(state("gear") ?? "–"));
  for (const side of ["left", "right"]) {
    part(side).classList.toggle("on", [side, "hazard"].includes(state("turn_signal") ?? ""));
  }
}

/** @param {string} gear */
export function gearName(gear) {
  if (gear === "-1") return "R";
  return gear === "0" ? "N" : gear;
}
