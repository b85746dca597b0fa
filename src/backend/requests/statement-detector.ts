import { formatCount, formatDuration, formatRate, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { Detector, Window } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import { RULES } from '../incidents/rules.js';
import { type CellFilter, percentile } from '../store/requests/histogram.js';
import { slowerThanUsual, slowMedian } from './detectors.js';
import { type Episode, type EpisodeRule, findEpisodes, MIN_QUIET_MS, stretchOf, toIncidents } from './episodes.js';
import { type JudgedHistory, KINDS, knownIncidents, readHistories, sourceLine } from './evidence.js';
import { overall, type RouteHistory, type Step } from './history.js';
import type { StatementEvent } from './statements.js';
import { formatLatency } from './wording.js';

/** Slow statements and lock waits, from a database's log. */
export const statements: Detector<JudgedHistory[]> = {
  kinds: KINDS.statements,
  topics: ['logs'],
  read: (store, window) => readHistories(store, window, 'statements'),
  detect: (histories, window) =>
    histories.flatMap((history) => {
      const waits = findWaits(history, window);
      return [...describeWaits(history.source, waits, window), ...findSlowStatements(history, waits, window)];
    }),
};

const about = ({ routes }: JudgedHistory, event: StatementEvent): RouteHistory[] =>
  routes.filter(({ method }) => method === event);

/** A slow log is silent while all is well, so the time that was watched counts, and not only its steps. */
function usualPerMinute(calm: Step[], filter: CellFilter, at: number, { watchedSince }: Window): number {
  const watchedMs = Math.max(MINUTE_MS, Math.min(at - watchedSince, DAY_MS));
  const countSince = (since: number): number =>
    sum(calm.filter(({ start }) => start >= since).map((step) => stretchOf(step, filter).count));
  // A busy hour is above the day's average.
  return Math.max((countSince(0) * MINUTE_MS) / watchedMs, countSince(at - 30 * MINUTE_MS) / 30);
}

function findSlowStatements(history: JudgedHistory, waits: Wait[], window: Window): Detection[] {
  const { slowMs, factor, minCount, learningMs } = RULES['slow-statements'];
  const known = knownIncidents(window, 'slow-statements', history.source);
  const isSlow: CellFilter = (_, ms) => ms >= slowMs;
  const search = { from: history.from, known, mayBeBad: isSlow };
  const moreOften = (calm: Step[], at: number): EpisodeRule | undefined => {
    if (at - window.watchedSince < learningMs) return undefined;
    const usual = usualPerMinute(calm, isSlow, at, window);
    return {
      isBad: isSlow,
      isGood: () => false,
      minShare: 0.5,
      minCount,
      ordinaryCount: Math.floor(2 * usual),
      confirms: (bad, _, minutes) => bad >= factor * usual * minutes + minCount,
      usual: usual > 0 ? `usually slow ${formatRate(usual)}` : 'not slow before',
    };
  };
  const episodes = about(history, 'ran').flatMap(({ route: statement, steps }) => {
    const slower = findEpisodes(steps, { ...search, ruleFor: (calm) => slowerThanUsual(calm) });
    return (slower.length > 0 ? slower : findEpisodes(steps, { ...search, ruleFor: moreOften }))
      .filter(
        ({ start, lastAt }) =>
          !waits.some((wait) => wait.statement === statement && wait.start <= lastAt && wait.overAt >= start),
      )
      .map((episode) => ({ ...episode, statement }));
  });
  const figures = (episode: Episode): string => `about ${formatLatency(slowMedian(episode))} (${episode.rule.usual})`;
  return toIncidents(history.source, episodes, known, window, (found) => {
    const ranked = found.toSorted((a, b) => b.bad * slowMedian(b) - a.bad * slowMedian(a));
    const others = new Set(found.map(({ statement }) => statement)).size - 1;
    return {
      kind: 'slow-statements',
      severity: 'warning',
      role: 'error',
      recovery: 'Statements are as fast as usual again',
      summary: `A database statement is slow${others > 0 ? `, as are ${formatCount(others)} more` : ''}: ${figures(ranked[0] as Episode)}`,
      evidence: [...ranked.slice(0, 3).map(({ statement }) => statement), ...sourceLine(history.source)],
    };
  });
}

interface Wait extends Pick<Episode, 'start' | 'lastAt' | 'overAt' | 'steps' | 'bad'> {
  statement: string;
  /** Its latest line is of a wait that began, and none has ended since. */
  isBlocked: boolean;
  /** When the first of the waits began that no end has followed. */
  blockedSince?: number;
  longestMs: number;
}

/**
 * Once every connection of a pool waits, the log is silent until the lock is released. So a wait that was seen to
 * begin, and not to end, is still going on.
 */
function findWaits(history: JudgedHistory, window: Window): Wait[] {
  const { minCount, factor, lastingMs, longestMs } = RULES['lock-waits'];
  const known = knownIncidents(window, 'lock-waits', history.source);
  return about(history, 'waited').flatMap(({ route: statement, steps, shape }) => {
    const ends = about(history, 'stopped waiting').find(({ route }) => route === statement)?.steps ?? [];
    const runs: Wait[] = [];
    const judged = steps.filter(({ start }) => start >= history.from);
    for (const [index, step] of judged.entries()) {
      const { count, first, last } = stretchOf(step);
      let run = runs.at(-1);
      if (!run || first > run.overAt) {
        run = { statement, start: first, lastAt: last, overAt: 0, steps: [], bad: 0, isBlocked: false, longestMs: 0 };
        runs.push(run);
      }
      const next = judged[index + 1]?.start ?? Infinity;
      const ended = ends
        .filter((end) => end.start >= step.start && end.start < next && stretchOf(end).last >= last)
        .slice(0, 1);
      run.steps.push({ ...step, bad: count });
      run.bad += count;
      run.isBlocked = shape !== 'mysql' && ended.length === 0;
      const hasAnyEnded = ends.some((end) => end.start >= step.start && end.start < next);
      run.blockedSince = hasAnyEnded ? last : (run.blockedSince ?? first);
      run.lastAt = Math.max(last, ...ended.map((end) => stretchOf(end).last));
      run.overAt = run.lastAt + (run.isBlocked ? longestMs : MIN_QUIET_MS);
      run.longestMs = Math.max(run.longestMs, percentile(overall([step, ...ended]), 1) ?? 0);
    }
    return runs.filter(({ start, lastAt, bad, isBlocked, blockedSince = lastAt, longestMs }) => {
      const calm = steps.filter(
        (step) =>
          step.start + step.spanMs <= start &&
          !known.some((other) => overlaps(other, step.start, step.start + step.spanMs - 1)),
      );
      const usual = (usualPerMinute(calm, () => true, start, window) * (lastAt - start)) / MINUTE_MS;
      const isRise =
        bad >= factor * usual + minCount && lastAt - start >= lastingMs / 2 && start - window.watchedSince >= MINUTE_MS;
      return isRise || Math.max(longestMs, isBlocked ? window.seenUntil - blockedSince : 0) >= lastingMs;
    });
  });
}

function describeWaits(source: string, waits: Wait[], window: Window): Detection[] {
  const isBlocked = ({ start, end }: Detection): boolean =>
    end === null && waits.some((wait) => wait.isBlocked && wait.lastAt >= start);
  return toIncidents(source, waits, knownIncidents(window, 'lock-waits', source), window, (found) => {
    const ranked = found.toSorted((a, b) => b.bad - a.bad);
    const holder = ranked.flatMap(({ steps }) => steps).find(({ note }) => note)?.note;
    const waiting = plural(sum(found.map(({ bad }) => bad)), 'wait');
    return {
      kind: 'lock-waits',
      severity: 'warning',
      role: 'error',
      recovery: 'Statements no longer wait for locks',
      summary: found.some((wait) => wait.isBlocked)
        ? `Database statements are blocked by a lock that is still held (${waiting})`
        : `Database statements waited for locks, for up to ${formatDuration(Math.max(...found.map(({ longestMs }) => longestMs)))}`,
      evidence: [
        ...ranked.slice(0, 2).map(({ statement }) => statement),
        ...(holder ? [holder] : []),
        ...sourceLine(source),
      ],
    };
    // Without a count it is a state, which goes on although nothing is logged.
  }).map((incident) => (isBlocked(incident) ? { ...incident, count: undefined } : incident));
}
