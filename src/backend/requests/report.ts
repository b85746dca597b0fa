import { groupBy } from '../../common/group-by.js';
import type { Series } from '../../common/series.js';
import { sortByKeys } from '../../common/sort-by-keys.js';
import type { TimeRange } from '../../common/time.js';
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import {
  addTo,
  countAll,
  countTimed,
  emptySum,
  type Histogram,
  percentile,
  select,
  totals,
} from '../store/requests/histogram.js';
import { type Period, readCounts } from '../store/requests/read-counts.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import { MIDDLE_SPAN_MS, mergeRoutes, type RouteName } from '../store/requests/rows.js';
import type { Store } from '../store/store.js';
import { durationAdvice } from './duration-advice.js';
import { bySource, overall, RouteMap, routeKey, timeIn } from './history.js';
import type { ComparedFigures, Figures, RequestReport, RouteFigures, SourceFigures } from './types.js';

/** A range is read in the shortest span that gives no more periods than this. Reading them is most of a report's time. */
const MAX_PERIODS = 121;
const MAX_POINTS = 400;
/** A step with fewer requests has no p95 worth the name. */
const MIN_FOR_SLOWEST = 5;

/** The steps of the charts. */
interface Grid extends TimeRange {
  /** Of the first step. */
  start: number;
  stepMs: number;
}

/** The requests of a route, or of a whole source. */
interface Traffic {
  /** In the time that counts as usual. */
  usual: Histogram;
  inRange: Histogram;
  /** For each step of the grid. An object a step would make the garbage collector a report's largest cost. */
  count: Float64Array;
  timed: Float64Array;
  p95Ms: Float64Array;
}

/** Counts are kept by the minute, so the minutes that the range begins and ends in are taken whole. */
export async function requestReport(store: Store, serverId: number, range: TimeRange): Promise<RequestReport> {
  const since = floorTo(range.since, MINUTE_MS);
  const { until } = range;
  const spanMs = [MINUTE_MS, MIDDLE_SPAN_MS].find((ms) => until - since <= MAX_PERIODS * ms) ?? HOUR_MS;
  const query = { serverId, kind: 'requests' } as const;
  const periods = [
    ...(await readCounts(store, { ...query, since: floorTo(since - DAY_MS, HOUR_MS), until: since, spanMs: HOUR_MS })),
    ...(await readCounts(store, { ...query, since, until, spanMs })),
  ];
  const stepMs = spanMs * Math.max(1, Math.ceil((until - since) / MAX_POINTS / spanMs));
  const grid = { since, until, stepMs, start: floorTo(since, stepMs) };
  const reports = bySource(periods).map(([source, own]) => reportSource(source, own, grid));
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
  source: string,
  periods: Period[],
  grid: Grid,
): { source: SourceFigures; routes: RouteFigures[] } {
  const [first] = periods as [Period];
  const firstAt = timeIn(first, select(overall(first.routes), () => true).first);
  const range = { since: Math.max(grid.since, firstAt), until: grid.until };
  const usualRange = chooseUsual(periods, firstAt, grid);
  const { whole, steps, routes } = addUp(periods, grid, usualRange?.until ?? 0);

  const compare = (traffic: Traffic): ComparedFigures => ({
    source,
    ...figures(traffic.inRange, range),
    usual: usualRange && countAll(traffic.usual) > 0 ? figures(traffic.usual, usualRange) : null,
    slowest: slowest(traffic, grid),
  });
  const rate = (counts: ArrayLike<number>): Series =>
    chart(grid, (index) => {
      const start = grid.start + index * grid.stepMs;
      const coveredMs = Math.min(start + grid.stepMs, range.until) - Math.max(start, range.since);
      const count = counts[index] ?? 0;
      // The first seconds of the last step would give a wild rate, so the step before makes up the rest.
      if (start + grid.stepMs > range.until && start - grid.stepMs >= range.since) {
        return ratePerMinute(count + (counts[index - 1] ?? 0) * (1 - coveredMs / grid.stepMs), grid.stepMs);
      }
      return coveredMs > 0 ? ratePerMinute(count, coveredMs) : null;
    });
  const p95 = ({ timed, p95Ms }: Traffic): Series =>
    chart(grid, (index) => (timed[index] ? (p95Ms[index] ?? null) : null));

  const compared = compare(whole);
  return {
    source: {
      ...compared,
      usualRange,
      durationAdvice: compared.count > 0 && compared.p50Ms === null ? durationAdvice(source, routes) : null,
      series: {
        requests: rate(whole.count),
        status4xx: rate(steps.map(({ status4xx }) => status4xx)),
        status5xx: rate(steps.map(({ status5xx }) => status5xx)),
        p50Ms: chart(grid, (index) => steps[index]?.p50Ms ?? null),
        p95Ms: p95(whole),
      },
    },
    routes: routes
      .filter(({ inRange }) => countAll(inRange) > 0)
      .map((own) => ({
        ...compare(own),
        method: own.method,
        route: own.route,
        search: searchFor(source, own),
        // Only the dashboard charts every route.
        get series(): RouteFigures['series'] {
          return { requests: rate(own.count), p95Ms: p95(own) };
        },
      })),
  };
}

