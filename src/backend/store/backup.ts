import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { sql } from 'kysely';
import { errorMessage, UserError } from '../../common/errors.js';
import { DAMAGE_REMEDY, isDamage } from './damage.js';
import { existingSqliteFile, openSqlite } from './sqlite.js';
import type { Store } from './store.js';
import { addRestore } from './troubles.js';

/** Writes the database as it is at one moment, while a backend goes on writing to it. Returns the backup's size. */
export function backUp(dataDir: string, file: string): number {
  const source = existingSqliteFile(dataDir);
  if (existsSync(file)) throw new UserError(`${file} already exists. Name a new file for the backup.`, 2);
  // Under another name until it is whole, so that an interrupted backup cannot pass for one.
  const partial = `${file}.${process.pid}.partial`;
  try {
    const descriptor = openSync(partial, 'wx', 0o600);
    const database = openSqlite(source);
    try {
      const madeAt = Date.now();
      database.prepare('vacuum into ?').run(partial);
      const backup = openSqlite(partial);
      // A view needs no migration, so a database of any release can carry it.
      backup.exec(`create view if not exists backup_mark as select ${madeAt} as made_at`);
      backup.close();
      fsyncSync(descriptor);
    } finally {
      database.close();
      closeSync(descriptor);
    }
    renameSync(partial, file);
    return statSync(file).size;
  } catch (error) {
    rmSync(partial, { force: true });
    if (error instanceof UserError) throw error;
    const remedy = isDamage(error) ? ` ${DAMAGE_REMEDY}` : '';
    throw new UserError(`Cannot write the backup ${file} (${errorMessage(error)}).${remedy}`);
  }
}

/** If the database is a backup that has never run, records the time that it lacks. Returns the message about that. */
export async function noteRestore({ db, dialect }: Store, now: number): Promise<string | undefined> {
  if (dialect !== 'sqlite') return undefined;
  const marks = await sql`select 1 from sqlite_schema where name = 'backup_mark'`.execute(db);
  if (marks.rows.length === 0) return undefined;
  return db.transaction().execute(async (transaction) => {
    const { rows } = await sql<{ madeAt: number }>`select made_at from backup_mark`.execute(transaction);
    await sql`drop view backup_mark`.execute(transaction);
    return addRestore(transaction, Math.min(rows[0]?.madeAt ?? now, now), now);
  });
}
