// A segment is a block or a slice of rows. This file chooses those that can hold a match, and reads their matches.
import { setImmediate as yieldToIo } from 'node:timers/promises';
import { type RawBuilder, sql } from 'kysely';
import { MINUTE_MS } from '../../../common/time.js';
import { toByteText } from '../../../log-text/byte-text.js';
import { LEVELS, type Level } from '../../../protocol/wire.js';
import type { Store } from '../store.js';
import type { StoredEvent } from './block.js';
import { type BlockEntry, readServerLogs, type ServerLog } from './catalog.js';
import { filterBits, mayHold } from './filter.js';
import { createMatcher, isSource, type Matcher, phraseExpression, type TextQuery } from './matcher.js';
import { isUnreadable, readBlock, readRows } from './read.js';
import type { Extent, SourceCount } from './tables.js';

const SLICE_ROWS = 5000;
/** 32 MB, if every message is as long as it may be. */
const ROWS_PER_READ = 500;
const USUAL_ROW_BYTES = 200;

/** How long a search may keep ingest waiting. */
const TURN_MS = 5;

export interface EventFilter extends TextQuery {
  /** By default, all. */
  serverIds?: number[];
  since: number;
  until: number;
  /** For a server with no event dated since `since`, take those that arrived: its clock or zone may be behind. */
  orArrived?: boolean;
  /** This level and above. */
  level?: Level;
  /** A whole source, a file's name, or the name of a container or unit. */
  source?: string;
  /** Of any of these groups. */
  fingerprints?: string[];
  /** For live tail: only events with a higher `seq` than this gives for their server. */
  after?: Map<number, number>;
  signal?: AbortSignal;
}

interface RowSlice extends Extent {
  serverId: number;
  blockId?: undefined;
  counts?: undefined;
  /** Both are rough. */
  count: number;
  textBytes: number;
}

export type Segment = BlockEntry | RowSlice;

/** A match, whose message is read only if it is needed. It keeps its block in memory. */
export type Match = Omit<StoredEvent, 'message'> & { read(): string };

export type SearchedServer = Pick<ServerLog, 'serverId' | 'name' | 'lastSeq' | 'lastContactAt'>;

type SearchedLog = ServerLog & { afterSeq: number; byArrival: boolean };

export class Scanner {
  /** Whether something was skipped because it cannot be read. */
  damaged = false;
  readonly #store: Store;
  readonly #filter: EventFilter;
  readonly #matcher: Matcher;
  readonly #severity: number;
  readonly #phraseBits: number[];
  readonly #groupBits: number[][] | undefined;
  /** Finds the longest phrase in a block's text. */
  readonly #finder: RegExp | undefined;
  /** Whether what the finder finds is not yet a match. */
  readonly #mustDecode: boolean;
  readonly #logs = new Map<number, SearchedLog>();
  #turnEndsAt = performance.now() + TURN_MS;

  constructor(store: Store, filter: EventFilter) {
    this.#store = store;
    this.#filter = filter;
    this.#matcher = createMatcher(filter);
    this.#severity = LEVELS.indexOf(filter.level ?? 'TRACE');
    const { phrases } = this.#matcher;
    this.#phraseBits = [...new Set(phrases.flatMap(filterBits))];
    this.#groupBits = filter.fingerprints?.map(filterBits);
    this.#finder = phrases[0] ? phraseExpression(toByteText(phrases[0]), 'g') : undefined;
    this.#mustDecode = Boolean(filter.pattern || filter.not?.length);
  }

  /** Each server as it was when the segments were chosen. No later event is read. */
  get servers(): Map<number, SearchedServer> {
    return this.#logs;
  }

  async chooseSegments(): Promise<Segment[]> {
    const { serverIds, since, orArrived = false, after } = this.#filter;
    const segments: Segment[] = [];
    for (const log of await readServerLogs(this.#store, serverIds)) {
      const afterSeq = after?.get(log.serverId) ?? 0;
      this.#logs.set(log.serverId, { ...log, afterSeq, byArrival: orArrived && (log.newestLogAt ?? 0) < since });
      if (log.lastSeq <= afterSeq) continue;
      for (const block of log.blocks) {
        if (this.#overlaps(block) && this.#passes(block.filterStart, block) && this.#hasWanted(block)) {
          segments.push(block);
        }
      }
      for (const slice of await this.#sliceRows(log, afterSeq)) if (this.#overlaps(slice)) segments.push(slice);
    }
    return segments;
  }

  #logOf({ serverId }: { serverId: number }): SearchedLog {
    return this.#logs.get(serverId) as SearchedLog;
  }

  #overlaps(segment: Segment): boolean {
    const { since, until } = this.#filter;
    const { afterSeq, byArrival } = this.#logOf(segment);
    if (segment.lastSeq <= afterSeq) return false;
    return byArrival
      ? segment.lastReceivedAt >= since && segment.firstReceivedAt <= until
      : segment.lastAt >= since && segment.firstAt <= until;
  }

