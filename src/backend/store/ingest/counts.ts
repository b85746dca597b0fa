import { type Compilable, type RawBuilder, sql } from 'kysely';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import type { EventsTable, MinuteCounts } from '../schema.js';
import { chunks, merging } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Arrival } from './arrival.js';
import { mergeTallies, partition, tally } from './tally.js';

const minuteOf = (time: number): number => floorTo(time, MINUTE_MS);
const hourOf = (time: number): number => floorTo(time, HOUR_MS);

const WARN = LEVELS.indexOf('WARN');
const countWarnings = (events: EventsTable[]): number => events.filter(({ severity }) => severity === WARN).length;

/** Dates an incident to the second, and makes a range's counts exact, without a look at the events. */
function bySecond(events: EventsTable[]): string {
  const counts: number[] = [];
  for (const { at, severity } of events) {
    const slot = Math.floor((at - minuteOf(at)) / 1000) + (severity === WARN ? 60 : 0);
    counts[slot] = (counts[slot] ?? 0) + 1;
  }
  return counts.reduce((text, count, slot) => `${text}${slot},${count},`, '');
}

/** A row of many tiny batches gives up its seconds, which are then taken as evenly spread. */
function mergeMinutes(table: string): ReturnType<typeof mergeTallies> & { seconds: RawBuilder<string> } {
  const kept = sql.ref(`${table}.seconds`);
  return {
    ...mergeTallies(table),
    seconds: sql`case when length(${kept}) < 1500 then ${kept} || excluded.seconds end`,
  };
}

/** The writes that add new events to the counts by level and by group, which readers use in place of the events. */
export function* countWrites(
  { db }: Store,
  { serverId, receivedAt }: Arrival,
  events: EventsTable[],
): Generator<Compilable> {
  const minuteCounts = (part: [EventsTable, ...EventsTable[]]): MinuteCounts => ({
    serverId,
    minute: minuteOf(part[0].at),
    receivedMinute: minuteOf(receivedAt),
    ...tally(part),
    seconds: bySecond(part),
  });

  const byLevel = partition(events, ({ at, severity }) => Math.floor(at / MINUTE_MS) * LEVELS.length + severity);
  for (const parts of chunks(byLevel)) {
    yield db
      .insertInto('levelMinutes')
      .values(parts.map((part) => ({ ...minuteCounts(part), severity: part[0].severity })))
      .onConflict((conflict) =>
        conflict
          .columns(['serverId', 'minute', 'receivedMinute', 'severity'])
          .doUpdateSet(mergeMinutes('levelMinutes')),
      );
  }

  const grouped = events.filter((event): event is EventsTable & { fingerprint: string } => event.fingerprint !== null);
  for (const parts of chunks(partition(grouped, ({ at, fingerprint }) => `${minuteOf(at)} ${fingerprint}`))) {
    yield db
      .insertInto('groupMinutes')
      .values(
        parts.map((part) => ({
          ...minuteCounts(part),
          fingerprint: part[0].fingerprint,
          warnings: countWarnings(part),
        })),
      )
      .onConflict((conflict) =>
        conflict
          .columns(['serverId', 'minute', 'receivedMinute', 'fingerprint'])
          .doUpdateSet({ ...mergeMinutes('groupMinutes'), warnings: merging('groupMinutes').sum('warnings') }),
      );
  }

  for (const parts of chunks(partition(grouped, ({ at, fingerprint }) => `${hourOf(at)} ${fingerprint}`))) {
    yield db
      .insertInto('groupHours')
      .values(
        parts.map((part) => ({
          serverId,
          hour: hourOf(part[0].at),
          fingerprint: part[0].fingerprint,
          count: part.length,
          warnings: countWarnings(part),
        })),
      )
      .onConflict((conflict) =>
        conflict
          .columns(['serverId', 'hour', 'fingerprint'])
          .doUpdateSet({ count: merging('groupHours').sum('count'), warnings: merging('groupHours').sum('warnings') }),
      );
  }
}
