import { sql } from 'kysely';
import type { TimeRange } from '../../diagnosis/types.js';
import { readEvents } from '../events/read.js';
import type { GroupsTable } from '../schema.js';
import { type EvidenceScope, shifted, within } from './scope.js';

export type GroupRow = Omit<GroupsTable, 'serverId' | 'firstSeq' | 'lastSeq' | 'firstSample'>;

/** Those that occurred or arrived at `since` or later, or the one with this fingerprint. */
export function readGroups(scope: EvidenceScope, since: number, fingerprint?: string): Promise<GroupRow[]> {
  return scope.store.db
    .selectFrom('logGroups')
    .select(['fingerprint', 'severity', 'title', 'rootCause', 'appFrame', 'source', 'count'])
    .select(['firstReceivedAt', 'lastReceivedAt'])
    .select([shifted(scope, 'firstAt').as('firstAt'), shifted(scope, 'lastAt').as('lastAt')])
    .where('serverId', '=', scope.serverId)
    .where((eb) =>
      fingerprint
        ? eb('fingerprint', '=', fingerprint)
        : eb.or([eb(shifted(scope, 'lastAt'), '>=', since), eb('lastReceivedAt', '>=', since)]),
    )
    .execute();
}

/** For each fingerprint, the count of each minute or hour that has one, by its start. */
export async function readGroupCounts(
  scope: EvidenceScope,
  span: 'minute' | 'hour',
  range: TimeRange,
  fingerprint?: string,
): Promise<Map<string, Map<number, number>>> {
  const rows = await scope.store.db
    .selectFrom(span === 'minute' ? 'groupMinutes' : 'groupHours')
    // One row for a group is several times cheaper to fetch than one for each of its minutes.
    .select(['fingerprint', sql<string>`string_agg(${sql.ref(span)} || ',' || count, ',')`.as('pairs')])
    .where(within(scope, span, range))
    .$if(fingerprint !== undefined, (query) => query.where('fingerprint', '=', fingerprint ?? ''))
    // An expression, or SQLite walks the whole index by fingerprint to save itself a sort.
    .groupBy(scope.store.dialect === 'sqlite' ? sql`+fingerprint` : 'fingerprint')
    .execute();
  return new Map(
    rows.map(({ fingerprint, pairs }) => {
      const numbers: number[] = JSON.parse(`[${pairs}]`);
      const counts = new Map<number, number>();
      for (let index = 0; index < numbers.length; index += 2) {
        const start = (numbers[index] ?? 0) + scope.shiftMs;
        counts.set(start, (counts.get(start) ?? 0) + (numbers[index + 1] ?? 0));
      }
      return [fingerprint, counts];
    }),
  );
}

export interface GroupSample {
  at: number;
  message: string;
}

/** Newest first: the latest occurrence in each of the range's last few minutes with one, and the very first. */
export async function readGroupSamples(
  scope: EvidenceScope,
  fingerprint: string,
  range: TimeRange,
): Promise<GroupSample[]> {
  const { db } = scope.store;
  const minutes = await db
    .selectFrom('groupMinutes')
    .select('lastSeq')
    .where('fingerprint', '=', fingerprint)
    .where(within(scope, 'minute', range))
    .orderBy('minute', 'desc')
    .limit(3)
    .execute();
  const events = await readEvents(
    scope.store,
    scope.serverId,
    minutes.map(({ lastSeq }) => lastSeq),
  );
  const recent = events.map(({ at, message }) => ({ at: at + scope.shiftMs, message }));
  const group = await db
    .selectFrom('logGroups')
    .select(['firstAt', 'firstSample'])
    .where('serverId', '=', scope.serverId)
    .where('fingerprint', '=', fingerprint)
    .executeTakeFirst();
  if (!group) return recent;
  const first = { at: group.firstAt + scope.shiftMs, message: group.firstSample };
  return [...recent.filter(({ message }) => message !== first.message), first].sort((a, b) => b.at - a.at);
}