/** The day before the range. A log that began within the range has only the first half of its own time to go by. */
function chooseUsual(periods: Period[], firstAt: number, { since }: TimeRange): TimeRange | null {
  const until = firstAt < since - MINUTE_MS ? since : (periods[Math.floor(periods.length / 2)]?.start ?? 0);
  return until > firstAt ? { since: firstAt, until } : null;
}

/** Goes through the periods in the order in which they lie in memory, which is twice as fast as route by route. */
function addUp(
  periods: Period[],
  grid: Grid,
  usualUntil: number,
): { whole: Traffic; steps: Figures[]; routes: (RouteName & Traffic)[] } {
  const series = (): Float64Array => new Float64Array(Math.ceil((grid.until - grid.start) / grid.stepMs));
  const noTraffic = (): Traffic => ({
    usual: emptySum(),
    inRange: emptySum(),
    count: series(),
    timed: series(),
    p95Ms: series(),
  });
  const steps: Figures[] = [];
  const whole = noTraffic();
  const routes = new RouteMap(({ shape, method, route }) => ({ shape, method, route, ...noTraffic() }));
  for (const period of periods.filter(({ start }) => start < usualUntil)) {
    for (const counts of period.routes) addTo(counts.histogram, routes.get(counts).usual, whole.usual);
  }
  const inRange = periods.filter(({ start }) => start >= grid.since);
  for (const [index, same] of groupBy(inRange, ({ start }) => Math.floor((start - grid.start) / grid.stepMs))) {
    const step = emptySum();
    for (const counts of same.length > 1
      ? mergeRoutes(
          same.flatMap((period) => period.routes),
          routeKey,
        )
      : same[0].routes) {
      const route = routes.get(counts);
      addTo(counts.histogram, route.inRange, step);
      setStep(route, index, counts.histogram);
    }
    addTo(step, whole.inRange);
    setStep(whole, index, step);
    steps[index] = figures(step, grid);
  }
  return { whole, steps, routes: routes.values() };
}

/** Over at least 10 s, so that a log's first few requests make no wild rate. */
function ratePerMinute(count: number, spanMs: number): number {
  return Math.round((100 * count * MINUTE_MS) / Math.max(spanMs, 10_000)) / 100;
}

function setStep(traffic: Traffic, index: number, histogram: Histogram): void {
  const count = countAll(histogram);
  const timed = countTimed(histogram, count);
  traffic.count[index] = count;
  traffic.timed[index] = timed;
  traffic.p95Ms[index] = percentile(histogram, 0.95, timed) ?? 0;
}

function figures(histogram: Histogram, { since, until }: TimeRange): Figures {
  const { count, status4xx, status5xx, timed } = totals(histogram);
  const [p50Ms, p95Ms] = [percentile(histogram, 0.5, timed), percentile(histogram, 0.95, timed)];
  return { count, status4xx, status5xx, p50Ms, p95Ms, perMinute: ratePerMinute(count, until - since) };
}

function chart({ start, until, stepMs }: Grid, valueAt: (index: number) => number | null): Series {
  const values: Series['values'] = [];
  while (start + values.length * stepMs < until) values.push(valueAt(values.length));
  return { start, stepMs, values };
}

function slowest({ timed, p95Ms }: Traffic, { start, stepMs }: Grid): ComparedFigures['slowest'] {
  let worst: ComparedFigures['slowest'] = null;
  for (let index = 0; index < timed.length; index++) {
    const ms = p95Ms[index] as number;
    if ((timed[index] as number) >= MIN_FOR_SLOWEST && ms > (worst?.p95Ms ?? -1))
      worst = { at: start + index * stepMs, p95Ms: ms };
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

function searchFor(source: string, { shape, method, route }: RouteName): RouteFigures['search'] {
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
