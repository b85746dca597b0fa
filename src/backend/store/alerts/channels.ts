import type { Kysely } from 'kysely';
import type { Database } from '../schema.js';
import { hashToken } from '../tokens.js';

export type Channel = Omit<Database['alertChannels'], 'key' | 'updatedAt'>;

export function readChannel(db: Kysely<Database>, webhook: string): Promise<Channel | undefined> {
  return db.selectFrom('alertChannels').selectAll().where('key', '=', hashToken(webhook)).executeTakeFirst();
}

/** Takes the sole right to post to a webhook. Undefined while it is taken, resting or stopped. */
export function claimChannel(
  db: Kysely<Database>,
  webhook: string,
  now: number,
  until: number,
): Promise<Channel | undefined> {
  return db
    .insertInto('alertChannels')
    .values({ key: hashToken(webhook), notBefore: until, failures: 0, stopped: 0 })
    .onConflict((conflict) =>
      conflict
        .column('key')
        .doUpdateSet({ notBefore: until })
        .where('alertChannels.notBefore', '<=', now)
        .where('alertChannels.stopped', '=', 0),
    )
    .returningAll()
    .executeTakeFirst();
}

export async function updateChannel(db: Kysely<Database>, webhook: string, change: Partial<Channel>): Promise<void> {
  await db.updateTable('alertChannels').set(change).where('key', '=', hashToken(webhook)).execute();
}
