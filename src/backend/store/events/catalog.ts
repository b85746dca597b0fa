// What a search needs to choose blocks, kept in memory: their ranges, counts and filters. It is only a cache. Each use
// compares it with the database in one query, so it is right on every replica.
import { sql } from 'kysely';
import { sum } from '../../../common/numbers.js';
import { isDamage } from '../damage.js';
import { chunks } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Extent, SourceCount } from './tables.js';

/** Enough for the whole filters of about 8 million events. Past that, the same share of each filter is kept. */
const FILTER_BUDGET_BYTES = 32 * 1024 * 1024;

const BLOCKS_PER_READ = 64;

const FILTER_LENGTH = sql<number>`length(filter)`.as('filterLength');

export interface BlockEntry extends Extent {
  serverId: number;
  blockId: number;
  count: number;
  textBytes: number;
  /** Undefined if the block's row cannot be read. */
  counts: SourceCount[] | undefined;
  filterStart: Uint8Array;
  filterLength: number;
}

/** One server's events at one moment. */
export interface ServerLog {
  serverId: number;
  name: string;
  lastContactAt: number | null;
  lastSeq: number;
  newestLogAt: number | null;
  /** The range of `seq` that is still rows, if any is. */
  firstRow: number | null;
  lastRow: number | null;
  /** A block with a higher id was made later. */
  lastBlockId: number;
  blocks: BlockEntry[];
}

interface ServerState extends Omit<ServerLog, 'blocks'> {
  /** Where its oldest block starts. */
  sealedFrom: number | null;
}

