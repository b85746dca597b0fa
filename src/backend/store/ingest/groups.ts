import type { Compilable } from 'kysely';
import type { GroupsTable } from '../schema.js';
import { chunks, merging } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Arrival } from './arrival.js';
import type { GroupedEvent } from './logs.js';
import { mergeTallies, partition, tally } from './tally.js';

/** A group keeps the title of its first event. */
export function* groupWrites(
  { db }: Store,
  { serverId, receivedAt }: Arrival,
  events: GroupedEvent[],
): Generator<Compilable> {
  const groups = partition(events, ({ group }) => group.fingerprint).map((part): GroupsTable => {
    const [{ group, source, message }] = part;
    return {
      serverId,
      fingerprint: group.fingerprint,
      severity: part.reduce((highest, { severity }) => Math.max(highest, severity), 0),
      title: group.title,
      rootCause: group.rootCause ?? null,
      appFrame: group.appFrame ?? null,
      ...tally(part),
      firstReceivedAt: receivedAt,
      lastReceivedAt: receivedAt,
      source,
      firstSample: message,
    };
  });
  const { greatest } = merging('logGroups');
  for (const chunk of chunks(groups)) {
    yield db
      .insertInto('logGroups')
      .values(chunk)
      .onConflict((conflict) =>
        conflict.columns(['serverId', 'fingerprint']).doUpdateSet({
          ...mergeTallies('logGroups'),
          severity: greatest('severity'),
          lastReceivedAt: greatest('lastReceivedAt'),
        }),
      );
  }
}
