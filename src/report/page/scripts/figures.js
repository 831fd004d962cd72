// How the page writes numbers, as figures.rs does.

/** Like `toFixed`, but a tie goes to the even digit.
 * @param {number} value
 * @param {number} decimals */
function fixed(value, decimals) {
  const tie = /^(.*[02468])\.?50*$/.exec(value.toFixed(decimals + 30));
  const isTie = tie !== null && (tie[1].split(".")[1] ?? "").length === decimals;
  return isTie ? tie[1] : value.toFixed(decimals);
}

/** @param {number} value */
export function count(value) {
  return fixed(value, 0).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} value
 * @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** About three significant digits, without trailing zeros.
 * @param {number} value */
export function figure(value) {
  if (Math.abs(value) >= 100 || value === 0) return count(value);
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(Math.abs(value))), 1), 12);
  return fixed(value, decimals).replace(/\.?0+$/, "");
}

/** @param {number} value */
export function percent(value) {
  return `${fixed(value, 1)}%`;
}

/** @param {number} nanoseconds
 * @returns {[name: string, size: number]} */
export function unitOf(nanoseconds) {
  const place = [1e9, 1e6, 1e3, 0].findIndex((size) => Math.abs(nanoseconds) >= size * 0.99995);
  return [["s", "ms", "us", "ns"][place], 1000 ** (3 - place)];
}

/** @param {number} nanoseconds */
export function time(nanoseconds) {
  const [unit, size] = unitOf(nanoseconds);
  const decimals = unit === "ns" ? 0 : unit === "s" || Math.abs(nanoseconds) < 10 * size ? 2 : 1;
  return `${fixed(nanoseconds / size, decimals)} ${unit}`;
}

/** @param {number} bytes */
function byteSize(bytes) {
  const power = [3, 2, 1].find((it) => bytes >= 1024 ** it);
  if (power === undefined) return counted(bytes, "byte");
  return `${fixed(bytes / 1024 ** power, 1)} ${["KiB", "MiB", "GiB"][power - 1]}`;
}

/** By the formats of columns. Any other format is text.
 * @type {Record<string, ((value: number) => string) | undefined>} */
export const WRITERS = {
  time,
  change: (value) => `${value < 0 ? "-" : "+"}${time(Math.abs(value))}`,
  count,
  figure,
  size: byteSize,
  percent,
  share: percent,
};

/** Round values in a range, about `wanted` of them.
 * @param {number} low
 * @param {number} high
 * @param {number} wanted */
export function ticks(low, high, wanted) {
  const rough = Math.max((high - low) / wanted, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((it) => it * power >= rough) ?? 10);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}
