// The data that the page embeds. A `Text` is a position in `texts`. This file has no code.

/** @typedef {number} Text */
/** @typedef {[title: string, format: string]} Column */
/** @typedef {(number | null)[]} Row */
/** @typedef {{noun: string, columns: Column[], rows: Row[], caption: string}} Table */
/** @typedef {Record<string, number>} Peaks In TFLOP/s, and in TB/s under `memory`. */
/** @typedef {[level: number, name: Text, time: number, inner: Frame[]]} Frame */
/** @typedef {{title: string, isGpu: boolean, slices: number[][]}} PackedLane */
/** @typedef {{title: string, leftOut: number, lanes: PackedLane[]}} Group */
/** @typedef {{title: string, note: string, isStep: boolean, length: number, margin: number, groups: Group[]}} View */
/** @typedef {{operators: number | null, peaks: Peaks, flame: [number, Frame[]], views: View[]}} Scope */
/** @typedef {{first: number, each: number, bars: [number, string, number[]][]}} Steps */
/** @typedef {{table: number, peaks: Peaks, lights: (number | null)[]}} Counters */

/**
 * @typedef {object} Data
 * @property {string[]} texts
 * @property {Table[]} tables
 * @property {Scope[]} scopes
 * @property {Steps | null} steps
 * @property {Counters | null} counters
 */

export {};
