import { formatRate } from '../../common/format.js';
import { median } from '../../common/numbers.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { type Window, watchedTime } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import { type IncidentKind, RULES } from '../incidents/rules.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import { stretchOf } from './episodes.js';
import { type JudgedHistory, knownIncidents, sourceLine } from './evidence.js';
import { type RouteHistory, type SourceHistory, together } from './history.js';

/** Probes and scrapers go on when users no longer come. */
const MONITORING =
  /\/_?(?:health(?:[-_]?check|z)?|live(?:ness|z)?|read(?:y|yz|iness)|ping|up|status|metrics|actuator)(?:\/|$)/i;

/** Each of these says why no request is logged, and says it better. */
const EXPLAINS_STOP: string[] = ['down', 'stopped', 'restart', 'oom-kill', 'unreadable'] satisfies IncidentKind[];

/** A gap in a log's requests after steady traffic. */
export function findStops({ source, routes, from }: JudgedHistory, all: SourceHistory[], window: Window): Detection[] {
  const { minMinutes, minPerMinute, missed, minQuietMs, retiredMs } = RULES['traffic-stopped'];
  const { incidents, since, seenUntil, server } = window;
  const isUsed = ({ route, steps }: RouteHistory): boolean =>
    route !== OTHER_ROUTE &&
    !MONITORING.test(route) &&
    steps.some((step) => stretchOf(step, (status) => status < 400).count > 0);
  const steps = together(routes.filter(isUsed));
  const minutes = steps
    .filter(({ spanMs }) => spanMs === MINUTE_MS)
    .map((step) => ({ ...stretchOf(step), start: step.start }));
  const watched = watchedTime(incidents, 'logs');

  const carried = knownIncidents(window, 'traffic-stopped', source)
    .filter((stored) => stored.start < from && stored.severity !== 'info')
    .map((stored) => {
      const resumedAt = minutes.find(({ first }) => first > stored.start)?.first;
      const end = stored.end ?? resumedAt ?? (seenUntil > stored.start + retiredMs ? stored.start + retiredMs : null);
      return { ...stored, end, lastAt: end ?? seenUntil };
    });

  const found = minutes.flatMap(({ last: start, start: minute }, index): Detection[] => {
    const end = minutes[index + 1]?.first ?? null;
    if (start < from || (end ?? seenUntil) - start < minQuietMs / 2 || index < minMinutes) return [];
    // Traffic that comes in bursts has stopped before.
    const before = minutes.slice(Math.max(0, index - 30), index);
    const isSteady = before.length >= (0.8 * (minute - (before[0]?.start ?? 0))) / MINUTE_MS;
    const hasPaused = (steps[0]?.spanMs ?? 0) > MINUTE_MS && before.length < 20;
    const perMinute = median(before.slice(-5).map(({ count }) => count));
    const quietMs = Math.max(minQuietMs, (missed * MINUTE_MS) / perMinute);
    const leftMs = quietMs - watched(start, end ?? seenUntil);
    // No arrival marks a stop. It is noted halfway, so that its `dueAt` confirms it sooner than a sweep would.
    const isEarly = leftMs > 0;
    if (!isSteady || hasPaused || perMinute < minPerMinute || leftMs > (end === null ? quietMs / 2 : 0)) return [];

    const yesterday = floorTo(start - DAY_MS, HOUR_MS);
    const isClosingTime =
      steps.some((step) => step.start <= yesterday) && !steps.some((step) => step.start === yesterday + HOUR_MS);
    // A new file or container has taken over.
    const hasSuccessor = all.some(
      (other) => other.source !== source && Math.abs(firstRequestAt(other) - start) < 2 * MINUTE_MS,
    );
    const isExplained = incidents.some(
      (other) =>
        EXPLAINS_STOP.includes(other.kind) &&
        other.severity !== 'info' &&
        overlaps(other, start + minQuietMs / 2, start + MINUTE_MS),
    );
    if (isClosingTime || hasSuccessor || isExplained) return [];
    // While a backlog is being delivered, the requests that seem to be missing may be next.
    const isBehind = seenUntil - (server.lastLogAt ?? 0) < 10_000 && seenUntil - (server.newestLogAt ?? 0) > minQuietMs;
    // Nobody needs to hear of a short gap that was over before it could be told.
    const wasBrief = end !== null && end - start < 5 * MINUTE_MS;
    return [
      {
        kind: 'traffic-stopped',
        subject: source,
        source: source || null,
        severity: isEarly ? 'info' : 'warning',
        role: 'symptom',
        start,
        end,
        lastAt: end ?? seenUntil,
        noAlert: isBehind || wasBrief || undefined,
        dueAt: isEarly ? seenUntil + leftMs : Infinity,
        summary: `Traffic has ${isEarly ? 'paused' : 'stopped'}: no requests, after a steady ${formatRate(perMinute)}`,
        evidence: sourceLine(source),
        recovery: 'Requests are arriving again',
      },
    ];
  });
  return [...carried, ...found].filter((incident) => overlaps(incident, since));
}

function firstRequestAt({ routes }: SourceHistory): number {
  return Math.min(...routes.map(({ steps: [first] }) => (first ? stretchOf(first).first : Infinity)));
}
