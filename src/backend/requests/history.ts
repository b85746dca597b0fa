import { groupBy } from '../../common/group-by.js';
import { type Histogram, merge, totals } from '../store/requests/histogram.js';
import type { Period } from '../store/requests/read-counts.js';
import { foldRoutes, OTHER_ROUTE } from '../store/requests/route-limit.js';
import { type RouteCounts, type RouteName, routeUses } from '../store/requests/rows.js';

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

export function toHistories(periods: Period[]): SourceHistory[] {
  return [...groupBy(periods, ({ source }) => source)].map(([source, own]) => ({
    source,
    routes: foldHistories(byRoute(own)),
  }));
}

function byRoute(periods: Period[]): RouteHistory[] {
  const histories = new Map<string, RouteHistory[]>();
  for (const { start, spanMs, routes } of periods) {
    for (const counts of routes) {
      const { shape, method, route, histogram, note } = counts;
      const known = histories.get(route);
      const history = known?.find((other) => other.method === method);
      const step = { start, spanMs, histogram, note };
      const last = history?.steps.at(-1);
      if (!known) histories.set(route, [{ shape, method, route, steps: [step] }]);
      else if (!history) known.push({ shape, method, route, steps: [step] });
      else if (last?.start !== start) history.steps.push(step);
      else if (isFuller(counts, last)) Object.assign(last, step);
    }
  }
  return [...histories.values()].flat();
}

/** One log may report each request twice, as uvicorn's line and the app's own. One with durations may miss a few. */
function isFuller(one: RouteCounts, other: Step): boolean {
  const worth = ({ histogram }: { histogram: Histogram }): number => {
    const { count, timed } = totals(histogram);
    return count + 0.1 * timed;
  };
  return worth(one) > worth(other);
}

function foldHistories(histories: RouteHistory[]): RouteHistory[] {
  const folded = foldRoutes(routeUses(histories.map(({ route, steps }) => ({ route, histogram: overall(steps) }))));
  if (folded.size === 0) return histories;
  const renamed = histories.map((history) => {
    const route = folded.get(history.route) ?? history.route;
    return { ...history, route, method: route === OTHER_ROUTE ? '' : history.method };
  });
  return [...groupBy(renamed, ({ method, route }) => `${method} ${route}`).values()].map((same) => ({
    ...same[0],
    steps: together(same),
  }));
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

export function overall(steps: Step[]): Histogram {
  return merge(steps.map(({ histogram }) => histogram));
}

/** When the given sixtieth of a step begins. */
export function timeIn({ start, spanMs }: Step, sixtieth: number): number {
  return start + (sixtieth * spanMs) / 60;
}
