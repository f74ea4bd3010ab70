// Draws derived channels in the replay: those of the session's rules, and expressions that the user types.

import { callAPI } from "./api.js";
import { Curve } from "./curve.js";
import { addElement, find, messageOf } from "./dom.js";

/** @import {CurveJSON} from "./curve.js" */
/** @import {Drive} from "./drive.js" */
/** @import {Player} from "./player.js" */

export class DerivedStrips {
  /** @param {Player} player */
  constructor(player) {
    this.player = player;
    const query = new URLSearchParams(location.search);
    /** The expressions that are drawn. The page's address keeps them. */
    this.expressions = query.getAll("expr");
    this.study = query.get("study") ?? "";
    /** Says what the curves that were last asked for depend on. */
    this.askedFor = "";
    /** Counts the requests, so that a late answer does not replace a newer one. */
    this.requests = 0;

    const form = find("#derive", HTMLFormElement);
    this.field = find("input", HTMLInputElement, form);
    this.status = find("[role=status]", HTMLElement, form);
    this.list = find(".drawn", HTMLElement, form);
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      const typed = this.field.value.trim();
      if (await this.draw([...new Set([...this.expressions, typed])])) this.field.value = "";
    });
  }

  /** Fetches the curves again if an edit or a seal may have changed them. */
  async refresh() {
    const key = this.player.drives
      .map((drive) => [drive.edition, drive.session.inputs.edits, drive.isRecording])
      .join();
    if (key === this.askedFor) return;
    this.askedFor = key;
    if (await this.draw(this.expressions)) return;

    // The address has a mistake. It is left in the field to be mended, and the rules' own channels are drawn.
    const reason = this.status.textContent;
    this.field.value ||= this.expressions.at(-1) ?? "";
    if (this.expressions.length > 0) await this.draw([]);
    this.status.textContent = reason;
  }

  /**
   * Draws some expressions in place of the last ones, and returns whether it could.
   * @param {string[]} expressions
   */
  async draw(expressions) {
    const request = ++this.requests;
    const { drives } = this.player;
    const outcomes = await Promise.allSettled(drives.map((drive) => this.fetchCurves(drive, expressions)));
    if (request !== this.requests) return true;
    // The drive that is compared with may lack a channel, and then it has no such curve.
    if (outcomes[0].status === "rejected") {
      this.status.textContent = messageOf(outcomes[0].reason).replace(/^expr: /, "");
      return false;
    }
    const isWaiting = drives[0].isRecording && expressions.length > 0;
    this.status.textContent = isWaiting ? "Expressions are drawn when the drive has ended." : "";
    this.expressions = expressions;
    this.showExpressions();

    const curves = outcomes.map((outcome) => (outcome.status === "fulfilled" ? outcome.value : []));
    const hasAny = curves.flat().length > 0 || drives.some((drive) => drive.derived.size > 0);
    if (hasAny)
      this.player.showDerived(curves.map((list) => new Map(list.map((json) => [json.channel, new Curve(json)]))));
    return true;
  }

  /**
   * @param {Drive} drive
   * @param {string[]} expressions
   * @returns {Promise<CurveJSON[]>}
   */
  async fetchCurves(drive, expressions) {
    if (drive.isRecording) return [];
    const query = new URLSearchParams(expressions.map((text) => ["expr", text]));
    if (this.study) query.set("study", this.study);
    const { curves } = await callAPI(`/sessions/${drive.id}/derived?${query}`);
    return curves;
  }

  /** Lists the expressions, each with a button that removes it, and puts them in the address. */
  showExpressions() {
    const url = new URL(location.href);
    const wasInAddress = url.searchParams.has("expr");
    url.searchParams.delete("expr");
    this.list.replaceChildren();
    for (const text of this.expressions) {
      url.searchParams.append("expr", text);
      const button = addElement(this.list, "button", "button", `${text} ✕`);
      button.type = "button";
      button.ariaLabel = `Remove ${text}`;
      button.addEventListener("click", () => this.draw(this.expressions.filter((other) => other !== text)));
    }
    if (wasInAddress || this.expressions.length > 0) history.replaceState(null, "", url);
  }
}
