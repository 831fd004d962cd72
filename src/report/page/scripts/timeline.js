// The timeline: choosing a view, zooming, and pointing at slices by mouse, finger or keyboard.

import { button, choices, clamp, html, legend, readout, whenSized, withArrows } from "./dom.js";
import { counted } from "./figures.js";
import { AXIS_HEIGHT, paintAxis, paintLanes } from "./paint.js";
import { COLOURS, describeSlice, firstAfter, layOut } from "./slices.js";

/** @import {View} from "./types.js" */

const LEAST_SHOWN_NS = 200;
const HINT =
  "Point at an event or tap it. Drag to move, and pinch, double-click or Ctrl+scroll to zoom. " +
  "On a keyboard, use the arrow keys, + and -.";

export class Timeline {
  /** @param {HTMLElement} home
   * @param {View[]} views
   * @param {string[]} texts
   * @param {string} origin What the times count from. */
  constructor(home, views, texts, origin) {
    this.texts = texts;
    this.origin = origin;
    this.view = views[0];
    // The threads of several ranks would push each other's streams out of sight.
    this.withHost = views[0].groups.length <= 2;
    this.layout = layOut(this.view, texts, this.withHost);
    this.sight = { from: 0, to: 1, left: 0, width: 0 };
    /** The positions of the chosen lane and slice.
     * @type {[number, number] | null} */
    this.chosen = null;
    this.axis = html("canvas", { class: "axis" });
    this.canvas = html("canvas");
    this.frame = html("div", { class: "lanes" }, this.axis, this.canvas);
    this.details = readout(HINT);
    this.keys = html("div");
    home.replaceChildren(this.tools(views), this.frame, this.keys, this.details.element);
    this.listenToPointers();
    this.listenToKeys();
    this.show(this.view);
    this.showAll();
    whenSized(this.frame, (width) => {
      Object.assign(this.sight, { width, left: width < 600 ? 76 : 116 });
      this.paint();
    });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
  }

  /** @param {View[]} views */
  tools(views) {
    const tabs = choices(
      views.map((it) => it.title),
      (place) => {
        this.show(views[place]);
        this.showAll();
      },
    );
    const toggle = () => {
      this.withHost = !this.withHost;
      host.setAttribute("aria-pressed", String(this.withHost));
      this.show(this.view);
    };
    const host = button("Host threads", toggle, { "aria-pressed": String(this.withHost) });
    host.hidden = !views[0].groups.some((it) =>
      it.lanes.some((lane) => /^(Thread|Host)/.test(lane.title)),
    );
    const zooms = [
      button("+", () => this.zoom(2), { "aria-label": "Zoom in", class: "push" }),
      button("−", () => this.zoom(0.5), { "aria-label": "Zoom out" }),
      button("Fit", () => this.showAll()),
    ];
    return html("div", { class: "tools" }, ...tabs, host, ...zooms);
  }

  /** @param {View} view */
  show(view) {
    [this.view, this.chosen, this.layout] = [view, null, layOut(view, this.texts, this.withHost)];
    const slices = this.layout.lanes.flatMap((lane) => lane.slices);
    const used = new Set(slices.map((it) => it.colour));
    const entries = COLOURS.filter((_, at) => used.has(at));
    if (slices.some((it) => it.isCritical)) entries.push(["critical", "On the critical path"]);
    const joined = slices.some((it) => it.events > 1)
      ? "Short events are drawn as one with their neighbours."
      : "";
    const leftOut = view.groups.reduce((sum, it) => sum + it.leftOut, 0);
    const lacks = `Left out: ${counted(leftOut, "event")} that are deeply nested or on minor lanes.`;
    const notes = [view.note, joined, leftOut > 0 ? lacks : ""].join(" ");
    this.keys.replaceChildren(legend(entries), html("p", { class: "note" }, notes));
    this.paint();
  }

  paint() {
    if (this.sight.width === 0) return;
    const lane = this.chosen && this.layout.lanes[this.chosen[0]];
    paintAxis(this.axis, this.sight, this.origin);
    paintLanes(
      this.canvas,
      this.layout,
      this.sight,
      this.view.length,
      lane && this.chosen && [lane, lane.slices[this.chosen[1]]],
    );
  }

  /** @param {number} from
   * @param {number} length */
  moveTo(from, length) {
    const { margin, length: whole } = this.view;
    const shown = Math.min(Math.max(length, LEAST_SHOWN_NS), whole + 2 * margin);
    this.sight.from = clamp(from, -margin, whole + margin - shown);
    this.sight.to = this.sight.from + shown;
    this.paint();
  }

  showAll() {
    this.moveTo(-this.view.margin, Number.POSITIVE_INFINITY);
  }

  /** Around a time, or else the chosen slice or the middle.
   * @param {number} factor
   * @param {number} [around] */
  zoom(factor, around) {
    const { from, to } = this.sight;
    const slice = this.chosen && this.layout.lanes[this.chosen[0]].slices[this.chosen[1]];
    const fixedTime =
      around ?? clamp(slice ? (slice.start + slice.end) / 2 : (from + to) / 2, from, to);
    const length = Math.max((to - from) / factor, LEAST_SHOWN_NS);
    this.moveTo(fixedTime - ((fixedTime - from) / (to - from)) * length, length);
  }

