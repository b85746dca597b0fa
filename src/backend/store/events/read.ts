import { type RawBuilder, sql } from 'kysely';
import { isDamage } from '../damage.js';
import type { EventsTable } from '../schema.js';
import { selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { Block, DamagedBlockError, type StoredEvent } from './block.js';
import { readableText } from './readable-text.js';
import type { BlocksTable } from './tables.js';

/** Whether a page of the database or a block is damaged, so that a reader can skip it and go on. */
export const isUnreadable = (error: unknown): boolean => error instanceof DamagedBlockError || isDamage(error);

/** Undefined once retention has deleted it. */
export async function readBlock(store: Store, id: number): Promise<Block | undefined> {
  const [row] = await selectRows<BlocksTable>(store, 'select server_id, text_bytes, data from blocks where id = ?', [
    id,
  ]);
  try {
    return row && new Block(row);
  } catch (error) {
    if (error instanceof DamagedBlockError) store.onDamage?.();
    throw error;
  }
}

/** The first of a server's blocks that ends at `seq` or later. Reads an index only. */
export function findBlock(
  { db }: Store,
  serverId: number,
  seq: number,
): Promise<{ id: number; firstSeq: number; lastSeq: number } | undefined> {
  return db
    .selectFrom('blocks')
    .select(['id', 'firstSeq', 'lastSeq'])
    .where('serverId', '=', serverId)
    .where('lastSeq', '>=', seq)
    .orderBy('lastSeq')
    .limit(1)
    .executeTakeFirst();
}

type EventRow = [number, number, number, number, number, string | null, string | null, string | null, string];

/**
 * The first `limit` rows that meet `condition`, in order of `seq`. They come as one JSON text, which is three times
 * faster than a driver's rows.
 */
export async function readRows(
  { db, dialect }: Store,
  serverId: number,
  condition: RawBuilder<boolean>,
  limit: number,
): Promise<EventsTable[]> {
  const columns = sql`seq, ts, at, received_at, severity, fingerprint, event_id, source, message`;
  const all =
    dialect === 'sqlite' ? sql`json_group_array(json_array(${columns}))` : sql`json_agg(json_build_array(${columns}))`;
  const { rows } = await sql<{ json: string | null }>`select cast(${all} as text) as json from
    (select ${columns} from events where server_id = ${serverId} and ${condition} order by seq limit ${limit}) as found`.execute(
    db,
  );
  return (JSON.parse(rows[0]?.json ?? '[]') as EventRow[])
    .map(([seq, ts, at, receivedAt, severity, fingerprint, eventId, source, message]) => ({
      serverId,
      seq,
      ts,
      at,
      receivedAt,
      severity,
      fingerprint,
      eventId,
      source,
      // Release 0.1 stored text as it came.
      message: readableText(message),
    }))
    .sort((a, b) => a.seq - b.seq);
}

/** Those of `seqs` that are still stored and can be read, in order of `seq`. For a few hundred at most. */
export async function readEvents(store: Store, serverId: number, seqs: number[]): Promise<StoredEvent[]> {
  // Rows first: one that is sealed meanwhile is then found in its block.
  const condition = sql<boolean>`seq in (${sql.join([0, ...seqs])})`;
  const rows = await readRows(store, serverId, condition, seqs.length).catch(skipUnreadable);
  const events: StoredEvent[] = [];
  let block: Block | undefined;
  for (const seq of [...new Set(seqs)].sort((a, b) => a - b)) {
    const row = rows?.find((event) => event.seq === seq);
    if (!row && (block?.indexOf(seq) ?? -1) < 0) {
      const found = await findBlock(store, serverId, seq);
      block = found && found.firstSeq <= seq ? await readBlock(store, found.id).catch(skipUnreadable) : undefined;
    }
    const index = block?.indexOf(seq) ?? -1;
    const event = row ?? (index < 0 ? undefined : block?.event(index));
    if (event) events.push(event);
  }
  return events;
}

/** For `catch`. */
export function skipUnreadable(error: unknown): undefined {
  if (!isUnreadable(error)) throw error;
}
