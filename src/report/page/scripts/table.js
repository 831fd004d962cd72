// A table that sorts and searches.

import { button, clamp, html, whenSized } from "./dom.js";
import { count, counted, WRITERS } from "./figures.js";

/** @import {Table} from "./types.js" */

const FIRST_ROWS = 10;

export class TableView {
  /** @param {HTMLElement} home
   * @param {Table} table
   * @param {string[]} texts */
  constructor(home, table, texts) {
    this.table = table;
    this.texts = texts;
    this.order = table.rows.map((_, place) => place);
    this.isOpen = table.rows.length <= 2 * FIRST_ROWS;
    this.chosen = -1;
    /** Called with the position of a row that is chosen. Rows can be chosen if there is one.
     * @type {((place: number) => void)[]} */
    this.listeners = [];
    /** The positions of the columns that are not shown below the name. */
    this.shown = [...table.columns.keys()].filter((at) => !this.isBelow(at));
    this.heads = this.shown.map((at) => {
      const [title, format] = table.columns[at];
      return html(
        "th",
        { scope: "col", class: format },
        button(title, () => this.sort(at)),
      );
    });
    const label = `Search ${table.noun}s`;
    this.search = html("input", { type: "search", placeholder: label, "aria-label": label });
    this.search.addEventListener("input", () => this.draw());
    this.body = html("tbody");
    this.status = html("span", { class: "note", role: "status" });
    this.more = button("", () => {
      this.isOpen = !this.isOpen;
      this.draw();
    });
    const grid = html("table", {}, html("thead", {}, html("tr", {}, ...this.heads)), this.body);
    const region = { class: "scroll", tabindex: 0, role: "group", "aria-label": table.caption };
    this.scroll = html("div", region, grid);
    const tools = html("div", { class: "tools" }, this.search, this.status, this.more);
    tools.hidden = table.rows.length < 6;
    const hint = html("p", { class: "note" }, "Scroll the table sideways for more columns.");
    home.replaceChildren(tools, hint, this.scroll);
    this.draw();
    whenSized(this.scroll, (width) => {
      hint.hidden = grid.offsetWidth <= width + 1;
    });
  }

  /** @param {number} column */
  isBelow(column) {
    return ["under", "folded"].includes(this.table.columns[column][1]);
  }

  /** @param {number} place
   * @param {number} column */
  text(place, column) {
    const value = this.table.rows[place][column];
    if (value === null) return column === 0 ? "(unknown)" : "";
    return WRITERS[this.table.columns[column][1]]?.(value) ?? this.texts[value];
  }

  /** The position of a column, or -1.
   * @param {string} title */
  column(title) {
    return this.table.columns.findIndex(([own]) => own === title);
  }

  /** Numbers go from the largest down and texts from A, and the other way on a second press.
   * @param {number} column */
  sort(column) {
    const head = this.heads[this.shown.indexOf(column)];
    const isText = WRITERS[this.table.columns[column][1]] === undefined;
    const last = head.getAttribute("aria-sort");
    const ascends = last === null ? isText : last === "descending";
    for (const other of this.heads) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", ascends ? "ascending" : "descending");
    const { compare } = new Intl.Collator("en", { numeric: true });
    this.order.sort((first, second) => {
      const [a, b] = [this.table.rows[first][column], this.table.rows[second][column]];
      if (a === null || b === null)
        return Number(a === null) - Number(b === null) || first - second;
      const difference = isText ? compare(this.texts[a], this.texts[b]) : a - b;
      return (ascends ? difference : -difference) || first - second;
    });
    this.draw();
  }

  /** The rows that hold every word of the search in one of their texts. */
  found() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (words.length === 0) return this.order;
    const { columns } = this.table;
    const ofText = [...columns.keys()].filter((at) => WRITERS[columns[at][1]] === undefined);
    return this.order.filter((place) => {
      const all = ofText.map((at) => this.text(place, at).toLowerCase()).join("\n");
      return words.every((word) => all.includes(word));
    });
  }

  draw() {
    const found = this.found();
    const first = found.filter(
      (place, at) => this.isOpen || at < FIRST_ROWS || place === this.chosen,
    );
    this.body.replaceChildren(...first.map((place) => this.row(place)));
    const { caption, noun, rows } = this.table;
    const matches = `${count(found.length)} of ${counted(rows.length, noun)} on this page`;
    this.status.textContent = found === this.order ? caption : matches;
    this.more.hidden = found.length <= FIRST_ROWS || rows.length <= 2 * FIRST_ROWS;
    this.more.textContent = this.isOpen ? "Show fewer" : `Show all ${count(found.length)}`;
  }

  /** @param {number} place */
  row(place) {
    const name = this.text(place, 0);
    const canChoose = this.listeners.length > 0;
    const own = canChoose ? button(name, () => {}) : html("span", {}, name);
    const head = html("th", { scope: "row", class: "name" }, own);
    const row = html(
      "tr",
      { "data-row": place, class: place === this.chosen ? "chosen" : "" },
      head,
    );
    for (const [at, [title, format]] of this.table.columns.entries()) {
      const text = this.text(place, at);
      if (format === "under" && text) head.append(html("small", {}, text));
      if (format === "folded" && text)
        head.append(html("details", {}, html("summary", {}, title), text));
      if (at === 0 || this.isBelow(at)) continue;
      const cell = row.appendChild(html("td", { class: format }, text || "–"));
      const width = `width:${Math.round(clamp(this.table.rows[place][at] ?? 0, 0, 100))}%`;
      if (format === "share")
        cell.append(html("span", { class: "bar" }, html("i", { style: width })));
    }
    if (canChoose) row.addEventListener("click", () => this.choose(place));
    return row;
  }

  /** @param {(place: number) => void} listener */
  onChoice(listener) {
    this.listeners.push(listener);
    this.draw();
  }

  /** Marks a row, shows it if it was not shown, and tells the listeners.
   * @param {number} place */
  choose(place) {
    this.chosen = place;
    const find = () => this.body.querySelector(`[data-row="${place}"]`);
    if (find() === null) {
      this.search.value = "";
      this.draw();
    }
    const row = find();
    for (const other of this.body.children) other.classList.toggle("chosen", other === row);
    if (row instanceof HTMLElement) {
      // Only the table scrolls, so that the chart above it stays in view.
      const { scrollTop, clientHeight } = this.scroll;
      const below = row.offsetTop + row.offsetHeight - clientHeight;
      this.scroll.scrollTop = clamp(scrollTop, below, row.offsetTop - this.body.offsetTop);
    }
    for (const listener of this.listeners) listener(place);
  }
}
