import { groupBy } from '../../common/group-by.js';
import { type Histogram, merge, totals } from '../store/requests/histogram.js';
import type { Period } from '../store/requests/read-counts.js';
import { foldRoutes } from '../store/requests/route-limit.js';
import { type RouteCounts, type RouteName, renameRoutes, routeUses } from '../store/requests/rows.js';

/** A minute or an hour in which there were requests. */
export interface Step {
  start: number;
  spanMs: number;
  histogram: Histogram;
  note?: string;
}

export interface RouteHistory extends Omit<RouteName, 'note'> {
  /** In order of time. */
  steps: Step[];
}

/** Sources are never added up: a proxy's log and its app's hold the same requests. */
export interface SourceHistory {
  source: string;
  routes: RouteHistory[];
}

export const routeKey = ({ method, route }: RouteName): string => `${method} ${route}`;

/** Each source's periods, with each request counted once and the rare routes folded together. */
export function bySource(periods: Period[]): [source: string, periods: Period[]][] {
  return [...groupBy(periods, ({ source }) => source)].map(([source, own]) => {
    const counted = own.map((period) => ({ ...period, routes: countOnce(period.routes) }));
    const folded = foldRoutes(routeUses(([] as RouteCounts[]).concat(...counted.map(({ routes }) => routes))));
    return [source, counted.map((period) => ({ ...period, routes: renameRoutes(period.routes, folded, routeKey) }))];
  });
}

/** One log may report each request twice, as uvicorn's line and the app's own. One with durations may miss a few. */
function countOnce(routes: RouteCounts[]): RouteCounts[] {
  if (routes.every(({ shape }) => shape === routes[0]?.shape)) return routes;
  const worth = ({ histogram }: RouteCounts): number => {
    const { count, timed } = totals(histogram);
    return count + 0.1 * timed;
  };
  return [...groupBy(routes, routeKey).values()].map((same) =>
    same.reduce((fullest, counts) => (worth(counts) > worth(fullest) ? counts : fullest)),
  );
}

/** Keeps a value for each method and route. It builds no key, since a report looks up tens of thousands. */
export class RouteMap<Value extends Pick<RouteName, 'method'>> {
  readonly #byRoute = new Map<string, Value[]>();
  readonly #create: (name: RouteName) => Value;

  constructor(create: (name: RouteName) => Value) {
    this.#create = create;
  }

  get(name: RouteName): Value {
    const known = this.#byRoute.get(name.route) ?? [];
    for (const value of known) if (value.method === name.method) return value;
    const value = this.#create(name);
    this.#byRoute.set(name.route, [...known, value]);
    return value;
  }

  values(): Value[] {
    return [...this.#byRoute.values()].flat();
  }
}

export function toHistories(periods: Period[]): SourceHistory[] {
  return bySource(periods).map(([source, own]) => {
    const histories = new RouteMap<RouteHistory>(({ shape, method, route }) => ({ shape, method, route, steps: [] }));
    for (const { start, spanMs, routes } of own) {
      for (const counts of routes) {
        histories.get(counts).steps.push({ start, spanMs, histogram: counts.histogram, note: counts.note });
      }
    }
    return { source, routes: histories.values() };
  });
}

/** The steps of several routes of one source, added up. */
export function together(histories: RouteHistory[]): Step[] {
  if (histories.length === 1) return histories[0]?.steps ?? [];
  const byStart = new Map<number, Step[]>();
  for (const { steps } of histories) {
    for (const step of steps) if (!byStart.get(step.start)?.push(step)) byStart.set(step.start, [step]);
  }
  return [...byStart.values()]
    .map((same) => ({ ...(same[0] as Step), histogram: overall(same) }))
    .sort((a, b) => a.start - b.start);
}

export function overall(steps: { histogram: Histogram }[]): Histogram {
  return merge(steps.map(({ histogram }) => histogram));
}

/** When the given sixtieth of a step begins. */
export function timeIn({ start, spanMs }: Pick<Step, 'start' | 'spanMs'>, sixtieth: number): number {
  return start + (sixtieth * spanMs) / 60;
}
