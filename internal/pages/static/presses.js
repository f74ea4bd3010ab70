// Makes a double click, a double tap or a held key on a button that edits count as one press. An edit moves the page's
// lists, so the second press would land on the button of something else.

const editButtons = ".edits button";

// Not every browser counts taps, so one that is this soon and this near to the last is a repeat too.
const doubleTapMilliseconds = 500;
const doubleTapPixels = 30;

/**
 * @param {MouseEvent} first
 * @param {MouseEvent} second
 */
function isDoubleTap(first, second) {
  const pixels = Math.hypot(second.clientX - first.clientX, second.clientY - first.clientY);
  return second.timeStamp - first.timeStamp < doubleTapMilliseconds && pixels < doubleTapPixels;
}

/** @param {Event} event */
function isOnEditButton(event) {
  return event.target instanceof Element && event.target.closest(editButtons) !== null;
}

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

export function ignoreRepeatedPresses() {
  /** @type {MouseEvent | undefined} The latest click that counted, if it was on a button that edits. */
  let editClick;
  let isTouch = false;

  /** @param {PointerEvent} event */
  const onPointerDown = (event) => {
    isTouch = event.pointerType === "touch";
  };
  /** @param {MouseEvent} event */
  const onClick = (event) => {
    const isFromKeyboard = event.detail === 0;
    if (isFromKeyboard) return;
    if (editClick && (event.detail > 1 || (isTouch && isDoubleTap(editClick, event)))) {
      swallow(event);
      return;
    }
    editClick = isOnEditButton(event) ? event : undefined;
  };
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => {
    if (event.repeat && event.key === "Enter" && isOnEditButton(event)) swallow(event);
  };
  document.addEventListener("pointerdown", onPointerDown, { capture: true });
  document.addEventListener("click", onClick, { capture: true });
  document.addEventListener("keydown", onKeyDown, { capture: true });
}
