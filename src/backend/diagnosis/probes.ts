import { groupBy } from '../../common/group-by.js';
import { HOUR_MS } from '../../common/time.js';
import { type CheckRow, readLastCheckTime, readLastPass, readRunEdges } from '../store/evidence/health.js';
import type { Patient } from './patient.js';
import { staleAfterMs } from './thresholds.js';
import type { ProbeState, TimeRange } from './types.js';

/** Checks in a row with one outcome. */
export interface Run {
  first: CheckRow;
  last: CheckRow;
  checks: number;
  /** The time of the next check, which had another outcome. */
  endedAt: number | null;
}

export interface ProbeHistory {
  state: ProbeState;
  /** Oldest first. */
  runs: Run[];
}

/** Each probe as it stood at the end of the range. Looks back at least an hour, for probes that run seldom. */
export async function readProbes(
  { samples, thresholds }: Patient,
  { since, until }: TimeRange,
): Promise<ProbeHistory[]> {
  const edges = await readRunEdges(samples, { since: Math.min(since, until - HOUR_MS), until });
  const probes: ProbeHistory[] = [];
  for (const [name, checks] of groupBy(edges, (check) => check.name)) {
    const runs = toRuns(checks);
    const { first, last, checks: streak } = runs.at(-1) as Run;
    const { status, message, httpStatus, latencyMs, at: checkedAt } = last;
    const failsThroughout = runs.length === 1 && last.outcome === 'failed';
    const stale = until - checkedAt > staleAfterMs(last.intervalMs);
    const state: ProbeState = {
      ...{ name, status, message, httpStatus, latencyMs, checkedAt, streak, stale },
      down: last.outcome === 'failed' && !stale && streak >= thresholds.healthFailures,
      starting: last.outcome === 'starting',
      statusSince: (failsThroughout && (await readLastPass(samples, name, first.at))) || first.at,
    };
    probes.push({ state, runs });
  }
  return probes;
}

/** Each probe as it stands now, with its last hour of checks however long ago that was. */
export async function readLatestProbes(patient: Patient): Promise<ProbeHistory[]> {
  const lastCheck = (await readLastCheckTime(patient.samples)) ?? patient.now;
  return readProbes(patient, { since: lastCheck - HOUR_MS, until: patient.now });
}

function toRuns(edges: CheckRow[]): Run[] {
  const runs: Run[] = [];
  for (const check of edges) {
    const run = runs.at(-1);
    if (run?.last.outcome === check.outcome) {
      run.last = check;
      run.checks = check.position - run.first.position + 1;
    } else {
      if (run) run.endedAt = check.at;
      runs.push({ first: check, last: check, checks: 1, endedAt: null });
    }
  }
  return runs;
}
