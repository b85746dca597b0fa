import { MINUTE_MS } from '../../common/time.js';
import type { Window } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import { type CellFilter, select } from '../store/requests/histogram.js';
import { type Step, timeIn } from './history.js';

/** What counts as trouble on one route, given what is usual there. */
export interface EpisodeRule {
  isBad: CellFilter;
  /** A request that is neither says nothing, as one with no duration says nothing of slowness. */
  isGood: CellFilter;
  /** Of the requests between the first bad one and the last. An episode goes on at half of it. */
  minShare: number;
  minCount: number;
  /** A minute with no more bad ones than this is an ordinary one. */
  ordinaryCount?: number;
  confirms?(bad: number, good: number, minutes: number): boolean;
  /** In words, for the evidence. */
  usual?: string;
}

/** A stretch in which a rule held. */
export interface Episode {
  start: number;
  /** The last bad request. */
  lastAt: number;
  /** If no more come, it is over by then. */
  overAt: number;
  /** Its minutes, each with its bad requests. */
  steps: (Step & { bad: number })[];
  /** The bad ones, and the good ones between them. */
  bad: number;
  all: number;
  rule: EpisodeRule;
}

/** A restart or a pause for garbage collection is over sooner. */
const MIN_LENGTH_MS = 15_000;

/** An episode is over after the time in which this many more bad requests were due, within these limits. */
const MISSED = 5;
export const MIN_QUIET_MS = 30_000;
const MAX_QUIET_MS = 4 * MINUTE_MS;

export interface Stretch {
  count: number;
  first: number;
  last: number;
}

export function stretchOf(step: Step, filter: CellFilter = () => true): Stretch {
  const { count, first, last } = select(step.histogram, filter);
  return { count, first: timeIn(step, first), last: timeIn(step, last) };
}

/** Only the first and last of a minute's requests have a time, so those between are taken to be evenly spread. */
function countBetween(stretches: Stretch[], since: number, until: number): number {
  let within = 0;
  for (const { count, first, last } of stretches) {
    const overlap = Math.min(last, until) - Math.max(first, since) + 1000;
    if (count > 0 && overlap > 0) within += (count * overlap) / (last - first + 1000);
  }
  return within;
}

export interface EpisodeSearch {
  /** Earlier steps only show what is usual. */
  from: number;
  /** The stored incidents of this kind and source, whose time is not usual. */
  known: Detection[];
  /** A minute with none of these starts no episode, which saves working out its rule. */
  mayBeBad: CellFilter;
  /** From the calm steps before `at`. Undefined if they are too few to judge by. */
  ruleFor(calm: Step[], at: number): EpisodeRule | undefined;
}

interface OpenEpisode extends Episode {
  goods: Stretch[];
  holds: boolean;
}

export function findEpisodes(steps: Step[], { from, known, mayBeBad, ruleFor }: EpisodeSearch): Episode[] {
  const runs: OpenEpisode[] = [];
  const calm: Step[] = [];
  let latest: { rule: EpisodeRule | undefined; calm: number } | undefined;
  const currentRule = (step: Step): EpisodeRule | undefined => {
    if (select(step.histogram, mayBeBad).count === 0) return undefined;
    // One more step hardly changes a long history.
    if (!latest?.rule || calm.length > 1.2 * latest.calm)
      latest = { rule: ruleFor(calm, step.start), calm: calm.length };
    return latest.rule;
  };
  for (const step of steps) {
    const last = runs.at(-1);
    const run = last && step.start <= last.overAt ? last : undefined;
    const goesOn = step.start >= from && run !== undefined && extend(run, step, false);
    const rule = step.start >= from && !goesOn ? currentRule(step) : undefined;
    if (rule) {
      const next: OpenEpisode = {
        start: 0,
        lastAt: 0,
        overAt: 0,
        steps: [],
        bad: 0,
        all: 0,
        rule,
        goods: [],
        holds: false,
      };
      if (extend(next, step, true) && (next.holds || !run?.holds || next.start > run.overAt)) runs.push(next);
    }
    const isTrouble = runs.at(-1)?.holds && runs.at(-1)?.steps.at(-1)?.start === step.start;
    if (!isTrouble && !known.some((incident) => overlaps(incident, step.start, step.start + step.spanMs - 1)))
      calm.push(step);
  }
  return runs.filter(({ holds }) => holds);
}

