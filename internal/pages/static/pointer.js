// What a mouse, a finger or a pen does on the strips and on the slider above them. Times are in seconds.

import { clamp, microsecond } from "./numbers.js";

/** @import {Player} from "./player.js" */

// Scrolling this many pixels zooms by a factor of e.
const wheelPixelsPerZoom = 200;

// A finger moves the cursor once it has gone this far sideways. By then the browser has said whether it is scrolling.
const swipePixels = 20;

const mainButton = 0;

/** @param {Event} event */
function isOnPin(event) {
  return event.target instanceof HTMLButtonElement;
}

/**
 * Reports whether a touch has become a sideways swipe.
 * @param {PointerEvent} start
 * @param {PointerEvent} now
 */
function isSwipe(start, now) {
  const sideways = Math.abs(now.clientX - start.clientX);
  return sideways > swipePixels && sideways > Math.abs(now.clientY - start.clientY);
}

/**
 * @param {Player} player
 * @param {MouseEvent} event
 */
function seekToPointer(player, event) {
  const { strips } = player;
  // The cursor stays just inside the view, since the view would move if it left.
  player.seek(clamp(strips.timeAt(event.clientX), strips.from + microsecond, strips.to - microsecond));
}

/**
 * Makes a drag seek, or with Shift set the loop, and makes the wheel with Ctrl zoom.
 * @param {Player} player
 */
function wireMouse(player) {
  const { strips } = player;
  const { plots } = strips;
  let dragStart = 0;

  /** @param {PointerEvent} event */
  const drag = (event) => {
    if (event.shiftKey) {
      player.setLoop(dragStart, strips.timeAt(event.clientX));
    } else {
      seekToPointer(player, event);
    }
  };
  plots.addEventListener("pointerdown", (event) => {
    if (event.pointerType !== "mouse" || event.button !== mainButton || isOnPin(event)) return;
    dragStart = strips.timeAt(event.clientX);
    plots.setPointerCapture(event.pointerId);
    drag(event);
  });
  plots.addEventListener("pointermove", (event) => {
    if (event.pointerType === "mouse" && plots.hasPointerCapture(event.pointerId)) drag(event);
  });
  plots.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    player.zoom(Math.exp(-event.deltaY / wheelPixelsPerZoom), strips.timeAt(event.clientX));
  });
}

/**
 * Makes a tap or a sideways swipe seek. A touch does nothing when it lands, since it may be the start of a scroll.
 * @param {Player} player
 */
function wireTouch(player) {
  const { plots } = player.strips;
  /** @type {{start: PointerEvent, cursorBefore: number, isSwiping: boolean} | undefined} */
  let touch;

  plots.addEventListener("pointerdown", (event) => {
    if (!event.isPrimary) return;
    touch = event.pointerType === "mouse" ? undefined : { start: event, cursorBefore: player.t, isSwiping: false };
  });
  plots.addEventListener("pointermove", (event) => {
    const isHovering = event.buttons === 0;
    if (event.pointerId !== touch?.start.pointerId || isHovering) return;
    touch.isSwiping ||= isSwipe(touch.start, event);
    if (touch.isSwiping) seekToPointer(player, event);
  });
  // The browser cancels a touch that it takes for a scroll or a pinch, and sends a click only for a tap.
  plots.addEventListener("pointercancel", () => {
    if (touch?.isSwiping) player.seek(touch.cursorBefore);
    touch = undefined;
  });
  plots.addEventListener("click", (event) => {
    if (touch && !isOnPin(event)) seekToPointer(player, event);
  });
}

/**
 * Makes the slider seek. A browser moves a slider as soon as a finger lands on it, so that value is held back until
 * the touch has turned out not to be a scroll.
 * @param {Player} player
 * @param {HTMLInputElement} slider
 */
function wireSlider(player, slider) {
  /** @type {{start: PointerEvent, value?: number} | undefined} A touch that may still be a scroll. */
  let held;
  const release = () => {
    if (held?.value !== undefined) player.seek(held.value);
    held = undefined;
  };
  slider.addEventListener("input", () => {
    if (held) {
      held.value = slider.valueAsNumber;
      slider.valueAsNumber = player.t;
    } else {
      player.seek(slider.valueAsNumber);
    }
  });
  slider.addEventListener("pointerdown", (event) => {
    held = event.pointerType === "mouse" ? undefined : { start: event };
  });
  slider.addEventListener("pointermove", (event) => {
    if (held && isSwipe(held.start, event)) release();
  });
  slider.addEventListener("pointerup", release);
  slider.addEventListener("pointercancel", () => {
    held = undefined;
  });
}

/**
 * @param {Player} player
 * @param {HTMLInputElement} slider
 */
export function wirePointer(player, slider) {
  wireMouse(player);
  wireTouch(player);
  wireSlider(player, slider);
}
