import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import { DAY_MS } from '../../../common/time.js';
import type { Notice, QueuedNotice } from '../../alerts/notice.js';
import type { ChannelKind } from '../../api-types.js';
import { coversServer } from '../../server-globs.js';
import { timeAgo } from '../clock.js';
import type { Database, Server } from '../schema.js';
import { chunks, countRows } from '../sql-helpers.js';
import { hashToken } from '../tokens.js';
import { type Channel, type Destination, listChannels } from './channels.js';

/** What else goes wrong in this time leaves in the same message. */
const GATHER_MS = 500;

/** Only a channel that stays unusable leaves alerts waiting so long. */
const MAX_WAIT_MS = 7 * DAY_MS;

type Address = Pick<Database['deliveries'], 'channelId' | 'serverId' | 'serverName'>;

/** Returns a look-up whose result is equal for two servers when their alerts go to the same places. */
export async function readAudiences(
  db: Kysely<Database>,
): Promise<(server: Pick<Server, 'name' | 'webhook'>) => string> {
  const channels = await listChannels(db);
  return ({ name, webhook }) => {
    const urls = channels.filter(({ servers }) => coversServer(servers, name)).map(({ url }) => url);
    const all = [...new Set([...urls, webhook ?? []].flat())].sort().join(' ');
    return all && hashToken(all);
  };
}

/** Queues notices about a server for its forwarder's webhook and for each channel that covers it. */
export async function enqueue(db: Kysely<Database>, serverId: number, notices: Notice[], now: number): Promise<void> {
  const server = await db
    .selectFrom('servers')
    .select(['name', 'webhook'])
    .where('id', '=', serverId)
    .executeTakeFirst();
  if (!server) return;
  const channels = (await listChannels(db)).filter(({ servers }) => coversServer(servers, server.name));
  const ownWebhook = server.webhook && !channels.some(({ url }) => url === server.webhook) ? [null] : [];
  const addresses = [...channels.map(({ id }) => id), ...ownWebhook].map((channelId) => ({
    channelId,
    serverId,
    serverName: server.name,
  }));
  await insert(db, addresses, notices, now);
}

/** Queues notices about the backend itself, once for each channel and webhook that `isFor` admits. */
export async function enqueueForBackend(
  db: Kysely<Database>,
  notices: Notice[],
  now: number,
  isFor: (recipient: Channel | Destination) => boolean = () => true,
): Promise<void> {
  const channels = await listChannels(db);
  const webhooks = await db
    .selectFrom('servers')
    .select((eb) => ['webhook as url', eb.fn.min('id').as('serverId')])
    .where('webhook', 'is not', null)
    .groupBy('webhook')
    .$narrowType<{ url: string }>()
    .execute();
  const addresses = [
    ...channels.filter(isFor).map(({ id }) => ({ channelId: id, serverId: null, serverName: null })),
    ...webhooks
      .filter(({ url }) => isFor({ kind: 'discord', url }) && !channels.some((channel) => channel.url === url))
      .map(({ serverId }) => ({ channelId: null, serverId, serverName: null })),
  ];
  await insert(db, addresses, notices, now);
}

async function insert(db: Kysely<Database>, addresses: Address[], notices: Notice[], createdAt: number): Promise<void> {
  const rows = notices.flatMap((notice) =>
    addresses.map((address) => ({ ...address, notice: JSON.stringify(notice), createdAt })),
  );
  for (const chunk of chunks(rows)) await db.insertInto('deliveries').values(chunk).execute();
}

const destinationUrl = sql<string>`coalesce(channels.url, servers.webhook)`;

function withDestinations(db: Kysely<Database>): SelectQueryBuilder<Database, 'deliveries', object> {
  return db
    .selectFrom('deliveries')
    .leftJoin('channels', 'channels.id', 'deliveries.channelId')
    .leftJoin('servers', 'servers.id', 'deliveries.serverId') as SelectQueryBuilder<Database, 'deliveries', object>;
}

/** Those that have an alert due. One from the future was raised by a clock that has since been put back. */
export function listDue(db: Kysely<Database>, now: number): Promise<Destination[]> {
  return withDestinations(db)
    .select([sql<ChannelKind>`coalesce(channels.kind, 'discord')`.as('kind'), destinationUrl.as('url')])
    .distinct()
    .where(destinationUrl, 'is not', null)
    .where((eb) => eb('deliveries.createdAt', '<=', now - GATHER_MS).or('deliveries.createdAt', '>', now))
    .execute();
}

/** Oldest first, due or not: a message that leaves anyway takes all that waits. */
export async function readWaiting(db: Kysely<Database>, url: string, limit: number): Promise<QueuedNotice[]> {
  const rows = await withDestinations(db)
    .select(['deliveries.id', 'deliveries.createdAt', 'serverName', 'notice'])
    .where(destinationUrl, '=', url)
    .orderBy('deliveries.id')
    .limit(limit)
    .execute();
  return rows.map(({ notice, ...row }) => ({ ...(JSON.parse(notice) as Notice), ...row }));
}

export async function removeSent(db: Kysely<Database>, notices: QueuedNotice[]): Promise<void> {
  for (const ids of chunks(notices.map(({ id }) => id)))
    await db.deleteFrom('deliveries').where('id', 'in', ids).execute();
}

/** An alert counts once for each channel that has not taken it. */
export function countWaiting(db: Kysely<Database>, serverId?: number): Promise<number> {
  const all = db.selectFrom('deliveries');
  return countRows(serverId === undefined ? all : all.where('serverId', '=', serverId));
}

export function countWaitingFor(db: Kysely<Database>, channelId: number): Promise<number> {
  return countRows(db.selectFrom('deliveries').where('channelId', '=', channelId));
}

export async function pruneOutbox(db: Kysely<Database>): Promise<void> {
  const before = await timeAgo(db, MAX_WAIT_MS);
  await db.deleteFrom('deliveries').where('createdAt', '<', before).execute();
}
