import { sql } from 'kysely';
import { LEVELS } from '../../../protocol/wire.js';
import type { TimeRange } from '../../diagnosis/types.js';
import type { LifecycleTable } from '../schema.js';
import { type EvidenceScope, shifted, stepStart, within } from './scope.js';

export interface LogVolume {
  start: number;
  total: number;
  warnings: number;
  errors: number;
  firstAt: number;
  lastAt: number;
}

/** The steps that have events, oldest first. `stepMs` is a whole number of minutes. */
export function readLogVolume(scope: EvidenceScope, range: TimeRange, stepMs: number): Promise<LogVolume[]> {
  const countOf = (level: 'WARN' | 'ERROR') =>
    sql<number>`sum(case when severity = ${sql.lit(LEVELS.indexOf(level))} then count else 0 end)`;
  return scope.store.db
    .selectFrom('levelMinutes')
    .select(({ fn }) => [
      stepStart(scope, 'minute', stepMs).as('start'),
      fn.sum<number>('count').as('total'),
      countOf('WARN').as('warnings'),
      countOf('ERROR').as('errors'),
      fn.min<number>(shifted(scope, 'firstAt')).as('firstAt'),
      fn.max<number>(shifted(scope, 'lastAt')).as('lastAt'),
    ])
    .where(within(scope, 'minute', range))
    .groupBy('start')
    .orderBy('start')
    .execute();
}

export type LifecycleRow = Pick<LifecycleTable, 'at' | 'kind' | 'subject' | 'detail'>;

const MAX_LIFECYCLE_ROWS = 1000;

/** Oldest first. */
export async function readLifecycle(scope: EvidenceScope, range: TimeRange): Promise<LifecycleRow[]> {
  const rows = await scope.store.db
    .selectFrom('lifecycle')
    .select([shifted(scope, 'at').as('at'), 'kind', 'subject', 'detail'])
    .where(within(scope, 'at', range))
    .orderBy('lifecycle.at', 'desc')
    .limit(MAX_LIFECYCLE_ROWS)
    .execute();
  return rows.reverse();
}
