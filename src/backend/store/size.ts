import { sql } from 'kysely';
import type { Store } from './store.js';

/** A sample, check or count, with its index entries. */
export const SMALL_ROW_BYTES = 250;

/** 4 MB. */
const PAGES_PER_STEP = 512;

export interface StoreSize {
  /** What the rows take. */
  usedBytes: number;
  /** With the room that deleted rows left for new ones. SQLite only. */
  fileBytes?: number;
}

export async function measure({ db, dialect }: Store): Promise<StoreSize> {
  // PostgreSQL's files do not shrink when rows are deleted, so their size would call for deleting ever more.
  const query =
    dialect === 'sqlite'
      ? sql<StoreSize>`select (page_count - freelist_count) * page_size as used_bytes, page_count * page_size as file_bytes
          from pragma_page_count, pragma_freelist_count, pragma_page_size`
      : sql<StoreSize>`select (select coalesce(sum(log_bytes), 0) from servers) + ${sql.lit(SMALL_ROW_BYTES)} * sum(n_live_tup) as used_bytes
          from pg_stat_user_tables where schemaname = current_schema() 
            and relname not in ('events', 'blocks', 'sealed_ids', 'sealed_id_ranges')`;
  return (await query.execute(db)).rows[0] ?? { usedBytes: 0 };
}

/** Gives a few of SQLite's free pages back to the file system. */
export async function shrinkFile({ db }: Store): Promise<void> {
  await sql.raw(`pragma incremental_vacuum(${PAGES_PER_STEP})`).execute(db);
  // Only a checkpoint cuts the file, and an idle backend may not make one for hours.
  await sql`pragma wal_checkpoint(passive)`.execute(db);
}
