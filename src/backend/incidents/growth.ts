import { MINUTE_MS } from '../../common/time.js';

export interface TimedValue {
  at: number;
  value: number;
}

export interface Growth {
  since: number;
  until: number;
  from: number;
  to: number;
  perMs: number;
}

const PARTS = 5;
const MIN_DURATION_MS = 4 * MINUTE_MS;

/** In percentage points. */
export const MIN_RISE = { cpu: 20, memory: 8, disk: 2 } as const;

/** The steady growth up to the last point. A garbage collector's sawtooth rises and falls, but only a leak lifts its lows. */
export function findGrowth(points: TimedValue[], minRise: number): Growth | undefined {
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
