// A search chooses the segments that can hold a match, reads the newest of them until its page is settled, and then
// counts the rest: exactly if that is quick, and otherwise from a sample.
import { sum } from '../../../common/numbers.js';
import { CONTACT_BREAK_MS } from '../ingest/arrival.js';
import type { Store } from '../store.js';
import type { StoredEvent } from './block.js';
import { type EventFilter, type Match, Scanner, type SearchedServer, type Segment } from './segments.js';
import { type Spread, SpreadCounter } from './spread.js';

/** What a `cursor` must look like. */
export const CURSOR_PATTERN: RegExp = /^-?\d{1,16}_\d{1,16}(?:_\d{1,10})?$/;

export const ALL_TIME: { since: number; until: number } = {
  since: Number.MIN_SAFE_INTEGER,
  until: Number.MAX_SAFE_INTEGER,
};

/** A page stops short of its limit rather than hold more text than this. */
const MAX_PAGE_CHARACTERS = 16 * 1024 * 1024;

const PATTERN_BUDGET_MS = 2000;

/** So much text is always counted exactly, in about 50 ms. */
const EXACT_COUNT_BYTES = 24_000_000;
const MIN_SAMPLES = 4;
const MAX_READS_FOR_FIRST_MATCH = 16;

export interface LogQuery extends EventFilter {
  limit: number;
  /** An earlier page's `nextCursor`, or `cursorAfter` of the last event that was used. */
  cursor?: string;
  /** How long counting may go on after the page is found, before the rest is estimated. Without it, nothing is counted. */
  countMs?: number;
  patternBudgetMs?: number;
  /** Where an open range ends, for choosing the size of the buckets. */
  now?: number;
}

export interface LogPage {
  /** Newest first. */
  events: StoredEvent[];
  nextCursor?: string;
  /** Of all pages. */
  total: number;
  estimated?: true;
  spread?: Spread;
  /** A pattern ran out of time here. `nextCursor` goes on, and the counts leave out what is older. */
  searchedBackTo?: number;
  /** Around an event: whether there are matches newer than the page. */
  hasNewer?: boolean;
  /** Some events cannot be read, and were skipped. */
  damaged?: true;
  /** By id. Pass each `lastSeq` in `after` to get what has arrived since. */
  servers: Map<number, SearchedServer>;
}

type Position = Pick<StoredEvent, 'at' | 'serverId' | 'seq'>;

const oldestFirst = (a: Position, b: Position): number => a.at - b.at || a.serverId - b.serverId || a.seq - b.seq;
const startOf = ({ firstAt, serverId, firstSeq }: Segment): Position => ({ at: firstAt, serverId, seq: firstSeq });
const endOf = ({ lastAt, serverId, lastSeq }: Segment): Position => ({ at: lastAt, serverId, seq: lastSeq });

/** A way through time: its order, and where it enters and leaves a segment. */
const BACK = { order: (a: Position, b: Position): number => oldestFirst(b, a), entry: endOf, exit: startOf };
const FORWARD: typeof BACK = { order: oldestFirst, entry: startOf, exit: endOf };

export const cursorAfter = ({ at, seq, serverId }: Position): string => `${at}_${seq}_${serverId}`;

interface MatchPage {
  events: StoredEvent[];
  /** Where to go on from, if there may be more. */
  next?: Position;
  timedOut?: boolean;
}

class Search {
  readonly scanner: Scanner;
  readonly segments: Segment[];
  readonly counter: SpreadCounter;
  readonly #deadline: number;

  constructor(scanner: Scanner, segments: Segment[], query: LogQuery) {
    this.scanner = scanner;
    this.segments = segments;
    this.counter = new SpreadCounter(segments, query);
    this.#deadline = query.pattern ? performance.now() + (query.patternBudgetMs ?? PATTERN_BUDGET_MS) : Infinity;
  }

