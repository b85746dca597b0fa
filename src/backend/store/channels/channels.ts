import type { Kysely } from 'kysely';
import { groupBy } from '../../../common/group-by.js';
import { SKEW_TOLERANCE_MS } from '../../../protocol/limits.js';
import type { ChannelKind } from '../../api-types.js';
import type { Database } from '../schema.js';
import { hashToken } from '../tokens.js';

/** One that an admin added. */
export interface Channel {
  id: number;
  kind: ChannelKind;
  name: string;
  /** A secret. */
  url: string;
  /** Globs of names; empty for all servers. */
  servers: string[];
  createdAt: number;
}

/** Where a message goes: a channel, or a webhook that forwarders name. */
export interface Destination {
  kind: ChannelKind;
  url: string;
}

export type PostingState = Omit<Database['alertChannels'], 'key' | 'updatedAt'>;

export async function listChannels(db: Kysely<Database>): Promise<Channel[]> {
  const rows = await db.selectFrom('channels').selectAll().orderBy('id').execute();
  return rows.map((row) => ({ ...row, kind: row.kind as ChannelKind, servers: JSON.parse(row.servers) }));
}

/** Undefined when a channel has this URL already. */
export async function createChannel(db: Kysely<Database>, channel: Omit<Channel, 'id'>): Promise<Channel | undefined> {
  const created = await db
    .insertInto('channels')
    .values({ ...channel, servers: JSON.stringify(channel.servers) })
    .onConflict((conflict) => conflict.column('url').doNothing())
    .returning('id')
    .executeTakeFirst();
  return created && { ...channel, id: created.id };
}

/** What waits for it goes too, and the same URL can begin afresh. */
export async function removeChannel(db: Kysely<Database>, { id, url }: Channel): Promise<void> {
  await db.deleteFrom('channels').where('id', '=', id).execute();
  await db.deleteFrom('alertChannels').where('key', '=', hashToken(url)).execute();
}

/** Does nothing if another channel has the new URL. */
export async function moveChannel(db: Kysely<Database>, from: string, to: string): Promise<void> {
  await db
    .updateTable('channels')
    .set({ url: to })
    .where('url', '=', from)
    .where(({ not, exists, selectFrom }) => not(exists(selectFrom('channels').select('id').where('url', '=', to))))
    .execute();
}

/** The webhooks that forwarders name, each with the names of those servers. */
export async function listWebhooks(db: Kysely<Database>): Promise<Map<string, string[]>> {
  const servers = await db
    .selectFrom('servers')
    .select(['name', 'webhook'])
    .where('webhook', 'is not', null)
    .orderBy('name')
    .execute();
  const byUrl = groupBy(servers, ({ webhook }) => webhook as string);
  return new Map([...byUrl].map(([url, senders]) => [url, senders.map(({ name }) => name)]));
}

/** Returns a look-up by URL of those whose latest post failed. */
export async function readFailing(db: Kysely<Database>): Promise<(url: string) => PostingState | undefined> {
  const failing = await db.selectFrom('alertChannels').selectAll().where('problem', 'is not', null).execute();
  return (url) => failing.find(({ key }) => key === hashToken(url));
}

export function readPostingState(db: Kysely<Database>, url: string): Promise<PostingState | undefined> {
  return db
    .selectFrom('alertChannels')
    .select(['notBefore', 'failures', 'problem', 'stopped'])
    .where('key', '=', hashToken(url))
    .executeTakeFirst();
}

/** Takes the sole right to post to a URL. Undefined while it is taken, resting or stopped. */
export function claimUrl(
  db: Kysely<Database>,
  url: string,
  now: number,
  until: number,
): Promise<PostingState | undefined> {
  const claim = { notBefore: until, updatedAt: now };
  return db
    .insertInto('alertChannels')
    .values({ key: hashToken(url), failures: 0, stopped: 0, ...claim })
    .onConflict((conflict) =>
      conflict
        .column('key')
        .doUpdateSet(claim)
        .where('alertChannels.stopped', '=', 0)
        .where((eb) =>
          // A wait that was set by a clock which has since been put back would last as long as that clock was wrong.
          eb('alertChannels.notBefore', '<=', now).or('alertChannels.updatedAt', '>', now + SKEW_TOLERANCE_MS),
        ),
    )
    .returning(['notBefore', 'failures', 'problem', 'stopped'])
    .executeTakeFirst();
}

export async function savePostingState(
  db: Kysely<Database>,
  url: string,
  change: Partial<PostingState>,
  now: number,
): Promise<void> {
  const values = change.notBefore === undefined ? change : { ...change, updatedAt: now };
  await db
    .insertInto('alertChannels')
    .values({ key: hashToken(url), notBefore: 0, failures: 0, stopped: 0, ...values })
    .onConflict((conflict) => conflict.column('key').doUpdateSet(values))
    .execute();
}
