// The wheel, the pedals, the speed, the gear and the signals, in the SVG of the template "gauges".

import { find, setText } from "./dom.js";
import { formatState, inSpeedUnit, noValue, speedUnit } from "./format.js";
import { clamp } from "./numbers.js";

/**
 * @param {ParentNode} root What holds the gauges.
 * @param {(channel: string) => number | undefined} valueFor
 * @param {(state: string) => string | undefined} stateFor
 */
export function showGauges(root, valueFor, stateFor) {
  /** @param {string} name */
  const gauge = (name) => find(`.gauges .${name}`, SVGElement, root);

  // Steering is positive to the left, and CSS turns to the right.
  const steering = valueFor("steering");
  gauge("wheel").style.setProperty("--turn", `${-(steering ?? 0)}deg`);
  gauge("wheel").classList.toggle("unknown", steering === undefined);

  for (const pedal of ["brake", "throttle"]) {
    const pressed = clamp(valueFor(pedal) ?? 0, 0, 1);
    gauge(pedal).style.setProperty("--pressed", String(pressed));
  }

  const speed = valueFor("speed");
  setText(gauge("speed"), speed === undefined ? noValue : Math.abs(inSpeedUnit(speed)).toFixed(0));
  setText(gauge("unit"), speedUnit);
  setText(gauge("gear"), formatState("gear", stateFor("gear") ?? noValue));

  const signal = stateFor("turn_signal");
  for (const side of ["left", "right"]) {
    gauge(side).classList.toggle("on", signal === side || signal === "hazard");
  }
}
