import { inGroupCommit } from './group-commit.js';
import type { Server } from './schema.js';
import type { Store } from './store.js';

export type Progress = Pick<Server, 'lastSeq' | 'logBytes' | 'firstLogAt' | 'newestLogAt'>;

/**
 * Runs `write` in a transaction that first locks the server's row, if it still has one. Writes to one server's data
 * therefore commit one at a time on all replicas together: a repeat sees the original, `seq` follows the order of
 * commits, and none can deadlock.
 */
export function withServerLock<T>(
  { db, dialect }: Store,
  serverId: number,
  write: (store: Store, progress: Progress | undefined) => Promise<T>,
): Promise<T> {
  const locked = async (transaction: Store['db']): Promise<T> => {
    const progress = await transaction
      .selectFrom('servers')
      .select(['lastSeq', 'logBytes', 'firstLogAt', 'newestLogAt'])
      .where('id', '=', serverId)
      .$if(dialect === 'postgres', (row) => row.forNoKeyUpdate())
      .executeTakeFirst();
    return write({ db: transaction, dialect }, progress);
  };
  return dialect === 'sqlite' ? inGroupCommit(db, locked) : db.transaction().execute(locked);
}
