import { CamelCasePlugin, Kysely, sql } from 'kysely';
import { createCoreTables } from '../../src/backend/store/migrations/1-core.js';
import { createAlertTables } from '../../src/backend/store/migrations/2-alerts.js';
import { createChatTables } from '../../src/backend/store/migrations/3-chat.js';
import { postgresDialect } from '../../src/backend/store/postgres.js';
import { sqliteDialect } from '../../src/backend/store/sqlite.js';
import { testStorage } from './backend.js';

/** A database with the schema of 0.1.0 and these rows, by table. Start a backend on what it returns. */
export async function releasedDatabase(tables: Record<string, object[]>) {
  const storage = await testStorage();
  const { dataDir, databaseUrl } = storage;
  const dialect = databaseUrl ? postgresDialect(databaseUrl) : sqliteDialect(dataDir);
  const db = new Kysely<never>({ dialect, plugins: [new CamelCasePlugin()] });
  for (const migration of [createCoreTables, createAlertTables, createChatTables]) {
    await migration(db, databaseUrl ? 'postgres' : 'sqlite');
  }
  await sql`create table schema_versions (version integer primary key)`.execute(db);
  await sql`insert into schema_versions values (1), (2), (3)`.execute(db);
  for (const [table, rows] of Object.entries(tables)) await db.insertInto(table).values(rows).execute();
  await db.destroy();
  return storage;
}
