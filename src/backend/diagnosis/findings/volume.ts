import { formatDuration } from '../../../common/format.js';
import { sum } from '../../../common/numbers.js';
import { MINUTE_MS } from '../../../common/time.js';
import type { LogVolume } from '../../store/evidence/logs.js';
import { watchedDuring } from '../coverage.js';
import { findSpike } from '../spikes.js';
import type { TimeRange } from '../types.js';
import { rate } from '../wording.js';
import { type Clue, Standing } from './clue.js';

const MIN_QUIET_MS = 10 * MINUTE_MS;
const BUSY_STEPS = 15;
const BUSY_PER_MINUTE = 5;

/** A log that was written without pause and then stopped: the app may hang, or write somewhere else now. */
export function quietLogClues(volume: LogVolume[], stepMs: number, until: number): Clue[] {
  const before = volume.slice(-BUSY_STEPS);
  const [first] = before;
  const last = before.at(-1);
  if (!first || !last || before.length < BUSY_STEPS || until - last.lastAt < Math.max(MIN_QUIET_MS, stepMs)) return [];
  const perMinute = (sum(before.map(({ total }) => total)) * MINUTE_MS) / (BUSY_STEPS * stepMs);
  if (last.start - first.start >= BUSY_STEPS * stepMs || perMinute < BUSY_PER_MINUTE) return [];
  return [
    {
      kind: 'silence',
      severity: 'warning',
      standing: Standing.aside,
      at: last.lastAt,
      endedAt: null,
      summary: `Nothing logged for ${formatDuration(until - last.lastAt)}, after a steady ${rate(perMinute)}`,
      evidence: [],
      timeline: [{ at: last.lastAt, summary: 'The last line is logged' }],
      keywords: '',
    },
  ];
}

/** Far more lines below WARN than before, as from a rush of traffic. */
export function surgeClues(volume: LogVolume[], stepMs: number, { since, until }: TimeRange): Clue[] {
  const bins = volume.map(({ start, total, warnings, errors }) => ({
    start,
    end: start + stepMs,
    count: total - warnings - errors,
  }));
  const surge = findSpike(bins, watchedDuring(volume), since, until);
  if (!surge || surge.count < 500) return [];
  const perMinute = (surge.count * MINUTE_MS) / Math.max(MINUTE_MS, Math.min(surge.end, until) - surge.start);
  return [
    {
      kind: 'volume',
      severity: 'info',
      standing: Standing.aside,
      at: surge.start,
      endedAt: surge.end < until - stepMs ? surge.end : null,
      summary: `Ordinary log lines rose to ${rate(perMinute)} from ${rate(surge.baseline * MINUTE_MS)}`,
      evidence: [],
      timeline: [{ at: surge.start, summary: 'Log volume surges' }],
      keywords: 'traffic surge spike 트래픽',
    },
  ];
}
