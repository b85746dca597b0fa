import type { Kysely } from 'kysely';
import { HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import { isAboutLogs, type Notice, type QueuedNotice } from '../../alerts/notice.js';
import type { Database } from '../schema.js';
import { chunks } from '../sql-helpers.js';

/** What else goes wrong in this time leaves in the same message. */
const GATHER_MS = 1500;

/** After this many messages about one server's logs in the period, they leave once a minute. */
const STORM = { messages: 3, periodMs: 10 * MINUTE_MS };

/** Only a webhook that stays unusable leaves alerts waiting so long. */
const MAX_WAIT_MS = 7 * 24 * HOUR_MS;

export async function enqueue(db: Kysely<Database>, serverId: number, notices: Notice[], now: number): Promise<void> {
  const sent = await db
    .selectFrom('alertOutbox')
    .select('sentAt')
    .distinct()
    .where('serverId', '=', serverId)
    .where('aboutLogs', '=', 1)
    .where('sentAt', '>', now - STORM.periodMs)
    .orderBy('sentAt', 'desc')
    .limit(STORM.messages)
    .execute();
  const calmAt = sent.length === STORM.messages ? (sent[0]?.sentAt ?? 0) + MINUTE_MS : 0;
  const rows = notices.map((notice) => ({
    serverId,
    notice: JSON.stringify(notice),
    aboutLogs: isAboutLogs(notice) ? (1 as const) : (0 as const),
    createdAt: now,
    dueAt: Math.max(now + GATHER_MS, isAboutLogs(notice) ? calmAt : 0),
  }));
  for (const chunk of chunks(rows)) await db.insertInto('alertOutbox').values(chunk).execute();
}

/** The servers that have an alert due, and somewhere to send it. */
export function listDue(db: Kysely<Database>, now: number): Promise<{ id: number; webhook: string }[]> {
  return db
    .selectFrom('servers')
    .select(['id', 'webhook'])
    .where('webhook', 'is not', null)
    .where(({ exists, selectFrom }) =>
      exists(
        selectFrom('alertOutbox')
          .select('serverId')
          .whereRef('serverId', '=', 'servers.id')
          .where('sentAt', 'is', null)
          .where('dueAt', '<=', now),
      ),
    )
    .$narrowType<{ webhook: string }>()
    .execute();
}

/** A message counts what it cannot show, so this only bounds memory. */
const MAX_NOTICES_AT_ONCE = 5000;

/** Oldest first, due or not: a message that leaves anyway takes all that waits for its webhook. */
export async function readWaiting(db: Kysely<Database>, webhook: string): Promise<QueuedNotice[]> {
  const rows = await db
    .selectFrom('alertOutbox')
    .innerJoin('servers', 'servers.id', 'alertOutbox.serverId')
    .select(['alertOutbox.id', 'alertOutbox.createdAt', 'notice', 'servers.name as serverName'])
    .where('servers.webhook', '=', webhook)
    .where('sentAt', 'is', null)
    .orderBy('alertOutbox.id')
    .limit(MAX_NOTICES_AT_ONCE)
    .execute();
  return rows.map(({ notice, ...row }) => ({ ...(JSON.parse(notice) as Notice), ...row }));
}

export async function markSent(db: Kysely<Database>, notices: QueuedNotice[], sentAt: number): Promise<void> {
  const ids = notices.map(({ id }) => id);
  await db.updateTable('alertOutbox').set({ sentAt }).where('id', 'in', ids).execute();
}

export async function countWaiting(db: Kysely<Database>, serverId?: number): Promise<number> {
  const { count } = await db
    .selectFrom('alertOutbox')
    .select((eb) => eb.fn.countAll<number>().as('count'))
    .where('sentAt', 'is', null)
    .$if(serverId !== undefined, (query) => query.where('serverId', '=', serverId as number))
    .executeTakeFirstOrThrow();
  return count;
}

export async function pruneOutbox(db: Kysely<Database>, now: number): Promise<void> {
  await db
    .deleteFrom('alertOutbox')
    .where((eb) => eb.or([eb('sentAt', '<', now - STORM.periodMs), eb('createdAt', '<', now - MAX_WAIT_MS)]))
    .execute();
}
