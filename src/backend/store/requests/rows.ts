import { groupBy } from '../../../common/group-by.js';
import { type Histogram, merge, totals } from './histogram.js';
import type { RouteUse } from './route-limit.js';

export type CountKind = 'requests' | 'statements';

/**
 * All the routes of one source in one minute or hour. A row for each route would make a day's figures tens of thousands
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
  /** Their histograms one after another, little-endian, in base64. */
  histograms: string;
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
  return { routes: JSON.stringify(names), histograms: Buffer.concat(bytes).toString('base64') };
}

export function unpack({ routes, histograms }: Packed): RouteCounts[] {
  const all = new Uint32Array(Buffer.byteLength(histograms, 'base64') / 4);
  Buffer.from(all.buffer).write(histograms, 'base64');
  let end = 0;
  return (JSON.parse(routes) as PackedRoute[]).map(([shape, method, route, length, note]) => {
    end += length;
    return { shape, method, route, note, histogram: all.subarray(end - length, end) };
  });
}

/** Adds up the counts that have one name. The first note stays. */
export function mergeRoutes(routes: RouteCounts[]): RouteCounts[] {
  return [...groupBy(routes, ({ shape, method, route }) => `${shape} ${method} ${route}`).values()].map((same) =>
    same.length === 1
      ? same[0]
      : {
          ...same[0],
          note: same.find(({ note }) => note)?.note,
          histogram: merge(same.map(({ histogram }) => histogram)),
        },
  );
}

export function routeUses(routes: Pick<RouteCounts, 'route' | 'histogram'>[]): RouteUse[] {
  const uses = new Map<string, RouteUse>();
  for (const { route, histogram } of routes) {
    const { count, status4xx } = totals(histogram);
    const use = uses.get(route) ?? { route, count: 0, exists: false };
    use.count += count;
    use.exists ||= count > status4xx;
    uses.set(route, use);
  }
  return [...uses.values()];
}
