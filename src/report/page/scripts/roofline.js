// A table's rows as points under the GPU's peaks. A point and its row choose each other.

import { clamp, html, legend, readout, svg, whenSized, withArrows } from "./dom.js";
import { figure } from "./figures.js";

/** @import {TableView} from "./table.js" */
/** @import {Peaks} from "./types.js" */
/** @typedef {{place: number, intensity: number, rate: number, x: number, y: number}} Point */

const PLOT = { left: 58, right: 12, top: 16, bottom: 40 };

/** A logarithmic axis around some positive values, from one pixel to another.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to */
function logAxis(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values)) - 0.1);
  const high = Math.ceil(Math.log10(Math.max(...values)) + 0.2);
  const step = Math.ceil((high - low) / Math.max(2, Math.abs(to - from) / 50));
  const length = Math.floor((high - low) / step) + 1;
  return {
    low: 10 ** low,
    high: 10 ** high,
    ticks: Array.from({ length }, (_, at) => 10 ** (low + at * step)),
    at: (/** @type {number} */ value) =>
      from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/** Types with the same peak share a roof. The highest comes first.
 * @param {Peaks} peaks */
function computeRoofs(peaks) {
  const types = Object.entries(peaks).filter(([name, peak]) => name !== "memory" && peak > 0);
  const heights = [...new Set(types.map(([, peak]) => peak))].sort((a, b) => b - a);
  const names = (/** @type {number} */ height) =>
    types.filter((it) => it[1] === height).map((it) => it[0]);
  return heights.map((height) => ({ height, name: names(height).join(", ") }));
}

/** Draws the axes and the roofs, and gives each point its pixel.
 * @param {Point[]} points
 * @param {Peaks} peaks
 * @param {number} width
 * @param {number} height */
function rooflineFrame(points, peaks, width, height) {
  const [roofs, memory] = [computeRoofs(peaks), peaks.memory ?? 0];
  const [right, bottom] = [width - PLOT.right, height - PLOT.bottom];
  const ridges = memory > 0 ? roofs.map((it) => it.height / memory) : [];
  const x = logAxis([...points.map((it) => it.intensity), ...ridges], PLOT.left, right);
  const y = logAxis(
    [...points.map((it) => it.rate), ...roofs.map((it) => it.height)],
    bottom,
    PLOT.top,
  );
  const chart = svg("svg", { height, "aria-hidden": "true" });
  /** @type {(text: string, x: number, y: number, anchor: string, more?: Record<string, string>) => void} */
  const write = (text, x, y, anchor, more = {}) =>
    chart.append(svg("text", { x, y, "text-anchor": anchor, ...more }, text));
  const tick = (/** @type {number} */ value) =>
    value >= 1e-3 && value < 1e6 ? figure(value) : value.toExponential(0);
  for (const value of x.ticks) {
    chart.append(svg("line", { x1: x.at(value), x2: x.at(value), y1: PLOT.top, y2: bottom }));
    write(tick(value), x.at(value), bottom + 15, x.at(value) > right - 9 ? "end" : "middle");
  }
  for (const value of y.ticks) {
    chart.append(svg("line", { x1: PLOT.left, x2: right, y1: y.at(value), y2: y.at(value) }));
    write(tick(value), PLOT.left - 5, y.at(value) + 4, "end");
  }
  write("FLOPs for each byte of memory traffic", (PLOT.left + right) / 2, height - 6, "middle");
  write("TFLOP/s", -bottom / 2, 11, "middle", { transform: "rotate(-90)" });
  const [from, to] = [
    Math.max(x.low, y.low / memory),
    Math.min(x.high, (roofs[0]?.height ?? y.high) / memory),
  ];
  if (memory > 0 && from < to) {
    const slope = { x1: x.at(from), y1: y.at(from * memory), x2: x.at(to), y2: y.at(to * memory) };
    chart.append(svg("line", { class: "roof", ...slope }));
    write(`Slope: memory, ${figure(1000 * memory)} GB/s`, PLOT.left + 6, 11, "start", {
      class: "tag",
    });
  }
  let reached = PLOT.top - 4;
  for (const { height: peak, name } of roofs) {
    const x1 = memory > 0 ? x.at(peak / memory) : PLOT.left;
    chart.append(svg("line", { class: "roof", x1, x2: right, y1: y.at(peak), y2: y.at(peak) }));
    reached = Math.max(reached + 12, y.at(peak) - 7);
    write(`${name}: ${figure(peak)}`, right - 3, reached, "end", { class: "tag" });
  }
  for (const point of points) [point.x, point.y] = [x.at(point.intensity), y.at(point.rate)];
  return chart;
}

/** @param {HTMLElement} home
 * @param {TableView} view
 * @param {Peaks} peaks */
export function roofline(home, view, peaks) {
  const { rows } = view.table;
  const [across, up, bound, total] = ["FLOP/byte", "TFLOP/s", "Bound", "Time"].map((it) =>
    view.column(it),
  );
  /** @type {Point[]} */
  const points = rows
    .map((row, place) => ({ place, intensity: row[across] ?? 0, rate: row[up] ?? 0, x: 0, y: 0 }))
    .filter((it) => it.intensity > 0 && it.rate > 0);
  home.replaceChildren();
  if (points.length === 0) return;
  const styleOf = (/** @type {Point} */ it) =>
    (bound >= 0 && view.text(it.place, bound)) || "unknown";
  const details = readout(
    "Point at a dot, tap it, or press the arrow keys. A larger dot takes more time.",
  );
  const [plot, ring] = [html("div"), svg("g")];
  const styles = [...new Set(points.map(styleOf))];
  const keys = legend(
    styles.map((it) => [it, it === "unknown" ? "Bound unknown" : `Bound by ${it}`]),
  );
  const absent = points.length < rows.length ? "A row with no FLOPs or no bytes has no dot. " : "";
  const roofs =
    computeRoofs(peaks).length > 0
      ? "The roofs are theoretical peaks."
      : "This GPU's peaks are not known.";
  keys.append(html("span", { class: "quiet" }, absent + roofs));
  home.append(plot, keys, details.element);

  const tell = (/** @type {number} */ place) => {
    const point = points.find((it) => it.place === place);
    const facts = view.table.columns.map(([title, format], at) => {
      const text = at > 0 && format !== "folded" && view.text(place, at);
      return text && (format === "under" ? text : `${title}: ${text}`);
    });
    details.show(view.text(place, 0), [...facts, !point && "It has no dot"]);
    ring.replaceChildren();
    if (!point) return;
    const isLeft = point.x > plot.clientWidth / 2;
    const tag = {
      class: "tag",
      x: point.x + (isLeft ? -14 : 14),
      y: point.y + 16,
      "text-anchor": isLeft ? "end" : "start",
    };
    const name = view.text(place, 0).slice(0, plot.clientWidth / 14);
    ring.append(
      svg("circle", { class: "ring", cx: point.x, cy: point.y, r: 12 }),
      svg("text", tag, name),
    );
  };
  view.onChoice(tell);
  whenSized(plot, (width) => {
    const chart = rooflineFrame(points, peaks, width, width < 600 ? 280 : 340);
    const most = Math.max(...points.map((it) => rows[it.place][total] ?? 0), 1);
    for (const it of points) {
      const r = 3.5 + 6 * Math.sqrt((rows[it.place][total] ?? 0) / most);
      chart.append(
        svg("circle", { class: styleOf(it), cx: it.x, cy: it.y, r, "data-row": it.place }),
      );
    }
    chart.append(ring);
    plot.replaceChildren(chart);
    if (view.chosen >= 0) tell(view.chosen);
  });

  /** The nearest first, and of those that lie on each other, the one with the most time. */
  const near = (/** @type {MouseEvent} */ event) => {
    const { left, top } = plot.getBoundingClientRect();
    const distance = (/** @type {Point} */ it) =>
      Math.round(Math.hypot(left + it.x - event.clientX, top + it.y - event.clientY) / 2);
    return points.filter((it) => distance(it) <= 8).sort((a, b) => distance(a) - distance(b));
  };
  plot.addEventListener(
    "mousemove",
    (event) => near(event).length > 0 && tell(near(event)[0].place),
  );
  plot.addEventListener("mouseleave", () => view.chosen >= 0 && tell(view.chosen));
  let pressed = "";
  plot.addEventListener("click", (event) => {
    // Another press in the same place goes on to the next dot there.
    const [all, where] = [near(event), `${event.pageX >> 2} ${event.pageY >> 2}`];
    const last = where === pressed ? all.findIndex((it) => it.place === view.chosen) : -1;
    pressed = where;
    if (all.length > 0) view.choose(all[(last + 1) % all.length].place);
  });
  withArrows(plot, "Roofline. The arrow keys go from dot to dot.", (by) => {
    const last = points.findIndex((it) => it.place === view.chosen);
    view.choose(points[clamp(last + by, 0, points.length - 1)].place);
  });
}
