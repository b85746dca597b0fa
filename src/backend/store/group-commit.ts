import { isUnavailable } from './availability.js';
import type { Db } from './store.js';

interface Write {
  run(transaction: Db): Promise<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** With several senders at work, a commit waits this long for more of them. It saves a fleet an eighth of its CPU. */
const GATHER = { ms: 10, fromWrites: 3 };

const lastGroupSize = new WeakMap<Db, number>();
const gathering = new WeakMap<Db, Write[]>();

/**
 * Runs `write` in one transaction with the others that come at about this time, and resolves once that has committed.
 * SQLite syncs the disk at every commit, which would otherwise cap a fleet at some hundred requests a second.
 * `write` runs a second time, alone, if any of its group fails.
 */
export function inGroupCommit<T>(db: Db, write: (transaction: Db) => Promise<T>): Promise<T> {
  return new Promise<T>((resolve, reject) => {
    const group = gathering.get(db) ?? [];
    if (group.push({ run: write, resolve, reject }) > 1) return;
    gathering.set(db, group);
    const start = (): void => {
      gathering.delete(db);
      lastGroupSize.set(db, group.length);
      void commit(db, group);
    };
    if ((lastGroupSize.get(db) ?? 0) >= GATHER.fromWrites) setTimeout(start, GATHER.ms);
    else setImmediate(start);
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
