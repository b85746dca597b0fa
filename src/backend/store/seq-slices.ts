import { sql } from 'kysely';
import { floorTo, MINUTE_MS } from '../../common/time.js';
import type { MinuteCounts, Severity } from './schema.js';
import type { Store } from './store.js';

/** About 5 ms of scanning for ordinary lines, and 50 ms if every one is a stack trace. */
const SLICE_EVENTS = 20_000;

export interface LogFilter {
  serverId: number;
  since: number;
  until: number;
  /** The range is of `receivedAt` rather than `at`. */
  byArrival: boolean;
  severity: Severity;
  fingerprint?: string;
  text?: string;
  firstSeq: number;
  lastSeq: number;
}

/** A stretch of one server's events. Those in it that can match happened between `firstAt` and `lastAt`. */
export type Slice = Pick<MinuteCounts, 'firstSeq' | 'lastSeq' | 'firstAt' | 'lastAt'>;

export async function hasEventsDatedIn(
  { db }: Store,
  { serverId, since, until }: Pick<LogFilter, 'serverId' | 'since' | 'until'>,
): Promise<boolean> {
  const found = await db
    .selectFrom('levelMinutes')
    .select('minute')
    .where('serverId', '=', serverId)
    .where('minute', '>=', floorTo(since, MINUTE_MS))
    .where('minute', '<=', until)
    .where('lastAt', '>=', since)
    .limit(1)
    .executeTakeFirst();
  return found !== undefined;
}

/** The stretches that hold every event which can match, latest arrival first. They stand in for an index on time. */
export async function seqSlices({ db }: Store, filter: LogFilter): Promise<Slice[]> {
  const minute = filter.byArrival ? 'receivedMinute' : 'minute';
  const stretches = await db
    .selectFrom(filter.fingerprint ? 'groupMinutes' : 'levelMinutes')
    .select((eb) => [
      eb.fn.min('firstSeq').as('firstSeq'),
      eb.fn.max('lastSeq').as('lastSeq'),
      eb.fn.min('firstAt').as('firstAt'),
      eb.fn.max('lastAt').as('lastAt'),
    ])
    .where('serverId', '=', filter.serverId)
    .where(minute, '>=', floorTo(filter.since, MINUTE_MS))
    .where(minute, '<=', filter.until)
    .where('lastSeq', '>=', filter.firstSeq)
    .where(
      filter.fingerprint
        ? sql<boolean>`fingerprint = ${filter.fingerprint}`
        : sql<boolean>`severity >= ${filter.severity}`,
    )
    .groupBy([sql`first_seq / ${sql.lit(SLICE_EVENTS)}`, sql`last_seq / ${sql.lit(SLICE_EVENTS)}`])
    .execute();

  const slices = new Map<number, Slice>();
  for (const stretch of stretches) {
    const last = Math.min(stretch.lastSeq, filter.lastSeq);
    for (let firstSeq = Math.max(stretch.firstSeq, filter.firstSeq); firstSeq <= last; ) {
      const index = Math.floor(firstSeq / SLICE_EVENTS);
      const lastSeq = Math.min((index + 1) * SLICE_EVENTS - 1, last);
      const slice = slices.get(index) ?? { ...stretch, firstSeq, lastSeq };
      slices.set(index, {
        firstSeq: Math.min(slice.firstSeq, firstSeq),
        lastSeq: Math.max(slice.lastSeq, lastSeq),
        firstAt: Math.min(slice.firstAt, stretch.firstAt),
        lastAt: Math.max(slice.lastAt, stretch.lastAt),
      });
      firstSeq = lastSeq + 1;
    }
  }
  return [...slices.values()].sort((a, b) => b.firstSeq - a.firstSeq);
}
