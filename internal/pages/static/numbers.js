// Arithmetic that several scripts share.

export const microsPerSecond = 1e6;

/** The smallest step of session time, in seconds. */
export const microsecond = 1e-6;

/** Two times in seconds that are closer than this are the same microsecond, and differ only by rounding. */
export const timeTolerance = 4e-7;

/**
 * @param {number} value
 * @param {number} lowest
 * @param {number} highest
 */
export function clamp(value, lowest, highest) {
  return Math.min(Math.max(value, lowest), highest);
}

/**
 * Counts the items that are at or before a time, to the microsecond.
 * @template T
 * @param {readonly T[]} items Sorted by time.
 * @param {number} t
 * @param {(item: T) => number} timeOf
 */
export function countUpTo(items, t, timeOf) {
  let low = 0;
  let high = items.length;
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    if (timeOf(items[middle]) <= t + timeTolerance) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}
