import { SERVER_NAME_PATTERN } from '../../protocol/limits.js';
import type { Server } from './schema.js';
import type { Store } from './store.js';
import { generateToken, hashToken } from './tokens.js';

export async function findServer({ db }: Store, name: string): Promise<Server | undefined> {
  // No server has such a name, and PostgreSQL would fail on a NUL in it.
  if (!SERVER_NAME_PATTERN.test(name)) return undefined;
  return db.selectFrom('servers').selectAll().where('name', '=', name).executeTakeFirst();
}

export function listServers({ db }: Store): Promise<Server[]> {
  return db.selectFrom('servers').selectAll().orderBy('name').execute();
}

/** Returns its ingest token, or undefined when the name is taken. */
export async function createServer(
  { db }: Store,
  { name, now, demo, token = generateToken('ingest') }: { name: string; now: number; demo?: boolean; token?: string },
): Promise<string | undefined> {
  const created = await db
    .insertInto('servers')
    .values({ name, tokenHash: hashToken(token), demo: demo ? 1 : 0, createdAt: now })
    .onConflict((conflict) => conflict.column('name').doNothing())
    .returning('id')
    .executeTakeFirst();
  return created && token;
}

/** Returns the new ingest token. The old one stops working at once. */
export async function replaceServerToken(
  { db }: Store,
  name: string,
  token: string = generateToken('ingest'),
): Promise<string> {
  await db
    .updateTable('servers')
    .set({ tokenHash: hashToken(token) })
    .where('name', '=', name)
    .execute();
  return token;
}

/** Nothing of it can be read afterwards. Retention deletes its bulk rows in small steps. */
export async function removeServer({ db }: Store, name: string): Promise<void> {
  await db.transaction().execute(async (transaction) => {
    const removed = await transaction.deleteFrom('servers').where('name', '=', name).returning('id').executeTakeFirst();
    if (removed) await transaction.insertInto('removedServers').values({ serverId: removed.id }).execute();
  });
}
