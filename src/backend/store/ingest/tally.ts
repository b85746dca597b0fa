import type { RawBuilder } from 'kysely';
import { groupBy, type Some } from '../../../common/group-by.js';
import type { EventsTable, MinuteCounts } from '../schema.js';
import { merging } from '../sql-helpers.js';

export type Tally = Pick<MinuteCounts, 'count' | 'firstAt' | 'lastAt' | 'firstSeq' | 'lastSeq'>;

/** Each part keeps the order of `items`. */
export function partition<T>(items: T[], keyOf: (item: T) => string | number): Some<T>[] {
  return [...groupBy(items, keyOf).values()];
}

/** Of events in order of `seq`. */
export function tally(events: Some<EventsTable>): Tally {
  const [first] = events;
  const totals = { count: events.length, firstAt: first.at, lastAt: first.at, firstSeq: first.seq, lastSeq: first.seq };
  for (const { at, seq } of events) {
    totals.firstAt = Math.min(totals.firstAt, at);
    totals.lastAt = Math.max(totals.lastAt, at);
    totals.lastSeq = seq;
  }
  return totals;
}

/** The assignments of an upsert that adds a later tally to the one in `table`. */
export function mergeTallies(table: string): Record<Exclude<keyof Tally, 'firstSeq'>, RawBuilder<number>> {
  const { sum, least, greatest } = merging(table);
  return { count: sum('count'), firstAt: least('firstAt'), lastAt: greatest('lastAt'), lastSeq: greatest('lastSeq') };
}
