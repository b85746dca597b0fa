import { formatCount, formatRate, plural } from '../../common/format.js';
import { median, sum } from '../../common/numbers.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { type Detector, type Window, watchedTime } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import { type Kind, RULES } from '../incidents/rules.js';
import { type CellFilter, percentile, select, statuses, totals } from '../store/requests/histogram.js';
import { readCounts } from '../store/requests/read-counts.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import type { CountKind } from '../store/requests/rows.js';
import type { Store } from '../store/store.js';
import { type Episode, findEpisodes, type Rule, type Search, stretchOf, toIncidents } from './episodes.js';
import { overall, type RouteHistory, type SourceHistory, type Step, together, toHistories } from './history.js';
import { frontRank } from './proxies.js';
import { formatLatency, formatShare, routeLabel } from './wording.js';

/** On a quiet route, an episode takes this long to gather its requests. */
const LOOK_BACK_MS = 10 * MINUTE_MS;
/** What is usual comes from this many minutes before that, and from the hours of the day before them. */
const RECENT_MS = 30 * MINUTE_MS;
const MAX_LINES = 3;

/** The first minute that is judged. */
export const judgedFrom = ({ since }: Window): number => floorTo(since, MINUTE_MS) - LOOK_BACK_MS;

export async function readHistories(store: Store, window: Window, kind: CountKind): Promise<SourceHistory[]> {
  const query = { serverId: window.server.id, kind };
  const recent = judgedFrom(window) - RECENT_MS;
  const minutes = await readCounts(store, { ...query, since: recent, until: window.until + 1, byMinute: true });
  const open = window.incidents.filter(
    (incident) => KINDS[kind].includes(incident.kind as Kind) && overlaps(incident, window.since),
  );
  // What is usual lies before an incident that was judged by it. After a day, the change is the new usual.
  const usualUntil = Math.min(
    window.until,
    ...open.map(({ kind, start }) =>
      JUDGED_BY_USUAL.includes(kind) && start > window.since - DAY_MS ? start : Infinity,
    ),
  );
  const early = Math.min(recent, floorTo(usualUntil, MINUTE_MS) - RECENT_MS);
  const hour = floorTo(early, HOUR_MS);
  const past =
    minutes.length === 0
      ? []
      : [
          ...(await readCounts(store, { ...query, since: hour - DAY_MS, until: hour, byMinute: false })),
          ...(early < recent
            ? await readCounts(store, { ...query, since: early, until: Math.min(usualUntil, recent), byMinute: true })
            : []),
        ];
  const histories = toHistories([...past, ...minutes]);
  // A source that has logged nothing lately may still have an incident to carry on.
  const silent = new Set(
    open.map(({ subject }) => subject).filter((name) => !histories.some(({ source }) => source === name)),
  );
  return [...histories, ...[...silent].map((source) => ({ source, routes: [] }))];
}

export const KINDS: Record<CountKind, Kind[]> = {
  requests: ['failing-requests', 'slow-requests', 'refused-requests', 'traffic-stopped'],
  statements: ['slow-statements', 'lock-waits'],
};

const JUDGED_BY_USUAL: string[] = ['slow-requests', 'refused-requests', 'slow-statements'] satisfies Kind[];

export function knownIncidents({ incidents }: Window, kind: Kind, source: string): Detection[] {
  return incidents.filter((incident) => incident.kind === kind && incident.subject === source);
}

/** What users see, from each access log. */
export const requests: Detector<SourceHistory[]> = {
  kinds: KINDS.requests,
  topics: ['logs'],
  read: (store, window) => readHistories(store, window, 'requests'),
  detect: (histories, window) =>
    histories.flatMap((history) =>
      [
        ...SYMPTOMS.flatMap((symptom) => findSymptom(symptom, history, window)),
        ...findStops(history, histories, window),
      ].map((incident) => ({ ...incident, memo: { front: frontRank(history), ...incident.memo } })),
    ),
};

interface Symptom extends Pick<Search, 'mayBeBad'> {
  kind: Kind;
  /** `isWhole` is for the routes that are too quiet to be judged alone, taken together. */
  ruleFor(calm: Step[], isWhole: boolean): Rule | undefined;
  /** Whether a route, by its earliest step, belongs among those. */
  joinsWhole(first: Step): boolean;
  summary(where: string, worst: Episode): string;
  figures(episode: Episode): string;
  recovery: string;
}

const is5xx: CellFilter = (status) => status >= 500;
/** nginx's 499 is a client that gave up. */
const is4xx: CellFilter = (status) => status >= 400 && status < 499;
const succeeded: CellFilter = (status) => status < 400;
/** How long an upgraded connection stays open is no latency. */
const isTimed: CellFilter = (status, durationMs) => durationMs >= 0 && status !== 101 && status < 500;

