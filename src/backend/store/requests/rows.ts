import { groupBy } from '../../../common/group-by.js';
import { MINUTE_MS } from '../../../common/time.js';
import { countAll, type Histogram, inPeriod, merge, totals } from './histogram.js';
import { OTHER_ROUTE, type RouteUse } from './route-limit.js';

export type CountKind = 'requests' | 'statements';

/** Counts are stored by the minute, by this span and by the hour. */
export const MIDDLE_SPAN_MS: number = 5 * MINUTE_MS;

/**
 * All the routes of one source in one period. A row for each route would make a day's figures tens of thousands
 * of rows to read. Unique by (serverId, kind, spanMs, start, source).
 */
export interface RequestCountsTable {
  serverId: number;
  kind: CountKind;
  spanMs: number;
  start: number;
  /** Empty where the sender named none. */
  source: string;
  /** Of its latest request. */
  receivedAt: number;
  /** JSON: for each route, `[shape, method, route, length of its histogram, note?]`. */
  routes: string;
  /** Their histograms one after another, little-endian. */
  histograms: Uint8Array;
}

export interface RequestTables {
  requestCounts: RequestCountsTable;
}

/** A database's statements are counted like requests: `route` is a statement's shape, and `method` what befell it. */
export interface RouteName {
  /** The shape of line that it was read from. */
  shape: string;
  method: string;
  route: string;
  /** What its latest line said besides, such as who holds a lock. */
  note?: string;
}

export interface RouteCounts extends RouteName {
  histogram: Histogram;
}

type Packed = Pick<RequestCountsTable, 'routes' | 'histograms'>;
type PackedRoute = [shape: string, method: string, route: string, length: number, note?: string];

export function pack(routes: RouteCounts[]): Packed {
  const names = routes.map(
    ({ shape, method, route, histogram: { length }, note }): PackedRoute =>
      note ? [shape, method, route, length, note] : [shape, method, route, length],
  );
  const bytes = routes.map(
    ({ histogram }) => new Uint8Array(histogram.buffer, histogram.byteOffset, histogram.byteLength),
  );
  return { routes: JSON.stringify(names), histograms: Buffer.concat(bytes) };
}

export function unpack({ routes, histograms }: Packed): RouteCounts[] {
  const { buffer } = histograms;
  let start = histograms.byteOffset;
  return (JSON.parse(routes) as PackedRoute[]).map(([shape, method, route, length, note]) => {
    const histogram = new Uint32Array(buffer, start, length);
    start += 4 * length;
    return { shape, method, route, note, histogram };
  });
}

/** The routes of some minutes, as parts of the period of `spanMs` that they lie in. They are not added up yet. */
export function rollUp(minutes: { start: number; routes: RouteCounts[] }[], spanMs: number): RouteCounts[] {
  return minutes.flatMap(({ start, routes }) =>
    routes.map((counts) => ({ ...counts, histogram: inPeriod(counts.histogram, (60 * (start % spanMs)) / spanMs) })),
  );
}

type NameOf = (name: RouteName) => string;

/** Adds up the counts that have one name, by default with their shape. The first note stays. */
export function mergeRoutes(
  routes: RouteCounts[],
  nameOf: NameOf = ({ shape, method, route }) => `${shape} ${method} ${route}`,
): RouteCounts[] {
  return [...groupBy(routes, nameOf).values()].map((same) =>
    same.length === 1
      ? same[0]
      : {
          ...same[0],
          note: same.find(({ note }) => note)?.note,
          histogram: merge(same.map(({ histogram }) => histogram)),
        },
  );
}

/** `folded` is from `foldRoutes`. */
export function renameRoutes(routes: RouteCounts[], folded: Map<string, string>, nameOf?: NameOf): RouteCounts[] {
  if (folded.size === 0) return routes;
  return mergeRoutes(
    routes.map((counts) => {
      const route = folded.get(counts.route) ?? counts.route;
      return route === counts.route ? counts : { ...counts, route, method: route === OTHER_ROUTE ? '' : counts.method };
    }),
    nameOf,
  );
}

export function routeUses(routes: RouteCounts[]): RouteUse[] {
  const uses = new Map<string, RouteUse>();
  for (const { route, histogram } of routes) {
    const use = uses.get(route) ?? { route, count: 0, exists: false };
    if (use.count === 0) uses.set(route, use);
    const count = countAll(histogram);
    use.count += count;
    use.exists ||= count > totals(histogram).status4xx;
  }
  return [...uses.values()];
}
