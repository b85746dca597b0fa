import type { GroupDescription } from '../../../log-text/grouping/describe-group.js';
import { type Measurement, requestWrites } from '../requests/write-counts.js';
import type { EventsTable } from '../schema.js';
import { eventBytes } from '../size.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { countWrites } from './counts.js';
import { admitGroups } from './group-limit.js';
import { groupWrites } from './groups.js';
import { insertEvents } from './insert-events.js';
import { type Mark, Sources } from './sources.js';

/** `seq`, `at` and `fingerprint` are set as it is stored. */
export interface NewEvent extends EventsTable {
  group: GroupDescription | undefined;
  lifecycle: Mark | undefined;
  measurement: Measurement | undefined;
}

export type GroupedEvent = NewEvent & { group: GroupDescription };

const isGrouped = (event: NewEvent): event is GroupedEvent => event.group !== undefined;

/** Returns how many of `events` were new. Repeats change nothing. */
export async function storeLogs(outer: Store, arrival: Arrival, events: NewEvent[]): Promise<number> {
  const { serverId, receivedAt } = arrival;
  let inserted = 0;
  await commitArrival(outer, arrival, async (store, server) => {
    const { lastSeq, logBytes, firstLogAt, newestLogAt } = server;
    const sources = new Sources(server, arrival);
    sources.placeEvents(events);
    await admitGroups(store, arrival, events.filter(isGrouped));
    events.forEach((event, index) => {
      event.seq = lastSeq + index + 1;
      event.fingerprint = event.group?.fingerprint ?? null;
    });
    inserted = await insertEvents(store, events);
    if (inserted === 0) return {};
    const fresh = inserted === events.length ? events : await keepInserted(store, serverId, lastSeq, events);

    const grouped = fresh.filter(isGrouped);
    const newest = fresh.reduce((best, event) => (event.at >= best.at ? event : best));
    return {
      ...(await sources.noteEvents(store, fresh)),
      writes: [
        ...countWrites(store, arrival, fresh),
        ...groupWrites(store, arrival, grouped),
        ...(await requestWrites(store, arrival, fresh)),
      ],
      lastSeq: lastSeq + events.length,
      logBytes: fresh.reduce((sum, { message }) => sum + eventBytes(Buffer.byteLength(message)), logBytes),
      lastLogAt: receivedAt,
      firstLogAt: fresh.reduce((first, { at }) => Math.min(first, at), firstLogAt ?? Infinity),
      ...(grouped.length > 0 && { lastErrorAt: receivedAt }),
      ...(newest.at >= (newestLogAt ?? -Infinity) && {
        newestLogAt: newest.at,
        newestLogTs: newest.ts,
        newestLogReceivedAt: receivedAt,
      }),
    };
  });
  return inserted;
}

async function keepInserted(
  { db }: Store,
  serverId: number,
  afterSeq: number,
  events: NewEvent[],
): Promise<NewEvent[]> {
  const rows = await db
    .selectFrom('events')
    .select('seq')
    .where('serverId', '=', serverId)
    .where('seq', '>', afterSeq)
    .execute();
  const inserted = new Set(rows.map(({ seq }) => seq));
  return events.filter(({ seq }) => inserted.has(seq));
}
