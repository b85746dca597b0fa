import { CamelCasePlugin, Kysely, sql } from 'kysely';
import { expect, test } from 'vitest';
import { createCoreTables } from '../../../src/backend/store/migrations/1-core.js';
import { createAlertTables } from '../../../src/backend/store/migrations/2-alerts.js';
import { createChatTables } from '../../../src/backend/store/migrations/3-chat.js';
import { postgresDialect } from '../../../src/backend/store/postgres.js';
import type { Database } from '../../../src/backend/store/schema.js';
import { sqliteDialect } from '../../../src/backend/store/sqlite.js';
import { testStorage } from '../../support/backend.js';
import { webhookUrl } from '../../support/discord.js';
import { SECOND } from '../../support/quantities.js';
import { START, startOutbox } from './outbox-rig.js';

test('the alerts that wait in a database of 0.1.0 are delivered, and those that it sent are not', async () => {
  const storage = await testStorage();
  const { dataDir, databaseUrl } = storage;
  const dialect = databaseUrl ? postgresDialect(databaseUrl) : sqliteDialect(dataDir);
  const db = new Kysely<Database & { alertOutbox: object }>({ dialect, plugins: [new CamelCasePlugin()] });
  for (const migration of [createCoreTables, createAlertTables, createChatTables]) {
    await migration(db, databaseUrl ? 'postgres' : 'sqlite');
  }
  await sql`create table schema_versions (version integer primary key)`.execute(db);
  await sql`insert into schema_versions values (1), (2), (3)`.execute(db);
  const server = { name: 'shop-api', tokenHash: 'x', demo: 0, createdAt: START, webhook: webhookUrl() };
  await db.insertInto('servers').values(server).execute();
  const row = (notice: object, sentAt: number | null = null) => ({
    serverId: 1,
    notice: JSON.stringify({ kind: 'disk', key: 'disk /', phase: 'start', detail: '', since: START, ...notice }),
    aboutLogs: 0,
    createdAt: START,
    dueAt: START,
    sentAt,
  });
  const rows = [
    row({ key: 'silence', headline: 'has gone silent' }, START),
    row({ headline: 'has disk `/` at 95%' }),
    row({ phase: 'recovery', headline: 'has disk `/` back at 50%' }),
    row({ kind: 'health', key: 'health api', headline: 'is down', detail: `Failing since <t:${START / 1000}:T>.` }),
  ];
  await db.insertInto('alertOutbox').values(rows).execute();
  await db.destroy();

  const { mocks, pass } = await startOutbox(storage);
  await pass(5 * SECOND);
  expect(mocks.discord.messages).toMatchObject([{ content: '🔴 **shop-api**: is down (and 2 more)' }]);
  const [{ text }] = mocks.discord.messages;
  expect(text).toContain('Failing since 2027-01-05 03:00:05 UTC.');
  expect(text).toContain('⚪ **shop-api**: has disk `/` at 95% (earlier, no longer so)');
  expect(text).not.toContain('silent');
});