  async #scan(segment: Segment, take?: (matches: Match[]) => void): Promise<void> {
    this.counter.addMatches(segment, []);
    await this.scanner.scan(segment, (matches) => {
      this.counter.addMatches(segment, matches);
      take?.(matches);
    });
  }

  /** The first `limit` matches beyond `from`. */
  async find({ order, entry, exit }: typeof BACK, from: Position, limit: number): Promise<MatchPage> {
    let events: StoredEvent[] = [];
    // The first match that does not fit on the page.
    let overflow: Position | undefined;
    const take = (matches: Match[]): void => {
      const better = matches.filter((match) => order(match, from) > 0 && !(overflow && order(match, overflow) > 0));
      if (better.length === 0) return;
      const merged: (StoredEvent | Match)[] = [...events, ...better].sort(order);
      events = [];
      for (let characters = 0; events.length < Math.min(limit, merged.length) && characters < MAX_PAGE_CHARACTERS; ) {
        const event = withMessage(merged[events.length] as StoredEvent | Match);
        characters += event.message.length;
        events.push(event);
      }
      overflow = merged[events.length] ?? overflow;
    };

    const ahead = this.segments
      .filter((segment) => order(exit(segment), from) > 0)
      .map((segment) => ({ segment, start: entry(segment) }))
      .sort((a, b) => order(a.start, b.start));
    let hasAdvanced = false;
    for (const { segment, start } of ahead) {
      if (overflow && order(start, overflow) > 0) break;
      if (hasAdvanced && performance.now() > this.#deadline) {
        // Everything before this segment's start is settled. `next` is just short of it, as a cursor leaves itself out.
        const next = { ...start, seq: start.seq + (order === oldestFirst ? -1 : 1) };
        return { events: events.filter((event) => order(event, start) < 0), next, timedOut: true };
      }
      await this.#scan(segment, take);
      hasAdvanced ||= order(start, from) > 0;
    }
    return { events, next: overflow && (events.at(-1) ?? from) };
  }

  /** Counts what `find` has not read. Returns whether that took an estimate, and when the first match was. */
  async count(budgetMs: number): Promise<{ estimated: boolean; firstAt?: number }> {
    const { scanner, counter } = this;
    const isUnread = (segment: Segment): boolean => !counter.scanned.has(segment);
    const isSmall = sum(this.segments.filter(isUnread).map(({ textBytes }) => textBytes)) <= EXACT_COUNT_BYTES;
    const deadline = Math.min(isSmall ? Infinity : performance.now() + budgetMs, this.#deadline);

    const byStart = this.segments.filter(isUnread).sort((a, b) => a.firstAt - b.firstAt);
    for (const segment of byStart.slice(0, MAX_READS_FOR_FIRST_MATCH)) {
      if (segment.firstAt >= counter.firstAt || performance.now() > this.#deadline) break;
      await this.#scan(segment);
    }

    const unknown: Segment[] = [];
    for (const segment of byStart.filter(isUnread)) {
      const known = isSmall ? undefined : scanner.knownCounts(segment);
      if (!known) unknown.push(segment);
      else
        counter.addCounts(
          segment,
          known.map(([source, , count]) => [source, count]),
        );
    }
    const byServer = (a: Segment, b: Segment): number => a.serverId - b.serverId || a.firstAt - b.firstAt;
    unknown.sort(byServer);
    let samples = 0;
    for (const index of evenlySpaced(unknown.length)) {
      if (performance.now() > (samples++ < MIN_SAMPLES ? this.#deadline : deadline)) break;
      await this.#scan(unknown[index] as Segment);
    }

    const unread = unknown.filter(isUnread);
    const models = unread.length > 0 ? [...counter.scanned.keys()].sort(byServer) : [];
    let next = 0;
    for (const segment of unread) {
      while (next < models.length && byServer(models[next] as Segment, segment) < 0) next++;
      const model = nearer(segment, models[next - 1], models[next]);
      if (model) counter.addEstimate(segment, model);
    }
    const isFirstKnown = byStart.every((segment) => !isUnread(segment) || segment.firstAt >= counter.firstAt);
    return {
      estimated: unread.length > 0,
      firstAt: isFirstKnown && counter.firstAt < Infinity ? counter.firstAt : undefined,
    };
  }
}

function withMessage(event: StoredEvent | Match): StoredEvent {
  if ('message' in event) return event;
  const { read, ...head } = event;
  return { ...head, message: read() };
}

/** Every index below `length`, in an order whose every beginning is spread over the whole. */
function* evenlySpaced(length: number): Generator<number> {
  const given = new Set<number>();
  for (let parts = 2; given.size < length; parts *= 2) {
    for (let part = 1; part < parts; part += 2) {
      const index = Math.floor((length * part) / parts);
      if (!given.has(index)) yield index;
      given.add(index);
    }
  }
}

/** One of the same server, if either is. */
function nearer(segment: Segment, before?: Segment, after?: Segment): Segment | undefined {
  const distance = (other?: Segment): number =>
    other?.serverId === segment.serverId ? Math.abs(other.firstAt - segment.firstAt) : Infinity;
  return distance(after) < distance(before) ? after : (before ?? after);
}

async function startSearch(store: Store, query: LogQuery): Promise<Search> {
  const scanner = new Scanner(store, query);
  return new Search(scanner, await scanner.chooseSegments(), query);
}

/** Throws a UserError for a pattern that cannot be used. Not inside a transaction. */
export async function searchLogs(store: Store, query: LogQuery): Promise<LogPage> {
  const search = await startSearch(store, query);
  const [at = Infinity, seq = 0, serverId = query.serverIds?.[0] ?? 0] = query.cursor?.split('_').map(Number) ?? [];
  const { events, next, timedOut } = await search.find(BACK, { at, seq, serverId }, query.limit);
  const counted = query.countMs === undefined || timedOut ? undefined : await search.count(query.countMs);
  const spread = query.countMs === undefined ? undefined : { firstAt: counted?.firstAt, ...search.counter.finish() };
  return {
    events,
    nextCursor: next && next.at < Infinity ? cursorAfter(next) : undefined,
    total: sum(spread?.sources.map(({ count }) => count) ?? []),
    estimated: counted?.estimated || undefined,
    spread,
    searchedBackTo: timedOut ? next?.at : undefined,
    damaged: search.scanner.damaged || undefined,
    servers: search.scanner.servers,
  };
}

/** `center` and the matches nearest to it in time, half on each side, whatever the query's range. */
export async function searchAround(
  store: Store,
  center: StoredEvent,
  query: Omit<LogQuery, 'since' | 'until'>,
): Promise<LogPage> {
  const search = await startSearch(store, { ...query, ...ALL_TIME });
  const newer = await search.find(FORWARD, center, Math.floor((query.limit - 1) / 2));
  const older = await search.find(BACK, center, Math.ceil((query.limit - 1) / 2));
  const events = [...newer.events.reverse(), center, ...older.events];
  return {
    events,
    nextCursor: older.next && cursorAfter(older.next),
    hasNewer: newer.next !== undefined,
    total: events.length,
    searchedBackTo: older.timedOut ? older.next?.at : undefined,
    damaged: search.scanner.damaged || undefined,
    servers: search.scanner.servers,
  };
}

/** The servers from which nothing can be arriving, so that finding nothing is not read as good news. */
export function silentServers({ servers }: LogPage, now: number): SearchedServer[] {
  return [...servers.values()].filter(({ lastContactAt }) => now - (lastContactAt ?? 0) > CONTACT_BREAK_MS);
}
