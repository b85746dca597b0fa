import type { EventsTable } from '../schema.js';
import type { Store } from '../store.js';

/** An event as it is read back, from a row or from a block. */
export type StoredEvent = Omit<EventsTable, 'eventId'>;

/** Those of `seqs` that are still stored, in order of `seq`. For a few hundred at most. */
export function readEvents({ db }: Store, serverId: number, seqs: number[]): Promise<StoredEvent[]> {
  return db
    .selectFrom('events')
    .select(['serverId', 'seq', 'ts', 'at', 'receivedAt', 'severity', 'fingerprint', 'source', 'message'])
    .where('serverId', '=', serverId)
    .where('seq', 'in', [0, ...seqs])
    .orderBy('seq')
    .execute();
}
