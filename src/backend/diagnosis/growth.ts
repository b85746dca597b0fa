import { MINUTE_MS } from '../../common/time.js';

export interface Point {
  at: number;
  value: number;
}

export interface Growth {
  since: number;
  until: number;
  from: number;
  to: number;
  perMs: number;
  /** The next point after it, once it has ended. */
  after?: Point;
}

const PARTS = 5;
const MIN_DURATION_MS = 4 * MINUTE_MS;

/** The steady growth that is under way, or the one that led up to the peak, whichever got higher. */
export function findGrowth(points: Point[], minRise: number): Growth | undefined {
  const peak = points.reduce((highest, { value }) => Math.max(highest, value), 0);
  const peakIndex = points.findIndex(({ value }) => value >= peak - minRise / 10);
  const ongoing = growthUpTo(points, minRise);
  const ended = growthUpTo(points.slice(0, peakIndex + 1), minRise);
  const after = points.slice(peakIndex + 1).find(({ value }) => value < peak - minRise) ?? points.at(-1);
  if (!ended || peakIndex === points.length - 1) return ongoing;
  // A dip at the very end is part of the same climb, unless it gives back most of it.
  const hasFallen = (points.at(-1)?.value ?? 0) < (ended.from + ended.to) / 2;
  return ongoing && ongoing.since < ended.until && !hasFallen ? ongoing : { ...ended, after };
}

/** Judged by the floor, since a garbage collector's sawtooth rises and falls while only a leak lifts its lowest points. */
function growthUpTo(points: Point[], minRise: number): Growth | undefined {
  const last = points.at(-1);
  if (!last) return undefined;
  const lowest = points.reduce((low, { value }) => Math.min(low, value), Infinity);
  const nearFloor = lowest + (last.value - lowest) / 20;
  const climb = points.slice(points.findLastIndex(({ value }) => value <= nearFloor));
  const [first = last] = climb;
  if (climb.length < PARTS || last.at - first.at < MIN_DURATION_MS) return undefined;

  const floors = Array.from({ length: PARTS }, (_, part) =>
    climb
      .slice(Math.floor((climb.length * part) / PARTS), Math.floor((climb.length * (part + 1)) / PARTS))
      .reduce((low, point) => (point.value < low.value ? point : low)),
  );
  const [bottom = first] = floors;
  const top = floors.at(-1) ?? last;
  const rise = top.value - bottom.value;
  const isSteady = floors.slice(1).every(({ value }, index) => value - (floors[index]?.value ?? 0) >= rise / 12);
  if (rise < minRise || !isSteady) return undefined;
  return { since: first.at, until: last.at, from: first.value, to: last.value, perMs: rise / (top.at - bottom.at) };
}
