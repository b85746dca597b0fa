import { type Kysely, sql } from 'kysely';
import type { Database } from '../schema.js';
import type { Dialect } from '../store.js';
import { generatedId, required } from './columns.js';

export async function createUpkeepTables(db: Kysely<Database>, dialect: Dialect): Promise<void> {
  await db.schema
    .createTable('backendTroubles')
    .$call(generatedId(dialect))
    .addColumn('kind', 'text', required)
    .addColumn('startedAt', 'bigint', required)
    .addColumn('endedAt', 'bigint')
    .addColumn('message', 'text', required)
    .execute();
  await db.schema
    .createTable('clockRuns')
    .$call(generatedId(dialect))
    .addColumn('startedAt', 'bigint', required)
    .addColumn('durationMs', 'bigint', required)
    .execute();
  // Stored data keeps its age: all time up to the latest arrival counts as having passed.
  await sql`insert into clock_runs (started_at, duration_ms)
    select 0, last_contact_at from servers where last_contact_at is not null order by 2 desc limit 1`.execute(db);
}
