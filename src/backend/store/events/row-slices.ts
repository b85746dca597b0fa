// Rows have no filter and no index on time. A search reads them in slices of `seq`, which this file finds.
import { type RawBuilder, sql } from 'kysely';
import { MINUTE_MS } from '../../../common/time.js';
import type { Store } from '../store.js';
import type { Extent } from './tables.js';

const SLICE_ROWS = 5000;
const USUAL_ROW_BYTES = 200;

/** The rows of one server that a search has to consider. */
export interface RowRange {
  serverId: number;
  firstSeq: number;
  lastSeq: number;
  /** A block with a higher id has been sealed from them since. */
  lastBlockId: number;
}

export interface RowSlice extends Extent {
  serverId: number;
  blockId?: undefined;
  counts?: undefined;
  /** Both are rough. */
  count: number;
  textBytes: number;
}

export const isShort = ({ firstSeq, lastSeq }: RowRange): boolean => lastSeq - firstSeq < 2 * SLICE_ROWS;

/** Lets the database drop most rows that cannot match. */
export function rowCondition(
  { dialect }: Store,
  { severity, fingerprints, phrase }: { severity: number; fingerprints?: string[]; phrase?: string },
): RawBuilder<boolean> {
  const conditions = [sql`severity >= ${severity}`];
  if (fingerprints) conditions.push(sql`fingerprint in (${sql.join(['', ...fingerprints])})`);
  if (phrase) {
    // The C collation folds ASCII letters only, as SQLite does, and is several times faster than a locale's.
    const like = dialect === 'sqlite' ? sql`like` : sql`collate "C" ilike`;
    // A row of release 0.1 may hold other characters decomposed or escaped.
    const spellings = new Set(/^[\0-\x7f]*$/.test(phrase) ? [phrase] : [phrase, phrase.normalize('NFD'), '\\u']);
    const tests = [...spellings].map(
      (spelling) => sql`message ${like} ${`%${spelling.replace(/[\\%_]/g, '\\$&')}%`} escape '\\'`,
    );
    conditions.push(sql`(${sql.join(tests, sql` or `)})`);
  }
  return sql.join(conditions, sql` and `).$castTo<boolean>();
}

/** For short ranges: one scan finds where their rows meet `condition`. For a rare phrase, that is mostly nowhere. */
export async function sliceByScanning(
  { db }: Store,
  ranges: RowRange[],
  condition: RawBuilder<boolean>,
): Promise<RowSlice[]> {
  const values = ranges.map(({ serverId, firstSeq, lastSeq, lastBlockId }) => {
    const numbers = [serverId, firstSeq, lastSeq, lastBlockId].map((number) => sql`cast(${number} as bigint)`);
    return sql`(${sql.join(numbers)})`;
  });
  const { rows } = await sql<Extent & { serverId: number }>`
    with ranges (server, from_seq, to_seq, last_block) as (values ${sql.join(values)})
    select server_id, min(seq) as first_seq, max(seq) as last_seq, min(at) as first_at, max(at) as last_at,
      min(received_at) as first_received_at, max(received_at) as last_received_at
      from ranges cross join events where server_id = server and seq between from_seq and to_seq and ${condition}
      group by server_id
    union all select server_id, first_seq, last_seq, first_at, last_at, first_received_at, last_received_at
      from ranges cross join blocks where server_id = server and id > last_block`.execute(db);
  return ranges.flatMap((range) =>
    toSlices(
      range,
      rows.filter(({ serverId }) => serverId === range.serverId),
    ),
  );
}

/** For a long range, as just after an upgrade: the counts by minute stand in for an index on time. */
export async function sliceByCounts({ db }: Store, range: RowRange): Promise<RowSlice[]> {
  const { rows } = await sql<Extent>`select min(first_seq) as first_seq, max(last_seq) as last_seq,
    min(first_at) as first_at, max(last_at) as last_at, min(received_minute) as first_received_at,
    max(received_minute) + ${sql.lit(MINUTE_MS)} as last_received_at
    from level_minutes where server_id = ${range.serverId} and last_seq >= ${range.firstSeq}
    group by first_seq / ${sql.lit(SLICE_ROWS)}, last_seq / ${sql.lit(SLICE_ROWS)}`.execute(db);
  return toSlices(range, rows);
}

/** `stretches` may overlap, and the slices do not. */
function toSlices(range: RowRange, stretches: Extent[]): RowSlice[] {
  const slices = new Map<number, RowSlice>();
  for (const stretch of stretches) {
    const last = Math.min(stretch.lastSeq, range.lastSeq);
    for (let firstSeq = Math.max(stretch.firstSeq, range.firstSeq); firstSeq <= last; ) {
      const index = Math.floor(firstSeq / SLICE_ROWS);
      const lastSeq = Math.min((index + 1) * SLICE_ROWS - 1, last);
      const extent = joinExtents({ ...stretch, firstSeq, lastSeq }, slices.get(index));
      const count = extent.lastSeq - extent.firstSeq + 1;
      slices.set(index, { ...extent, serverId: range.serverId, count, textBytes: count * USUAL_ROW_BYTES });
      firstSeq = lastSeq + 1;
    }
  }
  return [...slices.values()];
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
