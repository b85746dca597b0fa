import { sum } from '../../common/numbers.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import { MINUTE_MS } from '../../common/time.js';
import { isFatal, isPersistent, signOf } from './group-signs.js';
import { ONGOING_MS } from './thresholds.js';
import type { ErrorGroup, TimeRange } from './types.js';

/** Groups that begin within this of one another are taken as one incident. */
const INCIDENT_GAP_MS = 15 * MINUTE_MS;

/** Whether the group counts against the verdict. */
export function isAlarming(group: ErrorGroup): boolean {
  const { level, trend, count, couldBeChance, muted } = group;
  if (muted) return false;
  if (trend === 'spiking' || isFatal(group)) return true;
  if (trend === 'steady') return isPersistent(group);
  if (signOf(group) && count >= 3) return true;
  if (trend === 'unrated' || couldBeChance) return false;
  return count >= (level === 'WARN' ? 10 : trend === 'returned' ? 3 : 1);
}

/** Most telling first: the heaviest incident, and within it what ran out, then what came first. */
export function rankGroups(groups: ErrorGroup[], range: TimeRange): ErrorGroup[] {
  const alarming = new Set(groups.filter(isAlarming));
  const incidents: ErrorGroup[][] = [];
  for (const group of [...alarming].sort((a, b) => began(a) - began(b))) {
    const previous = incidents.at(-1)?.at(-1);
    if (previous && began(group) - began(previous) <= INCIDENT_GAP_MS) incidents.at(-1)?.push(group);
    else incidents.push([group]);
  }
  const leading = sortByKeys(incidents, (incident) => [
    incident.some((group) => began(group) >= range.since) ? 0 : 1,
    -sum(incident.map((group) => weight(group, range.until))),
  ]).flatMap(causeFirst);
  const others = sortByKeys(
    groups.filter((group) => !alarming.has(group)),
    ({ muted, onset, level, trend, count }) => [
      +muted,
      +(onset === null),
      +(level === 'WARN'),
      +(trend === 'steady'),
      -count,
    ],
  );
  return [...leading, ...others];
}

function causeFirst(incident: ErrorGroup[]): ErrorGroup[] {
  const end = Math.max(...incident.map(({ activeUntil }) => activeUntil));
  const isLarge = incident.some(({ count }) => count >= 20);
  return sortByKeys(incident, (group) => [
    +!isFatal(group),
    // One or two that came and went beside a storm are seldom its cause.
    +(isLarge && group.count < 3 && end - group.activeUntil > ONGOING_MS),
    +(group.level === 'WARN'),
    +!signOf(group),
    // A spike is dated to the minute only, and a line with no trace, such as an access log's 500, is often an echo.
    began(group) + (group.trend === 'spiking' ? MINUTE_MS : 0) + (group.rootCause ? 0 : MINUTE_MS),
    -group.count,
  ]);
}

function began({ onset, firstSeen }: ErrorGroup): number {
  return onset ?? firstSeen;
}

/** By the logarithm of its count, so that a few new exceptions are not buried by an old error that got louder. */
function weight(group: ErrorGroup, until: number): number {
  const level = group.level === 'ERROR' ? 1 : 0.25;
  const novelty = isFatal(group) ? 4 : group.trend === 'spiking' ? 1 : 2;
  const recency = until - group.activeUntil < ONGOING_MS ? 1 : 0.25;
  return Math.log2(1 + group.count) * level * novelty * recency;
}
