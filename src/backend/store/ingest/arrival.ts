import type { Updateable } from 'kysely';
import type { Server, ServersTable } from '../schema.js';
import { type Progress, withServerLock } from '../server-lock.js';
import type { Store } from '../store.js';

export type ServerChanges = Updateable<ServersTable>;

/** One ingest request. */
export interface Arrival {
  serverId: number;
  receivedAt: number;
  /** What its webhook header changes, if it had one. */
  webhook?: Pick<Server, 'webhook' | 'webhookIgnored'>;
}

/** Runs `write` under the server's lock, and records the contact with the changes that it returns. */
export async function commitArrival(
  outer: Store,
  { serverId, receivedAt, webhook }: Arrival,
  write: (store: Store, progress: Progress) => Promise<ServerChanges>,
): Promise<void> {
  await withServerLock(outer, serverId, async (store, progress) => {
    // Removed while this request waited.
    if (!progress) return;
    const changes = await write(store, progress);
    await store.db
      .updateTable('servers')
      .set({ ...changes, ...webhook, lastContactAt: receivedAt })
      .where('id', '=', serverId)
      .execute();
  });
}