  /** @param {number} clientX */
  timeAt(clientX) {
    const { from, to, left, width } = this.sight;
    return (
      from +
      ((clientX - this.canvas.getBoundingClientRect().left - left) / (width - left)) * (to - from)
    );
  }

  /** @param {number} lane
   * @param {number} place */
  choose(lane, place) {
    const own = this.layout.lanes[lane];
    const slice = clamp(place, 0, own.slices.length - 1);
    if (this.chosen?.[0] === lane && this.chosen[1] === slice) return;
    this.chosen = [lane, slice];
    this.details.element.classList.add("stays");
    this.details.show(...describeSlice(own, slice));
    this.paint();
  }

  /** Chooses the slice nearest to a pointer, in its lane.
   * @param {PointerEvent} event */
  pointAt({ clientX, clientY }) {
    const y = clientY - this.canvas.getBoundingClientRect().top;
    const place = this.layout.lanes.findIndex(
      (it) => it.top - 2 <= y && y <= it.top + it.height + 2,
    );
    if (place < 0) return;
    const [lane, moment] = [this.layout.lanes[place], this.timeAt(clientX)];
    const next = firstAfter(lane, moment);
    const isLastNearer =
      next > 0 &&
      moment - lane.slices[next - 1].end < (lane.slices[next]?.start ?? moment) - moment;
    this.choose(place, isLastNearer ? next - 1 : next);
  }

  listenToPointers() {
    /** The time under each pointer that is down, which stays under it.
     * @type {Map<number, {moment: number, x: number}>} */
    const held = new Map();
    const { canvas, sight } = this;
    canvas.addEventListener("pointerdown", (event) => {
      held.set(event.pointerId, { moment: this.timeAt(event.clientX), x: event.clientX });
      canvas.setPointerCapture(event.pointerId);
      this.pointAt(event);
    });
    for (const kind of /** @type {const} */ (["pointerup", "pointercancel"])) {
      canvas.addEventListener(kind, (event) => held.delete(event.pointerId));
    }
    canvas.addEventListener("pointermove", (event) => {
      const own = held.get(event.pointerId);
      if (!own) return this.pointAt(event);
      own.x = event.clientX;
      const [first, second] = held.values();
      const pixels = sight.width - sight.left;
      const isPinch = second !== undefined && Math.abs(second.x - first.x) > 8;
      const rate = isPinch
        ? Math.abs((second.moment - first.moment) / (second.x - first.x))
        : (sight.to - sight.from) / pixels;
      const offset = first.x - canvas.getBoundingClientRect().left - sight.left;
      this.moveTo(first.moment - offset * rate, rate * pixels);
    });
    canvas.addEventListener("dblclick", (event) => this.zoom(3, this.timeAt(event.clientX)));
    const onWheel = (/** @type {WheelEvent} */ event) => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      this.zoom(Math.exp(-clamp(event.deltaY, -60, 60) / 120), this.timeAt(event.clientX));
    };
    canvas.addEventListener("wheel", onWheel, { passive: false });
  }

  /** Chooses a slice, and brings it into sight.
   * @param {number} lane
   * @param {number} place */
  goTo(lane, place) {
    const own = this.layout.lanes[lane];
    if (!own) return;
    this.choose(lane, place);
    const [{ from, to }, slice] = [this.sight, own.slices[clamp(place, 0, own.slices.length - 1)]];
    if (slice.end <= from || slice.start >= to)
      this.moveTo(slice.start - (to - from) / 3, to - from);
    const below = AXIS_HEIGHT + own.top + own.height + 4 - this.frame.clientHeight;
    this.frame.scrollTop = clamp(this.frame.scrollTop, below, own.top - 4);
  }

  listenToKeys() {
    withArrows(
      this.frame,
      "Timeline. The arrow keys go from event to event, and + and - zoom.",
      (by) => {
        const [lane, place] = this.chosen ?? [0, -by];
        this.goTo(lane, place + by);
      },
    );
    this.frame.addEventListener("keydown", (event) => {
      const [lane, place] = this.chosen ?? [0, 0];
      const toLane = (/** @type {number} */ next) => {
        const [from, to] = [this.layout.lanes[lane], this.layout.lanes[next]];
        if (from && to)
          this.goTo(next, firstAfter(to, Math.max(from.slices[place].start, this.sight.from)));
      };
      /** @type {Record<string, (() => void) | undefined>} */
      const actions = {
        ArrowUp: () => toLane(lane - 1),
        ArrowDown: () => toLane(lane + 1),
        "+": () => this.zoom(2),
        "=": () => this.zoom(2),
        "-": () => this.zoom(0.5),
        Home: () => this.showAll(),
      };
      const action = event.ctrlKey || event.metaKey ? undefined : actions[event.key];
      if (action) event.preventDefault();
      action?.();
    });
  }
}
