import type { Compilable, Updateable } from 'kysely';
import { inGroupCommit } from '../group-commit.js';
import type { Server, ServersTable } from '../schema.js';
import { lockServer, type Progress } from '../server-lock.js';
import type { Store } from '../store.js';
import { writeAll } from './write-all.js';

/** Changes to the server's row, and other writes to send along with them. */
type ServerChanges = Updateable<ServersTable> & { writes?: Compilable[] };

/** One ingest request. */
export interface Arrival {
  serverId: number;
  receivedAt: number;
  /** What its webhook header changes, if it had one. */
  webhook?: Pick<Server, 'webhook' | 'webhookIgnored'>;
}

/** Runs `write` under the server's lock, and records the contact with the changes that it returns. */
export function commitArrival(
  { db, dialect }: Store,
  { serverId, receivedAt, webhook }: Arrival,
  write: (store: Store, progress: Progress) => Promise<ServerChanges>,
): Promise<void> {
  const run = async (transaction: Store['db']): Promise<void> => {
    const store = { db: transaction, dialect };
    const progress = await lockServer(store, serverId);
    // Removed while this request waited.
    if (!progress) return;
    const { writes = [], ...changes } = await write(store, progress);
    const contact = transaction
      .updateTable('servers')
      .set({ ...changes, ...webhook, lastContactAt: receivedAt })
      .where('id', '=', serverId);
    await writeAll(store, [...writes, contact]);
  };
  return dialect === 'sqlite' ? inGroupCommit(db, run) : db.transaction().execute(run);
}
