import { setImmediate as yieldToIo } from 'node:timers/promises';
import { type SelectQueryBuilder, sql } from 'kysely';
import { MAX_TOTAL } from '../../protocol/limits.js';
import { LEVELS, type Level } from '../../protocol/wire.js';
import type { EvidenceScope } from './evidence/scope.js';
import type { Database, Times } from './schema.js';
import { hasEventsDatedIn, type LogFilter, seqSlices } from './seq-slices.js';
import { countRows } from './sql-helpers.js';
import type { Store } from './store.js';

/** What a `cursor` must look like. */
export const CURSOR_PATTERN: RegExp = /^-?\d{1,16}_\d{1,16}$/;

/** A page stops short of its limit rather than hold more text than this. */
const MAX_PAGE_CHARACTERS = 16 * 1024 * 1024;

const FEW_MATCHES = 100;

export interface LogQuery {
  since: number;
  until: number;
  /** When no event is dated in the range, take those that arrived in it: the server's clock or zone may be behind. */
  orArrived?: boolean;
  /** This level and above. */
  level?: Level;
  /** Found anywhere in the message, whatever the case of its ASCII letters. */
  text?: string;
  fingerprint?: string;
  /** For live tail: only events with a higher `id`. */
  after?: number;
  /** An earlier page's `nextCursor`, or `cursorAfter` of the last event that was used. */
  cursor?: string;
  limit: number;
  /** Where counting stops; 0 skips it. */
  maxTotal?: number;
  signal?: AbortSignal;
}

export interface StoredEvent extends Times {
  /** Unique within its server, and rising in order of arrival. */
  id: number;
  level: Level;
  message: string;
  source?: string;
  /** The fingerprint of its group. */
  group?: string;
}

export interface LogPage {
  /** Newest first. */
  events: StoredEvent[];
  /** Of all pages. */
  total: number;
  nextCursor?: string;
  /** Pass it as `after` to get what has arrived since. */
  tail: number;
}

type Position = Pick<StoredEvent, 'at' | 'id'>;

const newestFirst = (a: Position, b: Position): number => b.at - a.at || b.id - a.id;

export function cursorAfter({ shiftMs }: EvidenceScope, { at, id }: Position): string {
  return `${at - shiftMs}_${id}`;
}

/** Scans only the stretches that the per-minute counts point to, a slice at a time, so that ingest goes on meanwhile. */
export async function searchLogs(scope: EvidenceScope, query: LogQuery): Promise<LogPage> {
  const { store, serverId, shiftMs } = scope;
  const { limit, maxTotal = MAX_TOTAL } = query;
  const range = { serverId, since: query.since - shiftMs, until: query.until - shiftMs };
  const server = await store.db.selectFrom('servers').select('lastSeq').where('id', '=', serverId).executeTakeFirst();
  const tail = server?.lastSeq ?? 0;
  const filter: LogFilter = {
    ...query,
    ...range,
    severity: LEVELS.indexOf(query.level ?? 'TRACE'),
    firstSeq: (query.after ?? 0) + 1,
    lastSeq: tail,
    byArrival: query.orArrived === true && shiftMs === 0 && !(await hasEventsDatedIn(store, range)),
  };
  const [at = Number.MAX_SAFE_INTEGER, id = 0] = query.cursor?.split('_').map(Number) ?? [];
  const cursor = { at, id };

  let total = 0;
  let newest: Position[] = [];
  for (const slice of await seqSlices(store, filter)) {
    // One more than a page shows whether there is a next one.
    const oldestWanted = newest[limit]?.at ?? Number.MIN_SAFE_INTEGER;
    const mayImprovePage = slice.lastAt > oldestWanted && slice.firstAt <= cursor.at;
    if (!mayImprovePage && total >= maxTotal) continue;
    await yieldToIo();
    query.signal?.throwIfAborted();

    const inSlice = matching(store, filter).where('seq', '>=', slice.firstSeq).where('seq', '<=', slice.lastSeq);
    // A rare word takes one scan this way, where counting and then sorting would take two.
    const few = await inSlice.select(['at', 'seq as id']).limit(FEW_MATCHES).execute();
    const isComplete = few.length < FEW_MATCHES;
    if (total < maxTotal) total += isComplete ? few.length : await countRows(inSlice);
    if (!mayImprovePage) continue;
    const found = isComplete
      ? few.filter((position) => newestFirst(position, cursor) > 0)
      : await inSlice
          .select(['at', 'seq as id'])
          .where('at', '>', oldestWanted)
          .where(sql<boolean>`(at, seq) < (${cursor.at}, ${cursor.id})`)
          .orderBy('at', 'desc')
          .orderBy('seq', 'desc')
          .limit(limit + 1)
          .execute();
    newest = [...newest, ...found].sort(newestFirst).slice(0, limit + 1);
  }

  const events = await readEvents(scope, newest.slice(0, limit));
  const last = events.at(-1);
  const nextCursor = last && last.id !== newest.at(-1)?.id ? cursorAfter(scope, last) : undefined;
  return { events, total: Math.min(total, maxTotal), nextCursor, tail };
}

function matching({ db, dialect }: Store, filter: LogFilter): SelectQueryBuilder<Database, 'events', object> {
  const time = filter.byArrival ? 'receivedAt' : 'at';
  let rows = db
    .selectFrom('events')
    .where('serverId', '=', filter.serverId)
    .where(time, '>=', filter.since)
    .where(time, '<=', filter.until);
  if (filter.severity > 0) rows = rows.where('severity', '>=', filter.severity);
  if (filter.fingerprint) rows = rows.where('fingerprint', '=', filter.fingerprint);
  if (filter.text) {
    const pattern = `%${filter.text.replace(/[\\%_]/g, '\\$&').replaceAll('\0', '\ufffd')}%`;
    // The C collation folds ASCII letters only, as SQLite does, and is several times faster than a locale's.
    const like = dialect === 'sqlite' ? sql`like` : sql`collate "C" ilike`;
    rows = rows.where(sql<boolean>`message ${like} ${pattern} escape '\\'`);
  }
  return rows;
}

async function readEvents(
  { store: { db }, serverId, shiftMs }: EvidenceScope,
  positions: Position[],
): Promise<StoredEvent[]> {
  const events: StoredEvent[] = [];
  let characters = 0;
  for (let start = 0; start < positions.length && characters < MAX_PAGE_CHARACTERS; start += 100) {
    const ids = positions.slice(start, start + 100).map(({ id }) => id);
    const rows = await db
      .selectFrom('events')
      .selectAll()
      .where('serverId', '=', serverId)
      .where('seq', 'in', ids)
      .orderBy('at', 'desc')
      .orderBy('seq', 'desc')
      .execute();
    for (const { seq, ts, at, receivedAt, severity, message, source, fingerprint } of rows) {
      const level = LEVELS[severity] as Level;
      events.push({
        id: seq,
        ts,
        at: at + shiftMs,
        receivedAt,
        level,
        message,
        source: source ?? undefined,
        group: fingerprint ?? undefined,
      });
      characters += message.length;
    }
  }
  return events;
}