class Catalog {
  readonly #store: Store;
  readonly #servers = new Map<number, { blocks: BlockEntry[]; lastBlockId: number; sealedFrom: number | null }>();
  #filterPercent = 100;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(store: Store) {
    this.#store = store;
  }

  /** One at a time, so that the entries never run ahead of the state that was read. */
  read(serverIds?: number[]): Promise<ServerLog[]> {
    const logs = this.#turn.then(() => this.#read(serverIds));
    this.#turn = logs.catch(() => {});
    return logs;
  }

  async #read(serverIds?: number[]): Promise<ServerLog[]> {
    const own = sql`where server_id = servers.id`;
    const { rows } = await sql<ServerState>`select id as server_id, name, last_contact_at, last_seq, newest_log_at,
      (select min(seq) from events ${own}) as first_row, (select max(seq) from events ${own}) as last_row,
      (select coalesce(max(id), 0) from blocks ${own}) as last_block_id,
      (select first_seq from blocks ${own} order by last_seq limit 1) as sealed_from
      from servers ${serverIds ? sql`where id in (${sql.join([0, ...serverIds])})` : sql``}`.execute(this.#store.db);
    if (!serverIds) {
      const present = new Set(rows.map(({ serverId }) => serverId));
      for (const serverId of this.#servers.keys()) if (!present.has(serverId)) this.#servers.delete(serverId);
    }
    const logs: ServerLog[] = [];
    for (const state of rows) logs.push({ ...state, blocks: await this.#update(state) });
    return logs;
  }

  /** A list that was handed out is never changed. */
  async #update({ serverId, lastBlockId, sealedFrom }: ServerState): Promise<BlockEntry[]> {
    const known = this.#servers.get(serverId) ?? { blocks: [], lastBlockId: 0, sealedFrom: null };
    if (known.lastBlockId === lastBlockId && known.sealedFrom === sealedFrom) return known.blocks;
    const from = sealedFrom ?? Infinity;
    const blocks = known.blocks.filter(({ firstSeq }) => firstSeq >= from);
    const trimmed = known.blocks.filter(({ firstSeq, lastSeq }) => firstSeq < from && lastSeq >= from);
    const added = await this.#store.db
      .selectFrom('blocks')
      .select(['id as blockId', 'firstSeq', 'lastSeq', FILTER_LENGTH])
      .where('serverId', '=', serverId)
      .where('id', '>', known.lastBlockId)
      .where('id', '<=', lastBlockId)
      .execute();
    this.#makeRoom(added);
    for (const chunk of chunks([...trimmed, ...added], BLOCKS_PER_READ)) {
      blocks.push(...(await this.#load(serverId, chunk)));
      if (added.length > BLOCKS_PER_READ) await new Promise(setImmediate);
    }
    this.#servers.set(serverId, { blocks, lastBlockId, sealedFrom });
    return blocks;
  }

  async #load(serverId: number, wanted: Pick<BlockEntry, 'blockId' | 'firstSeq' | 'lastSeq'>[]): Promise<BlockEntry[]> {
    try {
      const rows = await this.#store.db
        .selectFrom('blocks')
        .select(['id', 'firstSeq', 'lastSeq', 'firstAt', 'lastAt', 'firstReceivedAt', 'lastReceivedAt'])
        .select(['textBytes', 'counts', FILTER_LENGTH])
        // Cut by the database, so that what is not kept never takes memory here.
        .select(
          sql<Uint8Array>`substr(filter, 1, 1 + length(filter) * ${sql.lit(this.#filterPercent)} / 100)`.as(
            'filterStart',
          ),
        )
        .where(
          'id',
          'in',
          wanted.map(({ blockId }) => blockId),
        )
        .execute();
      return rows.map((row) => {
        const counts: SourceCount[] = JSON.parse(row.counts);
        return {
          serverId,
          blockId: row.id,
          firstSeq: row.firstSeq,
          lastSeq: row.lastSeq,
          firstAt: row.firstAt,
          lastAt: row.lastAt,
          firstReceivedAt: row.firstReceivedAt,
          lastReceivedAt: row.lastReceivedAt,
          count: sum(counts.map(([, , count]) => count)),
          textBytes: row.textBytes,
          counts,
          filterStart: row.filterStart,
          filterLength: row.filterLength,
        };
      });
    } catch (error) {
      if (!isDamage(error) && !(error instanceof SyntaxError)) throw error;
      const entries: BlockEntry[] = [];
      for (const block of wanted) {
        entries.push(...(wanted.length > 1 ? await this.#load(serverId, [block]) : [damagedEntry(serverId, block)]));
      }
      return entries;
    }
  }

  /** Lowers the share that is kept of each filter until these fit in too. */
  #makeRoom(added: { filterLength: number }[]): void {
    const entries = [...this.#servers.values()].flatMap(({ blocks }) => blocks);
    const bytes = sum([...entries, ...added].map(({ filterLength }) => filterLength));
    const fitting = (100 * FILTER_BUDGET_BYTES) / bytes;
    if (fitting >= this.#filterPercent) return;
    // With room to spare, since each change copies every filter.
    this.#filterPercent = Math.floor(0.85 * fitting);
    for (const entry of entries) {
      const kept = Math.ceil((entry.filterLength * this.#filterPercent) / 100);
      entry.filterStart = new Uint8Array(entry.filterStart.subarray(0, kept));
    }
  }
}

/** It could hold anything, so every search tries it, and learns that it is damaged. */
function damagedEntry(serverId: number, block: Pick<BlockEntry, 'blockId' | 'firstSeq' | 'lastSeq'>): BlockEntry {
  const { MIN_SAFE_INTEGER: first, MAX_SAFE_INTEGER: last } = Number;
  return {
    ...block,
    serverId,
    firstAt: first,
    lastAt: last,
    firstReceivedAt: first,
    lastReceivedAt: last,
    count: 0,
    textBytes: 0,
    counts: undefined,
    filterStart: new Uint8Array(),
    filterLength: 0,
  };
}

const catalogs = new WeakMap<Store['db'], Catalog>();

/** Of these servers, or of all. Not inside a transaction. */
export function readServerLogs(store: Store, serverIds?: number[]): Promise<ServerLog[]> {
  const catalog = catalogs.get(store.db) ?? new Catalog(store);
  catalogs.set(store.db, catalog);
  return catalog.read(serverIds);
}
