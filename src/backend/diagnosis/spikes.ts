import { sum } from '../../common/numbers.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Watched } from './coverage.js';
import { isFarAboveBaseline } from './thresholds.js';

/** A minute or an hour in which something occurred. */
export interface Bin {
  start: number;
  end: number;
  count: number;
}

export interface Burst extends Bin {
  /** Occurrences a millisecond before it. */
  baseline: number;
  /** It went on for so long that it became the baseline of the next. */
  isPlateau?: boolean;
}

const MIN_BASELINE_MS = 3 * MINUTE_MS;
const MAX_PAUSE_MS = 5 * MINUTE_MS;

/** A burst this long is the baseline for a further one on top of it. */
const PLATEAU_MS = 30 * MINUTE_MS;

/** The largest burst that reaches past `since`, is far above the rate before it, and is no habit. */
export function findSpike(bins: Bin[], watched: Watched, since: number, until: number): Burst | undefined {
  const bursts = findBursts(bins, watched);
  const hourly = (HOUR_MS * sum(bins.map(({ count }) => count))) / watched(0, until);
  const isHabit = (burst: Burst): boolean => {
    const alike = bursts.filter(
      ({ end, count, isPlateau }) => !isPlateau && end <= burst.start && count >= burst.count / 2,
    ).length;
    // A job that fails every hour or every night, or whose bursts are all that it ever logs.
    return alike >= (burst.count <= 2 * hourly ? 1 : 2);
  };
  return bursts
    .filter(({ end, baseline, isPlateau }) => end > since && !(isPlateau && baseline === 0))
    .filter(({ start, end, count, baseline }) => isFarAboveBaseline(count, baseline * (Math.min(end, until) - start)))
    .filter((burst) => !isHabit(burst))
    .sort((a, b) => b.count - a.count)[0];
}

/** Runs of bins at over three times the rate before them. */
function findBursts(bins: Bin[], watched: Watched): Burst[] {
  const bursts: Burst[] = [];
  let countBefore = 0;
  for (const bin of bins) {
    const last = bursts.at(-1);
    const open = last && bin.start - last.end <= MAX_PAUSE_MS ? last : undefined;
    const watchedBefore = watched(0, bin.start);
    const usual = watchedBefore >= MIN_BASELINE_MS ? countBefore / watchedBefore : Infinity;
    const openRate = open ? open.count / (open.end - open.start) : 0;
    // A stray occurrence or two just before a storm is not its start.
    const followsStray = open && open.count < 3 && standsOut(bin, openRate);
    const topsPlateau =
      open && open.end - open.start >= PLATEAU_MS && isFarAboveBaseline(bin.count, openRate * (bin.end - bin.start));

    if (followsStray || topsPlateau) {
      open.isPlateau = topsPlateau;
      bursts.push({ ...bin, baseline: followsStray ? usual : openRate });
    } else if (open && standsOut(bin, open.baseline)) {
      open.end = bin.end;
      open.count += bin.count;
    } else if (!open && standsOut(bin, usual)) {
      bursts.push({ ...bin, baseline: usual });
    }
    countBefore += bin.count;
  }
  return bursts;
}

function standsOut({ start, end, count }: Bin, rate: number): boolean {
  const expected = rate * (end - start);
  return count > 3 * expected && (count > 1 || expected < 0.05);
}
