import { floorTo, MINUTE_MS } from '../../../common/time.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { type CountKind, type RequestCountsTable, type RouteCounts, unpack } from './rows.js';

/** One source's counts in one period. */
export interface Period {
  source: string;
  start: number;
  spanMs: number;
  routes: RouteCounts[];
}

export interface CountQuery {
  serverId: number;
  kind: CountKind;
  /** The minutes that begin from `since` on and before `until`. */
  since: number;
  until: number;
  /** One of the stored spans. What is left at either end comes by the minute. */
  spanMs: number;
}

/** In order of time. */
export async function readCounts(
  store: Store,
  { serverId, kind, since, until, spanMs: wholeMs }: CountQuery,
): Promise<Period[]> {
  const [first, last] = [floorTo(since + wholeMs - 1, wholeMs), floorTo(until, wholeMs)];
  const parts: [spanMs: number, from: number, to: number][] =
    wholeMs === MINUTE_MS || first >= last
      ? [[MINUTE_MS, since, until]]
      : [
          [MINUTE_MS, since, first],
          [wholeMs, first, last],
          [MINUTE_MS, last, until],
        ];
  const periods: Period[] = [];
  for (const [spanMs, from, to] of parts.filter(([, from, to]) => from < to)) {
    const text = `select source, start, routes, histograms from request_counts
      where server_id = ? and kind = ? and span_ms = ? and start >= ? and start < ? order by start`;
    const rows = await selectRows<RequestCountsTable>(store, text, [serverId, kind, spanMs, from, to]);
    for (const row of rows) periods.push({ source: row.source, start: row.start, spanMs, routes: unpack(row) });
  }
  return periods;
}

/** The earliest minute that a request has been added to since `receivedSince`, or Infinity. */
export async function earliestChange(
  { db }: Store,
  serverId: number,
  kind: CountKind,
  receivedSince: number,
): Promise<number> {
  const rows = await db
    .selectFrom('requestCounts')
    .select(['kind', 'spanMs', 'start'])
    .where('serverId', '=', serverId)
    .where('receivedAt', '>=', receivedSince)
    .execute();
  // Not in SQL, where these terms would draw the planner to the primary key and a scan of all minutes.
  const minutes = rows.filter((row) => row.kind === kind && row.spanMs === MINUTE_MS);
  return minutes.reduce((earliest, { start }) => Math.min(earliest, start), Infinity);
}
