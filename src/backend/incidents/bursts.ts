import { quantile, sum } from '../../common/numbers.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Watched } from './detector.js';
import { RULES } from './rules.js';

// Cuts one group's occurrences into bursts: the stretches in which it did something other than usual.

const RULE = RULES.errors;
const [SHORT_WINDOW_MS, LONG_WINDOW_MS] = RULE.windowsMs;

/** How often it occurred in one second, or in one hour. */
export interface Tick {
  at: number;
  count: number;
}

/** `unproven` was first seen soon after watching began, and `steady` then turned out to be the background. */
export type Trend = 'new' | 'unproven' | 'steady' | 'returned' | 'relapsed' | 'spiking' | 'persistent';

export interface Burst {
  trend: Trend;
  start: number;
  lastAt: number;
  isOver: boolean;
  /** When it last became far more frequent than it had been. */
  worsenedAt?: number;
  /** It ends after this long without an occurrence. */
  quietMs: number;
  /** Occurrences a minute before it. */
  usual: number;
}

export interface GroupHistory {
  firstAt: number;
  /** Since when it would have been seen, had it occurred. */
  visibleSince: number;
  /** Occurrences from here on are judged. */
  since: number;
  /** From an hour before `since`, or before the last of `earlier` if that is open. */
  seconds: Tick[];
  hours: Tick[];
  /** Those that began before `since`, oldest first. */
  earlier: Burst[];
  /** Its text rules out treating it as background: `fatal` always, and `exhausted` from one a minute. */
  sign?: 'fatal' | 'exhausted';
  /** From this rate a minute it is never background. Finite only for a new log that is mostly errors. */
  swampsFrom: number;
  watched: Watched;
  /** Whether a burst that has not shown since its `lastAt` is over by this time. */
  isOverBy(burst: Burst, time: number): boolean;
}

/** `countIn` counts the occurrences from one time to another, both included. */
type CountedHistory = GroupHistory & { countIn(from: number, to: number): number };

/** Returns the last of `earlier`, carried on, and those after it. */
export function findBursts(given: GroupHistory, seenUntil: number): Burst[] {
  const { since, seconds, earlier } = given;
  let total = 0;
  const totals = [0, ...seconds.map(({ count }) => (total += count))];
  const countUpTo = (time: number): number => totals[indexAfter(seconds, time)] ?? 0;
  const countIn = (from: number, to: number): number => Math.max(0, countUpTo(to) - countUpTo(from - 1));
  const history = { ...given, countIn };
  const bursts = earlier.map((burst) => ({ ...burst }));
  const usualAt = createBaseline(history, bursts);
  let open = bursts.at(-1);
  if (open?.trend === 'steady') open = undefined;
  if (open) open.isOver = false;

  const isOverBy = (burst: Burst, time: number): boolean => {
    if (time - burst.lastAt <= RULE.quietMs.busy) return false;
    burst.quietMs = quietAfter(burst, seconds) ?? burst.quietMs;
    return given.isOverBy(burst, time);
  };

  for (const { at } of seconds) {
    if (at <= (bursts.at(-1)?.lastAt ?? -Infinity)) continue;
    if (open && isOverBy(open, at)) {
      open.isOver = true;
      open = undefined;
    }
    if (!open) {
      open = at < since ? undefined : findOnset(at, history, bursts.at(-1), usualAt);
      if (open) bursts.push(open);
      // A spike goes on only while it outruns three times the usual rate.
    } else if (countIn(open.lastAt + 1, at) > (3 * open.usual * (at - open.lastAt)) / MINUTE_MS) {
      const comesOfAge = open.lastAt - open.start < RULE.learningMs && at - open.start >= RULE.learningMs;
      open.lastAt = at;
      if (hasWorsened(open, history)) open.worsenedAt = at;
      if (!comesOfAge || (open.trend !== 'new' && open.trend !== 'unproven')) continue;
      open.trend = isBackground(open.start, at, history) ? 'steady' : 'new';
      open.isOver = open.trend === 'steady';
      if (open.isOver) open = undefined;
    }
  }
  if (open) {
    open.quietMs = quietAfter(open, seconds) ?? open.quietMs;
    open.isOver = isOverBy(open, seenUntil);
  }
  return bursts.slice(Math.max(0, earlier.length - 1));
}

