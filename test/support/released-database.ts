import { Kysely, sql } from 'kysely';
import { createCoreTables } from '../../src/backend/store/migrations/1-core.js';
import { createAlertTables } from '../../src/backend/store/migrations/2-alerts.js';
import { createChatTables } from '../../src/backend/store/migrations/3-chat.js';
import { postgresConfig } from '../../src/backend/store/postgres.js';
import { sqliteConfig } from '../../src/backend/store/sqlite.js';
import { testStorage } from './backend.js';

/** A database with the schema of 0.1.0 and these rows, by table. Start a backend on what it returns. */
export async function releasedDatabase(tables: Record<string, object[]>) {
  const storage = await testStorage();
  const { dataDir, databaseUrl } = storage;
  const config = databaseUrl ? postgresConfig(databaseUrl) : sqliteConfig(dataDir);
  const db = new Kysely<never>(config);
  for (const migration of [createCoreTables, createAlertTables, createChatTables]) {
    await migration(db, databaseUrl ? 'postgres' : 'sqlite');
  }
  await sql`create table schema_versions (version integer primary key)`.execute(db);
  await sql`insert into schema_versions values (1), (2), (3)`.execute(db);
  for (const [table, rows] of Object.entries(tables)) await db.insertInto(table).values(rows).execute();
  await db.destroy();
  return storage;
}
