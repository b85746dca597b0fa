import { sql } from 'kysely';
import type { TimeRange } from '../../diagnosis/types.js';
import type { HealthChecksTable } from '../schema.js';
import { type EvidenceScope, shifted, stepStart, within } from './scope.js';

export interface CheckRow
  extends Pick<HealthChecksTable, 'name' | 'at' | 'status' | 'message' | 'httpStatus' | 'latencyMs' | 'intervalMs'> {
  outcome: 'passed' | 'starting' | 'failed';
  /** Counts its probe's checks in the range, from 1. */
  position: number;
}

const MAX_EDGES = 2000;

/** The first and last check of each run with one outcome, oldest first. */
export async function readRunEdges(scope: EvidenceScope, range: TimeRange): Promise<CheckRow[]> {
  const outcome = sql`case when status = 'UP' then 'passed' when starting = 1 then 'starting' else 'failed' end`;
  const { rows } = await sql<CheckRow>`
    select name, ${shifted(scope, 'at')} as at, status, message, http_status, latency_ms, interval_ms, outcome, position
    from (
      select name, at, status, message, http_status, latency_ms, interval_ms, ${outcome} as outcome,
        row_number() over probe as position,
        lag(${outcome}, 1, '') over probe as previous,
        lead(${outcome}, 1, '') over probe as following
      from health_checks
      where ${within(scope, 'at', range)}
      window probe as (partition by name order by at, ts, received_at)
    ) as checks
    where outcome <> previous or outcome <> following
    order by checks.at desc, position desc
    limit ${sql.lit(MAX_EDGES)}`.execute(scope.store.db);
  return rows.reverse();
}

/** When this probe last passed before `time`, however long ago. */
export async function readLastPass(scope: EvidenceScope, name: string, time: number): Promise<number | undefined> {
  const row = await scope.store.db
    .selectFrom('healthChecks')
    .select('at')
    .where(within(scope, 'at', { since: 0, until: time }))
    .where('name', '=', name)
    .where('status', '=', 'UP')
    .orderBy('at', 'desc')
    .limit(1)
    .executeTakeFirst();
  return row && row.at + scope.shiftMs;
}

export interface CheckStep {
  name: string;
  start: number;
  checks: number;
  passed: number;
  /** Of the checks that passed: a refused connection is quick, and says nothing about speed. */
  latencyMs: number | null;
}

/** Oldest first. */
export function readCheckSteps(scope: EvidenceScope, range: TimeRange, stepMs: number): Promise<CheckStep[]> {
  return scope.store.db
    .selectFrom('healthChecks')
    .select(({ fn }) => [
      'name',
      stepStart(scope, 'at', stepMs).as('start'),
      fn.countAll<number>().as('checks'),
      sql<number>`sum(case when status = 'UP' then 1 else 0 end)`.as('passed'),
      sql<number | null>`avg(case when status = 'UP' then latency_ms end)`.as('latencyMs'),
    ])
    .where(within(scope, 'at', range))
    .groupBy(['start', 'name'])
    .orderBy('start')
    .execute();
}

export async function readLastCheckTime({ store, serverId, shiftMs }: EvidenceScope): Promise<number | undefined> {
  const row = await store.db
    .selectFrom('probes')
    .select('at')
    .where('serverId', '=', serverId)
    .orderBy('at', 'desc')
    .executeTakeFirst();
  return row && row.at + shiftMs;
}
