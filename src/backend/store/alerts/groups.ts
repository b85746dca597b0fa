import { type Kysely, sql } from 'kysely';
import { floorTo, MINUTE_MS } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import type { Database, GroupsTable } from '../schema.js';

/** "Now" for a group is this minute and the four before it. An event that was older on arrival is backlog. */
export const WINDOW_MS: number = 5 * MINUTE_MS;

export function windowStart(now: number): number {
  return floorTo(now, MINUTE_MS) + MINUTE_MS - WINDOW_MS;
}

const ERROR = LEVELS.indexOf('ERROR');
const isLate = sql<boolean>`m.received_minute - m.minute >= ${sql.lit(WINDOW_MS)}`;

export interface GroupActivity
  extends Pick<GroupsTable, 'serverId' | 'fingerprint' | 'count' | 'firstAt' | 'firstReceivedAt'> {
  /** Events in the window. */
  recent: number;
  /** Of the first event that arrived on time. */
  liveSince: number | null;
  /** The group's last minute before the window. */
  previousMinute: number | null;
}

/** The error groups that have had events in the window, or on time since `arrivedSince`. */
export function readGroupActivity(
  db: Kysely<Database>,
  serverIds: number[],
  arrivedSince: number,
  now: number,
): Promise<GroupActivity[]> {
  const start = windowStart(now);
  const arrived = db
    .selectFrom('groupMinutes as m')
    .select([
      'serverId',
      'fingerprint',
      sql<number>`sum(case when m.minute >= ${start} then m.count else 0 end)`.as('recent'),
      sql<number | null>`min(case when not ${isLate} then m.first_at end)`.as('liveSince'),
    ])
    .where('serverId', 'in', serverIds)
    // By their own time, since a replay of two weeks would otherwise be read again every second.
    .where('minute', '>=', Math.min(start, arrivedSince - MINUTE_MS - WINDOW_MS))
    .groupBy(['serverId', 'fingerprint']);
  return db
    .selectFrom(arrived.as('a'))
    .innerJoin('logGroups as g', (join) =>
      join.onRef('g.serverId', '=', 'a.serverId').onRef('g.fingerprint', '=', 'a.fingerprint'),
    )
    .selectAll('a')
    .select(['g.count', 'g.firstAt', 'g.firstReceivedAt'])
    .select((eb) =>
      eb
        .selectFrom('groupMinutes as earlier')
        .select((inner) => inner.fn.max('earlier.minute').as('minute'))
        .whereRef('earlier.serverId', '=', 'a.serverId')
        .whereRef('earlier.fingerprint', '=', 'a.fingerprint')
        .where('earlier.minute', '<', start)
        .as('previousMinute'),
    )
    .where('g.severity', '=', ERROR)
    .execute();
}

/** For each server, the last error that arrived as backlog since `arrivedSince` or in the window. */
export function readLastLateErrors(
  db: Kysely<Database>,
  serverIds: number[],
  arrivedSince: number,
  now: number,
): Promise<{ serverId: number; lateSeq: number }[]> {
  return db
    .selectFrom('levelMinutes as m')
    .select(({ fn }) => ['serverId', fn.max('lastSeq').as('lateSeq')])
    .where('serverId', 'in', serverIds)
    .where('receivedMinute', '>=', Math.min(windowStart(now), arrivedSince - MINUTE_MS))
    .where('severity', '=', ERROR)
    .where(isLate)
    .groupBy('serverId')
    .execute();
}

const SUMMARY = [
  'g.fingerprint',
  'g.title',
  'g.rootCause',
  'g.appFrame',
  'g.count',
  'g.firstAt',
  'g.lastAt',
  'g.lastReceivedAt',
] as const;

export type GroupSummary = Pick<
  GroupsTable,
  'fingerprint' | 'title' | 'rootCause' | 'appFrame' | 'count' | 'firstAt' | 'lastAt' | 'lastReceivedAt'
>;

export function readGroupSummary(
  db: Kysely<Database>,
  serverId: number,
  fingerprint: string,
): Promise<GroupSummary | undefined> {
  return db
    .selectFrom('logGroups as g')
    .select(SUMMARY)
    .where('serverId', '=', serverId)
    .where('fingerprint', '=', fingerprint)
    .executeTakeFirst();
}

export interface LateGroup extends GroupSummary {
  late: number;
  lateFrom: number;
  lateUntil: number;
  lateSeq: number;
}

/** The error groups with backlog that came after the event `afterSeq`, most frequent first. */
export function readLateGroups(
  db: Kysely<Database>,
  serverId: number,
  afterSeq: number,
  arrivedSince: number,
): Promise<LateGroup[]> {
  return db
    .selectFrom('groupMinutes as m')
    .innerJoin('logGroups as g', (join) =>
      join.onRef('g.serverId', '=', 'm.serverId').onRef('g.fingerprint', '=', 'm.fingerprint'),
    )
    .select(SUMMARY)
    .select(({ fn }) => [
      fn.sum<number>('m.count').as('late'),
      fn.min('m.firstAt').as('lateFrom'),
      fn.max('m.lastAt').as('lateUntil'),
      fn.max('m.lastSeq').as('lateSeq'),
    ])
    .where('m.serverId', '=', serverId)
    .where('m.receivedMinute', '>=', arrivedSince - MINUTE_MS)
    .where('m.lastSeq', '>', afterSeq)
    .where(isLate)
    .where('g.severity', '=', ERROR)
    .groupBy(['g.serverId', 'g.fingerprint'])
    .orderBy('late', 'desc')
    .execute();
}
