import type { Compilable } from 'kysely';
import { groupBy } from '../../../common/group-by.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import type { Arrival } from '../ingest/arrival.js';
import { chunks, createUpsert, latest, selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { histogramOf, withTime } from './histogram.js';
import { foldRoutes, MAX_ROUTES } from './route-limit.js';
import {
  type CountKind,
  MIDDLE_SPAN_MS,
  mergeRoutes,
  pack,
  type RequestCountsTable,
  type RouteCounts,
  type RouteName,
  renameRoutes,
  rollUp,
  routeUses,
  unpack,
} from './rows.js';

/** The request or statement that an event reports. */
export interface Measurement {
  /** Counting is faster if equal names are one object. */
  name: RouteName & { kind: CountKind };
  /** From `cellOf`. */
  cell: number;
}

interface MeasuredEvent {
  at: number;
  source: string | null;
  measurement: Measurement | undefined;
}

type RowKey = Pick<RequestCountsTable, 'kind' | 'spanMs' | 'start' | 'source'>;

interface CountRow extends RowKey {
  routes: RouteCounts[];
}

const keyOf = ({ kind, spanMs, start, source }: RowKey): string => `${kind} ${spanMs} ${start} ${source}`;

const replaceRows = createUpsert('requestCounts', ['serverId', 'kind', 'spanMs', 'start', 'source'], {
  receivedAt: latest,
  routes: latest,
  histograms: latest,
});

/** The writes that add new events to the counts of their periods. Call it under the server's lock. */
export async function requestWrites(store: Store, arrival: Arrival, events: MeasuredEvent[]): Promise<Compilable[]> {
  const minutes = countByMinute(events);
  if (minutes.length === 0) return [];
  const hours = toPeriods(minutes, HOUR_MS).map((hour) => ({
    ...hour,
    parts: [...hour.parts, ...toPeriods(hour.parts, MIDDLE_SPAN_MS)],
  }));
  const rows = hours.flatMap((hour) => [hour, ...hour.parts]);
  await addStored(store, arrival.serverId, rows);

  // The hour knows better than its parts which routes are real, so it decides for all.
  for (const hour of hours.filter(({ routes }) => routes.length > MAX_ROUTES)) {
    const folded = foldRoutes(routeUses(hour.routes));
    for (const row of [hour, ...hour.parts]) row.routes = renameRoutes(row.routes, folded);
  }
  for (const row of rows.filter(({ routes }) => routes.length > 2 * MAX_ROUTES)) {
    row.routes = renameRoutes(row.routes, foldRoutes(routeUses(row.routes)));
  }

  const { serverId, receivedAt } = arrival;
  return replaceRows(
    store,
    rows.map(({ kind, spanMs, start, source, routes }) => ({
      serverId,
      kind,
      spanMs,
      start,
      source,
      receivedAt,
      ...pack(routes),
    })),
  );
}

function toPeriods(minutes: CountRow[], spanMs: number): (CountRow & { parts: CountRow[] })[] {
  const periodOf = (minute: CountRow): RowKey => ({ ...minute, spanMs, start: floorTo(minute.start, spanMs) });
  return [...groupBy(minutes, (minute) => keyOf(periodOf(minute))).values()].map((parts) => ({
    ...periodOf(parts[0]),
    parts,
    routes: rollUp(parts, spanMs),
  }));
}

interface Gathering extends RowKey {
  cells: Map<RouteName, number[]>;
}

/** This runs for every line of an access log, so it builds no key unless the row changes. */
function countByMinute(events: MeasuredEvent[]): CountRow[] {
  const rows = new Map<string, Gathering>();
  let row: Gathering | undefined;
  for (const { at, source, measurement } of events) {
    if (!measurement) continue;
    const { name } = measurement;
    const start = floorTo(at, MINUTE_MS);
    if (row?.start !== start || row.source !== (source ?? '') || row.kind !== name.kind) {
      const key = { kind: name.kind, spanMs: MINUTE_MS, start, source: source ?? '' };
      row = rows.get(keyOf(key)) ?? { ...key, cells: new Map() };
      rows.set(keyOf(key), row);
    }
    const cell = withTime(measurement.cell, Math.floor((at - start) / 1000));
    if (!row.cells.get(name)?.push(cell)) row.cells.set(name, [cell]);
  }
  return [...rows.values()].map(({ cells, ...key }) => ({
    ...key,
    routes: [...cells].map(([{ shape, method, route, note }, own]) => ({
      shape,
      method,
      route,
      note,
      histogram: histogramOf(own),
    })),
  }));
}

/** The new routes come first, so that among equals the latest keep their place. */
async function addStored(store: Store, serverId: number, rows: CountRow[]): Promise<void> {
  for (const chunk of chunks(rows)) {
    const distinct = <Key extends keyof RowKey>(key: Key): RowKey[Key][] => [...new Set(chunk.map((row) => row[key]))];
    const found = await selectRows<Omit<RequestCountsTable, 'serverId' | 'receivedAt'>>(
      store,
      `select kind, span_ms, start, source, routes, histograms from request_counts
        where server_id = ? and kind in (?) and span_ms in (?) and start in (?) and source in (?)`,
      [serverId, distinct('kind'), distinct('spanMs'), distinct('start'), distinct('source')],
    );
    const stored = new Map(found.map((row) => [keyOf(row), row]));
    for (const row of chunk) {
      const earlier = stored.get(keyOf(row));
      row.routes = mergeRoutes(earlier ? [...row.routes, ...unpack(earlier)] : row.routes);
    }
  }
}
