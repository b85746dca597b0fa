import { sum } from './grid.js';
import { isExhaustion, isFatal } from './group-signs.js';
import { MINUTE_MS, ONGOING_MS } from './thresholds.js';
import type { ErrorGroup, TimeRange } from './types.js';

/** Groups that begin within this of one another are taken as one incident. */
const INCIDENT_GAP_MS = 15 * MINUTE_MS;

/** Whether the group counts against the verdict. */
export function isAlarming(group: ErrorGroup, until: number): boolean {
  const { level, trend, count, couldBeChance, muted } = group;
  if (muted) return false;
  if (trend === 'spiking' || (isFatal(group) && level === 'ERROR')) return true;
  if (trend === 'steady') return false;
  if (isExhaustion(group) && (level === 'ERROR' || count >= 3)) return true;
  if (trend === 'unrated') return false;
  if (level === 'WARN') return count >= 10 && !couldBeChance;
  if (trend === 'returned') return count >= 3 && !couldBeChance;
  const isFreshException = group.rootCause !== null && until - group.lastSeen < INCIDENT_GAP_MS;
  return !couldBeChance || isFreshException || count >= 5;
}

/** Most telling first: the heaviest incident, and within it what ran out, then what came first. */
export function rankGroups(groups: ErrorGroup[], range: TimeRange): ErrorGroup[] {
  const alarming = new Set(groups.filter((group) => isAlarming(group, range.until)));
  const incidents: ErrorGroup[][] = [];
  for (const group of [...alarming].sort((a, b) => began(a) - began(b))) {
    const previous = incidents.at(-1)?.at(-1);
    if (previous && began(group) - began(previous) <= INCIDENT_GAP_MS) incidents.at(-1)?.push(group);
    else incidents.push([group]);
  }
  const leading = byKeys(incidents, (incident) => [
    incident.some((group) => began(group) >= range.since) ? 0 : 1,
    -sum(incident.map((group) => weight(group, range.until))),
  ]).flatMap(causeFirst);
  const others = byKeys(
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
  const lastSeen = Math.max(...incident.map((group) => group.lastSeen));
  const isLarge = incident.some(({ count }) => count >= 20);
  return byKeys(incident, (group) => [
    +!isFatal(group),
    // One or two that came and went beside a storm are seldom its cause.
    +(isLarge && group.count < 3 && lastSeen - group.lastSeen > ONGOING_MS),
    +(group.level === 'WARN'),
    +!isExhaustion(group),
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
  const recency = until - group.lastSeen < ONGOING_MS ? 1 : 0.25;
  return Math.log2(1 + group.count) * level * novelty * recency;
}

/** Ascending by the first key that differs. */
export function byKeys<Item>(items: Item[], keysOf: (item: Item) => number[]): Item[] {
  return items
    .map((item) => ({ item, keys: keysOf(item) }))
    .sort((a, b) => a.keys.map((key, index) => key - (b.keys[index] ?? 0)).find(Boolean) ?? 0)
    .map(({ item }) => item);
}
