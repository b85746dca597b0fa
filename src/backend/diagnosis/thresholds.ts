import { HOUR_MS, MINUTE_MS } from '../../common/time.js';

// What the diagnosis and the alerts agree on. docs/diagnosis.md states each of these.

export interface UsageThresholds {
  cpuPercent: number;
  memoryPercent: number;
  diskPercent: number;
}

export const DEFAULT_THRESHOLDS: UsageThresholds = { cpuPercent: 80, memoryPercent: 80, diskPercent: 90 };

/** Samples in a row above a threshold that count as pressure. */
export const PRESSURE_SAMPLES = 3;

export const SILENCE_MS = 60_000;

/** A group that has been away this long has returned when it is seen again. */
export const RETURN_AFTER_MS: number = 24 * HOUR_MS;

/** With less log history than this before it, a group's first occurrence does not show that it is new. */
export const LEARNING_MS: number = 10 * MINUTE_MS;

export function staleAfterMs(intervalMs: number | null | undefined): number {
  return Math.max(SILENCE_MS, 3 * (intervalMs ?? 0));
}

/**
 * Whether `count` occurrences are a spike, where the group's own baseline predicts `expected` in the same time.
 * The margin of ten keeps a rare error that happens to come a few times from counting.
 */
export function isFarAboveBaseline(count: number, expected: number): boolean {
  return count >= 5 * expected + 10;
}

/** An error last seen within this of the end of the range is still happening. */
export const ONGOING_MS: number = 5 * MINUTE_MS;
