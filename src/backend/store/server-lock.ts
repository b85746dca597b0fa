import type { Server } from './schema.js';
import type { Store } from './store.js';

export type Progress = Pick<Server, 'lastSeq' | 'logBytes' | 'firstLogAt' | 'newestLogAt'>;

/**
 * The first step of every transaction that writes a server's data. Such writes therefore commit one at a time on all
 * replicas together: a repeat sees the original, `seq` follows the order of commits, and none can deadlock.
 * Undefined once the server is removed.
 */
export function lockServer({ db, dialect }: Store, serverId: number): Promise<Progress | undefined> {
  return db
    .selectFrom('servers')
    .select(['lastSeq', 'logBytes', 'firstLogAt', 'newestLogAt'])
    .where('id', '=', serverId)
    .$if(dialect === 'postgres', (row) => row.forNoKeyUpdate())
    .executeTakeFirst();
}