function badStatuses({ steps, rule }: Episode): string {
  const found = statuses(overall(steps), (status) => rule.isBad(status, -1));
  return found
    .slice(0, 2)
    .map(([status]) => status)
    .join(' or ');
}

const describeStatuses = (episode: Episode): string =>
  `${formatCount(episode.bad)} of ${formatCount(episode.all)} answered ${badStatuses(episode)}`;

/** The median of the bad ones, which are the slowest of their minutes. */
export function slowMedian({ steps, bad }: Pick<Episode, 'steps' | 'bad'>): number {
  const histogram = overall(steps);
  return percentile(histogram, Math.max(0.01, 1 - bad / 2 / totals(histogram).timed)) ?? 0;
}

export function slowerThanUsual(calm: Step[], minShare: number = RULES['slow-requests'].minShare): Rule | undefined {
  const { minUsual, marginMs, minCount } = RULES['slow-requests'];
  const histogram = overall(calm);
  const { timed } = totals(histogram);
  if (timed < minUsual || sum(calm.map(({ spanMs }) => spanMs)) < 2 * MINUTE_MS) return undefined;
  const [p50, p95] = [0.5, 0.95].map((share) => percentile(histogram, share, timed) ?? 0) as [number, number];
  const limitMs = Math.max(3 * p50, 2 * p95, p95 + marginMs);
  return {
    isBad: (status, ms) => isTimed(status, ms) && ms > limitMs,
    isGood: (status, ms) => isTimed(status, ms) && ms <= limitMs,
    minShare,
    minCount,
    usual: `usual median ${formatLatency(p50)}, p95 ${formatLatency(p95)}`,
  };
}

const SYMPTOMS: Symptom[] = [
  {
    kind: 'failing-requests',
    mayBeBad: is5xx,
    ruleFor: (_, isWhole) => ({
      isBad: is5xx,
      isGood: (status) => status < 500,
      ...RULES['failing-requests'][isWhole ? 'whole' : 'route'],
    }),
    joinsWhole: () => true,
    summary: (where, worst) =>
      `Requests fail on ${where}: ${formatShare(worst.bad, worst.all)} answer ${badStatuses(worst)}`,
    figures: describeStatuses,
    recovery: 'Requests succeed again',
  },
  {
    kind: 'slow-requests',
    mayBeBad: (status, ms) => isTimed(status, ms) && ms > RULES['slow-requests'].marginMs,
    ruleFor: (calm, isWhole) => slowerThanUsual(calm, isWhole ? 0.5 : undefined),
    // Or more traffic to a route that was always slow would read as a slower service.
    joinsWhole: ({ histogram }) => (percentile(histogram, 0.5) ?? Infinity) < RULES['slow-requests'].marginMs,
    summary: (where, worst) =>
      `Requests are slow on ${where}: ${formatLatency(slowMedian(worst))} (${worst.rule.usual})`,
    figures: (episode) =>
      `${formatCount(episode.bad)} of ${formatCount(episode.all)} took about ${formatLatency(slowMedian(episode))} (${episode.rule.usual})`,
    recovery: 'Requests are as fast as usual again',
  },
  {
    kind: 'refused-requests',
    mayBeBad: is4xx,
    ruleFor(calm) {
      const { minShare, minCount, usualShare } = RULES['refused-requests'];
      const recent = calm.slice(-10);
      const histogram = overall(recent);
      const [refused, served] = [select(histogram, is4xx).count, select(histogram, succeeded).count];
      if (served < minCount || refused > usualShare * (refused + served)) return undefined;
      const perMinute = (served * MINUTE_MS) / sum(recent.map(({ spanMs }) => spanMs));
      // One client that guesses ids or passwords adds refusals, and takes away no successes.
      const confirms = (_: number, good: number, minutes: number): boolean => good + 2 < (perMinute * minutes) / 2;
      return { isBad: is4xx, isGood: succeeded, minShare, minCount, confirms };
    },
    joinsWhole: ({ histogram }) => select(histogram, succeeded).count > select(histogram, is4xx).count,
    summary: (where, worst) =>
      `Requests that used to succeed are refused on ${where}: ${formatShare(worst.bad, worst.all)} answer ${badStatuses(worst)}`,
    figures: describeStatuses,
    recovery: 'Requests are no longer refused',
  },
];

