// The rows of the Markdown table, and whether each meets its target.

/**
 * A figure, or why there is none. Left out, it does not apply.
 * @typedef {number | string | undefined} Cell
 * @typedef {(value: number) => string} Unit
 * @typedef {{ text: string, isMet: (ours: number, theirs: Cell) => boolean | undefined }} Target
 */

/** @param {number} value */
export const count = (value) => value.toLocaleString("en", { maximumFractionDigits: value < 10 ? 1 : 0 });
/** @type {Unit} */
export const time = (ms) => (ms < 9_999.5 ? `${count(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
/** @type {Unit} */
export const bytes = (size) => (size < 1e6 ? `${count(size / 1e3)} kB` : `${count(size / 1e6)} MB`);
/** @type {Unit} */
export const task = (ms) => (ms === 0 ? "under 50 ms" : time(ms));
/** @type {Unit} */
export const growth = (factor) => `×${factor.toFixed(1)}`;

/** @param {number} times @returns {Target} */
export const better = (times) => ({
  text: `${times} times less`,
  isMet: (ours, theirs) => (typeof theirs === "number" ? theirs / ours >= times : undefined),
});

/** @param {number} limit @param {Unit} unit @returns {Target} */
export const atMost = (limit, unit) => ({ text: `at most ${unit(limit)}`, isMet: (ours) => ours <= limit });

export const HEADING = "| Work | Official | Loupe | Ratio | Target | Met |\n|---|--:|--:|--:|---|---|";

/**
 * @param {string} work
 * @param {Unit} unit
 * @param {{ theirs: Cell, ours: Cell }} cells
 * @param {Target} [target]
 */
export function row(work, unit, { theirs, ours }, target) {
  /** @param {Cell} cell */
  const text = (cell) => (typeof cell === "number" ? unit(cell) : (cell ?? ""));
  const hasRatio = typeof theirs === "number" && typeof ours === "number" && unit !== task && unit !== count;
  const isMet = typeof ours === "number" ? target?.isMet(ours, theirs) : target && ours && false;
  const verdict = isMet === undefined ? "" : isMet ? "yes" : "**no**";
  const cells = [work, text(theirs), text(ours), hasRatio ? count(theirs / ours) : "", target?.text, verdict];
  return `| ${cells.join(" | ")} |`;
}
