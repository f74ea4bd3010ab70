// The menu from which one of the editor's forms takes the fault, the mark or the event that it acts on.

import { targetsOf } from "./edits.js";
import { formatTime } from "./format.js";

/** @import {Drive} from "./drive.js" */
/** @import {Target} from "./edits.js" */

/**
 * Returns the seconds between a time and a target. It is 0 during the target.
 * @param {Target} target
 * @param {number} t
 */
function distanceTo(target, t) {
  return Math.max(target.t - t, t - target.end, 0);
}

export class TargetMenu {
  /**
   * @param {HTMLSelectElement} menu
   * @param {string} kind The kind of edit that its form makes.
   * @param {Drive} drive
   */
  constructor(menu, kind, drive) {
    this.menu = menu;
    this.kind = kind;
    this.drive = drive;
    /** @type {Target[]} */
    this.targets = [];
    /** The value of the target that is selected, even if someone has removed it since. */
    this.value = "";
    /** Whether the user chose that target. If not, it is the one that was nearest to the cursor. */
    this.isChosen = false;
    menu.addEventListener("change", () => this.choose(menu.value));
    this.refresh();
  }

  /** Lists the targets as they are now. If the selected one has gone, no other takes its place unasked. */
  refresh() {
    const targets = targetsOf(this.kind, this.drive);
    // New options would close the menu if it is open.
    if (this.menu.length > 0 && JSON.stringify(targets) === JSON.stringify(this.targets)) return;
    this.targets = targets;
    this.menu.replaceChildren();
    for (const { t, text, value } of targets) {
      this.menu.add(new Option(`${formatTime(t, 1)} ${text}`, value));
    }
    if (targets.length === 0) this.menu.add(new Option("There are none", ""));
    this.menu.value = this.value;
  }

  /** @param {string} value */
  choose(value) {
    this.isChosen = true;
    this.value = value;
    this.menu.value = value;
  }

  /**
   * Selects the target that is nearest to a time. Of several that are under way then, it takes the latest to begin.
   * @param {number} t
   */
  selectNearest(t) {
    const nearestFirst = this.targets.toSorted((a, b) => distanceTo(a, t) - distanceTo(b, t) || b.t - a.t);
    this.isChosen = false;
    this.value = nearestFirst[0]?.value ?? "";
    if (this.menu.value !== this.value || this.value === "") this.menu.value = this.value;
  }

  /**
   * Reports whether a time is in some target, and not in the selected one.
   * @param {number} t
   */
  isInAnother(t) {
    const current = this.targets.filter((target) => distanceTo(target, t) === 0);
    return current.length > 0 && !current.some((target) => target.value === this.value);
  }
}