function findSymptom(symptom: Symptom, { source, routes }: SourceHistory, window: Window): Detection[] {
  const known = knownIncidents(window, symptom.kind, source);
  const from = judgedFrom(window);
  const search = (steps: Step[], isWhole: boolean): Episode[] =>
    findEpisodes(steps, { from, known, mayBeBad: symptom.mayBeBad, ruleFor: (calm) => symptom.ruleFor(calm, isWhole) });
  const suspects = routes.filter(({ steps }) =>
    steps.some((step) => step.start >= from && stretchOf(step, symptom.mayBeBad).count > 0),
  );
  const own = suspects.flatMap((route) =>
    search(route.steps, false).map((episode) => ({ ...episode, routes: [route] })),
  );
  const joins = ({ steps: [first] }: RouteHistory): boolean => first !== undefined && symptom.joinsWhole(first);
  const whole = (suspects.filter(joins).length > 1 ? search(together(routes.filter(joins)), true) : [])
    .filter(({ start, lastAt }) => !own.some((other) => other.start <= lastAt && other.lastAt >= start))
    .map((episode) => ({ ...episode, routes: suspects.filter((route) => joins(route) && takesPart(route, episode)) }));

  return toIncidents(source, [...own, ...whole], known, window, (episodes) => {
    const ranked = episodes.toSorted((a, b) => b.bad - a.bad);
    const count = new Set(episodes.flatMap((episode) => episode.routes)).size;
    const lines = ranked
      .slice(0, MAX_LINES)
      .map((episode) => `${episode.routes.slice(0, 4).map(routeLabel).join(', ')}: ${symptom.figures(episode)}`);
    return {
      ...{ kind: symptom.kind, severity: 'warning', role: 'symptom', recovery: symptom.recovery },
      summary: symptom.summary(plural(count, 'route'), ranked[0] as Episode),
      evidence: [...lines, ...sourceLine(source)],
    };
  });
}

export const sourceLine = (source: string): string[] => (source ? [`source: ${source}`] : []);

function takesPart({ steps }: RouteHistory, { start, lastAt, rule }: Episode): boolean {
  return steps.some(
    (step) => step.start + MINUTE_MS > start && step.start <= lastAt && stretchOf(step, rule.isBad).count > 0,
  );
}

/** Probes and scrapers go on when users no longer come. */
const MONITORING =
  /\/_?(?:health(?:[-_]?check|z)?|live(?:ness|z)?|read(?:y|yz|iness)|ping|up|status|metrics|actuator)(?:\/|$)/i;

/** Each of these says why no request is logged, and says it better. */
const EXPLAINS_STOP: string[] = ['down', 'stopped', 'restart', 'oom-kill', 'unreadable'] satisfies Kind[];

function findStops({ source, routes }: SourceHistory, all: SourceHistory[], window: Window): Detection[] {
  const { minMinutes, minPerMinute, missed, minQuietMs, retiredMs } = RULES['traffic-stopped'];
  const { incidents, since, seenUntil, server } = window;
  const from = judgedFrom(window);
  const isUsed = ({ route, steps }: RouteHistory): boolean =>
    route !== OTHER_ROUTE && !MONITORING.test(route) && steps.some((step) => stretchOf(step, succeeded).count > 0);
  const steps = together(routes.filter(isUsed));
  const minutes = steps
    .filter(({ spanMs }) => spanMs === MINUTE_MS)
    .map((step) => ({ ...stretchOf(step), start: step.start }));
  const watched = watchedTime(incidents, 'logs');

  const carried = knownIncidents(window, 'traffic-stopped', source)
    .filter((stored) => stored.start < from)
    .map((stored) => {
      const resumedAt = minutes.find(({ first }) => first > stored.start)?.first;
      const end = stored.end ?? resumedAt ?? (seenUntil > stored.start + retiredMs ? stored.start + retiredMs : null);
      return { ...stored, end, lastAt: end ?? seenUntil };
    });

  const found = minutes.flatMap(({ last: start, start: minute }, index): Detection[] => {
    const end = minutes[index + 1]?.first ?? null;
    if (start < from || (end ?? seenUntil) - start < minQuietMs || index < minMinutes) return [];
    // Traffic that comes in bursts has stopped before.
    const before = minutes.slice(Math.max(0, index - 30), index);
    const isSteady = before.length >= (0.8 * (minute - (before[0]?.start ?? 0))) / MINUTE_MS;
    const hasPaused = (steps[0]?.spanMs ?? 0) > MINUTE_MS && before.length < 20;
    const perMinute = median(before.slice(-5).map(({ count }) => count));
    const quietMs = Math.max(minQuietMs, (missed * MINUTE_MS) / perMinute);
    if (!isSteady || hasPaused || perMinute < minPerMinute || watched(start, end ?? seenUntil) < quietMs) return [];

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
    return [
      {
        ...{ kind: 'traffic-stopped', subject: source, source: source || null, severity: 'warning', role: 'symptom' },
        ...{
          start,
          end,
          lastAt: end ?? seenUntil,
          noAlert: isBehind || undefined,
          dueAt: Infinity,
        },
        summary: `Traffic has stopped: no requests, after a steady ${formatRate(perMinute)}`,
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
