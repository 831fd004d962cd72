// The time of each step, as a bar of its parts.

import { clamp, html, legend, readout, svg, whenSized, withArrows } from "./dom.js";
import { count, figure, ticks, time, unitOf } from "./figures.js";

/** @import {Steps} from "./types.js" */

/** @type {[style: string, title: string][]} */
const PARTS = [
  ["compute", "Compute"],
  ["communication", "Communication"],
  ["copy", "Copies"],
  ["idle", "Idle"],
];
const BARS = { left: 52, top: 8, bottom: 150, height: 188 };

/** @param {HTMLElement} home
 * @param {Steps} steps */
export function stepBars(home, { first, each, bars }) {
  const totals = bars.map(([, , parts]) => parts.reduce((sum, part) => sum + part, 0));
  const sorted = [...totals].sort((a, b) => a - b);
  // A warm-up may take a hundred times as long as a step, and would flatten the others.
  const tallest = Math.max(Math.min(sorted[sorted.length - 1], 10 * sorted[sorted.length >> 1]), 1);
  const [unit, size] = unitOf(tallest);
  const slots = bars[bars.length - 1][0] + 1;
  const [plot, mark] = [html("div"), svg("rect", { class: "ring" })];
  const details = readout("Point at a bar, tap it, or press the arrow keys.");
  const keys = legend(PARTS.filter((_, at) => bars.some(([, , parts]) => parts[at] > 0)));
  if (each > 1)
    keys.append(html("span", { class: "quiet" }, `Each bar is the mean of ${count(each)} steps.`));
  if (tallest < sorted[sorted.length - 1])
    keys.append(html("span", { class: "quiet" }, "Taller bars are cut off."));
  home.replaceChildren(plot, keys, details.element);

  const y = (/** @type {number} */ value) =>
    BARS.bottom - Math.min(value / tallest, 1) * (BARS.bottom - BARS.top);
  const pitch = () => Math.min((plot.clientWidth - BARS.left - 8) / slots, 90);
  whenSized(plot, (width) => {
    const chart = svg("svg", { height: BARS.height, "aria-hidden": "true" });
    const right = BARS.left + slots * pitch();
    for (const value of ticks(0, tallest, 4)) {
      const label = svg(
        "text",
        { x: BARS.left - 5, y: y(value) + 4, "text-anchor": "end" },
        figure(value / size),
      );
      chart.append(svg("line", { x1: BARS.left, x2: right, y1: y(value), y2: y(value) }), label);
    }
    for (const [slot, , parts] of bars) {
      let reached = 0;
      for (const [at, part] of parts.entries()) {
        const box = { x: BARS.left + slot * pitch(), width: 0.85 * pitch(), y: y(reached + part) };
        chart.append(svg("rect", { class: PARTS[at][0], height: y(reached) - box.y, ...box }));
        reached += part;
      }
    }
    const middle = { "text-anchor": "middle" };
    for (const number of ticks(first, first + slots * each - 1, width / 90)) {
      const x = BARS.left + ((number - first) / each + 0.42) * pitch();
      chart.append(svg("text", { x, y: BARS.bottom + 14, ...middle }, count(number)));
    }
    chart.append(
      svg("text", { x: (BARS.left + right) / 2, y: BARS.height - 5, ...middle }, "Step"),
      svg(
        "text",
        { x: -BARS.bottom / 2, y: 11, transform: "rotate(-90)", ...middle },
        `Time (${unit})`,
      ),
      mark,
    );
    mark.setAttribute("width", "0");
    plot.replaceChildren(chart);
  });

  let chosen = 0;
  const tell = (/** @type {number} */ place) => {
    chosen = clamp(place, 0, bars.length - 1);
    const [slot, kind, parts] = bars[chosen];
    const from = first + slot * each;
    const name = each > 1 ? `${count(each)} steps from step ${count(from)}` : `Step ${count(from)}`;
    const facts = parts.map((part, at) => part > 0 && `${PARTS[at][1]}: ${time(part)}`);
    details.show(name, [time(totals[chosen]), `Kind: ${kind}`, ...facts]);
    const top = y(totals[chosen]);
    const box = {
      x: BARS.left + slot * pitch(),
      width: 0.85 * pitch(),
      y: top,
      height: BARS.bottom - top,
    };
    for (const [key, value] of Object.entries(box)) mark.setAttribute(key, String(value));
  };
  for (const kind of /** @type {const} */ (["mousemove", "click"])) {
    plot.addEventListener(kind, (event) => {
      const slot = Math.floor(
        (event.clientX - plot.getBoundingClientRect().left - BARS.left) / pitch(),
      );
      tell(bars.filter(([own]) => own < slot).length);
    });
  }
  withArrows(plot, "The time of each step. The arrow keys go from bar to bar.", (by) =>
    tell(chosen + by),
  );
}
