import { type RawBuilder, sql } from 'kysely';
import type { MetricScope } from '../../../protocol/wire.js';
import type { TimeRange } from '../../diagnosis/types.js';
import type { Times } from '../schema.js';
import type { Store } from '../store.js';
import { type EvidenceScope, shifted, stepStart, within } from './scope.js';

/** The samples of one step. */
interface Step {
  lastAt: number;
  samples: number;
}

export interface UsageStep extends Step {
  scope: MetricScope;
  /** Percentages, like `memory`. */
  cpu: number | null;
  cpuPeak: number | null;
  memory: number | null;
  memoryPeak: number | null;
  usedBytes: number | null;
  usedBytesPeak: number | null;
  totalBytes: number | null;
}

export interface DiskStep extends Step {
  mount: string;
  usedBytes: number;
  usedBytesPeak: number;
  totalBytes: number;
}

/** The latest samples stay apart, so that "now" is a real sample and not an average. */
const UNMERGED_MS = 120_000;

function stepOrSample(scope: EvidenceScope, range: TimeRange, stepMs: number): RawBuilder<number> {
  const at = shifted(scope, 'at');
  return sql<number>`case when ${at} > ${range.until - UNMERGED_MS} then ${at} else ${stepStart(scope, 'at', stepMs)} end`;
}

/** Oldest first. */
export function readUsage(scope: EvidenceScope, range: TimeRange, stepMs: number): Promise<UsageStep[]> {
  return scope.store.db
    .selectFrom('metrics')
    .select(({ fn }) => [
      'scope',
      stepOrSample(scope, range, stepMs).as('step'),
      fn.max<number>(shifted(scope, 'at')).as('lastAt'),
      fn.countAll<number>().as('samples'),
      sql<number | null>`100 * avg(cpu_usage)`.as('cpu'),
      sql<number | null>`100 * max(cpu_usage)`.as('cpuPeak'),
      fn.avg<number | null>('memoryPercent').as('memory'),
      fn.max('memoryPercent').as('memoryPeak'),
      fn.avg<number | null>('memoryUsed').as('usedBytes'),
      fn.max('memoryUsed').as('usedBytesPeak'),
      fn.max('memoryMax').as('totalBytes'),
    ])
    .where(within(scope, 'at', range))
    .groupBy(['step', 'scope'])
    .orderBy('step')
    .execute();
}

/** Oldest first. */
export function readDisks(scope: EvidenceScope, range: TimeRange, stepMs: number): Promise<DiskStep[]> {
  return scope.store.db
    .selectFrom('disks')
    .select(({ fn }) => [
      'mount',
      stepOrSample(scope, range, stepMs).as('step'),
      fn.max<number>(shifted(scope, 'at')).as('lastAt'),
      fn.countAll<number>().as('samples'),
      fn.avg<number>('usedBytes').as('usedBytes'),
      fn.max('usedBytes').as('usedBytesPeak'),
      fn.max('totalBytes').as('totalBytes'),
    ])
    .where(within(scope, 'at', range))
    .where('totalBytes', '>', 0)
    .groupBy(['step', 'mount'])
    .orderBy('step')
    .execute();
}

/** The first and last sample of each step that has any, oldest first. */
export function readSampledSpans(
  scope: EvidenceScope,
  range: TimeRange,
  stepMs: number,
): Promise<{ firstAt: number; lastAt: number }[]> {
  return scope.store.db
    .selectFrom('metrics')
    .select(({ fn }) => [
      stepStart(scope, 'at', stepMs).as('step'),
      fn.min<number>(shifted(scope, 'at')).as('firstAt'),
      fn.max<number>(shifted(scope, 'at')).as('lastAt'),
    ])
    .where(within(scope, 'at', range))
    .groupBy('step')
    .orderBy('step')
    .execute();
}

/** The times of the newest few rows, newest first. */
export function readNewestTimes({ db }: Store, serverId: number, table: 'metrics' | 'healthChecks'): Promise<Times[]> {
  return db
    .selectFrom(table)
    .select(['ts', 'at', 'receivedAt'])
    .where('serverId', '=', serverId)
    .orderBy('at', 'desc')
    .limit(6)
    .execute();
}
