import { sortByKeys } from '../../../common/sort-by-keys.js';
import { MINUTE_MS } from '../../../common/time.js';
import { containersOf } from '../containers.js';
import type { Evidence } from '../evidence.js';
import type { Clue } from './clue.js';
import { containerClues } from './containers.js';
import { errorClues } from './errors.js';
import { healthClues } from './health.js';
import { latencyClues } from './latency.js';
import { pressureClues } from './pressure.js';
import { restartClues } from './restarts.js';
import { quietLogClues, surgeClues } from './volume.js';

/** What ended this long before the latest trouble began is not its cause. */
const UNRELATED_MS = 10 * MINUTE_MS;

/** Most telling first. */
export function findClues(evidence: Evidence): Clue[] {
  const { patient, range, isCurrent, stepMs, volume, lifecycle, probes, forwarder } = evidence;
  const failures = probes.flatMap(({ runs }) => runs.filter(({ first }) => first.outcome === 'failed'));
  const crashTimes = [
    ...lifecycle.flatMap(({ kind, at }) => (kind === 'stop' ? [] : [at])),
    ...failures.flatMap(({ checks, first }) => (checks > 1 ? [first.at] : [])),
  ];
  const isLogCurrent = !isCurrent || !forwarder.silent;

  const outages = [
    ...(isCurrent ? containerClues(containersOf(patient)?.containers ?? [], range.since) : []),
    ...probes.flatMap((probe) => healthClues(probe, evidence)),
    ...restartClues(lifecycle, {
      watchedSince: range.until - evidence.historyMs + MINUTE_MS,
      keptAnswering: probes.length > 0 && failures.length === 0,
    }),
  ];
  const isFailing = outages.some(({ severity }) => severity !== 'info');
  return rank([
    ...errorClues(evidence, isFailing),
    ...evidence.resources.flatMap((history) => pressureClues(history, evidence, crashTimes)),
    ...outages,
    ...latencyClues(evidence.checks, stepMs, range.until),
    ...(isLogCurrent ? quietLogClues(volume, stepMs, range.until) : []),
    ...surgeClues(volume, stepMs, range),
  ]);
}

/** Equals keep their order. */
function rank(clues: Clue[]): Clue[] {
  const latestOnset = Math.max(...clues.map(({ severity, at }) => (severity === 'info' ? 0 : (at ?? 0))));
  return sortByKeys(clues, ({ severity, endedAt, standing }) => [
    +(severity === 'info'),
    +(endedAt !== null && latestOnset - endedAt > UNRELATED_MS),
    standing,
  ]);
}
