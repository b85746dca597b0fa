import { copyFileSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findBackend } from '../../src/cli/backend-connection.js';
import { readBackendFlags } from '../../src/cli/backend-flags.js';
import { apiClient, ingestClient, startBackendProcess } from '../support/backend.js';
import { runCli, startCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';

const tokenIn = (output: string) => /sd_\w+/.exec(output)?.[0] as string;

test('with no flags, register and token work beside the backend, and no token is kept or logged in the clear', async () => {
  const env = { HOME: scratchFolder() };
  const run = (...args: string[]) => runCli(args, { env });
  expect(await run('register', 'shop-api')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('No backend is running'),
  });
  const backend = startCli(['backend', '--port', '0'], { env });
  const url = (await backend.waitFor(/listening on (http:\/\/127\.0\.0\.1:\d+)[\s\S]*register NAME/))[1] as string;

  const ingestToken = tokenIn((await run('register', 'shop-api')).stdout);
  await ingestClient(url, 'shop-api', ingestToken).logs([{}]);
  expect((await run('server', 'list')).stdout).toMatch(/shop-api +(just now|.* ago)$/m);
  const created = (await run('token', 'create', '--name', 'laptop')).stdout;
  const readToken = tokenIn(created);
  expect(created).toContain(`${url}/mcp --header "Authorization: Bearer ${readToken}"`);
  const read = () => apiClient(url, readToken)('GET', '/api/servers/shop-api/logs');
  expect((await read()).body.total).toBe(1);

  const dataDir = join(env.HOME, '.local/state/server-doctor-backend');
  expect(statSync(dataDir).mode & 0o777).toBe(0o700);
  for (const file of readdirSync(dataDir).map((name) => join(dataDir, name))) {
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(readFileSync(file, 'latin1')).not.toMatch(new RegExp(`${ingestToken}|${readToken}`));
  }

  const [, id] = /(\w+) +read-only .* laptop/.exec((await run('token', 'list')).stdout) ?? [];
  await run('token', 'revoke', id as string);
  expect((await read()).status).toBe(401);
  expect(await backend.stop()).toMatchObject({ code: 0, output: expect.not.stringContaining('sd_admin') });
});

test('takes its servers and admin token from the environment, and forgets the old ones when they change', async () => {
  const variables = (version: string) => ({
    SERVER_DOCTOR_ADMIN_TOKEN: `long-admin-token-${version}`,
    SERVER_DOCTOR_SERVERS: `shop-api:shop-${version}, worker:worker:token,`,
  });
  const first = await startBackendProcess([], variables('one'));
  await ingestClient(first.url, 'shop-api', 'shop-one').logs([{}]);
  await first.stop('SIGKILL');

  const { url, env } = await startBackendProcess([], { ...first.env, ...variables('two') });
  const read = (token: string) => apiClient(url, token)('GET', '/api/servers/shop-api/logs');
  expect((await read('long-admin-token-two')).body.total).toBe(1);
  for (const token of ['long-admin-token-one', first.adminToken]) expect((await read(token)).status).toBe(401);
  expect((await ingestClient(url, 'shop-api', 'shop-one').post('logs', [])).status).toBe(401);

  const remote = { SERVER_DOCTOR_URL: `${url}/`, SERVER_DOCTOR_TOKEN: 'long-admin-token-two' };
  await runCli(['server', 'rotate', 'worker', '--token', 'chosen'], { env: remote });
  expect((await ingestClient(url, 'worker', 'chosen').logs([{}])).acceptedCount).toBe(1);
  const removed = await runCli(['server', 'remove', 'worker', '--data-dir', env.SERVER_DOCTOR_DATA_DIR]);
  expect(removed.stdout).toContain('Removed worker');
});

test('a port or a SQLite folder in use is one message, and leaves the running backend as it was', async () => {
  const { url, env, api } = await startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: scratchFolder() });
  const sameFolder = await runCli(['backend'], { env: { ...env, SERVER_DOCTOR_ADMIN_TOKEN: 'another-admin-token' } });
  expect(sameFolder).toMatchObject({ code: 1, stderr: expect.stringContaining(`in use by the backend at ${url}`) });
  const second = await runCli(['backend', '--port', new URL(url).port]);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/^Port \d+ .* in use.*--port\.\n$/) });
  expect((await api('GET', '/api/tokens')).status).toBe(200);
  expect((await runCli(['token', 'list'], { env })).code).toBe(0);
});

test('a backup taken during ingest restores whole batches, with their counts and tokens', async () => {
  const sqlite = (dataDir: string) => startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: dataDir });
  const backend = await sqlite(scratchFolder());
  const server = await backend.register();
  const send = () => server.logs(Array.from({ length: 10 }, () => ({})));
  await send();
  const file = join(scratchFolder(), 'backup.db');
  const backup = startCli(['backup', file], { env: backend.env });
  while (backup.child.exitCode === null) await send();
  expect((await backup.exited).code).toBe(0);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  expect(await runCli(['backup', file], { env: backend.env })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('already exists'),
  });

  const dataDir = scratchFolder();
  copyFileSync(file, join(dataDir, 'server-doctor.db'));
  const restored = await sqlite(dataDir);
  await ingestClient(restored.url, 'shop-api', server.token).logs([{}]);
  const { total, tail } = (await restored.api('GET', '/api/servers/shop-api/logs')).body;
  expect([total > 10, total % 10, tail]).toEqual([true, 1, total]);
});

test('a flag beats its variable, an empty variable is unset, and false is false', () => {
  const env = {
    SERVER_DOCTOR_PORT: '1',
    SERVER_DOCTOR_PUBLIC_URL: '',
    SERVER_DOCTOR_CHAT: 'False',
    SERVER_DOCTOR_ALLOWED_HOST: 'A.lan:80, b',
  };
  expect(readBackendFlags({ port: '2', retention: '2d', allowedOrigin: ['https://a.example/'] }, env)).toEqual({
    port: 2,
    chat: false,
    retentionMs: 2 * 86_400_000,
    allowedHosts: ['a.lan', 'b'],
    allowedOrigins: ['https://a.example'],
  });
});

test('reports every wrong setting at once, and quotes no secret', async () => {
  const env = { SERVER_DOCTOR_SERVERS: 'hunter2', SERVER_DOCTOR_DATABASE_URL: 'mysql://me:hunter2@db' };
  const { code, stderr } = await runCli(['backend', '--port', 'http', '--retention', '14'], { env });
  expect(code).toBe(2);
  expect(stderr.match(/^\S+/gm)).toEqual([
    '--port',
    'SERVER_DOCTOR_DATABASE_URL',
    'SERVER_DOCTOR_SERVERS',
    '--retention',
  ]);
  expect(stderr).not.toContain('hunter2');
});

test("a client keeps this machine's admin token to this machine, and any token off the open internet", () => {
  const dataDir = scratchFolder({ 'admin-token': 'local\n' });
  const find = (SERVER_DOCTOR_URL: string) => findBackend({ dataDir }, { SERVER_DOCTOR_URL });
  expect(find('http://localhost:8080/mcp')).toEqual({ url: 'http://localhost:8080', token: 'local' });
  expect(() => find('https://doctor.example.com')).toThrow('Set SERVER_DOCTOR_TOKEN');
  expect(() => find('http://doctor.example.com')).toThrow('unencrypted');
});
