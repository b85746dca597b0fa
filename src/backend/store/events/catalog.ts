// What a search needs to choose blocks, kept in memory: their ranges, counts and filters. It is only a cache. Each use
// compares it with the database in one query, so it is right on every replica.
import { isDamage } from '../damage.js';
import { chunks, selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Extent, SourceCount } from './tables.js';

/** Enough for the whole filters of about 8 million events. Past that, the same share of each filter is kept. */
const FILTER_BUDGET_BYTES = 32 * 1024 * 1024;

const BLOCKS_PER_READ = 64;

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

const SERVER_STATES = `select id as server_id, name, last_contact_at, last_seq, newest_log_at,
  (select min(seq) from events where server_id = servers.id) as first_row,
  (select max(seq) from events where server_id = servers.id) as last_row,
  (select coalesce(max(id), 0) from blocks where server_id = servers.id) as last_block_id,
  (select first_seq from blocks where server_id = servers.id order by last_seq limit 1) as sealed_from from servers`;

class Catalog {
  readonly #store: Store;
  readonly #servers = new Map<number, { blocks: BlockEntry[]; lastBlockId: number; sealedFrom: number | null }>();
  #filterShare = 1;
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
    const rows = serverIds
      ? await selectRows<ServerState>(this.#store, `${SERVER_STATES} where id in (?)`, [[0, ...serverIds]])
      : await selectRows<ServerState>(this.#store, SERVER_STATES, []);
    if (!serverIds) {
      const present = new Set(rows.map(({ serverId }) => serverId));
      for (const serverId of this.#servers.keys()) if (!present.has(serverId)) this.#servers.delete(serverId);
    }
    const logs: ServerLog[] = [];
    for (const state of rows) logs.push(Object.assign(state, { blocks: await this.#update(state) }));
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
      .select(['id as blockId', 'firstSeq', 'lastSeq'])
      .where('serverId', '=', serverId)
      .where('id', '>', known.lastBlockId)
      .where('id', '<=', lastBlockId)
      .execute();
    let filterBytes = this.#filterBytes();
    for (const chunk of chunks([...trimmed, ...added], BLOCKS_PER_READ)) {
      for (const entry of await this.#load(serverId, chunk)) {
        blocks.push(entry);
        filterBytes += entry.filterStart.length;
      }
      if (filterBytes > FILTER_BUDGET_BYTES) filterBytes = this.#keepLess(blocks);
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
        .select(['textBytes', 'counts', 'filter'])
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
          count: counts.reduce((sum, [, , count]) => sum + count, 0),
          textBytes: row.textBytes,
          counts,
          filterStart: this.#shareOf(row.filter, row.filter.length),
          filterLength: row.filter.length,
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

  #shareOf(filter: Uint8Array, length: number): Uint8Array {
    const kept = Math.ceil(length * this.#filterShare);
    return kept < filter.length ? new Uint8Array(filter.subarray(0, kept)) : filter;
  }

  #entries(): BlockEntry[] {
    return [...this.#servers.values()].flatMap(({ blocks }) => blocks);
  }

  #filterBytes(): number {
    let bytes = 0;
    for (const { blocks } of this.#servers.values()) for (const { filterStart } of blocks) bytes += filterStart.length;
    return bytes;
  }

  /** Returns the bytes that are left. */
  #keepLess(loading: BlockEntry[]): number {
    this.#filterShare *= 0.75;
    let bytes = 0;
    for (const entry of new Set([...this.#entries(), ...loading])) {
      entry.filterStart = this.#shareOf(entry.filterStart, entry.filterLength);
      bytes += entry.filterStart.length;
    }
    return bytes;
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
