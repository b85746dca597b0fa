// Recognises repeats without an index entry for each sealed event. A forwarder's ids rise within a stream, so one range
// stands for all that a block holds of it, and a new batch lies beyond every range. Only ids with no order are listed.
import { type RawBuilder, sql } from 'kysely';
import { chunks, selectRows } from '../sql-helpers.js';
import type { Dialect, Store } from '../store.js';
import { readBlock, skipUnreadable } from './read.js';

/** Fewer random ids could be in order by chance, and their wide range would have every later batch unpack the block. */
const MIN_RANGE_IDS = 12;

/** Lines of two channels in one file, and a resent batch, are a little out of order. */
const MAX_FALLING_SHARE = 1 / 12;

/** From this many ids on, asking whether a server has rows at all costs less than looking for each. */
const MANY_IDS = 300;

const BYTES_PER_ENTRY = 25;

/** JavaScript and the databases order other characters differently. */
const ASCII = /^[ -~]*$/;

const DASH = 45;
const PADDED_DIGITS = 10;

interface StreamIds {
  prefix: string;
  idLength: number;
  name: string;
}

const NO_STREAM: StreamIds = { prefix: '', idLength: -1, name: '' };

interface IdRange {
  stream: string;
  firstId: string;
  lastId: string;
}

/**
 * An id's stream is what comes before its last two dashes, or before its only one. Unless a padded number follows that,
 * as a forwarder's offset does, ids of each length are a stream of their own: as text, 1234 lies between 120 and 130.
 * `likely` is returned if it is right, which saves making a string for each id.
 */
function streamOf(id: string, likely: StreamIds = NO_STREAM): StreamIds {
  let last = id.length - 1;
  while (last >= 0 && id.charCodeAt(last) !== DASH) last--;
  let before = last - 1;
  while (before >= 0 && id.charCodeAt(before) !== DASH) before--;
  const end = Math.max(before < 0 ? last : before, 0);
  const idLength = last - end > PADDED_DIGITS ? 0 : id.length;
  if (idLength === likely.idLength && end === likely.prefix.length && id.startsWith(likely.prefix)) return likely;
  const prefix = id.slice(0, end);
  return { prefix, idLength, name: `${prefix}/${idLength}` };
}

export interface SortedIds {
  ranges: IdRange[];
  others: string[];
}

export function sortIds(ids: (string | null)[]): SortedIds {
  const streams = new Map<string, string[]>();
  let current = NO_STREAM;
  let members: string[] = [];
  for (const id of ids) {
    if (id === null) continue;
    const stream = streamOf(id, current);
    if (stream !== current) {
      current = stream;
      members = streams.get(stream.name) ?? [];
      streams.set(stream.name, members);
    }
    members.push(id);
  }
  const ranges: IdRange[] = [];
  const others: string[] = [];
  for (const [stream, members] of streams) {
    const range = members.length >= MIN_RANGE_IDS && rangeOf(members);
    if (range) ranges.push({ stream, ...range });
    else for (const id of members) others.push(id);
  }
  return { ranges, others };
}

/** Undefined unless the ids mostly rise. */
function rangeOf(ids: string[]): Omit<IdRange, 'stream'> | undefined {
  let firstId = ids[0] as string;
  let lastId = firstId;
  let falls = 0;
  for (let index = 1; index < ids.length; index++) {
    const id = ids[index] as string;
    if (id > lastId) lastId = id;
    else if (id < (ids[index - 1] as string)) falls++;
    if (id !== lastId && id < firstId) firstId = id;
  }
  return falls < MAX_FALLING_SHARE * ids.length && ASCII.test(firstId + lastId) ? { firstId, lastId } : undefined;
}

/** A table whose column `value` holds each of `items`. */
function listed({ dialect }: Store, items: string[]): RawBuilder<unknown> {
  return sql`${sql.raw(LIST[dialect].ofTexts)}(${JSON.stringify(items)})`;
}

/** The functions that make a table of a JSON array. */
const LIST = {
  sqlite: { ofTexts: 'json_each', ofArrays: 'json_each' },
  postgres: { ofTexts: 'json_array_elements_text', ofArrays: 'json_array_elements' },
};

