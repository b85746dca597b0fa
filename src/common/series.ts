import { mean } from './numbers.js';
import { floorTo, MINUTE_MS, type TimeRange } from './time.js';

/** Value `i` covers `start + i * stepMs` up to the next. Null is a gap: nothing was received for that time. */
export interface Series {
  start: number;
  stepMs: number;
  values: (number | null)[];
}

/** A multiple of `unitMs` that cuts the range into at most about `points` steps. */
export function stepFor({ since, until }: TimeRange, points: number, unitMs: number = MINUTE_MS): number {
  return Math.max(1, Math.round((until - since) / points / unitMs)) * unitMs;
}

/** Combines the values that fall in each step. A step with none is null. */
export function toSeries(
  range: TimeRange,
  stepMs: number,
  points: [time: number, value: number | null][],
  combine: (values: number[]) => number = mean,
): Series {
  const start = floorTo(range.since, stepMs);
  const steps: number[][] = [];
  for (const [time, value] of points) {
    const index = Math.floor((time - start) / stepMs);
    if (value !== null && index >= 0 && !steps[index]?.push(value)) steps[index] = [value];
  }
  const values = Array<number | null>(Math.floor((range.until - start) / stepMs) + 1).fill(null);
  return { start, stepMs, values: values.map((_, index) => (steps[index] ? combine(steps[index]) : null)) };
}
