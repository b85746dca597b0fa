import { randomBytes } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { Pruner } from '../../../src/backend/retention/pruner.js';
import { measure } from '../../../src/backend/store/size.js';
import { startTestBackend, type TestServer } from '../../support/backend.js';
import { noise } from '../../support/noise.js';
import { DAY, HOUR, MB } from '../../support/quantities.js';

const TABLES =
  'events metrics disks healthChecks probes lifecycle logGroups levelMinutes groupMinutes groupHours'.split(' ');

async function start() {
  const clock = {
    time: Date.UTC(2027, 0, 2, 12),
    /** As if the backend had run for so long. */
    async run(durationMs: number) {
      await store.db.insertInto('clockRuns').values({ startedAt: clock.time, durationMs }).execute();
      clock.time += durationMs;
    },
  };
  const backend = await startTestBackend({ now: () => clock.time });
  const { store } = backend.context;
  const rowCounts = async () => {
    const counts = new Set<number>();
    for (const table of TABLES) {
      counts.add((await sql`select 1 from ${sql.table(table)}`.execute(store.db)).rows.length);
    }
    return [...counts];
  };
  const limitedTo = (maxSizeBytes: number) =>
    new Pruner({ ...backend.context, options: { ...backend.context.options, maxSizeBytes } });
  const read = async (name: string) => (await backend.api('GET', `/api/servers/${name}/logs?since=0`)).body;
  return { clock, backend, store, pruner: new Pruner(backend.context), limitedTo, rowCounts, read };
}

/** One row in each of the tables. */
async function sendEverything(server: TestServer, word: string) {
  await server.logs([{ level: 'WARN', message: `Listening on port 80 for ${word}` }]);
  await server.metrics({ disks: [{ mount: '/', usedBytes: 1, totalBytes: 2 }] });
  await server.health({ name: word });
}

test('deletes from every table what arrived before the retention, and nothing later', async () => {
  const { clock, backend, pruner, rowCounts, read } = await start();
  const server = await backend.register();
  await sendEverything(server, 'alpha');
  await clock.run(14 * DAY - 1);
  await sendEverything(server, 'beta');
  await pruner.pruneByAge();
  expect(await rowCounts()).toEqual([2]);
  await clock.run(DAY);
  await pruner.pruneByAge();
  expect(await rowCounts()).toEqual([1]);
  expect((await read('shop-api')).events).toMatchObject([{ message: expect.stringContaining('beta') }]);
});

test.each([
  ['rows', 1000],
  ['a block', 100_000],
])('events that arrived under a fast clock, as %s, go with those that followed', async (_, bytes) => {
  const { clock, backend, pruner, read } = await start();
  const server = await backend.register();
  clock.time += 30 * DAY;
  await server.logs(noise(bytes));
  clock.time -= 30 * DAY;
  await server.logs([{ message: 'old' }]);
  await clock.run(13 * DAY);
  await server.logs([{ message: 'new' }]);
  const count = async () =>
    (await backend.api('GET', `/api/servers/shop-api/logs?since=0&until=${clock.time + 40 * DAY}`)).body.total;
  await pruner.pruneByAge();
  expect(await count()).toBe(bytes / 1000 + 2);
  await clock.run(2 * DAY);
  await pruner.pruneByAge();
  expect([await count(), (await read('shop-api')).events[0].message]).toEqual([1, 'new']);
});

test('a backend prunes by itself', async () => {
  const backend = await startTestBackend({ retentionMs: 500 });
  await sendEverything(await backend.register(), 'alpha');
  await expect.poll(async () => (await backend.api('GET', '/api/servers/shop-api/logs?since=0')).body.total).toBe(0);
});

test("deletes all of a removed server's rows, and none of another's", async () => {
  const { backend, pruner, rowCounts } = await start();
  await sendEverything(await backend.register('gone'), 'alpha');
  await sendEverything(await backend.register('kept'), 'alpha');
  await backend.api('DELETE', '/api/servers/gone');
  await pruner.pruneRemovedServers();
  expect(await rowCounts()).toEqual([1]);
});

test('over the size limit, the loudest server loses its oldest logs and the file shrinks', async () => {
  const { backend, store, limitedTo, read } = await start();
  await (await backend.register('quiet')).logs([{ message: 'oldest of all' }]);
  const loud = await backend.register('loud');
  await loud.metrics();
  for (let batch = 0; batch < 4; batch++) {
    await loud.logs(Array.from({ length: 3000 }, () => ({ message: randomBytes(600).toString('base64') })));
  }
  expect(await limitedTo(50 * MB).pruneBySize()).toBeUndefined();
  expect(await limitedTo(6 * MB).pruneBySize()).toBe(6 * MB);

  const { usedBytes } = await measure(store);
  const file = join(backend.context.options.dataDir, 'server-doctor.db');
  expect(store.dialect === 'sqlite' ? statSync(file).size : usedBytes).toBeLessThanOrEqual(6 * MB);
  expect(usedBytes).toBeGreaterThan(4 * MB);
  expect((await read('loud')).events[0].id).toBe(12_000);
  expect((await read('quiet')).total).toBe(1);
  expect(await store.db.selectFrom('metrics').select('at').execute()).toHaveLength(1);
});

test('when samples take the room, the oldest of them go and the few logs stay', async () => {
  const { clock, backend, store, limitedTo, read } = await start();
  const server = await backend.register();
  const disks = Array.from({ length: 50 }, (_, n) => ({
    mount: `/mnt/${n}`.padEnd(60, 'x'),
    usedBytes: 1,
    totalBytes: 2,
  }));
  await server.logs([{}]);
  for (let hour = 0; hour < 200; hour++) {
    await clock.run(HOUR);
    await server.metrics({ disks });
  }
  if (store.dialect === 'postgres') await sql`analyze`.execute(store.db);
  await server.logs([{}]);
  await limitedTo(2 * MB).pruneBySize();

  const times = (await store.db.selectFrom('metrics').select('at').orderBy('at', 'desc').execute()).map(({ at }) => at);
  expect(times.length).toBeLessThan(200);
  expect(times.length).toBeGreaterThan(10);
  expect(times).toEqual(times.map((_, index) => clock.time - index * HOUR));
  expect((await read('shop-api')).total).toBeGreaterThan(0);
});
