import { type Kysely, sql } from 'kysely';
import { MINUTE_MS } from '../../../common/time.js';
import { mergeRoutes, pack, rollUp, unpack } from '../requests/rows.js';
import type { Database } from '../schema.js';

/** Not `MIDDLE_SPAN_MS`, since a migration must not change with it. */
const SPAN_MS = 5 * MINUTE_MS;

/** Adds up the stored minutes of requests, five at a time. */
export async function addFiveMinuteCounts(db: Kysely<Database>): Promise<void> {
  const minutes = db.selectFrom('requestCounts').where('spanMs', '=', MINUTE_MS);
  const start = sql<number>`start - start % ${sql.lit(SPAN_MS)}`.as('start');
  for (const key of await minutes.select(['serverId', 'kind', 'source', start]).distinct().execute()) {
    const rows = await minutes
      .selectAll()
      .where((eb) => eb.and({ serverId: key.serverId, kind: key.kind, source: key.source }))
      .where((eb) => eb.between('start', key.start, key.start + SPAN_MS - 1))
      .execute();
    const parts = rows.map((row) => ({ start: row.start, routes: unpack(row) }));
    const receivedAt = Math.max(...rows.map((row) => row.receivedAt));
    const packed = pack(mergeRoutes(rollUp(parts, SPAN_MS)));
    await db
      .insertInto('requestCounts')
      .values({ ...key, ...packed, spanMs: SPAN_MS, receivedAt })
      .execute();
  }
}
