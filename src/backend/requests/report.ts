import type { Series } from '../../common/series.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import type { TimeRange } from '../../common/time.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { type Histogram, percentile, select, totals } from '../store/requests/histogram.js';
import { readCounts } from '../store/requests/read-counts.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import type { Store } from '../store/store.js';
import { durationAdvice } from './duration-advice.js';
import { overall, type RouteHistory, type SourceHistory, type Step, timeIn, together, toHistories } from './history.js';
import type { ComparedFigures, Figures, RequestReport, RouteFigures, SourceFigures } from './types.js';

/** Up to this long, a range is charted by the minute. */
const MINUTE_RANGE_MS = 6 * HOUR_MS;
const MAX_POINTS = 400;
/** A step with fewer requests has no p95 worth the name. */
const MIN_FOR_SLOWEST = 5;

interface Point extends Omit<Figures, 'perMinute'> {
  timed: number;
}

interface Grid extends TimeRange {
  stepMs: number;
}

/** Counts are kept by the minute, so the minutes that the range begins and ends in are taken whole. */
export async function requestReport(store: Store, serverId: number, range: TimeRange): Promise<RequestReport> {
  const since = floorTo(range.since, MINUTE_MS);
  const { until } = range;
  const byMinute = until - since <= MINUTE_RANGE_MS + MINUTE_MS;
  const query = { serverId, kind: 'requests' } as const;
  const periods = [
    ...(await readCounts(store, { ...query, since: floorTo(since - DAY_MS, HOUR_MS), until: since, byMinute: false })),
    ...(await readCounts(store, { ...query, since, until, byMinute })),
  ];
  const grid = {
    since,
    until,
    stepMs: byMinute ? MINUTE_MS : HOUR_MS * Math.ceil((until - since) / MAX_POINTS / HOUR_MS),
  };
  const reports = toHistories(periods).map((history) => reportSource(history, grid));
  return {
    range,
    sources: reports.map(({ source }) => source).sort((a, b) => b.count - a.count),
    routes: sortByKeys(
      reports.flatMap(({ routes }) => routes),
      (route) => [-requestsHarmed(route), -route.count],
    ),
  };
}

function reportSource(
  { source, routes }: SourceHistory,
  grid: Grid,
): { source: SourceFigures; routes: RouteFigures[] } {
  const all = together(routes);
  const [first] = all as [Step];
  const firstAt = timeIn(first, select(first.histogram, () => true).first);
  const range = { since: Math.max(grid.since, firstAt), until: grid.until };
  const usualRange = chooseUsual(all, firstAt, grid);

  const compare = (steps: Step[]): [ComparedFigures, Map<number, Point>] => {
    const inRange = steps.filter(({ start }) => start >= grid.since);
    const earlier = steps.filter(({ start }) => start < (usualRange?.until ?? 0));
    const points = onGrid(inRange, grid);
    const usual = usualRange && earlier.length > 0 ? figures(overall(earlier), usualRange) : null;
    return [{ source, ...figures(overall(inRange), range), usual, slowest: slowest(points) }, points];
  };
  const rate = (points: Map<number, Point>, key: 'count' | 'status4xx' | 'status5xx'): Series =>
    toSeries(grid, (start) => {
      const coveredMs = Math.min(start + grid.stepMs, range.until) - Math.max(start, range.since);
      const countAt = (at: number): number => points.get(at)?.[key] ?? 0;
      // The first seconds of the last step would give a wild rate, so the step before makes up the rest.
      if (start + grid.stepMs > range.until && start - grid.stepMs >= range.since) {
        return perMinute(countAt(start) + countAt(start - grid.stepMs) * (1 - coveredMs / grid.stepMs), grid.stepMs);
      }
      return coveredMs > 0 ? perMinute(countAt(start), coveredMs) : null;
    });
  const latency = (points: Map<number, Point>, key: 'p50Ms' | 'p95Ms'): Series =>
    toSeries(grid, (start) => points.get(start)?.[key] ?? null);

  const [whole, points] = compare(all);
  return {
    source: {
      ...whole,
      usualRange,
      durationAdvice: whole.count > 0 && whole.p50Ms === null ? durationAdvice(source, routes) : null,
      series: {
        requests: rate(points, 'count'),
        status4xx: rate(points, 'status4xx'),
        status5xx: rate(points, 'status5xx'),
        p50Ms: latency(points, 'p50Ms'),
        p95Ms: latency(points, 'p95Ms'),
      },
    },
    routes: routes
      .filter(({ steps }) => (steps.at(-1)?.start ?? 0) >= grid.since)
      .map((history) => {
        const [own, points] = compare(history.steps);
        const series = { requests: rate(points, 'count'), p95Ms: latency(points, 'p95Ms') };
        return { ...own, method: history.method, route: history.route, search: searchFor(source, history), series };
      }),
  };
}

