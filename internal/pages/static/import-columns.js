// The table of a file's columns, in which each can be corrected.

import { addElement, find } from "./dom.js";
import { inSpeedUnit, noValue, speedUnit } from "./format.js";
import { countOf, formatRange, quantityLabel, unitLabel } from "./import-words.js";

/** @typedef {import("./import-api.js").FileColumn} FileColumn */
/** @typedef {{name: string, unit: string, sign: "" | "plain" | "reversed"}} Correction */
/** @typedef {{name: string, units: Record<string, number> | null}} Quantity */

/** @type {Quantity[]} */
const quantities = JSON.parse(find("#import", HTMLElement).dataset.quantities ?? "[]");

/** The name that keeps a column as a channel or a state of the user's own. */
const ownName = "own";

/** In a file with more columns than this, those that are not read are folded away. */
const fewColumns = 12;

export class ColumnTable {
  /** @type {Map<number, Correction>} By position, oldest first, since a later one wins. */
  corrections = new Map();
  /** @type {Map<number, ColumnRow>} */
  #rows = new Map();
  /** @type {FileColumn[]} */
  #columns = [];
  #canFold = false;

  /**
   * @param {HTMLFormElement} form
   * @param {() => void} onCorrected
   */
  constructor(form, onCorrected) {
    this.table = find(".file-columns", HTMLTableElement, form);
    this.unread = find(".unread", HTMLElement, form);
    this.showUnread = find("input", HTMLInputElement, this.unread);
    this.showUnread.addEventListener("change", () => this.#draw());
    this.onCorrected = onCorrected;
  }

  /** Returns the corrections as the API takes them. */
  parameters() {
    return [...this.corrections].map(([position, c]) => `${position}:${c.name}:${c.unit}:${c.sign}`);
  }

  /** @param {import("./import-api.js").Reading} reading */
  show(reading) {
    const isMapped = reading.mapped.length > 0;
    // A file that is refused before any column is read shows what the user has said so far.
    this.#columns = isMapped ? reading.columns : reading.columns.map((column) => this.#asCorrected(column));
    this.#canFold = isMapped && reading.columns.length > fewColumns;
    this.#draw();
  }

  /** @param {FileColumn} column */
  #asCorrected(column) {
    const correction = this.corrections.get(column.position);
    if (!correction) return column;
    return {
      ...column,
      read_as: correction.name,
      unit: correction.unit,
      scale: correction.sign === "reversed" ? -1 : 1,
    };
  }

  /** Changes the rows in place, so that the control that has the focus keeps it. */
  #draw() {
    const body = this.table.tBodies[0];
    if (this.#rows.size !== this.#columns.length) {
      this.#rows.clear();
      body.replaceChildren();
    }
    const folds = this.#canFold && !this.showUnread.checked;
    for (const column of this.#columns) {
      const position = column.position;
      const row = this.#rows.get(position) ?? new ColumnRow(body, (change) => this.#correct(position, change));
      this.#rows.set(position, row);
      row.element.hidden = folds && column.read_as === "" && !this.corrections.has(position);
      if (!row.element.hidden) row.show(column);
    }
    const unread = this.#columns.filter((column) => column.read_as === "").length;
    this.table.hidden = this.#columns.length === 0;
    this.unread.hidden = !this.#canFold || unread === 0;
    find("span", HTMLElement, this.unread).textContent = `Also show what is not read (${countOf(unread, "column")})`;
  }

  /**
   * @param {number} position
   * @param {Partial<Correction>} change
   */
  #correct(position, change) {
    /** @type {Correction} */
    const untouched = { name: this.#columns[position - 1].read_as, unit: "", sign: "" };
    // A unit and a sign belong to what the column was read as.
    const before = change.name === undefined ? (this.corrections.get(position) ?? untouched) : untouched;
    this.corrections.delete(position);
    this.corrections.set(position, { ...before, ...change });
    this.onCorrected();
  }
}