  #passes(filter: Uint8Array, { filterLength }: BlockEntry): boolean {
    return (
      mayHold(filter, filterLength, this.#phraseBits) &&
      (this.#groupBits?.some((bits) => mayHold(filter, filterLength, bits)) ?? true)
    );
  }

  #hasWanted({ counts }: BlockEntry): boolean {
    return counts?.some(([source, severity]) => this.#isWanted(source, severity)) ?? true;
  }

  #isWanted(source: string | null, severity: number): boolean {
    const name = this.#filter.source;
    return severity >= this.#severity && (!name || isSource(source, name));
  }

  #isMatch(event: Omit<StoredEvent, 'message'>, range: Pick<Extent, 'firstSeq' | 'lastSeq'>): boolean {
    const { since, until, fingerprints } = this.#filter;
    const { afterSeq, byArrival } = this.#logOf(event);
    const time = byArrival ? event.receivedAt : event.at;
    return (
      time >= since &&
      time <= until &&
      event.seq > afterSeq &&
      event.seq >= range.firstSeq &&
      event.seq <= range.lastSeq &&
      this.#isWanted(event.source, event.severity) &&
      (fingerprints?.includes(event.fingerprint ?? '') ?? true)
    );
  }

  /** Its matches by source, if they are known without unpacking it. */
  knownCounts(segment: Segment): SourceCount[] | undefined {
    const { since, until, text, fingerprints } = this.#filter;
    const { afterSeq, byArrival } = this.#logOf(segment);
    if (text || fingerprints || this.#mustDecode || byArrival) return undefined;
    if (segment.firstAt < since || segment.lastAt > until || segment.firstSeq <= afterSeq) return undefined;
    return segment.counts?.filter(([source, severity]) => this.#isWanted(source, severity));
  }

  /** A few rows are measured. For many, as just after an upgrade, the per-minute counts stand in for an index on time. */
  async #sliceRows({ serverId, firstRow, lastRow, lastBlockId }: ServerLog, afterSeq: number): Promise<RowSlice[]> {
    if (firstRow === null || lastRow === null || lastRow <= afterSeq) return [];
    const first = Math.max(firstRow, afterSeq + 1);
    const { db } = this.#store;
    const few = sql<Extent>`select min(first_seq) as first_seq, max(last_seq) as last_seq, min(first_at) as first_at,
      max(last_at) as last_at, min(first_received_at) as first_received_at, max(last_received_at) as last_received_at from (
        select seq as first_seq, seq as last_seq, at as first_at, at as last_at, received_at as first_received_at,
          received_at as last_received_at from events where server_id = ${serverId} and seq between ${first} and ${lastRow}
        union all select first_seq, last_seq, first_at, last_at, first_received_at, last_received_at from blocks
          where server_id = ${serverId} and id > ${lastBlockId}) as parts having count(*) > 0`;
    const many = sql<Extent>`select min(first_seq) as first_seq, max(last_seq) as last_seq, min(first_at) as first_at,
      max(last_at) as last_at, min(received_minute) as first_received_at,
      max(received_minute) + ${sql.lit(MINUTE_MS)} as last_received_at
      from level_minutes where server_id = ${serverId} and last_seq >= ${first}
      group by first_seq / ${sql.lit(SLICE_ROWS)}, last_seq / ${sql.lit(SLICE_ROWS)}`;
    const measured = lastRow - first < 2 * SLICE_ROWS && (await few.execute(db).catch(this.#noteDamage));
    const stretches = (measured || (await many.execute(db).catch(this.#noteDamage)))?.rows ?? [];

    const slices = new Map<number, RowSlice>();
    for (const stretch of stretches) {
      const last = Math.min(stretch.lastSeq, lastRow);
      for (let firstSeq = Math.max(stretch.firstSeq, first); firstSeq <= last; ) {
        const index = Math.floor(firstSeq / SLICE_ROWS);
        const lastSeq = Math.min((index + 1) * SLICE_ROWS - 1, last);
        const extent = joinExtents({ ...stretch, firstSeq, lastSeq }, slices.get(index));
        const count = extent.lastSeq - extent.firstSeq + 1;
        slices.set(index, { ...extent, serverId, count, textBytes: count * USUAL_ROW_BYTES });
        firstSeq = lastSeq + 1;
      }
    }
    return [...slices.values()];
  }

  readonly #noteDamage = (error: unknown): undefined => {
    if (!isUnreadable(error)) throw error;
    this.damaged = true;
  };

  /** Gives `take` the segment's matches, in one or more parts. */
  async scan(segment: Segment, take: (matches: Match[]) => void): Promise<void> {
    await this.#takeTurns();
    if (segment.blockId === undefined) return this.#scanRows(segment, take).catch(this.#noteDamage);
    if (!(await this.#passesWholeFilter(segment).catch(this.#noteDamage))) return;
    await this.#scanBlock(segment.blockId, segment, take).catch(this.#noteDamage);
  }

  async #takeTurns(): Promise<void> {
    if (performance.now() < this.#turnEndsAt) return;
    await yieldToIo();
    this.#filter.signal?.throwIfAborted();
    this.#turnEndsAt = performance.now() + TURN_MS;
  }

  /** The catalog may have only the start of a filter. Reading the rest costs a twentieth of unpacking the block. */
  async #passesWholeFilter(block: BlockEntry): Promise<boolean> {
    if (block.filterStart.length === block.filterLength || (!this.#phraseBits.length && !this.#groupBits)) return true;
    const row = await this.#store.db
      .selectFrom('blocks')
      .select('filter')
      .where('id', '=', block.blockId)
      .executeTakeFirst();
    return row !== undefined && this.#passes(row.filter, { ...block, filterLength: row.filter.length });
  }

  async #scanBlock(
    blockId: number,
    range: Pick<Extent, 'firstSeq' | 'lastSeq'>,
    take: (matches: Match[]) => void,
  ): Promise<void> {
    const block = await readBlock(this.#store, blockId);
    if (!block) return;
    const { text, starts, count } = block;
    const finder = this.#finder;
    const matches: Match[] = [];
    for (let index = 0; index < count; index++) {
      if (finder) {
        finder.lastIndex = starts[index] as number;
        if (!finder.test(text)) break;
        while (index < count && (starts[index + 1] as number) < finder.lastIndex) index++;
      }
      const event = block.head(index);
      if (!this.#isMatch(event, range)) continue;
      if (this.#filter.pattern && performance.now() > this.#turnEndsAt) await this.#takeTurns();
      if (this.#mustDecode && !this.#matcher(block.message(index))) continue;
      const found = index;
      matches.push(Object.assign(event, { read: () => block.message(found) }));
    }
    take(matches);
  }

  async #scanRows(slice: RowSlice, take: (matches: Match[]) => void): Promise<void> {
    const { serverId, lastSeq } = slice;
    const condition = this.#rowCondition(slice);
    for (let firstSeq = slice.firstSeq; firstSeq <= lastSeq; ) {
      const inRange = sql<boolean>`seq between ${firstSeq} and ${lastSeq} ${condition}`;
      const rows = await readRows(this.#store, serverId, inRange, ROWS_PER_READ);
      // Rows that were sealed since the segments were chosen are in a block that is not among them.
      const sealed = await this.#store.db
        .selectFrom('blocks')
        .select(['id', 'firstSeq', 'lastSeq'])
        .where('serverId', '=', serverId)
        .where('id', '>', this.#logOf(slice).lastBlockId)
        .where(sql<boolean>`last_seq + 0 >= ${firstSeq} and first_seq <= ${lastSeq}`)
        .execute();
      const end = rows.length < ROWS_PER_READ ? lastSeq : (rows.at(-1)?.seq as number);
      for (const block of sealed) await this.#scanBlock(block.id, { firstSeq, lastSeq: end }, take);
      const matches: Match[] = [];
      for (const { message, eventId: _, ...event } of rows) {
        if (sealed.some((block) => event.seq >= block.firstSeq && event.seq <= block.lastSeq)) continue;
        if (performance.now() > this.#turnEndsAt) await this.#takeTurns();
        if (this.#isMatch(event, slice) && this.#matcher(message)) matches.push({ ...event, read: () => message });
      }
      take(matches);
      firstSeq = end + 1;
    }
  }

  /** Lets the database drop most rows that cannot match. */
  #rowCondition(slice: RowSlice): RawBuilder<unknown> {
    const { since, until, fingerprints } = this.#filter;
    const time = sql.ref(this.#logOf(slice).byArrival ? 'receivedAt' : 'at');
    const conditions = [sql`and ${time} between ${since} and ${until} and severity >= ${this.#severity}`];
    if (fingerprints) conditions.push(sql`and fingerprint in (${sql.join(['', ...fingerprints])})`);
    const [phrase] = this.#matcher.phrases;
    if (phrase) {
      // The C collation folds ASCII letters only, as SQLite does, and is several times faster than a locale's.
      const like = this.#store.dialect === 'sqlite' ? sql`like` : sql`collate "C" ilike`;
      // A row of release 0.1 may hold other characters decomposed or escaped.
      const spellings = new Set(/^[\0-\x7f]*$/.test(phrase) ? [phrase] : [phrase, phrase.normalize('NFD'), '\\u']);
      const tests = [...spellings].map(
        (spelling) => sql`message ${like} ${`%${spelling.replace(/[\\%_]/g, '\\$&')}%`} escape '\\'`,
      );
      conditions.push(sql`and (${sql.join(tests, sql` or `)})`);
    }
    return sql.join(conditions, sql` `);
  }
}

function joinExtents(a: Extent, b: Extent = a): Extent {
  return {
    firstSeq: Math.min(a.firstSeq, b.firstSeq),
    lastSeq: Math.max(a.lastSeq, b.lastSeq),
    firstAt: Math.min(a.firstAt, b.firstAt),
    lastAt: Math.max(a.lastAt, b.lastAt),
    firstReceivedAt: Math.min(a.firstReceivedAt, b.firstReceivedAt),
    lastReceivedAt: Math.max(a.lastReceivedAt, b.lastReceivedAt),
  };
}