/** The day before the range. A log that began within the range has only the first half of its own time to go by. */
function chooseUsual(steps: Step[], firstAt: number, { since }: TimeRange): TimeRange | null {
  const until = firstAt < since - MINUTE_MS ? since : (steps[Math.floor(steps.length / 2)]?.start ?? 0);
  return until > firstAt ? { since: firstAt, until } : null;
}

function perMinute(count: number, spanMs: number): number {
  return Math.round((100 * count * MINUTE_MS) / Math.max(spanMs, 10_000)) / 100;
}

function toPoint(histogram: Histogram): Point {
  const { count, status4xx, status5xx, timed } = totals(histogram);
  const [p50Ms, p95Ms] = [percentile(histogram, 0.5, timed), percentile(histogram, 0.95, timed)];
  return { count, status4xx, status5xx, timed, p50Ms, p95Ms };
}

function figures(histogram: Histogram, { since, until }: TimeRange): Figures {
  const { timed, ...point } = toPoint(histogram);
  return { ...point, perMinute: perMinute(point.count, until - since) };
}

function onGrid(steps: Step[], { stepMs }: Grid): Map<number, Point> {
  const points = new Map<number, Point>();
  // The steps are in order, and most have a point to themselves.
  for (let first = 0, next = 1; first < steps.length; first = next++) {
    const { start: at, histogram } = steps[first] as Step;
    const start = floorTo(at, stepMs);
    while ((steps[next]?.start ?? Infinity) < start + stepMs) next++;
    points.set(start, toPoint(next > first + 1 ? overall(steps.slice(first, next)) : histogram));
  }
  return points;
}

function toSeries({ since, until, stepMs }: Grid, valueAt: (start: number) => number | null): Series {
  const start = floorTo(since, stepMs);
  const values: Series['values'] = [];
  for (let at = start; at < until; at += stepMs) values.push(valueAt(at));
  return { start, stepMs, values };
}

function slowest(points: Map<number, Point>): ComparedFigures['slowest'] {
  let worst: ComparedFigures['slowest'] = null;
  for (const [at, { timed, p95Ms }] of points) {
    if (timed >= MIN_FOR_SLOWEST && p95Ms !== null && p95Ms > (worst?.p95Ms ?? -1)) worst = { at, p95Ms };
  }
  return worst;
}

/** Roughly how many more requests than usual failed or were slow. It only orders the table. */
function requestsHarmed({ count, status4xx, status5xx, p50Ms, slowest, perMinute, usual }: RouteFigures): number {
  if (!usual) return status5xx;
  const isSlow = (ms: number | null | undefined): boolean => (ms ?? 0) > 3 * (usual.p95Ms ?? Infinity) + 100;
  const slow = isSlow(p50Ms) ? count : isSlow(slowest?.p95Ms) ? perMinute : 0;
  const refused = status4xx - (2 * count * usual.status4xx) / usual.count;
  return status5xx + slow + Math.max(0, refused);
}

export function searchFor(source: string, { shape, method, route }: RouteHistory): RouteFigures['search'] {
  if (route === OTHER_ROUTE) return null;
  const literals = route.split(':id');
  const path = literals
    .map((text) => text.replace(/[^\w/-]/gu, (sign) => (sign > '~' ? sign : `\\${sign}`)))
    .join('[^/ ?"]+');
  // A structured line may name its path before its method.
  const before = shape === 'fields' || !method || method === 'OTHER' ? '' : `${method}.*`;
  return {
    source: source || undefined,
    q: literals.reduce((longest, text) => (text.length > longest.length ? text : longest)),
    pattern: `${before}([ "=:]|://[^/ ]+)${path}/?([ ?";\\t]|$)`,
  };
}
