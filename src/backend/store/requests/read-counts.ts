import { floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import type { Store } from '../store.js';
import { type CountKind, type RouteCounts, unpack } from './rows.js';

/** One source's counts in one minute or hour. */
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
  /** Else whole hours come as one period each. */
  byMinute: boolean;
}

/** In order of time. */
export async function readCounts(
  { db }: Store,
  { serverId, kind, since, until, byMinute }: CountQuery,
): Promise<Period[]> {
  const firstHour = floorTo(since + HOUR_MS - 1, HOUR_MS);
  const lastHour = floorTo(until, HOUR_MS);
  const parts: [spanMs: number, from: number, to: number][] =
    byMinute || firstHour >= lastHour
      ? [[MINUTE_MS, since, until]]
      : [
          [MINUTE_MS, since, firstHour],
          [HOUR_MS, firstHour, lastHour],
          [MINUTE_MS, lastHour, until],
        ];
  const periods: Period[] = [];
  for (const [spanMs, from, to] of parts.filter(([, from, to]) => from < to)) {
    const rows = await db
      .selectFrom('requestCounts')
      .select(['source', 'start', 'routes', 'histograms'])
      .where('serverId', '=', serverId)
      .where('kind', '=', kind)
      .where('spanMs', '=', spanMs)
      .where('start', '>=', from)
      .where('start', '<', to)
      .orderBy('start')
      .execute();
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
