import { sql } from 'kysely';
import type { TimeRange } from '../../../common/time.js';
import type { Consumer } from '../../../protocol/wire.js';
import type { Store } from '../store.js';
import { stepStart, within } from './range.js';

export interface Gauge {
  resource: 'cpu' | 'memory' | 'disk';
  /** A `MetricScope`, or for a disk its mount point (untrusted). */
  of: string;
}

export interface Reading extends Gauge {
  at: number;
  percent: number;
}

const GAUGES = [
  { resource: 'cpu', table: 'metrics', of: 'scope', percent: '100 * cpu_usage', used: 'null', total: 'null' },
  {
    resource: 'memory',
    table: 'metrics',
    of: 'scope',
    percent: 'memory_percent',
    used: 'memory_used',
    total: 'memory_max',
  },
  {
    resource: 'disk',
    table: 'disks',
    of: 'mount',
    percent: '100 * used_bytes / nullif(total_bytes, 0)',
    used: 'used_bytes',
    total: 'total_bytes',
  },
] as const;

/** Oldest first. */
export async function readSamples({ db }: Store, serverId: number, range: TimeRange): Promise<Reading[]> {
  const parts = GAUGES.map(
    ({
      resource,
      table,
      of,
      percent,
    }) => sql`select ${sql.raw(`'${resource}' as resource, ${of} as "of", at, ${percent} as percent`)}
      from ${sql.table(table)} where ${within(serverId, 'at', range)} and ${sql.raw(percent)} is not null`,
  );
  return (await sql<Reading>`${sql.join(parts, sql` union all `)} order by at`.execute(db)).rows;
}

/** The samples of one step. */
export interface UsageStep extends Gauge {
  start: number;
  lastAt: number;
  samples: number;
  /** Bytes for memory with no known maximum. */
  unit: 'percent' | 'bytes';
  value: number;
  peak: number;
  usedBytes: number | null;
  totalBytes: number | null;
}

/** Oldest first. */
export async function readUsageSteps(
  { db }: Store,
  serverId: number,
  range: TimeRange,
  stepMs: number,
): Promise<UsageStep[]> {
  const parts = GAUGES.map(({ resource, table, of, percent, ...bytes }) => {
    const [used, total] = [bytes.used, bytes.total].map((column) => `cast(${column} as double precision)`);
    const columns = `'${resource}' as resource, ${of} as "of", max(at) as last_at, count(*) as samples,
      case when count(${percent}) > 0 then 'percent' else 'bytes' end as unit,
      coalesce(avg(${percent}), avg(${used})) as value, coalesce(max(${percent}), max(${used})) as peak,
      avg(${used}) as used_bytes, max(${total}) as total_bytes`;
    return sql`select ${stepStart('at', stepMs)} as start, ${sql.raw(columns)}
      from ${sql.table(table)} where ${within(serverId, 'at', range)} group by 1, 3`;
  });
  const { rows } = await sql<UsageStep>`${sql.join(parts, sql` union all `)} order by 1`.execute(db);
  return rows.filter(({ resource, unit, value }) => value !== null && (unit === 'percent' || resource === 'memory'));
}

/** Who used the machine at one moment. The names are untrusted. */
export interface Consumers {
  at: number;
  processes?: Consumer[];
  containers?: Consumer[];
}

/** Oldest first. */
export async function readConsumers({ db }: Store, serverId: number, range: TimeRange): Promise<Consumers[]> {
  const rows = await db
    .selectFrom('metrics')
    .select(['at', 'consumers'])
    .where(within(serverId, 'at', range))
    .where('consumers', 'is not', null)
    .orderBy('at')
    .execute();
  return rows.map(({ at, consumers }) => ({ at, ...JSON.parse(consumers ?? '{}') }));
}
