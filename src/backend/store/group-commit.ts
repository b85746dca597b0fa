import type { Kysely } from 'kysely';
import { isUnavailable } from './availability.js';
import type { Database } from './schema.js';

type Db = Kysely<Database>;

interface Write {
  run(transaction: Db): Promise<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const gathering = new WeakMap<Db, Write[]>();

/**
 * Runs `write` in one transaction with the others of this turn of the event loop, and resolves once that has committed.
 * SQLite syncs the disk at every commit, which would otherwise cap a fleet at some hundred requests a second.
 * `write` runs a second time, alone, if any of its group fails.
 */
export function inGroupCommit<T>(db: Db, write: (transaction: Db) => Promise<T>): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const group = gathering.get(db) ?? [];
    if (group.push({ run: write, resolve, reject }) > 1) return;
    gathering.set(db, group);
    setImmediate(() => {
      gathering.delete(db);
      void commit(db, group);
    });
  });
}

async function commit(db: Db, group: Write[]): Promise<void> {
  try {
    const results: unknown[] = [];
    await db.transaction().execute(async (transaction) => {
      for (const { run } of group) results.push(await run(transaction));
    });
    for (const [index, { resolve }] of group.entries()) resolve(results[index]);
  } catch (error) {
    // Waiting out a lock once for each member would stall the process for minutes.
    if (group.length === 1 || isUnavailable(error)) for (const { reject } of group) reject(error);
    else for (const write of group) await commit(db, [write]);
  }
}
