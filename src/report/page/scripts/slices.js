// A view of the timeline, unpacked into lanes of slices at their heights.

import { count, counted, time } from "./figures.js";

/** @import {View} from "./types.js" */

/**
 * @typedef {object} Slice
 * @property {number} start
 * @property {number} end
 * @property {string} name That of the longest, if it stands for several events.
 * @property {string} detail
 * @property {number} colour
 * @property {boolean} isCritical
 * @property {number} events
 * @property {number} busy
 */
/** @typedef {{title: string, place: string, top: number, height: number, isGpu: boolean, slices: Slice[]}} Lane */
/** @typedef {{lanes: Lane[], heads: {title: string, top: number}[], height: number}} Layout */

/** In the order of `Colour` in slices.rs.
 * @type {[style: string, title: string][]} */
export const COLOURS = [
  ["compute", "Kernel"],
  ["communication", "Communication"],
  ["copy", "Copy"],
  ["idle", "Launch or queue"],
  ["range", "Range"],
  ["operator", "Operator"],
  ["call", "Host call or code"],
  ["wait", "Waiting"],
];
export const HEAD_HEIGHT = 20;

/** @param {number[][]} packed
 * @param {string[]} texts
 * @returns {Slice[]} */
function unpack(packed, texts) {
  let end = 0;
  return packed.map(([distance, length, name, detail, style, events = 1, busy = length]) => {
    const start = end + distance;
    end = start + length;
    const look = {
      name: texts[name],
      detail: texts[detail],
      colour: style >> 1,
      isCritical: style % 2 === 1,
    };
    return { start, end, events, busy, ...look };
  });
}

/** @param {View} view
 * @param {string[]} texts
 * @param {boolean} withHost
 * @returns {Layout} */
export function layOut(view, texts, withHost) {
  /** @type {Layout} */
  const layout = { lanes: [], heads: [], height: 2 };
  for (const group of view.groups) {
    const rank = view.groups.length > 1 ? group.title : "";
    if (rank) {
      layout.heads.push({ title: rank, top: layout.height });
      layout.height += HEAD_HEIGHT;
    }
    let title = "";
    for (const lane of group.lanes) {
      title = lane.title || title;
      if (!withHost && !lane.isGpu && title !== "Critical path") continue;
      const [top, height] = [layout.height + (lane.title ? 3 : 0), lane.isGpu ? 22 : 17];
      const place = [rank, title].filter(Boolean).join(", ");
      layout.lanes.push({ ...lane, place, top, height, slices: unpack(lane.slices, texts) });
      layout.height = top + height + 1;
    }
    layout.height += 4;
  }
  return layout;
}

/** The position of the first slice that ends after a time, which may be the lane's length.
 * @param {Lane} lane
 * @param {number} moment */
export function firstAfter({ slices }, moment) {
  let [low, high] = [0, slices.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (slices[middle].end > moment) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** @param {Lane} lane
 * @param {number} place
 * @returns {[name: string, facts: (string | false)[]]} */
export function describeSlice(lane, place) {
  const { start, end, name, detail, isCritical, events, busy } = lane.slices[place];
  const gap = lane.isGpu && place > 0 ? start - lane.slices[place - 1].end : 0;
  return [
    events > 1 ? `${name}, and ${counted(events - 1, "shorter event")}` : name,
    [
      events > 1 ? `${time(busy)} for all ${count(events)}` : time(busy),
      `from ${time(start)} to ${time(end)}`,
      lane.place,
      detail,
      gap > 0 && `The stream idles for ${time(gap)} before it`,
      isCritical && "On the critical path",
    ],
  ];
}
