import type { Updateable } from 'kysely';
import type { Server, ServersTable } from '../schema.js';
import type { Store } from '../store.js';

export type ServerChanges = Updateable<ServersTable>;

/** One ingest request. */
export interface Arrival {
  serverId: number;
  receivedAt: number;
  /** What its webhook header changes, if it had one. */
  webhook?: Pick<Server, 'webhook' | 'webhookIgnored'>;
}

type Progress = Pick<Server, 'lastSeq' | 'firstLogAt' | 'newestLogAt'>;

/**
 * Runs `write` in one transaction that first locks the server's row. A server's requests therefore commit one at a time
 * on all replicas together: a repeat sees the original, `seq` follows commit order, and no two requests can deadlock.
 */
export async function commitArrival(
  { db, dialect }: Store,
  { serverId, receivedAt, webhook }: Arrival,
  write: (store: Store, progress: Progress) => Promise<ServerChanges>,
): Promise<void> {
  await db.transaction().execute(async (transaction) => {
    const progress = await transaction
      .selectFrom('servers')
      .select(['lastSeq', 'firstLogAt', 'newestLogAt'])
      .where('id', '=', serverId)
      .$if(dialect === 'postgres', (row) => row.forNoKeyUpdate())
      .executeTakeFirst();
    // Removed while this request waited.
    if (!progress) return;
    const changes = await write({ db: transaction, dialect }, progress);
    await transaction
      .updateTable('servers')
      .set({ ...changes, ...webhook, lastContactAt: receivedAt })
      .where('id', '=', serverId)
      .execute();
  });
}