function indexAfter(ticks: Tick[], time: number): number {
  let [low, high] = [0, ticks.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((ticks[middle]?.at ?? 0) <= time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function between(ticks: Tick[], from: number, to: number): Tick[] {
  return ticks.slice(indexAfter(ticks, from - 1), indexAfter(ticks, to));
}

/** Whether its last minutes are a spike against its own pace before them. At most once an hour. */
function hasWorsened({ start, lastAt, worsenedAt = -Infinity }: Burst, { countIn }: CountedHistory): boolean {
  const [from, to] = [Math.max(start, lastAt - HOUR_MS), lastAt - SHORT_WINDOW_MS];
  if (to - from < SHORT_WINDOW_MS || lastAt - worsenedAt < HOUR_MS) return false;
  const expected = (countIn(from, to) * SHORT_WINDOW_MS) / (to - from);
  return countIn(to + 1, lastAt) >= RULE.spikeFactor * expected + RULE.spikeMargin;
}

/** Three times the longest pause of its last hour, so that a fix shows within minutes and a slow error stays open. */
function quietAfter({ start, lastAt }: Burst, seconds: Tick[]): number | undefined {
  const recent = between(seconds, Math.max(start, lastAt - HOUR_MS), lastAt);
  if (recent.length === 0) return undefined;
  const pauses = recent.map(({ at }, index) => at - (recent[index - 1]?.at ?? at));
  // The gap between two floods is no part of its pace.
  const limitMs = 5 * quantile(pauses, 0.9);
  const longestMs = Math.max(...pauses.filter((pauseMs) => pauseMs <= limitMs));
  const { busy, rare, most } = RULE.quietMs;
  return Math.min(
    most,
    Math.max(sum(recent.map(({ count }) => count)) < RULE.oneOffCount ? rare : busy, 3 * longestMs),
  );
}

/** The occurrences a minute before a time, and whether that figure rests on hours of history or only on minutes. */
type Baseline = (time: number) => { usual: number; isLong: boolean } | undefined;

/**
 * The upper quartile of the last week's hours: busy days count, and one flood does not. Hours in which the group had a
 * burst, or the server was unseen, are left out. A young server has only the minutes before to go by.
 */
function createBaseline({ hours, visibleSince, watched, countIn }: CountedHistory, bursts: Burst[]): Baseline {
  const counts = new Map(hours.map(({ at, count }) => [at, count]));
  const unusual = (from: number, to: number): Burst[] =>
    bursts.filter(({ trend, start, lastAt }) => trend !== 'steady' && start <= to && lastAt >= from);
  let cached: { hour: number; usual?: number } | undefined;

  const byHours = (hour: number): number | undefined => {
    const rates: number[] = [];
    for (let start = hour - HOUR_MS; start >= Math.max(visibleSince, hour - RULE.baselineMs); start -= HOUR_MS) {
      const own = unusual(start, start + HOUR_MS - 1);
      // Bursts that keep coming within the hour are what this group usually does.
      const isUsual = (own.length === 0 || own.length > 3) && watched(start, start + HOUR_MS) > HOUR_MS / 2;
      if (isUsual) rates.push((counts.get(start) ?? 0) / 60);
    }
    return rates.length < 3 ? undefined : quantile(rates, 0.75);
  };

  return (time) => {
    const hour = floorTo(time, HOUR_MS);
    if (cached?.hour !== hour) cached = { hour, usual: byHours(hour) };
    if (cached.usual !== undefined) return { usual: cached.usual, isLong: true };
    const [from, to] = [Math.max(visibleSince, time - HOUR_MS), time - SHORT_WINDOW_MS];
    let [count, spanMs] = [countIn(from, to), watched(from, to)];
    for (const { start, lastAt } of unusual(from, to)) {
      count -= countIn(Math.max(from, start), Math.min(to, lastAt));
      spanMs -= watched(Math.max(from, start), Math.min(to, lastAt));
    }
    return spanMs < 3 * MINUTE_MS ? undefined : { usual: (count * MINUTE_MS) / spanMs, isLong: false };
  };
}

/** The burst that the occurrence at `at` begins or reveals, if any. */
function findOnset(at: number, history: CountedHistory, last: Burst | undefined, usualAt: Baseline): Burst | undefined {
  const { firstAt, seconds, hours, sign, watched, countIn } = history;
  const fresh = { lastAt: at, isOver: false, quietMs: RULE.quietMs.rare };
  const burst = (trend: Trend, start: number, usual = 0): Burst => ({ ...fresh, trend, start, usual });
  if (at <= firstAt) return burst(watched(history.visibleSince, at) < RULE.learningMs ? 'unproven' : 'new', at);
  if (sign === 'fatal') return burst('persistent', at);

  const dayBefore = floorTo(at - RULE.awayMs - HOUR_MS, HOUR_MS);
  const wasAway =
    at - firstAt >= RULE.awayMs &&
    countIn(at - HOUR_MS, at - 1) === 0 &&
    between(hours, dayBefore, floorTo(at, HOUR_MS) - 1).length === 0 &&
    watched(dayBefore, at) > RULE.awayMs / 2;
  if (wasAway) return burst('returned', at);

  const lookBack = (windowMs: number): number => Math.max(at - windowMs + 1, (last?.lastAt ?? -Infinity) + 1);
  if (countIn(lookBack(LONG_WINDOW_MS), at) < RULE.returnCount) return undefined;
  const baseline = usualAt(at);
  const ticksOf = (windowMs: number): Tick[] => between(seconds, lookBack(windowMs), at);

  if (last && last.trend !== 'steady' && !baseline?.usual) {
    const start = ticksOf(LONG_WINDOW_MS)[0]?.at ?? at;
    const isRelapse = start - last.lastAt <= RULE.relapseMs && !isBackground(start, at, history);
    if (isRelapse) return burst('relapsed', findStart(ticksOf(LONG_WINDOW_MS), 0));
  }
  for (const windowMs of baseline?.isLong ? RULE.windowsMs : baseline ? [SHORT_WINDOW_MS] : []) {
    const usual = baseline?.usual ?? 0;
    const limit = (RULE.spikeFactor * usual * windowMs) / MINUTE_MS + RULE.spikeMargin;
    if (countIn(lookBack(windowMs), at) >= limit) return burst('spiking', findStart(ticksOf(windowMs), usual), usual);
  }
  const isExhausted = sign && countIn(lookBack(SHORT_WINDOW_MS), at) >= RULE.spikeMargin;
  return isExhausted ? burst('persistent', findStart(ticksOf(SHORT_WINDOW_MS), 0)) : undefined;
}

/** Where the rate rose: the tick from which the count most exceeds half of the burst's own rate. */
function findStart(ticks: Tick[], usual: number): number {
  const end = ticks.at(-1)?.at ?? 0;
  let best = { start: ticks[0]?.at ?? end, count: ticks.reduce((total, { count }) => total + count, 0) };
  // The first round includes the quiet before the burst, so it takes the burst's rate too low.
  for (let round = 0; round < 2; round++) {
    const perMs = Math.max((3 * usual) / MINUTE_MS, best.count / Math.max(end - best.start, MINUTE_MS) / 2);
    let [count, bestExcess] = [0, -Infinity];
    for (const tick of ticks.toReversed()) {
      count += tick.count;
      const excess = count - perMs * (end - tick.at);
      if (excess >= bestExcess) [bestExcess, best] = [excess, { start: tick.at, count }];
    }
  }
  return best.start;
}

/** Whether it may always have been there: the time watched before it first occurred is short beside its pauses. */
function isBackground(from: number, to: number, history: CountedHistory): boolean {
  const { sign, swampsFrom, visibleSince, firstAt, watched, countIn } = history;
  const meanPauseMs = (to - from) / Math.max(1, countIn(from, to) - 1);
  if (sign === 'fatal' || (sign && meanPauseMs <= MINUTE_MS)) return false;
  if (meanPauseMs <= MINUTE_MS / swampsFrom) return false;
  const quietMs = watched(visibleSince, firstAt);
  return quietMs < 12 * meanPauseMs || (to - from >= RULE.learningMs && quietMs < MINUTE_MS / 2);
}
