import { sum } from '../../common/numbers.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { Watched } from './coverage.js';
import { type Bin, findSpike } from './spikes.js';
import { LEARNING_MS, RETURN_AFTER_MS } from './thresholds.js';
import type { ErrorGroup, TimeRange } from './types.js';

/** Two nights and a margin, so that a nightly job is known to be one. */
export const BASELINE_MS: number = 50 * HOUR_MS;

/** An incident that began this long before the end of the range is still an incident, not the background. */
const INCIDENT_MS = 24 * HOUR_MS;

/** Past this age, it must also be frequent. */
const LASTING_MS = 6 * HOUR_MS;

const FRESH_MS = 15 * MINUTE_MS;

/** Less is just the order of the first lines. */
const MIN_QUIET_MS = 3000;

export interface GroupHistory {
  firstSeen: number;
  lastSeen: number;
  hasTrace: boolean;
  /** Oldest first, from the start of the baseline to the end of the range. */
  bins: Bin[];
}

export type Rating = Pick<
  ErrorGroup,
  'trend' | 'onset' | 'activeUntil' | 'perMinute' | 'baselinePerMinute' | 'couldBeChance'
>;

/** Judges a group against its own past alone, so that a loud old error hides no quiet new one. */
export function rateGroup(history: GroupHistory, watched: Watched, range: TimeRange): Rating {
  const { firstSeen, lastSeen, bins } = history;
  const { since, until } = range;
  const arrival = findArrival(history, watched, range);
  const spike = findSpike(bins, watched, since, until);
  // Its first burst is its arrival, which is judged by another rule. One or two may come just ahead of it.
  const isSpiking = spike && firstSeen < spike.start - MINUTE_MS;

  if (arrival && !(isSpiking && (arrival.onset < since || arrival.couldBeChance))) {
    const { trend, onset, count, couldBeChance } = arrival;
    return {
      trend,
      onset,
      couldBeChance,
      activeUntil: lastSeen,
      perMinute: perMinute(count, lastSeen - onset),
      baselinePerMinute: 0,
    };
  }
  if (isSpiking) {
    return {
      trend: 'spiking',
      onset: spike.start,
      activeUntil: Math.min(spike.end, lastSeen),
      couldBeChance: false,
      perMinute: perMinute(spike.count, Math.min(spike.end, until) - spike.start),
      baselinePerMinute: spike.baseline * MINUTE_MS,
    };
  }
  const before = countOf(bins.filter(({ end }) => end <= since));
  const hasBaseline = watched(0, since) >= LEARNING_MS;
  return {
    trend: lastSeen - firstSeen >= LEARNING_MS ? 'steady' : 'unrated',
    onset: null,
    activeUntil: lastSeen,
    couldBeChance: false,
    perMinute: perMinute(countOf(bins) - before, watched(since, until)),
    baselinePerMinute: hasBaseline ? perMinute(before, watched(0, since)) : null,
  };
}

interface Arrival {
  trend: 'new' | 'returned';
  onset: number;
  count: number;
  couldBeChance: boolean;
}

/** Its first occurrence ever, or after a day away, if it came after a quiet that its own pace does not explain. */
function findArrival(
  { firstSeen, lastSeen, hasTrace, bins }: GroupHistory,
  watched: Watched,
  range: TimeRange,
): Arrival | undefined {
  const horizon = Math.min(range.since, range.until - INCIDENT_MS);
  const isNew = firstSeen >= horizon;
  const index = isNew
    ? 0
    : bins.findLastIndex(({ start }, at) => start - (bins[at - 1]?.end ?? firstSeen) >= RETURN_AFTER_MS);
  const onset = isNew ? firstSeen : (bins[index]?.start ?? 0);
  if (onset < horizon) return undefined;

  const since = bins.slice(index);
  const count = countOf(since);
  const quiet = watched(bins[index - 1]?.end ?? 0, onset);
  const longestPause = since.reduce(
    (longest, { start }, at) => Math.max(longest, start - (since[at - 1]?.end ?? start)),
    0,
  );
  // A few quiet minutes may be a warm-up. Five are enough to vouch for the hour that follows.
  const neededQuiet = Math.min((lastSeen - onset) / (quiet < 5 * MINUTE_MS ? 4 : 12), HOUR_MS);
  if (quiet <= 2 * longestPause || quiet < neededQuiet) return undefined;

  const isLasting = onset < Math.min(range.since, range.until - LASTING_MS);
  if (isLasting && (perMinute(count, lastSeen - onset) < 1 || quiet < lastSeen - onset)) return undefined;

  // How likely it is that occurrences which come at random would all fall after the quiet, or all so close together.
  const active = Math.max(range.until - onset, 1000);
  const allLate = (active / (quiet + active)) ** count;
  const allClose = count * ((lastSeen - onset) / (quiet + active)) ** (count - 1);
  const isPlain = Math.min(allLate, count >= 10 ? allClose : 1) <= (hasTrace && count >= 5 ? 0.01 : 0.001);
  if (quiet < LEARNING_MS && !(quiet >= MIN_QUIET_MS && count >= 3 && isPlain)) return undefined;
  const isFreshException = isNew && hasTrace && range.until - lastSeen < FRESH_MS;
  const couldBeChance = Math.min(allLate, count >= 3 ? allClose : 1) > 0.01 && !isFreshException;
  return { trend: isNew ? 'new' : 'returned', onset, count, couldBeChance };
}

/** Where rare errors keep turning up, one more says nothing. Those that come together are an incident. */
export function discountOneOffs(groups: ErrorGroup[]): ErrorGroup[] {
  const isRare = ({ totalCount, perMinute }: ErrorGroup): boolean =>
    totalCount < 3 || (totalCount < 15 && perMinute < 1);
  const seen = groups.filter(isRare).map(({ firstSeen }) => firstSeen);
  if (seen.length < 3 || Math.max(...seen) - Math.min(...seen) < LEARNING_MS) return groups;
  return groups.map((group) => (group.trend === 'new' && isRare(group) ? { ...group, couldBeChance: true } : group));
}

function countOf(bins: Bin[]): number {
  return sum(bins.map(({ count }) => count));
}

function perMinute(count: number, durationMs: number): number {
  return count / Math.max(1, durationMs / MINUTE_MS);
}
