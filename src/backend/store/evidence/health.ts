import { sql } from 'kysely';
import { floorTo, HOUR_MS, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import type { HealthChecksTable } from '../schema.js';
import type { Store } from '../store.js';
import { stepStart, within } from './range.js';

export type Check = HealthChecksTable;

/** Oldest first. */
export function readChecks({ db }: Store, serverId: number, range: TimeRange): Promise<Check[]> {
  const isWanted = within(serverId, 'at', range);
  return db.selectFrom('healthChecks').selectAll().where(isWanted).orderBy(sql`at, ts, received_at`).execute();
}

/** One for each probe. */
export function readLatestChecks({ db }: Store, serverId: number): Promise<Check[]> {
  return db.selectFrom('probes').selectAll().where('serverId', '=', serverId).execute();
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
export function readCheckSteps(
  { db }: Store,
  serverId: number,
  range: TimeRange,
  stepMs: number,
): Promise<CheckStep[]> {
  return db
    .selectFrom('healthChecks')
    .select(({ fn }) => [
      'name',
      stepStart('at', stepMs).as('start'),
      fn.countAll<number>().as('checks'),
      sql<number>`sum(case when status = 'UP' then 1 else 0 end)`.as('passed'),
      sql<number | null>`avg(case when status = 'UP' then latency_ms end)`.as('latencyMs'),
    ])
    .where(within(serverId, 'at', range))
    .groupBy(['start', 'name'])
    .orderBy('start')
    .execute();
}

/** What there is to judge a server's app by, in a range. */
export interface Presence {
  id: number;
  /** When the last check up to the end of the range goes stale. Null with none in the range or its last hour. */
  checkedUntil: number | null;
  lastLogMinute: number | null;
}

/** Of one server, or of all. */
export function readPresence({ db }: Store, { since, until }: TimeRange, serverId?: number): Promise<Presence[]> {
  const staleAt = sql<number>`at + case when 3 * interval_ms > ${sql.lit(MINUTE_MS)} then 3 * interval_ms else ${sql.lit(MINUTE_MS)} end`;
  return db
    .selectFrom('servers')
    .select([
      'id',
      sql<number | null>`(select ${staleAt} from health_checks where server_id = servers.id
        and at between ${until - HOUR_MS} and ${until} order by at desc limit 1)`.as('checkedUntil'),
      sql<number | null>`(select max(minute) from level_minutes where server_id = servers.id
        and minute between ${floorTo(since, MINUTE_MS)} and ${until})`.as('lastLogMinute'),
    ])
    .$if(serverId !== undefined, (query) => query.where('id', '=', serverId ?? 0))
    .execute();
}
