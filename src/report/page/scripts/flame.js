// Kernel time as frames within frames. A press on one widens it.

import { button, html, legend, readout } from "./dom.js";
import { percent, time } from "./figures.js";

/** @import {Frame} from "./types.js" */

/** By level, as flame.rs numbers them.
 * @type {[style: string, title: string][]} */
const LEVELS = [
  ["range", "Module"],
  ["operator", "Operator"],
  ["call", "Category, where there is no operator"],
  ["compute", "Kernel"],
  ["communication", "Collective"],
];
const FRAME_HEIGHT = 22;

/** @param {HTMLElement} home
 * @param {[number, Frame[]]} root
 * @param {string[]} texts */
export function flameGraph(home, [total, frames], texts) {
  const label = "Flame graph. The arrow keys go from frame to frame, and Enter widens one.";
  const plot = html("div", { class: "flame", role: "group", "aria-label": label });
  const [ruler, keys] = [html("p", { class: "ruler note" }), html("div")];
  const details = readout(
    "Point at a frame, or tap it to widen it. Modules of one class are added up.",
  );
  home.replaceChildren(
    plot,
    ruler,
    html("p", { class: "note middle" }, "Kernel time"),
    keys,
    details.element,
  );
  const nameOf = (/** @type {Frame} */ frame) => (frame[0] < 0 ? "All kernels" : texts[frame[1]]);

  /** @param {Frame[]} path From the root to the frame that takes the whole width. */
  function draw(path) {
    const wide = path[path.length - 1];
    /** @type {HTMLButtonElement[][]} */
    const rows = [];
    const levels = new Set();
    /** @param {Frame[]} own The path of a frame.
     * @param {number} left
     * @param {number} width */
    const add = (own, left, width) => {
      const [depth, frame] = [own.length - 1, own[own.length - 1]];
      const style = `left:${100 * left}%;width:${100 * width}%;top:${FRAME_HEIGHT * depth}px`;
      const attributes = {
        class: LEVELS[frame[0]]?.[0] ?? "idle",
        style,
        tabindex: frame === wide ? 0 : -1,
      };
      const element = button(
        nameOf(frame),
        () => draw(own).focus({ preventScroll: true }),
        attributes,
      );
      const around = own.slice(1, -1).map(nameOf).join(" > ");
      const facts = [
        time(frame[2]),
        `${percent((100 * frame[2]) / total)} of kernel time`,
        around && `In ${around}`,
      ];
      for (const kind of ["mouseenter", "focus"])
        element.addEventListener(kind, () => details.show(nameOf(frame), facts));
      rows[depth] ??= [];
      rows[depth].push(element);
      levels.add(frame[0]);
      if (own.length < path.length) return;
      let reached = left;
      for (const inner of frame[3]) {
        add([...own, inner], reached, inner[2] / Math.max(wide[2], 1));
        reached += inner[2] / Math.max(wide[2], 1);
      }
    };
    for (const depth of path.keys()) add(path.slice(0, depth + 1), 0, 1);
    plot.replaceChildren(...rows.flat());
    plot.style.height = `${FRAME_HEIGHT * rows.length}px`;
    plot.onkeydown = (event) => moveAmongFrames(event, rows);
    ruler.replaceChildren(
      ...[0, 0.5, 1].map((share) => html("span", {}, share ? time(share * wide[2]) : "0")),
    );
    keys.replaceChildren(legend(LEVELS.filter((_, level) => levels.has(level))));
    return rows[path.length - 1][0];
  }
  draw([[-1, 0, total, frames]]);
}

/** @param {KeyboardEvent} event
 * @param {HTMLButtonElement[][]} rows */
function moveAmongFrames(event, rows) {
  const from = rows.flat().find((it) => it === event.target);
  if (!from || !event.key.startsWith("Arrow")) return;
  event.preventDefault();
  const depth = rows.findIndex((row) => row.includes(from));
  const [row, left] = [
    rows[depth],
    (/** @type {HTMLElement} */ it) => Number.parseFloat(it.style.left),
  ];
  /** @type {Record<string, HTMLButtonElement | undefined>} */
  const neighbours = {
    ArrowLeft: row[row.indexOf(from) - 1],
    ArrowRight: row[row.indexOf(from) + 1],
    ArrowUp: rows[depth - 1]?.filter((it) => left(it) <= left(from)).pop(),
    ArrowDown: rows[depth + 1]?.find((it) => left(it) >= left(from)),
  };
  neighbours[event.key]?.focus();
}
