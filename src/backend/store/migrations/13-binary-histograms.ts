import { type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';

/** From base64 to bytes, which a report reads in two thirds of the time. */
export async function decodeHistograms(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  if (dialect === 'postgres') {
    await sql`alter table request_counts alter histograms type bytea using decode(histograms, 'base64')`.execute(db);
    return;
  }
  // SQLite has no function for base64, and keeps bytes as they are in a column of any type.
  for (let after = 0; ; ) {
    const { rows } = await sql<{ id: number; histograms: string }>`select rowid as id, histograms from request_counts
      where rowid > ${after} order by rowid limit 100`.execute(db);
    if (rows.length === 0) return;
    for (const { id, histograms } of rows) {
      await sql`update request_counts set histograms = ${Buffer.from(histograms, 'base64')} where rowid = ${id}`.execute(
        db,
      );
      after = id;
    }
  }
}
