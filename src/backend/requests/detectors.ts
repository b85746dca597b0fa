import { formatCount, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import { MINUTE_MS } from '../../common/time.js';
import type { Detector, Window } from '../incidents/detector.js';
import type { Detection } from '../incidents/incident.js';
import { type IncidentKind, RULES } from '../incidents/rules.js';
import { type CellFilter, percentile, select, statuses, totals } from '../store/requests/histogram.js';
import {
  type Episode,
  type EpisodeRule,
  type EpisodeSearch,
  findEpisodes,
  stretchOf,
  toIncidents,
} from './episodes.js';
import { type JudgedHistory, KINDS, knownIncidents, readHistories, sourceLine } from './evidence.js';
import { overall, type RouteHistory, type Step, together } from './history.js';
import { frontRank } from './proxies.js';
import { findStops } from './traffic-stops.js';
import { formatLatency, formatShare, routeLabel } from './wording.js';

const MAX_LINES = 3;

/** What users see, from each access log. */
export const requests: Detector<JudgedHistory[]> = {
  kinds: KINDS.requests,
  topics: ['logs'],
  isContext: true,
  read: (store, window) => readHistories(store, window, 'requests'),
  detect: (histories, window) =>
    histories.flatMap((history) =>
      [
        ...SYMPTOMS.flatMap((symptom) => findSymptom(symptom, history, window)),
        ...findStops(history, histories, window),
      ].map((incident) => ({ ...incident, memo: { front: frontRank(history), ...incident.memo } })),
    ),
};

interface Symptom extends Pick<EpisodeSearch, 'mayBeBad'> {
  kind: IncidentKind;
  /** `isWhole` is for the routes that are too quiet to be judged alone, taken together. */
  ruleFor(calm: Step[], isWhole: boolean): EpisodeRule | undefined;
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

export function slowerThanUsual(
  calm: Step[],
  minShare: number = RULES['slow-requests'].minShare,
): EpisodeRule | undefined {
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

function findSymptom(symptom: Symptom, { source, routes, from }: JudgedHistory, window: Window): Detection[] {
  const known = knownIncidents(window, symptom.kind, source);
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
      kind: symptom.kind,
      severity: 'warning',
      role: 'symptom',
      recovery: symptom.recovery,
      summary: symptom.summary(plural(count, 'route'), ranked[0] as Episode),
      evidence: [...lines, ...sourceLine(source)],
    };
  });
}

function takesPart({ steps }: RouteHistory, { start, lastAt, rule }: Episode): boolean {
  return steps.some(
    (step) => step.start + MINUTE_MS > start && step.start <= lastAt && stretchOf(step, rule.isBad).count > 0,
  );
}
