import type { TimeRange } from '../../../common/time.js';
import type { Consumer } from '../../../protocol/wire.js';
import type { Store } from '../store.js';
import { selectWithin } from './range.js';

export interface MeasuredResource {
  resource: 'cpu' | 'memory' | 'disk';
  /** A `MetricScope`, or for a disk its mount point (untrusted). */
  of: string;
}

/** For each resource: its table, and the SQL of its scope, its percentage, and its used and total bytes. */
const GAUGES = {
  cpu: ['metrics', 'scope', '100 * cpu_usage', 'null', 'null'],
  memory: ['metrics', 'scope', 'memory_percent', 'memory_used', 'memory_max'],
  disk: ['disks', 'mount', '100 * used_bytes / nullif(total_bytes, 0)', 'used_bytes', 'total_bytes'],
} as const;

/** The samples of one step. */
export interface UsageStep extends MeasuredResource {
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

/** Oldest first. A step of 1 ms gives each sample. */
export async function readUsageSteps(
  store: Store,
  serverId: number,
  range: TimeRange,
  stepMs: number,
): Promise<UsageStep[]> {
  const parts = Object.entries(GAUGES).map(([resource, [table, of, percent, ...bytes]]) => {
    const [used, total] = bytes.map((column) => `cast(${column} as double precision)`);
    return `select at - at % ${stepMs} as start, '${resource}' as resource, ${of} as "of", max(at) as last_at,
      count(*) as samples, case when count(${percent}) > 0 then 'percent' else 'bytes' end as unit,
      coalesce(avg(${percent}), avg(${used})) as value, coalesce(max(${percent}), max(${used})) as peak,
      avg(${used}) as used_bytes, max(${total}) as total_bytes from ${table} where within(at) group by 1, 3`;
  });
  const rows = await selectWithin<UsageStep>(store, serverId, range, `${parts.join(' union all ')} order by 1`);
  return rows.filter(({ resource, unit, value }) => value !== null && (unit === 'percent' || resource === 'memory'));
}

/** Who used the machine at one moment. The names are untrusted. */
export interface ConsumerSample {
  at: number;
  processes?: Consumer[];
  containers?: Consumer[];
}

/** Oldest first. */
export async function readConsumers(store: Store, serverId: number, range: TimeRange): Promise<ConsumerSample[]> {
  const text = 'select at, consumers from metrics where within(at) and consumers is not null order by at';
  const rows = await selectWithin<{ at: number; consumers: string }>(store, serverId, range, text);
  return rows.map(({ at, consumers }) => ({ at, ...JSON.parse(consumers) }));
}
