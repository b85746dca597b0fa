import { sql } from 'kysely';
import { MINUTE_MS, type TimeRange } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import type { LifecycleTable } from '../schema.js';
import type { Store } from '../store.js';
import { forEachSecond, splitRange, stepStart, wholeMinutes, within } from './range.js';

export interface LogTotals {
  total: number;
  warnings: number;
  errors: number;
}

export interface LogVolume extends LogTotals {
  start: number;
  firstAt: number;
  lastAt: number;
}

/** The steps that have events, oldest first, by whole minutes. `stepMs` is a whole number of them too. */
export function readLogVolume({ db }: Store, serverId: number, range: TimeRange, stepMs: number): Promise<LogVolume[]> {
  const countOf = (level: 'WARN' | 'ERROR') =>
    sql<number>`sum(case when severity = ${sql.lit(LEVELS.indexOf(level))} then count else 0 end)`;
  return db
    .selectFrom('levelMinutes')
    .select(({ fn }) => [
      stepStart('minute', stepMs).as('start'),
      fn.sum<number>('count').as('total'),
      countOf('WARN').as('warnings'),
      countOf('ERROR').as('errors'),
      fn.min<number>('firstAt').as('firstAt'),
      fn.max<number>('lastAt').as('lastAt'),
    ])
    .where(within(serverId, 'minute', wholeMinutes(range)))
    .groupBy('start')
    .orderBy('start')
    .execute();
}

/** Exact to the second. */
export async function readLogTotals(store: Store, serverId: number, range: TimeRange): Promise<LogTotals> {
  const { whole, edges } = splitRange(range, MINUTE_MS);
  // One step, as long as all time.
  const [sums] = whole ? await readLogVolume(store, serverId, whole, Number.MAX_SAFE_INTEGER) : [];
  const totals = { total: sums?.total ?? 0, warnings: sums?.warnings ?? 0, errors: sums?.errors ?? 0 };
  for (const edge of edges) {
    const isWanted = within(serverId, 'minute', wholeMinutes(edge));
    for (const row of await store.db.selectFrom('levelMinutes').selectAll().where(isWanted).execute()) {
      forEachSecond(row, edge, (_, count) => {
        totals.total += count;
        if (LEVELS[row.severity] === 'WARN') totals.warnings += count;
        if (LEVELS[row.severity] === 'ERROR') totals.errors += count;
      });
    }
  }
  return totals;
}

export type LifecycleRow = Omit<LifecycleTable, 'serverId' | 'ts' | 'receivedAt'>;

/** The latest `limit` of each source, oldest first. What ends a run goes before a start in the same millisecond. */
export async function readLifecycle(
  { db }: Store,
  serverId: number,
  range: TimeRange,
  limit: number,
): Promise<LifecycleRow[]> {
  const numbered = db
    .selectFrom('lifecycle')
    .select(['at', 'kind', 'source', 'subject', 'detail', 'version', 'exitCode'])
    .select(sql<number>`row_number() over (partition by source order by at desc)`.as('place'))
    .where(within(serverId, 'at', range));
  const rows = await db.selectFrom(numbered.as('marks')).selectAll().where('place', '<=', limit).execute();
  return rows.sort((a, b) => a.at - b.at || +(a.kind === 'start') - +(b.kind === 'start'));
}
