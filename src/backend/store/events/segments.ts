// A segment is a block or a slice of rows. This file chooses those that can hold a match, and reads their matches.
import { setImmediate as yieldToIo } from 'node:timers/promises';
import { type RawBuilder, sql } from 'kysely';
import { toByteText } from '../../../log-text/byte-text.js';
import { phraseExpression } from '../../../log-text/patterns.js';
import { LEVELS, type Level } from '../../../protocol/wire.js';
import { chunks, selectRows } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { StoredEvent } from './block.js';
import { type BlockEntry, readServerLogs, type ServerLog } from './catalog.js';
import { filterBits, mayHold } from './filter.js';
import { createMatcher, isSource, type TextMatcher, type TextQuery } from './matcher.js';
import { isUnreadable, readBlock, readRows, skipUnreadable } from './read.js';
import { isShort, type RowRange, type RowSlice, rowCondition, sliceByCounts, sliceByScanning } from './row-slices.js';
import type { Extent, SourceCount } from './tables.js';

const SERVERS_PER_SCAN = 32;

/** 32 MB, if every message is as long as it may be. */
const ROWS_PER_READ = 500;

/** A search keeps ingest waiting for as long as it has just had to wait itself, within these bounds. */
const TURN_MS = { least: 5, most: 100 };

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
  readonly #matcher: TextMatcher;
  readonly #severity: number;
  readonly #phraseBits: number[];
  readonly #groupBits: number[][] | undefined;
  /** Finds the longest phrase in a block's text. */
  readonly #finder: RegExp | undefined;
  /** Whether what the finder finds is not yet a match. */
  readonly #mustDecode: boolean;
  readonly #rowCondition: RawBuilder<boolean>;
  readonly #logs = new Map<number, SearchedLog>();
  #turnEndsAt = performance.now() + TURN_MS.least;

  constructor(store: Store, filter: EventFilter) {
    this.#store = store;
    this.#filter = filter;
    this.#matcher = createMatcher(filter);
    this.#severity = LEVELS.indexOf(filter.level ?? 'TRACE');
    const { phrases } = this.#matcher;
    this.#phraseBits = [...new Set(phrases.flatMap(filterBits))];
    this.#groupBits = filter.fingerprints?.map(filterBits);
    this.#finder = phrases[0] ? phraseExpression(toByteText(phrases[0]), 'g') : undefined;
    const { fingerprints } = filter;
    this.#rowCondition = rowCondition(store, { severity: this.#severity, fingerprints, phrase: phrases[0] });
    this.#mustDecode = Boolean(filter.pattern || filter.not?.length);
  }

  /** Each server as it was when the segments were chosen. No later event is read. */
  get servers(): Map<number, SearchedServer> {
    return this.#logs;
  }

  async chooseSegments(): Promise<Segment[]> {
    const { serverIds, since, orArrived = false, after } = this.#filter;
    const segments: Segment[] = [];
    const ranges: RowRange[] = [];
    for (const log of await readServerLogs(this.#store, serverIds)) {
      const afterSeq = after?.get(log.serverId) ?? 0;
      const searched = Object.assign(log, { afterSeq, byArrival: orArrived && (log.newestLogAt ?? 0) < since });
      this.#logs.set(log.serverId, searched);
      if (log.lastSeq <= afterSeq) continue;
      for (const block of log.blocks) {
        if (
          this.#overlaps(block, searched) &&
          this.#passes(block.filterStart, block.filterLength) &&
          this.#hasWanted(block)
        ) {
          segments.push(block);
        }
      }
      const { serverId, firstRow, lastRow, lastBlockId } = log;
      if (firstRow !== null && lastRow !== null && lastRow > afterSeq) {
        ranges.push({ serverId, firstSeq: Math.max(firstRow, afterSeq + 1), lastSeq: lastRow, lastBlockId });
      }
    }
    return segments.concat(
      (await this.#sliceRows(ranges)).filter((slice) => this.#overlaps(slice, this.#logOf(slice))),
    );
  }

  #logOf({ serverId }: { serverId: number }): SearchedLog {
    return this.#logs.get(serverId) as SearchedLog;
  }

  #overlaps(segment: Segment, { afterSeq, byArrival }: SearchedLog): boolean {
    const { since, until } = this.#filter;
    if (segment.lastSeq <= afterSeq) return false;
    return byArrival
      ? segment.lastReceivedAt >= since && segment.firstReceivedAt <= until
      : segment.lastAt >= since && segment.firstAt <= until;
  }

  #passes(filter: Uint8Array, filterLength: number): boolean {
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

  async #sliceRows(ranges: RowRange[]): Promise<RowSlice[]> {
    const slices: RowSlice[] = [];
    const unscanned = ranges.filter((range) => !isShort(range));
    for (const some of chunks(ranges.filter(isShort), SERVERS_PER_SCAN)) {
      await this.#takeTurns();
      // Damage counts only if the search comes to need those rows.
      const found = await sliceByScanning(this.#store, some, this.#rowCondition).catch(skipUnreadable);
      if (found) slices.push(...found);
      else unscanned.push(...some);
    }
    for (const range of unscanned) {
      await this.#takeTurns();
      slices.push(...((await sliceByCounts(this.#store, range).catch(this.#noteDamage)) ?? []));
    }
    return slices;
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
    const pausedAt = performance.now();
    if (pausedAt < this.#turnEndsAt) return;
    await yieldToIo();
    this.#filter.signal?.throwIfAborted();
    const now = performance.now();
    this.#turnEndsAt = now + Math.min(Math.max(now - pausedAt, TURN_MS.least), TURN_MS.most);
  }

  /** The catalog may have only the start of a filter. Reading the rest costs a twentieth of unpacking the block. */
  async #passesWholeFilter(block: BlockEntry): Promise<boolean> {
    if (block.filterStart.length === block.filterLength || (!this.#phraseBits.length && !this.#groupBits)) return true;
    const query = 'select filter from blocks where id = ?';
    const [row] = await selectRows<{ filter: Uint8Array }>(this.#store, query, [block.blockId]);
    return row !== undefined && this.#passes(row.filter, row.filter.length);
  }

  async #scanBlock(
    blockId: number,
    range: Pick<Extent, 'firstSeq' | 'lastSeq'>,
    take: (matches: Match[]) => void,
  ): Promise<void> {
    const block = await readBlock(this.#store, blockId);
    if (!block) return;
    const matches: Match[] = [];
    for (const index of block.find(this.#finder)) {
      const event = block.head(index);
      if (!this.#isMatch(event, range)) continue;
      if (this.#filter.pattern && performance.now() > this.#turnEndsAt) await this.#takeTurns();
      if (this.#mustDecode && !this.#matcher(block.message(index))) continue;
      matches.push(Object.assign(event, { read: () => block.message(index) }));
    }
    take(matches);
  }

  async #scanRows(slice: RowSlice, take: (matches: Match[]) => void): Promise<void> {
    const { serverId, lastSeq } = slice;
    const time = sql.ref(this.#logOf(slice).byArrival ? 'receivedAt' : 'at');
    const condition = sql`${time} between ${this.#filter.since} and ${this.#filter.until} and ${this.#rowCondition}`;
    for (let firstSeq = slice.firstSeq; firstSeq <= lastSeq; ) {
      const inRange = sql<boolean>`seq between ${firstSeq} and ${lastSeq} and ${condition}`;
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
}
