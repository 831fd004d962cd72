// Painting the timeline's axis and lanes.

import { ticks, unitOf } from "./figures.js";
import { COLOURS, firstAfter, HEAD_HEIGHT } from "./slices.js";

/** @import {Lane, Layout, Slice} from "./slices.js" */
/** @typedef {{from: number, to: number, left: number, width: number}} Sight What is in view, and where. */

export const AXIS_HEIGHT = 34;

/** @param {Sight} sight
 * @param {number} moment */
export function pixelOf({ from, to, left, width }, moment) {
  return left + ((moment - from) / (to - from)) * (width - left);
}

/** Clears a canvas at a size. Gives its context, and the page's colours by name.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height */
function prepare(canvas, width, height) {
  // Phones refuse a canvas of many more pixels.
  const scale = Math.min(devicePixelRatio, Math.sqrt(16e6 / (width * height)));
  [canvas.width, canvas.height] = [Math.round(width * scale), Math.round(height * scale)];
  canvas.style.height = `${height}px`;
  const pen = canvas.getContext("2d");
  if (pen === null) throw new Error("this browser has no canvas");
  const style = getComputedStyle(canvas);
  const colour = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  pen.scale(scale, scale);
  [pen.font, pen.textBaseline] = ["11px system-ui, sans-serif", "middle"];
  return { pen, colour };
}

const tickTimes = (/** @type {Sight} */ { from, to, left, width }) =>
  ticks(from, to, (width - left) / 80);

/** @param {HTMLCanvasElement} canvas
 * @param {Sight} sight
 * @param {string} origin What the times count from. */
export function paintAxis(canvas, sight, origin) {
  const { pen, colour } = prepare(canvas, sight.width, AXIS_HEIGHT);
  const [unit, size] = unitOf(Math.max(Math.abs(sight.from), sight.to));
  pen.fillStyle = colour("card");
  pen.fillRect(0, 0, sight.width, AXIS_HEIGHT);
  [pen.fillStyle, pen.textAlign] = [colour("quiet"), "center"];
  pen.fillText(`Time since ${origin} (${unit})`, (sight.left + sight.width) / 2, 9);
  for (const moment of tickTimes(sight)) {
    const label = (moment / size + 0).toLocaleString("en", { maximumFractionDigits: 9 });
    pen.fillText(label, pixelOf(sight, moment), 24);
    pen.fillRect(pixelOf(sight, moment), AXIS_HEIGHT - 3, 1, 3);
  }
}

/** @param {CanvasRenderingContext2D} pen
 * @param {Lane} lane
 * @param {Sight} sight
 * @param {string[]} fills By `COLOURS`, and then that of the critical path. */
function paintLane(pen, lane, sight, fills) {
  const { top, height, slices } = lane;
  for (
    let at = firstAfter(lane, sight.from);
    at < slices.length && slices[at].start < sight.to;
    at++
  ) {
    const slice = slices[at];
    const left = Math.max(pixelOf(sight, slice.start), sight.left);
    const width = Math.min(pixelOf(sight, slice.end), sight.width) - left;
    // What is narrower than a pixel, or has gaps within it, is paler, so that idling still shows.
    const drawn = width > 3 ? width - 0.5 : Math.max(width, 0.4);
    pen.globalAlpha = Math.max(slice.events > 1 ? slice.busy / (slice.end - slice.start) : 1, 0.25);
    pen.fillStyle = fills[slice.colour];
    pen.fillRect(left, top, drawn, height);
    if (slice.isCritical) {
      pen.fillStyle = fills[COLOURS.length];
      pen.fillRect(left, top + height - 3, drawn, 3);
    }
    pen.globalAlpha = 1;
    if (width > 30) {
      const name = slice.events > 1 ? `${slice.name} and others` : slice.name;
      pen.fillStyle = "#10151c";
      pen.fillText(name.slice(0, (width - 6) / 6), left + 3, top + height / 2, width - 6);
    }
  }
}

/** @param {HTMLCanvasElement} canvas
 * @param {Layout} layout
 * @param {Sight} sight
 * @param {number} length That of the step, whose start and end are marked.
 * @param {[Lane, Slice] | null} chosen */
export function paintLanes(canvas, layout, sight, length, chosen) {
  const { pen, colour } = prepare(canvas, sight.width, layout.height);
  const rule = (/** @type {number} */ moment) =>
    moment >= sight.from && pen.fillRect(pixelOf(sight, moment), 0, 1, layout.height);
  pen.fillStyle = colour("rule");
  for (const moment of tickTimes(sight)) rule(moment);
  const fills = [...COLOURS.map(([style]) => colour(style)), colour("critical")];
  for (const lane of layout.lanes) {
    paintLane(pen, lane, sight, fills);
    pen.fillStyle = colour(lane.title === "Critical path" ? "critical" : "quiet");
    pen.fillText(lane.title, 4, lane.top + lane.height / 2, sight.left - 8);
  }
  pen.fillStyle = colour("quiet");
  for (const moment of [0, length]) rule(moment);
  pen.font = "600 12px system-ui, sans-serif";
  for (const { title, top } of layout.heads) {
    pen.fillStyle = colour("card");
    pen.fillRect(0, top, sight.width, HEAD_HEIGHT - 2);
    pen.fillStyle = colour("text");
    pen.fillText(title, 4, top + HEAD_HEIGHT / 2 - 1);
  }
  if (chosen === null || chosen[1].end < sight.from) return;
  const [lane, slice] = chosen;
  const left = Math.max(pixelOf(sight, slice.start), sight.left);
  [pen.strokeStyle, pen.lineWidth] = [colour("text"), 2];
  pen.strokeRect(
    left - 1,
    lane.top,
    Math.min(pixelOf(sight, slice.end), sight.width) - left + 2,
    lane.height,
  );
}
