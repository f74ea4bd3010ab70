// What the pages say of a drive in progress that is not simply being driven.

export const lateWords =
  "The drive has ended, but its end is not saved yet. A simulator that was stopped sends it when it next runs.";

/** The words for each stage on the replay page: a label for the button that follows the drive, and a sentence. */
export const stageWords = new Map([
  ["driving", { label: "● Live", sentence: "" }],
  ["paused", { label: "Paused", sentence: "The simulator has stopped sending. It may be paused, or switched off." }],
  ["unheard", { label: "No signal", sentence: "The server does not hear from this drive's simulator." }],
  ["saving", { label: "Saving", sentence: "" }],
  ["late", { label: "Ended", sentence: lateWords }],
  ["offline", { label: "No signal", sentence: "" }],
]);
