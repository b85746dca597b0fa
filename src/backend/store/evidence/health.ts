import { floorTo, HOUR_MS, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import type { HealthChecksTable } from '../schema.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { selectWithin } from './range.js';

export type Check = HealthChecksTable;

/** Oldest first. */
export function readChecks(store: Store, serverId: number, range: TimeRange): Promise<Check[]> {
  return selectWithin(
    store,
    serverId,
    range,
    'select * from health_checks where within(at) order by at, ts, received_at',
  );
}

/** One for each probe. */
export function readLatestChecks(store: Store, serverId: number): Promise<Check[]> {
  return selectRows(store, 'select * from probes where server_id = ?', [serverId]);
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
export function readCheckSteps(store: Store, serverId: number, range: TimeRange, stepMs: number): Promise<CheckStep[]> {
  const text = `select at - at % ${stepMs} as start, name, count(*) as checks,
    count(*) filter (where status = 'UP') as passed, avg(latency_ms) filter (where status = 'UP') as latency_ms
    from health_checks where within(at) group by 1, 2 order by 1`;
  return selectWithin(store, serverId, range, text);
}

/** What there is to judge a server's app by, in a range. */
export interface Presence {
  id: number;
  /** When the last check up to the end of the range goes stale. Null with none in the range or its last hour. */
  checkedUntil: number | null;
  lastLogMinute: number | null;
}

/** Of one server, or of all. */
export function readPresence(store: Store, { since, until }: TimeRange, serverId?: number): Promise<Presence[]> {
  const text = `select id,
    (select at + case when 3 * interval_ms > ${MINUTE_MS} then 3 * interval_ms else ${MINUTE_MS} end from health_checks
      where server_id = servers.id and at between ? and ? order by at desc limit 1) as checked_until,
    (select max(minute) from level_minutes where server_id = servers.id and minute between ? and ?) as last_log_minute
    from servers ${serverId ? 'where id = ?' : ''}`;
  const times = [until - HOUR_MS, until, floorTo(since, MINUTE_MS), until];
  return selectRows(store, text, serverId ? [...times, serverId] : times);
}
