// Says why the server refused a form, in the form's own words. The API's messages are for programs, and name the
// fields of a request.

import { isConflict } from "./api.js";
import { messageOf } from "./dom.js";

/**
 * Messages that a form puts in another way. $1 stands for what the pattern's first group matched.
 * @type {[RegExp, string][]}
 */
const rewordings = [
  [/^\w+\.end: is before t$/, "“Until” must not be earlier than “At”"],
  [/^trim\.end: must be after start$/, "“End” must be later than “Start”"],
  [/^correct_event\.value: gear .*/s, "A gear is R, N, or a number from 1 to 99"],
  [/^correct_event\.value: turn_signal .*/s, "The turn signal is off, left, right or hazard"],
  [/^\S+: must be at most 16 KiB.*/s, "The text is too long: the limit is 16 KiB"],
  [
    /^sync\[\d+\]: .* later than (\S+) s of the video and (\S+) s of the session$/,
    "Each sync point must be within 7 days, and later than the offset or the point before it, which is $1=$2",
  ],
  [/^frame_rate: .*/s, "“Frames a second” must be from 0.01 to 1000"],
  [/^offset(_s)?: .*/s, "“Offset” must be within 7 days"],
  [/^the video's name /, "“Camera”: "],
  [/^author: /, "“Your name”: "],
  [/^the session has no (video|attachment) "(.*)"$/, "Someone has removed or renamed the $1 $2"],
];

/**
 * Returns the first words of the label of a form's input, such as "Start" for "Start, in seconds".
 * @param {HTMLFormElement | undefined} form
 * @param {string} name
 */
function labelOf(form, name) {
  const input = form?.elements.namedItem(name);
  const label = input instanceof Element ? input.closest("label") : null;
  return label?.firstChild?.textContent?.split(",")[0].trim();
}

/**
 * @param {string} message
 * @param {HTMLFormElement | undefined} form
 */
function reword(message, form) {
  const known = rewordings.find(([pattern]) => pattern.test(message));
  if (known) return message.replace(known[0], known[1]);

  const aboutField = /^(?:\w+\.)?(\w+): (.*)$/s.exec(message);
  if (aboutField) {
    const [, field, reason] = aboutField;
    const label = labelOf(form, field);
    return label ? `“${label}”: ${reason}` : reason;
  }
  // These name a state, or a kind of fault or of mark, which the page shows with spaces.
  const namesKind = /^(there is no ".*" (fault|mark) at|the change of|\w+ does not change at) /.test(message);
  return namesKind ? message.replaceAll("_", " ") : message;
}

/**
 * Returns an error that says, in whole sentences, why a request was not saved.
 * @param {unknown} error
 * @param {HTMLFormElement} [form] The form that made the request.
 */
export function explainRefusal(error, form) {
  if (isConflict(error)) return new Error(`Not saved. ${messageOf(error)} To override that, press the button again.`);
  const words = reword(messageOf(error), form);
  const sentence = words.charAt(0).toUpperCase() + words.slice(1);
  return new Error(`Not saved. ${sentence.replace(/\.?$/, ".")}`);
}