/** Returns whether the minute belongs to the run. A stray failure, before or after, must not move its start or end. */
function extend(run: OpenEpisode, step: Step, isFirst: boolean): boolean {
  const { isBad, isGood, minShare, minCount, ordinaryCount = 0, confirms } = run.rule;
  const [bad, good] = [stretchOf(step, isBad), stretchOf(step, isGood)];
  run.goods.push(good);
  if (bad.count <= ordinaryCount || (!isFirst && bad.first > run.overAt)) return false;
  const share = bad.count / (bad.count + countBetween([good], isFirst ? bad.first : step.start, bad.last));
  if (share < (isFirst ? minShare : minShare / 2)) return false;

  if (isFirst) run.start = bad.first;
  run.lastAt = bad.last;
  run.steps.push({ ...step, bad: bad.count });
  run.bad += bad.count;
  run.all = run.bad + Math.round(countBetween(run.goods, run.start, run.lastAt));
  const lengthMs = run.lastAt - run.start;
  run.holds ||=
    run.bad >= minCount &&
    lengthMs >= MIN_LENGTH_MS &&
    run.bad / run.all >= minShare &&
    (confirms?.(run.bad, run.all - run.bad, lengthMs / MINUTE_MS) ?? true);
  // One or two bad requests do not show how many to expect.
  const expectedShare = run.bad < 3 ? minShare : run.bad / run.all;
  const gapMs = run.holds ? lengthMs / run.bad : MINUTE_MS / (expectedShare * (bad.count + good.count));
  run.overAt = run.lastAt + Math.min(Math.max(MISSED * gapMs, MIN_QUIET_MS), MAX_QUIET_MS);
  return true;
}

type Span = Pick<Episode, 'start' | 'lastAt' | 'overAt'> & { steps: { start: number; bad: number }[] };
type EpisodeDescription = Pick<Detection, 'kind' | 'severity' | 'role' | 'summary' | 'evidence' | 'recovery'>;

/**
 * Makes one incident of a source's episodes that overlap, so that an outage of twenty routes is told once. Episodes
 * reach back only so far, and take the start of a stored incident that they carry on.
 */
export function toIncidents<Found extends Span>(
  source: string,
  episodes: Found[],
  known: Detection[],
  { since, seenUntil }: Window,
  describe: (episodes: Found[]) => EpisodeDescription,
): Detection[] {
  const spans = [
    ...known.map((stored) => ({ ...stored, overAt: stored.dueAt ?? stored.lastAt, stored, episode: undefined })),
    ...episodes.map((episode) => ({ ...episode, stored: undefined, episode })),
  ].sort((a, b) => a.start - b.start);
  const groups: (typeof spans)[] = [];
  let reached = -Infinity;
  for (const span of spans) {
    if (span.start > reached) groups.push([]);
    groups.at(-1)?.push(span);
    reached = Math.max(reached, span.overAt);
  }

  return groups.flatMap((group): Detection[] => {
    const stored = group.find((span) => span.stored)?.stored;
    const found = group.flatMap(({ episode }) => episode ?? []);
    const lastAt = Math.max(...group.map((span) => span.lastAt));
    const isRenewed = found.some((episode) => episode.lastAt === lastAt);
    const dueAt = Math.max(...(isRenewed ? found : group).map(({ overAt }) => overAt));
    const times = { start: group[0]?.start ?? lastAt, lastAt, dueAt, end: seenUntil > dueAt ? lastAt : null };
    // While it is open, routes that have recovered are no longer news.
    const current = times.end === null ? found.filter(({ overAt }) => overAt >= seenUntil) : found;
    const isOpenOrNew = !stored || stored.end === null || lastAt > stored.lastAt || times.start < stored.start;
    const incident =
      stored && !(isRenewed && isOpenOrNew)
        ? { ...stored, ...times }
        : { ...describe(current), ...times, ...countOn(found, stored), subject: source, source: source || null };
    return overlaps(incident, since) || stored?.end === null ? [incident] : [];
  });
}

/** The memo keeps the count before its last minute, which may still grow. */
function countOn(episodes: Span[], stored: Detection | undefined): Pick<Detection, 'count' | 'memo'> {
  const steps = episodes.flatMap((episode) => episode.steps);
  const minute = Math.max(...steps.map(({ start }) => start));
  const countBefore = (until: number): number => {
    const within = (since: number): number =>
      steps.reduce((count, { start, bad }) => (start >= since && start < until ? count + bad : count), 0);
    return Math.max(within(0), Number(stored?.memo?.before ?? 0) + within(Number(stored?.memo?.minute ?? 0)));
  };
  return { count: countBefore(Infinity), memo: { minute, before: countBefore(minute) } };
}