class ColumnRow {
  /**
   * @param {HTMLElement} body
   * @param {(change: Partial<Correction>) => void} correct
   */
  constructor(body, correct) {
    this.element = addElement(body, "tr");
    this.title = addElement(this.element, "th");
    this.title.scope = "row";
    this.range = addElement(this.element, "td", "range");
    this.readAs = addElement(addElement(this.element, "td"), "select", "read-as");
    this.unit = addElement(addElement(this.element, "td"), "select", "unit");
    this.reversed = addElement(addElement(this.element, "td"), "input", "reversed");
    this.reversed.type = "checkbox";

    this.readAs.addEventListener("change", () => correct({ name: this.readAs.value }));
    this.unit.addEventListener("change", () => correct({ unit: this.unit.value }));
    this.reversed.addEventListener("change", () => correct({ sign: this.reversed.checked ? "reversed" : "plain" }));
  }

  /** @param {FileColumn} column */
  show(column) {
    const title = column.title || `Column ${column.position}`;
    // Another road user's column has a name such as "lorry.speed".
    const quantity = quantities.find((q) => q.name === column.read_as.split(".").at(-1));
    this.element.classList.toggle("not-read", column.read_as === "");
    this.title.textContent = title;
    this.title.prepend(
      Object.assign(document.createElement("span"), { className: "note", textContent: `${column.position} ` }),
    );
    this.#showRange(column, quantity);

    setChoices(this.readAs, quantityChoices(column), column.read_as);
    this.readAs.ariaLabel = `Read ${title} as`;

    const units = Object.keys(quantity?.units ?? {});
    const isStated = !column.assumed && units.includes(column.unit);
    /** @type {[string, string][]} */
    const unitChoices = units.map((unit) => [unit, unitLabel(unit)]);
    if (!isStated) unitChoices.unshift(["", unstatedUnitLabel(column)]);
    setChoices(this.unit, unitChoices, isStated ? column.unit : "");
    this.unit.ariaLabel = `The unit of ${title}`;
    this.unit.classList.toggle("assumed", column.assumed);
    const isTimeInText = column.read_as === "time" && column.low === null;
    this.unit.hidden = units.length < 2 || isTimeInText;

    this.reversed.checked = column.scale < 0;
    this.reversed.ariaLabel = `Reverse the sign of ${title}`;
    this.reversed.hidden = units.length === 0 || column.read_as === "time";
  }

  /**
   * @param {FileColumn} column
   * @param {Quantity | undefined} quantity
   */
  #showRange(column, quantity) {
    const { low, high } = column;
    if (low === null || high === null) {
      this.range.textContent = column.example || noValue;
      return;
    }
    this.range.textContent = formatRange(low, high);

    // A speed in the wrong unit shows best in the one that the user knows.
    const factor = quantity?.units?.[column.unit];
    const isPlain = column.unit === speedUnit && column.scale === 1 && column.offset === 0;
    if (!factor || !quantity?.units?.["km/h"] || isPlain) return;
    const convert = (/** @type {number} */ value) => inSpeedUnit((value * column.scale + column.offset) * factor);
    addElement(this.range, "span", "note below", `which is ${formatRange(convert(low), convert(high))} ${speedUnit}`);
  }
}

/**
 * @param {FileColumn} column
 * @returns {[string, string][]}
 */
function quantityChoices(column) {
  /** @type {[string, string][]} */
  const known = quantities.map((q) => [q.name, quantityLabel(q.name)]);
  const isKnown = quantities.some((q) => q.name === column.read_as);
  const hasOtherName = !isKnown && column.read_as !== "" && column.read_as !== ownName;
  /** @type {[string, string]} */
  const other = hasOtherName
    ? [column.read_as, quantityLabel(column.read_as)]
    : [ownName, "Something else, kept as it is"];
  return [["", "Not read"], ...known, other];
}

/** @param {FileColumn} column */
function unstatedUnitLabel(column) {
  if (column.unit === "") return "As the file says";
  return column.assumed ? `${unitLabel(column.unit)} (assumed)` : unitLabel(column.unit);
}

/**
 * @param {HTMLSelectElement} select
 * @param {[string, string][]} choices Values with their labels.
 * @param {string} chosen
 */
function setChoices(select, choices, chosen) {
  select.replaceChildren(...choices.map(([value, label]) => new Option(label, value)));
  select.value = chosen;
}
