import { expect, test } from 'vitest';
import { runCli } from '../support/cli.js';
import { setUpDaemon } from '../support/daemon.js';

const NO_BINARY = { NODE_OPTIONS: '--no-addons' };

test("where SQLite's binary cannot load, the backend says what it needs", async () => {
  const { code, stderr } = await runCli(['backend', '--port', '0'], { env: NO_BINARY });
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^Cannot load SQLite .*glibc 2\.29.*PostgreSQL.*\n$/)]);
});

test('and the forwarder delivers', async () => {
  const daemon = await setUpDaemon();
  Object.assign(daemon.env, NO_BINARY);
  await daemon.start();
  daemon.append(['INFO delivered']);
  await expect.poll(daemon.stored).toEqual(['INFO delivered']);
});
