import { sql } from 'kysely';
import { HOUR_MS, MINUTE_MS, type TimeRange } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import { readEvents } from '../events/read.js';
import type { GroupsTable } from '../schema.js';
import type { Store } from '../store.js';
import { forEachSecond, splitRange, wholeMinutes, within } from './range.js';

const NAMES = ['fingerprint', 'title', 'rootCause', 'appFrame', 'source'] as const;
const FIGURES = ['count', 'firstAt', 'lastAt', 'firstReceivedAt', 'lastReceivedAt'] as const;

export type GroupRow = Pick<GroupsTable, (typeof NAMES | typeof FIGURES)[number]> & { isError: boolean };

/** The group with this fingerprint, or those in which any of the given columns is at least the given value. */
export async function readGroups(
  { db }: Store,
  serverId: number,
  which: string | Partial<Pick<GroupsTable, 'lastAt' | 'lastReceivedAt' | 'lastSeq'>>,
): Promise<GroupRow[]> {
  const rows = await db
    .selectFrom('logGroups')
    .select([...NAMES, ...FIGURES, 'severity'])
    .where('serverId', '=', serverId)
    .where((eb) =>
      typeof which === 'string'
        ? eb('fingerprint', '=', which)
        : eb.or(Object.entries(which).map(([column, least]) => eb(sql.ref(column), '>=', least))),
    )
    .execute();
  return rows.map((row) => Object.assign(row, { isError: LEVELS[row.severity] === 'ERROR' }));
}

/** The groups of which something dated `before` has arrived since about `arrivedSince`. */
export async function readLateGroups(
  { db }: Store,
  serverId: number,
  arrivedSince: number,
  before: number,
): Promise<Set<string>> {
  const rows = await db
    .selectFrom('groupMinutes')
    // Expressions, so that the index by arrival is used.
    .select(sql<string>`fingerprint || ''`.as('fingerprint'))
    .distinct()
    .where('serverId', '=', serverId)
    .where('receivedMinute', '>=', arrivedSince - 2 * MINUTE_MS)
    .where(sql`minute + 0`, '<', before)
    .execute();
  return new Set(rows.map(({ fingerprint }) => fingerprint));
}

export interface Count {
  at: number;
  count: number;
  /** How many of `count` were below ERROR. */
  warnings: number;
}

/** With more groups than this, all are read. */
const MAX_NAMED = 200;

/** Up to this many hours are looked up one by one, since a range would pass over the rows of all other groups. */
const MAX_LISTED_HOURS = 1000;

/**
 * For each group, its count in each second, minute or hour that has one, oldest first. A step that is only partly in
 * the range comes in smaller steps, so the counts are exactly those of the range. `summed` makes one count of each run of
 * whole minutes or hours, dated as its last.
 */
export async function readGroupCounts(
  store: Store,
  serverId: number,
  range: TimeRange,
  stepMs: number,
  only: string[],
  summed = false,
): Promise<Map<string, Count[]>> {
  const counts = new Map<string, Map<number, Count>>();
  // A step has a row for each minute in which some of it arrived, and a second an entry for each batch.
  const add = (fingerprint: string, at: number, count: number, warnings: number): void => {
    const own = counts.get(fingerprint) ?? new Map<number, Count>();
    const step = own.get(at);
    own.set(at, { at, count: count + (step?.count ?? 0), warnings: warnings + (step?.warnings ?? 0) });
    counts.set(fingerprint, own);
  };
  const isNamed = only.length > 0 && only.length <= MAX_NAMED;

  const read = async (part: TimeRange, unitMs: number): Promise<void> => {
    if (unitMs < MINUTE_MS) {
      const rows = await store.db
        .selectFrom('groupMinutes')
        .select(['fingerprint', 'minute', 'count', 'warnings', 'firstAt', 'lastAt', 'seconds'])
        .where(within(serverId, 'minute', wholeMinutes(part)))
        .$if(isNamed, (query) => query.where('fingerprint', 'in', only))
        .execute();
      for (const row of rows)
        forEachSecond(row, part, (at, count, isWarning) => add(row.fingerprint, at, count, isWarning ? count : 0));
      return;
    }
    const { whole, edges } = splitRange(part, unitMs);
    for (const edge of edges) await read(edge, unitMs === HOUR_MS ? MINUTE_MS : 1000);
    if (!whole) return;
    const column = unitMs === HOUR_MS ? 'hour' : 'minute';
    // One row for a group is several times cheaper to fetch than one for each of its steps.
    const joined = summed
      ? sql<string>`max(${sql.ref(column)}) || ',' || sum(count) || ',' || sum(warnings)`
      : sql<string>`string_agg(${sql.ref(column)} || ',' || count || ',' || warnings, ',')`;
    const length = (whole.until + 1 - whole.since) / unitMs;
    const isListed = isNamed && column === 'hour' && length <= MAX_LISTED_HOURS;
    const hours = isListed && Array.from({ length }, (_, index) => whole.since + index * unitMs).join();
    const rows = await store.db
      .selectFrom(unitMs === HOUR_MS ? 'groupHours' : 'groupMinutes')
      .select(['fingerprint', joined.as('steps')])
      .where(
        hours ? sql<boolean>`server_id = ${serverId} and hour in (${sql.raw(hours)})` : within(serverId, column, whole),
      )
      .$if(isNamed, (query) => query.where('fingerprint', 'in', only))
      // An expression, or SQLite walks the whole index by fingerprint to save itself a sort.
      .groupBy(store.dialect === 'sqlite' ? sql`+fingerprint` : 'fingerprint')
      .execute();
    for (const { fingerprint, steps } of rows) {
      const numbers: number[] = JSON.parse(`[${steps}]`);
      for (let index = 0; index < numbers.length; index += 3)
        add(fingerprint, numbers[index] ?? 0, numbers[index + 1] ?? 0, numbers[index + 2] ?? 0);
    }
  };
  await read(range, stepMs);
  return new Map([...counts].map(([fingerprint, own]) => [fingerprint, [...own.values()].sort((a, b) => a.at - b.at)]));
}

export interface GroupSample {
  at: number;
  message: string;
}

/** Newest first: the latest occurrence in each of the range's last `limit` minutes with one, and the very first. */
export async function readGroupSamples(
  store: Store,
  serverId: number,
  fingerprint: string,
  range: TimeRange,
  limit = 1,
): Promise<GroupSample[]> {
  const minutes = await store.db
    .selectFrom('groupMinutes')
    .select(['firstSeq', 'lastSeq', 'lastAt'])
    .where('fingerprint', '=', fingerprint)
    .where(within(serverId, 'minute', wholeMinutes(range)))
    .where('firstAt', '<=', range.until)
    .where('lastAt', '>=', range.since)
    .orderBy('minute', 'desc')
    .orderBy('lastAt', 'desc')
    .limit(limit)
    .execute();
  const seqs = minutes.map(({ firstSeq, lastSeq, lastAt }) => (lastAt <= range.until ? lastSeq : firstSeq));
  const recent = (await readEvents(store, serverId, seqs)).map(({ at, message }) => ({ at, message }));
  const first = await store.db
    .selectFrom('logGroups')
    .select(['firstAt as at', 'firstSample as message'])
    .where('serverId', '=', serverId)
    .where('fingerprint', '=', fingerprint)
    .execute();
  return [...recent, ...first.filter(({ message }) => !recent.some((sample) => sample.message === message))].sort(
    (a, b) => b.at - a.at,
  );
}
