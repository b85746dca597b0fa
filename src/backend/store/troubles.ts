import type { Kysely, Selectable } from 'kysely';
import type { Database } from './schema.js';

export type Trouble = Selectable<Database['backendTroubles']>;

/** Those that are open, or ended after `since`. */
export function listTroubles(db: Kysely<Database>, since: number): Promise<Trouble[]> {
  return db
    .selectFrom('backendTroubles')
    .selectAll()
    .where((eb) => eb.or([eb('endedAt', 'is', null), eb('endedAt', '>', since)]))
    .orderBy('id')
    .execute();
}

export async function addTrouble(db: Kysely<Database>, trouble: Omit<Trouble, 'id'>): Promise<void> {
  await db.insertInto('backendTroubles').values(trouble).execute();
}

/** Records that the database lacks what arrived between the two times, and returns the message about it. */
export async function addRestore(db: Kysely<Database>, startedAt: number, endedAt: number): Promise<string> {
  const message =
    `The backend was restored from a backup that ends at ${new Date(startedAt).toISOString()}. ` +
    "What it had received after that is gone: read that time in the servers' own log files.";
  await addTrouble(db, { kind: 'restore', startedAt, endedAt, message });
  return message;
}

export async function endTrouble(db: Kysely<Database>, kind: Trouble['kind'], endedAt: number): Promise<void> {
  await db
    .updateTable('backendTroubles')
    .set({ endedAt })
    .where('kind', '=', kind)
    .where('endedAt', 'is', null)
    .execute();
}
