import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { SERVER_NAME_PATTERN } from '../../protocol/limits.js';
import type { Heartbeat } from '../../protocol/wire.js';
import type { ContainerReport } from '../api-types.js';
import { significantSkew } from './ingest/clock.js';
import type { Server } from './schema.js';
import { rawQuery, toColumn } from './sql-helpers.js';
import type { Store } from './store.js';
import { generateToken, hashToken } from './tokens.js';

export async function findServer({ db }: Store, name: string): Promise<Server | undefined> {
  // No server has such a name, and PostgreSQL would fail on a NUL in it.
  if (!SERVER_NAME_PATTERN.test(name)) return undefined;
  return db.selectFrom('servers').selectAll().where('name', '=', name).executeTakeFirst();
}

const SENDER = [
  'id',
  'name',
  'tokenHash',
  'createdAt',
  'lastSeq',
  'lastContactAt',
  'heartbeatAt',
  'clockSkewMs',
  'webhook',
  'webhookIgnored',
] as const;

/** What an ingest request needs of its server. The whole row takes several times as long to read. */
export type IngestServer = Pick<Server, (typeof SENDER)[number]>;

const SELECT_SENDER = `select ${SENDER.map(toColumn).join()} from servers where name = ?`;

export async function findSender(store: Store, name: string): Promise<IngestServer | undefined> {
  if (!SERVER_NAME_PATTERN.test(name)) return undefined;
  return (await store.db.executeQuery<IngestServer>(rawQuery(store, SELECT_SENDER, [name]))).rows[0];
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

/** With its times on the backend's clock. Null if none has come for an hour of contact, as from a client that sends none. */
export function heartbeatOf({ heartbeat, heartbeatAt, lastContactAt, clockSkewMs }: Server): Heartbeat | null {
  if (!heartbeat || (lastContactAt ?? 0) - (heartbeatAt ?? 0) >= HOUR_MS) return null;
  const skewMs = significantSkew(clockSkewMs);
  return JSON.parse(heartbeat, (key, value) => (key.endsWith('At') && value ? value - skewMs : value));
}

/** Null when the latest heartbeat listed none, as it does with no Docker socket configured. */
export function containersOf(server: Server, now: number): ContainerReport | null {
  const containers = heartbeatOf(server)?.containers;
  const reportedAt = server.heartbeatAt ?? 0;
  return containers ? { reportedAt, stale: now - reportedAt > MINUTE_MS, containers } : null;
}
