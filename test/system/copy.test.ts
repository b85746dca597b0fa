import { randomBytes } from 'node:crypto';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { openStore, type StoreLocation } from '../../src/backend/store/store.js';
import { apiClient, ingestClient, startBackendProcess } from '../support/backend.js';
import { runCli } from '../support/cli.js';
import { webhookUrl } from '../support/discord.js';
import { startPostgres } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

async function startWithData() {
  const location = { dataDir: scratchFolder(), databaseUrl: (await startPostgres()).url };
  const backend = await startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: location.dataDir });
  const server = await backend.register();
  await server.logs([{ level: 'ERROR', message: 'Started App in 2 seconds, "한글" \\ \0 😀' }]);
  for (let batch = 0; batch < 3; batch++) {
    await server.logs(
      Array.from({ length: 3000 }, (_, n) => ({
        eventId: `${batch}-${n}`,
        message: randomBytes(375).toString('base64'),
      })),
    );
  }
  await server.metrics({ cpuUsage: 1 / 3, disks: [{ mount: '/', usedBytes: 5e12, totalBytes: 6e12 }] });
  await server.health();
  await server.heartbeat();
  await server.post('health', { ts: 1 }, { 'x-discord-webhook-url': webhookUrl() });
  const copy = () => runCli(['copy', '--data-dir', location.dataDir, '--database-url', location.databaseUrl]);
  /** The database refuses a late block, which stops the copy at a known place. */
  const interruptedCopy = async () => {
    const { db } = await openStore(location);
    await sql`alter table blocks add constraint trap check (last_seq < 8000)`.execute(db);
    expect(await copy()).toMatchObject({ code: 1, stderr: expect.stringContaining('Run the same command again') });
    await sql`alter table blocks drop constraint trap`.execute(db);
    await db.destroy();
  };
  return { location, backend, server, copy, interruptedCopy };
}

const toText = (row: object) =>
  JSON.stringify(
    Object.entries(row).map(([name, value]) => [
      name,
      value instanceof Uint8Array ? Buffer.from(value).toString('hex') : value,
    ]),
  );

async function expectEqualStores({ dataDir, databaseUrl }: StoreLocation) {
  const [source, target] = await Promise.all([openStore({ dataDir }), openStore({ dataDir, databaseUrl })]);
  const tables = (await source.db.introspection.getTables()).filter(({ name }) => !/copy_progress|leases/.test(name));
  expect(tables.length).toBeGreaterThan(15);
  for (const { name } of tables) {
    const dump = async ({ db }: typeof source) =>
      (await sql`select * from ${sql.table(name)}`.execute(db)).rows.map(toText).sort();
    expect(await dump(target), name).toEqual(await dump(source));
  }
  await Promise.all([source.db.destroy(), target.db.destroy()]);
}

test('copies every table, goes on after an interruption, and keeps tokens and ids working', async () => {
  const { location, backend, server, copy, interruptedCopy } = await startWithData();
  const readToken = (await backend.api('POST', '/api/tokens', {})).body.token;
  expect(await copy()).toMatchObject({ code: 1, stderr: expect.stringContaining('Stop it first') });
  await backend.stop();

  await interruptedCopy();
  const early = await runCli(['backend', '--port', '0', '--database-url', location.databaseUrl]);
  expect(early).toMatchObject({ code: 1, stderr: expect.stringContaining('unfinished') });
  const resumed = await copy();
  expect(resumed).toMatchObject({ code: 0, stderr: expect.stringMatching(/\[#+\] 100%/) });
  expect(Number(/(\d+)%/.exec(resumed.stderr)?.[1])).toBeGreaterThan(10);
  expect((await copy()).code).toBe(0);
  await expectEqualStores(location);

  const moved = await startBackendProcess([], { SERVER_DOCTOR_DATABASE_URL: location.databaseUrl });
  const batch = [{ eventId: '0-0' }, { eventId: 'new' }];
  expect((await ingestClient(moved.url, 'shop-api', server.token).logs(batch)).acceptedCount).toBe(1);
  expect((await apiClient(moved.url, readToken)('GET', '/api/servers/shop-api/logs')).body.total).toBe(9002);
  expect((await apiClient(moved.url, backend.adminToken)('POST', '/api/servers', { serverName: 'next' })).status).toBe(
    200,
  );
});

test('starts over if the source changed meanwhile, and never writes over a database in use', async () => {
  const { location, backend, copy, interruptedCopy } = await startWithData();
  const addServer = async (dataDir: string) => {
    const another = await startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: dataDir });
    await (await another.register('another')).logs([{}]);
    await another.stop();
    return dataDir;
  };
  await backend.stop();
  await interruptedCopy();
  await addServer(location.dataDir);
  expect((await copy()).code).toBe(0);

  const second = await runCli([
    'copy',
    '--data-dir',
    await addServer(scratchFolder()),
    '--database-url',
    location.databaseUrl,
  ]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringContaining('already has servers') });
  await expectEqualStores(location);
});
