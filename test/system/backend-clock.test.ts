import { execFileSync } from 'node:child_process';
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/backend/store/store.js';
import { startBackendProcess } from '../support/backend.js';
import { noise } from '../support/noise.js';
import { DAY, MB } from '../support/quantities.js';
import { scratchFolder } from '../support/scratch.js';

/** Debian's libfaketime, which reads the wall clock's offset from a file at every call. */
function fakeClock() {
  const file = join(scratchFolder(), 'offset');
  const set = (offset: string) => {
    writeFileSync(`${file}.new`, offset);
    renameSync(`${file}.new`, file);
  };
  set('+0');
  const env = {
    LD_PRELOAD: execFileSync('faketime', ['-m', '-f', '+0', 'printenv', 'LD_PRELOAD'], { encoding: 'utf8' }).trim(),
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: '1',
    FAKETIME_DONT_FAKE_MONOTONIC: '1',
    SERVER_DOCTOR_DATA_DIR: scratchFolder(),
  };
  return { env, set };
}

type Backend = Awaited<ReturnType<typeof startBackendProcess>>;

/** Each round of retention forgets the servers that were removed, so two of those span a whole round. */
async function waitForTwoRounds(backend: Backend) {
  const { db } = await openStore({ dataDir: backend.env.SERVER_DOCTOR_DATA_DIR });
  onTestFinished(() => db.destroy());
  for (const name of ['first', 'second']) {
    await backend.register(name);
    await backend.api('DELETE', `/api/servers/${name}`);
    await expect.poll(() => db.selectFrom('removedServers').selectAll().execute()).toEqual([]);
  }
}

test('a clock 30 days fast deletes nothing, whether it jumps or starts so', async () => {
  const clock = fakeClock();
  const stored = async ({ api }: Backend) => (await api('GET', '/api/servers/shop-api/logs?since=0')).body.total;
  const first = await startBackendProcess([], clock.env);
  await (await first.register()).logs([{ message: 'one' }, { message: 'two' }]);
  clock.set('+30d');
  await waitForTwoRounds(first);
  expect(await stored(first)).toBe(2);
  await first.stop();

  const second = await startBackendProcess([], clock.env);
  await second.register('late');
  const { servers } = (await second.api('GET', '/api/servers')).body;
  expect(Math.max(...servers.map(({ createdAt }: { createdAt: number }) => createdAt))).toBeGreaterThan(
    Date.now() + 29 * DAY,
  );
  await waitForTwoRounds(second);
  clock.set('+0');
  expect(await stored(second)).toBe(2);
});

test('after kill -9 under a fast clock, the next start keeps to its size', async () => {
  const clock = fakeClock();
  clock.set('+9h');
  const killed = await startBackendProcess([], clock.env);
  await waitForTwoRounds(killed);
  await killed.stop('SIGKILL');

  const backend = await startBackendProcess(['--max-size', '10MB'], {
    SERVER_DOCTOR_DATA_DIR: clock.env.SERVER_DOCTOR_DATA_DIR,
  });
  const server = await backend.register();
  for (let batch = 0; batch < 8; batch++) await server.logs(noise(3 * MB));
  await backend.waitFor(/Deleting the oldest data early/);
  const size = async () =>
    Number(/^server_doctor_store_bytes (\d+)/m.exec((await backend.api('GET', '/metrics')).body)?.[1]);
  await expect.poll(size).toBeLessThan(10 * MB);
});
