import type { Compilable } from 'kysely';
import { groupBy, type Some } from '../../../common/group-by.js';
import { floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import { LEVELS } from '../../../protocol/wire.js';
import type { EventsTable, MinuteCounts } from '../schema.js';
import { createUpsert, greatest, least, total } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Arrival } from './arrival.js';
import type { GroupedEvent, NewEvent } from './logs.js';

// Readers and detectors use these counts in place of the events.

const WARN = LEVELS.indexOf('WARN');

const TALLY = { count: total, firstAt: least, lastAt: greatest, lastSeq: greatest };
const MINUTE = {
  ...TALLY,
  // A row of many tiny batches gives up its seconds, which are then taken as evenly spread.
  seconds: (kept: string, added: string): string => `case when length(${kept}) < 1500 then ${kept} || ${added} end`,
};

const MINUTE_KEY = ['serverId', 'minute', 'receivedMinute'] as const;
const addLevelMinutes = createUpsert('levelMinutes', [...MINUTE_KEY, 'severity'], MINUTE);
const addGroupMinutes = createUpsert('groupMinutes', [...MINUTE_KEY, 'fingerprint'], { ...MINUTE, warnings: total });
const addGroupHours = createUpsert('groupHours', ['serverId', 'hour', 'fingerprint'], {
  count: total,
  warnings: total,
});
/** A group keeps the title of its first event. */
const addGroups = createUpsert('logGroups', ['serverId', 'fingerprint'], {
  ...TALLY,
  severity: greatest,
  lastReceivedAt: greatest,
});

/** The writes that add new events, in order of `seq`, to their groups and to the counts by level and by group. */
export function countWrites(store: Store, { serverId, receivedAt }: Arrival, events: NewEvent[]): Compilable[] {
  const grouped = events.filter((event): event is GroupedEvent => event.group !== undefined);
  const rowsOf = <Event extends EventsTable, Row>(
    some: Event[],
    keyOf: (event: Event) => string | number,
    toRow: (part: Some<Event>) => Row,
  ): Row[] => [...groupBy(some, keyOf).values()].map(toRow);
  const minuteCounts = (part: Some<EventsTable>): MinuteCounts => ({
    serverId,
    minute: floorTo(part[0].at, MINUTE_MS),
    receivedMinute: floorTo(receivedAt, MINUTE_MS),
    ...tally(part),
    seconds: bySecond(part),
  });
  const ofGroup = (part: Some<GroupedEvent>): { fingerprint: string; warnings: number } => ({
    fingerprint: part[0].group.fingerprint,
    warnings: part.filter(({ severity }) => severity === WARN).length,
  });

  const levelMinutes = rowsOf(
    events,
    ({ at, severity }) => Math.floor(at / MINUTE_MS) * LEVELS.length + severity,
    (part) => ({ ...minuteCounts(part), severity: part[0].severity }),
  );
  const groupMinutes = rowsOf(
    grouped,
    ({ at, fingerprint }) => `${floorTo(at, MINUTE_MS)} ${fingerprint}`,
    (part) => ({ ...minuteCounts(part), ...ofGroup(part) }),
  );
  const groupHours = rowsOf(
    grouped,
    ({ at, fingerprint }) => `${floorTo(at, HOUR_MS)} ${fingerprint}`,
    (part) => ({ serverId, hour: floorTo(part[0].at, HOUR_MS), count: part.length, ...ofGroup(part) }),
  );
  const groups = rowsOf(
    grouped,
    ({ group }) => group.fingerprint,
    (part) => {
      const [{ group, source, message: firstSample }] = part;
      const { fingerprint, title, rootCause = null, appFrame = null } = group;
      return {
        serverId,
        fingerprint,
        title,
        rootCause,
        appFrame,
        source,
        firstSample,
        ...tally(part),
        severity: part.reduce((highest, { severity }) => Math.max(highest, severity), 0),
        firstReceivedAt: receivedAt,
        lastReceivedAt: receivedAt,
      };
    },
  );
  return [
    ...addLevelMinutes(store, levelMinutes),
    ...addGroupMinutes(store, groupMinutes),
    ...addGroupHours(store, groupHours),
    ...addGroups(store, groups),
  ];
}

function tally(events: Some<EventsTable>): Pick<MinuteCounts, 'count' | 'firstAt' | 'lastAt' | 'firstSeq' | 'lastSeq'> {
  const [first] = events;
  const totals = { count: events.length, firstAt: first.at, lastAt: first.at, firstSeq: first.seq, lastSeq: first.seq };
  for (const { at, seq } of events) {
    totals.firstAt = Math.min(totals.firstAt, at);
    totals.lastAt = Math.max(totals.lastAt, at);
    totals.lastSeq = seq;
  }
  return totals;
}

/** Dates an incident to the second, and makes a range's counts exact, without a look at the events. */
function bySecond(events: EventsTable[]): string {
  const counts: number[] = [];
  for (const { at, severity } of events) {
    const slot = Math.floor((at - floorTo(at, MINUTE_MS)) / 1000) + (severity === WARN ? 60 : 0);
    counts[slot] = (counts[slot] ?? 0) + 1;
  }
  return counts.reduce((text, count, slot) => `${text}${slot},${count},`, '');
}