/** Takes a list of ids, then twice a list of `[stream, firstId, lastId]`, each followed by the server. */
function storedIdsQuery(dialect: Dialect): string {
  const { ofTexts, ofArrays } = LIST[dialect];
  // Each lookup must start from the list. SQLite keeps the order of a cross join, and PostgreSQL that of a lateral one.
  const lookUp = (list: string, columns: string, table: string, where: string): string =>
    dialect === 'sqlite'
      ? `select ${columns} from ${list}(?) cross join ${table} where server_id = ? and ${where}`
      : `select found.* from ${list}(?), lateral
          (select ${columns} from ${table} where server_id = ? and ${where} offset 0) as found`;
  const eventId = `event_id collate ${dialect === 'sqlite' ? 'binary' : '"C"'} as event_id, 0 as block_id`;
  return `${lookUp(ofTexts, eventId, 'events', 'event_id = value')}
    union all ${lookUp(ofArrays, eventId, 'sealed_ids', 'event_id between value->>1 and value->>2')}
    union ${lookUp(ofArrays, "'', block_id", 'sealed_id_ranges', 'stream = value->>0 and last_id >= value->>1 and first_id <= value->>2')}`;
}

const STORED_IDS = { sqlite: storedIdsQuery('sqlite'), postgres: storedIdsQuery('postgres') };

/** A set that holds those of `ids` that the server has stored, and perhaps other ids that it has stored. */
export async function findStoredIds(store: Store, serverId: number, ids: (string | null)[]): Promise<Set<string>> {
  const { ranges, others } = sortIds(ids);
  const probes = [
    ...ranges.map(({ stream, firstId, lastId }) => [stream, firstId, lastId]),
    ...others.map((id) => [streamOf(id).name, id, id]),
  ];
  const stored = new Set<string>();
  if (probes.length === 0) return stored;
  const skipsRows =
    ids.length >= MANY_IDS &&
    (await selectRows(store, 'select seq from events where server_id = ? limit 1', [serverId])).length === 0;
  const lists = [skipsRows ? [] : ids.filter((id) => id !== null), probes, probes];
  const rows = await selectRows<{ eventId: string; blockId: number }>(
    store,
    STORED_IDS[store.dialect],
    lists.flatMap((list) => [JSON.stringify(list), serverId]),
  );
  for (const { eventId, blockId } of rows) {
    if (blockId === 0) stored.add(eventId);
    // The events of a damaged block are lost, so a second copy is welcome.
    else
      for (const id of (await readBlock(store, blockId).catch(skipUnreadable))?.eventIds() ?? []) stored.add(id ?? '');
  }
  return stored;
}

/** Notes the ids of a new block. */
export async function rememberIds(
  store: Store,
  { serverId, blockId }: { serverId: number; blockId: number },
  { ranges, others }: SortedIds,
): Promise<void> {
  for (const chunk of chunks(ranges)) {
    await store.db
      .insertInto('sealedIdRanges')
      .values(chunk.map((range) => ({ ...range, serverId, blockId })))
      .execute();
  }
  if (others.length > 0) {
    await sql`insert into sealed_ids select ${serverId}, value from ${listed(store, others)} where true
      on conflict do nothing`.execute(store.db);
  }
}

/** About the room that `rememberIds` takes. */
export function idBytes({ ranges, others }: SortedIds): number {
  return others.reduce((sum, id) => sum + id.length + BYTES_PER_ENTRY, ranges.length * 4 * BYTES_PER_ENTRY);
}

/** Undoes `rememberIds`, given the same. */
export async function forgetIds(
  store: Store,
  { serverId, blockId }: { serverId: number; blockId: number },
  { ranges, others }: SortedIds,
): Promise<void> {
  for (const { stream, lastId } of ranges) {
    await store.db
      .deleteFrom('sealedIdRanges')
      .where((eb) => eb.and({ serverId, stream, lastId, blockId }))
      .execute();
  }
  if (others.length === 0) return;
  await sql`delete from sealed_ids where server_id = ${serverId}
    and event_id in (select value from ${listed(store, others)})`.execute(store.db);
}
