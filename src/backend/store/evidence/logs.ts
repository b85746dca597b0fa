import { MINUTE_MS, type TimeRange } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import type { Database, LifecycleTable } from '../schema.js';
import type { Store } from '../store.js';
import { forEachSecond, selectWithin, splitRange, wholeMinutes } from './range.js';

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
export function readLogVolume(store: Store, serverId: number, range: TimeRange, stepMs: number): Promise<LogVolume[]> {
  const text = `select minute - minute % ${stepMs} as start, min(first_at) as first_at, max(last_at) as last_at,
    sum(count) as total, sum(case when severity = ${LEVELS.indexOf('WARN')} then count else 0 end) as warnings,
    sum(case when severity = ${LEVELS.indexOf('ERROR')} then count else 0 end) as errors
    from level_minutes where within(minute) group by 1 order by 1`;
  return selectWithin(store, serverId, wholeMinutes(range), text);
}

/** Exact to the second. */
export async function readLogTotals(store: Store, serverId: number, range: TimeRange): Promise<LogTotals> {
  const { whole, edges } = splitRange(range, MINUTE_MS);
  // One step, as long as all time.
  const [sums] = whole ? await readLogVolume(store, serverId, whole, Number.MAX_SAFE_INTEGER) : [];
  const totals = { total: sums?.total ?? 0, warnings: sums?.warnings ?? 0, errors: sums?.errors ?? 0 };
  for (const edge of edges) {
    const text = 'select * from level_minutes where within(minute)';
    for (const row of await selectWithin<Database['levelMinutes']>(store, serverId, wholeMinutes(edge), text)) {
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
export function readLifecycle(
  store: Store,
  serverId: number,
  range: TimeRange,
  limit: number,
): Promise<LifecycleRow[]> {
  const text = `select * from (select at, kind, source, subject, detail, version, exit_code,
    row_number() over (partition by source order by at desc) as place from lifecycle where within(at)) as marks
    where place <= ${limit} order by at, kind = 'start', source, place`;
  return selectWithin(store, serverId, range, text);
}
