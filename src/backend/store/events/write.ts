// An event is first a row, or part of a block at once if it came in a large batch. Rows are sealed into blocks, oldest
// first, and retention deletes from the oldest end. Each step is one transaction under the server's lock.
import { type RawBuilder, sql } from 'kysely';
import { withServerLock } from '../pruning.js';
import type { EventsTable } from '../schema.js';
import type { Store } from '../store.js';
import { forgetIds, idBytes, rememberIds, sortIds } from './event-ids.js';
import { insertRows } from './insert-rows.js';
import { packBlock } from './pack-block.js';
import { findBlock, readBlock, readRows, skipUnreadable } from './read.js';

/** A larger block compresses little better, and takes a search longer to unpack for one line. */
export const BLOCK_EVENTS = 2000;
const BLOCK_BYTES = 400_000;

/** A batch with less text than this waits as rows for more. */
const MIN_BLOCK_BYTES = 64_000;

/** Its other columns and its index entries. */
const ROW_OVERHEAD_BYTES = 170;

/** SQLite's steps block the process. PostgreSQL's do not, and must be large to outrun ingest on several replicas. */
const DELETE_STEP = {
  sqlite: { rows: 5000, bytes: 1024 * 1024 },
  postgres: { rows: 50_000, bytes: 10 * 1024 * 1024 },
};

/** Stores a server's new events, in the caller's transaction. Returns about how much room they take. */
export async function appendEvents(store: Store, events: EventsTable[]): Promise<number> {
  const textLength = events.reduce((sum, { message }) => sum + message.length, 0);
  if (textLength < MIN_BLOCK_BYTES && events.length < BLOCK_EVENTS) {
    await insertRows(store, events);
    return events.reduce((sum, { message }) => sum + Buffer.byteLength(message) + ROW_OVERHEAD_BYTES, 0);
  }
  // Blocks of even size, so that no small one is left over. The largest weighs 2.
  const weightOf = (count: number, length: number): number => count / BLOCK_EVENTS + length / BLOCK_BYTES;
  const total = weightOf(events.length, textLength);
  const share = total / Math.ceil(total / 2);
  let bytes = 0;
  for (let start = 0, end = 0; start < events.length; start = end) {
    for (let weight = 0; end < events.length && weight < share; end++) {
      weight += weightOf(1, (events[end] as EventsTable).message.length);
    }
    bytes += await insertBlock(store, events.slice(start, end));
  }
  return bytes;
}

async function insertBlock(store: Store, events: EventsTable[], id?: number): Promise<number> {
  const block = packBlock(events);
  const ids = sortIds(events.map(({ eventId }) => eventId));
  const storedBytes = block.data.length + block.filter.length + block.counts.length + idBytes(ids);
  const { id: blockId } = await store.db
    .insertInto('blocks')
    .values({ ...block, storedBytes, id })
    .returning('id')
    .executeTakeFirstOrThrow();
  await rememberIds(store, { serverId: block.serverId, blockId }, ids);
  return storedBytes;
}

/** `change` returns the bytes that it freed, which come off the server's size. */
function shrinkServer(outer: Store, serverId: number, change: (store: Store) => Promise<number>): Promise<number> {
  return withServerLock(outer, serverId, async (db) => {
    const freed = await change({ ...outer, db });
    if (freed === 0) return 0;
    await db
      .updateTable('servers')
      .set((eb) => ({ logBytes: eb('logBytes', '-', freed) }))
      .where('id', '=', serverId)
      .execute();
    return freed;
  });
}

/** The server's oldest row after `afterSeq`. */
function findRow({ db }: Store, serverId: number, afterSeq: number): Promise<{ seq: number } | undefined> {
  return db
    .selectFrom('events')
    .select('seq')
    .where('serverId', '=', serverId)
    .where('seq', '>', afterSeq)
    .orderBy('seq')
    .limit(1)
    .executeTakeFirst();
}

/** The `seq` of a server's oldest event after `afterSeq`. Reads indexes only, so it works beside a damaged row. */
export async function firstSeq(store: Store, serverId: number, afterSeq: number): Promise<number | undefined> {
  const row = await findRow(store, serverId, afterSeq);
  const block = await findBlock(store, serverId, afterSeq + 1);
  const inBlock = block && Math.max(block.firstSeq, afterSeq + 1);
  return row && row.seq < (inBlock ?? Infinity) ? row.seq : inBlock;
}

/** The oldest rows from `first` on, with no block among them, that keep within the limits. At least one. */
async function measureRows(
  store: Store,
  serverId: number,
  first: number,
  limits: { rows: number; bytes: number },
): Promise<{ condition: RawBuilder<boolean>; count: number; bytes: number }> {
  const end = (await findBlock(store, serverId, first))?.firstSeq ?? Number.MAX_SAFE_INTEGER;
  for (let limit = limits.rows; ; ) {
    const { rows } = await sql<{ last: number; count: number; bytes: number }>`
      select max(seq) as last, count(*) as count, sum(length) as bytes from (
        select seq, octet_length(message) + ${sql.lit(ROW_OVERHEAD_BYTES)} as length from events
        where server_id = ${serverId} and seq >= ${first} and seq < ${end} order by seq limit ${limit}) as oldest`.execute(
      store.db,
    );
    const { last, count, bytes } = rows[0] as (typeof rows)[number];
    if (bytes <= limits.bytes || count === 1) {
      return { condition: sql<boolean>`seq between ${first} and ${last}`, count, bytes };
    }
    limit = Math.max(Math.floor((0.9 * count * limits.bytes) / bytes), 1);
  }
}

