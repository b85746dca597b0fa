import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { closeSqlite, openSqlite, PAGE_BYTES, sqliteFile } from '../../src/backend/store/sqlite.js';
import { ingestClient, startBackendProcess } from '../support/backend.js';
import { runCli } from '../support/cli.js';
import { zeroPages } from '../support/damage.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { noise } from '../support/noise.js';
import { MB } from '../support/quantities.js';
import { scratchFolder } from '../support/scratch.js';

const OVERFLOW = "name = 'blocks' and pagetype = 'overflow'";

type Database = ReturnType<typeof openSqlite>;

const pageWhere = (condition: string) => (database: Database) =>
  database.prepare(`select pageno from dbstat where ${condition}`).get().pageno;

/** Found by its bytes, since how much of a row its first page holds varies with the row's size. */
function endOfFilter(database: Database, file: string) {
  const { filter, counts } = database.prepare('select filter, counts from blocks order by id').get();
  const at = readFileSync(file).indexOf(Buffer.concat([filter.subarray(-1), Buffer.from(counts)]));
  return 1 + Math.floor(at / PAGE_BYTES);
}

test.each([
  ["the end of a block's filter", endOfFilter],
  ['the middle of a block', pageWhere(`${OVERFLOW} order by path limit 1 offset 20`)],
  [
    'the end of a block, which SQLite does not notice',
    pageWhere(`${OVERFLOW} and path like '%000+%' order by path desc`),
  ],
  ['rows of events', pageWhere("name = 'events' and pagetype = 'leaf' order by path limit 1 offset 1")],
])('with a zeroed page in %s, it alerts, the rest works, and a repair ends it', async (_, findPage) => {
  const discord = await startDiscord();
  const env = { SERVER_DOCTOR_DATA_DIR: scratchFolder(), SERVER_DOCTOR_DISCORD_API_URL: discord.apiUrl };
  let backend = await startBackendProcess([], env);
  const search = (word: string) => backend.api('GET', `/api/servers/shop-api/logs?q=${word}&limit=10000`);
  const health = () => backend.api('GET', '/healthz');
  const first = await backend.register();
  for (let batch = 0; batch < 4; batch++) await first.logs(noise(MB / 2, 'old-words'));
  await first.logs(noise(50_000, 'old-words'));
  const sent = (await search('old-words')).body.events.length;
  await backend.stop();

  const file = sqliteFile(env.SERVER_DOCTOR_DATA_DIR);
  const database = openSqlite(file);
  const pageno = findPage(database, file);
  closeSqlite(database);
  zeroPages(file, [pageno]);

  backend = await startBackendProcess(['--max-size', '6MB'], env);
  const server = ingestClient(backend.url, first.name, first.token, {
    headers: { 'x-discord-webhook-url': webhookUrl() },
  });
  await server.logs([{}]);
  const partial = await search('old-words');
  expect([partial.status, partial.body.damaged]).toEqual([200, true]);
  expect(partial.body.events.length).toBeGreaterThan(sent / 3);
  expect(await health()).toMatchObject({ status: 503, body: { message: expect.stringContaining('repair') } });
  await expect.poll(() => discord.messages[0]?.text).toContain('database is damaged');

  for (let batch = 0; batch < 20; batch++) await server.logs(noise(MB / 2, `new-${batch}`));
  const size = async () =>
    Number(/^server_doctor_store_bytes (\d+)/m.exec((await backend.api('GET', '/metrics')).body)?.[1]);
  await backend.waitFor(/Deleting the oldest data early/);
  await expect.poll(size).toBeLessThan(6 * MB);
  expect((await runCli(['repair'], { env })).stderr).toContain('Stop it first');
  await backend.stop();

  expect(await runCli(['repair'], { env })).toMatchObject({ code: 0, stdout: expect.stringContaining('Rebuilt') });
  backend = await startBackendProcess([], env);
  expect((await search('old-words')).body.damaged).toBeUndefined();
  expect((await search('new-19')).body.events).toHaveLength(noise(MB / 2).length);
  expect((await health()).body).toEqual({ status: 'ok' });
});
