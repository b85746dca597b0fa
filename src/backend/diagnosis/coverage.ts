import { MINUTE_MS } from '../../common/time.js';
import { readLogVolume } from '../store/evidence/logs.js';
import { readSampledSpans } from '../store/evidence/usage.js';

import type { Patient } from './patient.js';
import type { TimeRange } from './types.js';

const SLOT_MS = 10 * MINUTE_MS;

/** For how much of the time between two moments the server was being watched. Only then does "no errors" mean any. */
export type Watched = (from: number, to: number) => number;

export async function readCoverage(patient: Patient, range: TimeRange): Promise<Watched> {
  const slots = await readLogVolume(patient.logs, range, SLOT_MS);
  // A log of errors alone is rightly empty until the first one. Any other shows by itself when watching began.
  const isErrorLog = slots.every(({ total, warnings, errors }) => total === warnings + errors);
  const since = isErrorLog
    ? range.since
    : Math.max(range.since, (patient.server.firstLogAt ?? 0) + patient.logs.shiftMs);
  const byLogs = watchedDuring(slots);
  if (byLogs(since, range.until) > 0.9 * (range.until - since)) return byLogs;
  return watchedDuring([...slots, ...(await readSampledSpans(patient.samples, { ...range, since }, SLOT_MS))]);
}

export function watchedDuring(spans: { firstAt: number; lastAt: number }[]): Watched {
  const merged: TimeRange[] = [];
  for (const { firstAt, lastAt } of spans.toSorted((a, b) => a.firstAt - b.firstAt)) {
    const last = merged.at(-1);
    if (last && firstAt - last.until <= SLOT_MS) last.until = Math.max(last.until, lastAt);
    else merged.push({ since: firstAt, until: lastAt });
  }
  return (from, to) =>
    merged.reduce((total, { since, until }) => total + Math.max(0, Math.min(to, until) - Math.max(from, since)), 0);
}
