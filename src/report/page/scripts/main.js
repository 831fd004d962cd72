// Brings the page's tables and charts to life.

import { choices, html } from "./dom.js";
import { flameGraph } from "./flame.js";
import { roofline } from "./roofline.js";
import { stepBars } from "./steps.js";
import { TableView } from "./table.js";
import { Timeline } from "./timeline.js";

/** @import {Counters, Data, Scope} from "./types.js" */

/** @type {Data} */
const data = JSON.parse(document.getElementById("data")?.textContent ?? "");

/** @param {string} selector
 * @param {ParentNode} within */
function elements(selector, within = document) {
  return [...within.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);
}

/** By the numbers of their tables. */
const tableViews = new Map(
  elements("[data-table]").map((home) => {
    const number = Number(home.dataset.table);
    return [number, new TableView(home, data.tables[number], data.texts)];
  }),
);

/** @param {HTMLElement} section
 * @param {Scope} scope */
function drawScope(section, scope) {
  const origin = scope.views[0]?.isStep ? "the step began" : "the first GPU work";
  for (const home of elements("[data-chart=timeline]", section))
    new Timeline(home, scope.views, data.texts, origin);
  for (const home of elements("[data-chart=flame]", section))
    flameGraph(home, scope.flame, data.texts);
  const operators = tableViews.get(scope.operators ?? -1);
  for (const home of elements("[data-chart=roofline]", section))
    operators && roofline(home, operators, scope.peaks);
}

/** One is shown at a time, and drawn when it first is. */
function showScopes() {
  const sections = elements(".scope");
  const drawn = new Set();
  const choose = (/** @type {number} */ place) => {
    for (const [at, section] of sections.entries()) section.hidden = at !== place;
    if (!drawn.has(place)) drawScope(sections[place], data.scopes[place]);
    drawn.add(place);
  };
  if (sections.length > 1) {
    const titles = sections.map((it) => it.dataset.title ?? "");
    sections[0].before(
      html(
        "nav",
        { class: "tools tabs", "aria-label": "What to show" },
        ...choices(titles, choose),
      ),
    );
  }
  if (sections.length > 0) choose(0);
}

/** The speed of light is that of the chosen kernel.
 * @param {Counters} counters */
function showCounters({ table, peaks, lights }) {
  const [view, [light]] = [tableViews.get(table), elements("#light")];
  if (!view) return;
  for (const home of elements("#counters [data-chart=roofline]")) roofline(home, view, peaks);
  view.onChoice((place) => {
    const [number, home] = [lights[place], html("div", { class: "table" })];
    light.replaceChildren(
      html("h3", {}, "Speed of light ", html("small", {}, `of ${view.text(place, 0)}`)),
      home,
    );
    if (typeof number === "number")
      return void new TableView(home, data.tables[number], data.texts);
    const why =
      number === null
        ? "Its counters give none of these figures."
        : `This page has it for the first ${lights.length} kernels.`;
    home.append(html("p", { class: "note" }, why));
  });
  view.choose(0);
}

if (data.counters) showCounters(data.counters);
showScopes();
for (const home of elements("[data-chart=steps]")) data.steps && stepBars(home, data.steps);