async function deleteRows({ db }: Store, serverId: number, condition: RawBuilder<boolean>): Promise<void> {
  await db.deleteFrom('events').where('serverId', '=', serverId).where(condition).execute();
}

/**
 * Turns a server's oldest rows into one block, unless they no longer start at `firstSeq` because another replica was
 * quicker. Returns the `seq` of the oldest row that is left.
 */
export async function sealRows(
  outer: Store,
  { serverId, firstSeq }: Pick<UnsealedRows, 'serverId' | 'firstSeq'>,
): Promise<number | undefined> {
  await shrinkServer(outer, serverId, async (store) => {
    if ((await findRow(store, serverId, 0))?.seq !== firstSeq) return 0;
    const limits = { rows: BLOCK_EVENTS, bytes: 1.2 * BLOCK_BYTES + BLOCK_EVENTS * ROW_OVERHEAD_BYTES };
    const { condition, count, bytes } = await measureRows(store, serverId, firstSeq, limits);
    const events = await readRows(store, serverId, condition, count);
    // In this order, the block takes the pages that its rows leave.
    await deleteRows(store, serverId, condition);
    return bytes - (await insertBlock(store, events));
  });
  return (await findRow(outer, serverId, 0))?.seq;
}

/** PostgreSQL only: frees the room of sealed rows, unless another vacuum is at it. */
export async function vacuumRows({ db }: Store): Promise<void> {
  await sql`vacuum (skip_locked) events`.execute(db);
}

export interface Deletion {
  /** Only events that arrived before this. */
  before?: number;
  maxBytes?: number;
  /** Leaves the events up to this one alone, and a block that holds any of them. */
  afterSeq?: number;
}

/** Deletes a server's earliest events, up to about `maxBytes` and one step's worth. Returns the bytes freed. */
export function deleteEvents(outer: Store, serverId: number, deletion: Deletion): Promise<number> {
  const { before = Infinity, afterSeq = 0 } = deletion;
  const step = DELETE_STEP[outer.dialect];
  const maxBytes = Math.min(deletion.maxBytes ?? Infinity, step.bytes);
  return shrinkServer(outer, serverId, async (store) => {
    let freed = 0;
    while (freed < maxBytes) {
      const row = await findRow(store, serverId, afterSeq);
      let block = await findBlock(store, serverId, afterSeq + 1);
      if (block && block.firstSeq <= afterSeq) block = await findBlock(store, serverId, block.lastSeq + 1);
      const bytes =
        row && row.seq < (block?.firstSeq ?? Infinity)
          ? await deleteOldRows(store, serverId, row.seq, before, { rows: step.rows, bytes: maxBytes - freed })
          : block && (await deleteFromBlock(store, block.id, before));
      if (!bytes) break;
      freed += bytes;
    }
    return freed;
  });
}

async function deleteOldRows(
  store: Store,
  serverId: number,
  first: number,
  before: number,
  limits: { rows: number; bytes: number },
): Promise<number> {
  const oldest = await measureRows(store, serverId, first, limits);
  const rows = await store.db
    .selectFrom('events')
    .select('receivedAt')
    .where('serverId', '=', serverId)
    .where(oldest.condition)
    .orderBy('seq')
    .execute();
  const kept = rows.findIndex(({ receivedAt }) => receivedAt >= before);
  if (kept === 0) return 0;
  const { condition, bytes } = kept < 0 ? oldest : await measureRows(store, serverId, first, { ...limits, rows: kept });
  await deleteRows(store, serverId, condition);
  return bytes;
}

/** A block that has later events too is packed again without the early ones, so that nothing outlives its retention. */
async function deleteFromBlock(store: Store, blockId: number, before: number): Promise<number> {
  const { serverId, firstReceivedAt, lastReceivedAt, storedBytes } = await store.db
    .selectFrom('blocks')
    .select(['serverId', 'firstReceivedAt', 'lastReceivedAt', 'storedBytes'])
    .where('id', '=', blockId)
    .executeTakeFirstOrThrow();
  if (firstReceivedAt >= before) return 0;
  // One that cannot be unpacked goes whole. Its ranges of ids then point to nothing, which does no harm.
  const block = await readBlock(store, blockId).catch(skipUnreadable);
  const ids = block?.eventIds() ?? [];
  const events = block && lastReceivedAt >= before ? ids.map((eventId, n) => ({ ...block.event(n), eventId })) : [];
  const kept = events.findIndex(({ receivedAt }) => receivedAt >= before);
  if (kept === 0) return 0;
  await store.db.deleteFrom('blocks').where('id', '=', blockId).execute();
  await forgetIds(store, { serverId, blockId }, sortIds(ids));
  return storedBytes - (kept < 0 ? 0 : await insertBlock(store, events.slice(kept), blockId));
}

export interface UnsealedRows {
  serverId: number;
  firstSeq: number;
  /** Of the server's latest event, whether that is a row or not. */
  lastSeq: number;
  lastLogAt: number;
}

/** Of each server that has rows. Reads no row. */
export async function listUnsealed({ db }: Store): Promise<UnsealedRows[]> {
  const { rows } = await sql<UnsealedRows>`select * from (select id as server_id, last_seq, last_log_at,
    (select min(seq) from events where server_id = servers.id) as first_seq from servers) as logs
    where first_seq is not null`.execute(db);
  return rows;
}
