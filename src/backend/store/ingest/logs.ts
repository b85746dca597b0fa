import type { GroupDescription } from '../../../log-text/grouping/describe-group.js';
import { findStoredIds } from '../events/event-ids.js';
import { appendEvents } from '../events/write.js';
import { type Measurement, requestWrites } from '../requests/write-counts.js';
import { ruleNews, ruleWrites } from '../rules/matches.js';
import type { EventsTable } from '../schema.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { countWrites } from './counts.js';
import { admitGroups } from './group-limit.js';
import { type Mark, Sources } from './sources.js';

/** `seq`, `at` and `fingerprint` are set as it is stored. */
export interface NewEvent extends EventsTable {
  group: GroupDescription | undefined;
  lifecycle: Mark | undefined;
  measurement: Measurement | undefined;
  /** The ids of the user's rules that it matches. */
  rules: number[] | undefined;
}

export type GroupedEvent = NewEvent & { group: GroupDescription };

const isGrouped = (event: NewEvent): event is GroupedEvent => event.group !== undefined;

/**
 * In one transaction: drops events whose ids are stored, appends the rest, and updates the counts that detectors read.
 * Returns how many were new.
 */
export async function storeLogs(outer: Store, arrival: Arrival, events: NewEvent[]): Promise<number> {
  const { serverId, receivedAt } = arrival;
  const ids = events.map(({ eventId }) => eventId);
  let fresh: NewEvent[] = [];
  await commitArrival(outer, arrival, async (store, server) => {
    const { lastSeq, logBytes, firstLogAt, newestLogAt } = server;
    const stored = await findStoredIds(store, serverId, ids);
    fresh = stored.size === 0 ? events : events.filter(({ eventId }) => !eventId || !stored.has(eventId));
    if (fresh.length === 0) return {};

    const sources = new Sources(server, arrival);
    sources.placeEvents(events);
    const grouped = fresh.filter(isGrouped);
    await admitGroups(store, arrival, grouped);
    fresh.forEach((event, index) => {
      event.seq = lastSeq + index + 1;
      event.fingerprint = event.group?.fingerprint ?? null;
    });
    const addedBytes = await appendEvents(store, fresh);

    const newest = fresh.reduce((best, event) => (event.at >= best.at ? event : best));
    const noted = await sources.noteEvents(store, fresh);
    return {
      ...noted,
      news: [...noted.news, ...ruleNews(fresh)],
      writes: [
        ...countWrites(store, arrival, fresh),
        ...ruleWrites(store, arrival, fresh),
        ...(await requestWrites(store, arrival, fresh)),
      ],
      lastSeq: lastSeq + fresh.length,
      logBytes: logBytes + addedBytes,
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
  return fresh.length;
}
