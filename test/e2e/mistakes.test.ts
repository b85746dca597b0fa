import { spawnSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startTestBackend } from '../support/backend.js';
import { EXECUTABLE, runCli } from '../support/cli.js';
import { freePort, serve } from '../support/http.js';
import { scratchFolder } from '../support/scratch.js';

// Each mistake gets exactly one message, which names its cause and then its fix.

type Backend = { url: string; token: string };

async function workingSetup() {
  const backend = await startTestBackend();
  return { url: backend.url, token: (await backend.register()).token };
}

function project(backend: Backend, mistake: object = {}) {
  const config = { server: 'shop-api', backend, stateDir: '.', logs: [{ path: 'app.log' }], ...mistake };
  return scratchFolder({ 'forwarder.yml': JSON.stringify(config, null, 2), 'app.log': 'started\n' });
}

const failuresIn = (stdout: string) => stdout.split('\n').filter((line) => line.startsWith('FAIL'));
const nobodyListens = async () => `http://127.0.0.1:${await freePort()}`;
const answering = (status: number, body = '') => serve((_, response) => response.writeHead(status).end(body));

test.each<[string, (backend: Backend) => object | Promise<object>, RegExp]>([
  ['a wrong token', ({ url }) => ({ backend: { url, token: 'wrong' } }), /token was refused.*; set backend.token/],
  [
    'a backend that is not running',
    async ({ token }) => ({ backend: { url: await nobodyListens(), token } }),
    /connection refused.*; start the backend/,
  ],
  [
    "the app's URL in place of the backend's",
    async ({ token }) => ({ backend: { url: await answering(200, '<html>'), token } }),
    /not the backend; check backend.url/,
  ],
  [
    'https for a backend that has none',
    ({ url, token }) => ({ backend: { url: url.replace('http', 'https'), token } }),
    /does not speak HTTPS; check the scheme/,
  ],
  ['a glob with no match', () => ({ logs: [{ path: 'logs/*.log' }] }), /no file matches.*check the path/],
  ['a folder in place of a log', () => ({ logs: [{ path: '.' }] }), /a folder, not a file; name its logs/],
  ['a state folder that cannot be made', () => ({ stateDir: 'app.log/state' }), /cannot write here.*; set stateDir/],
  ['a wrong health path', async () => ({ health: [{ url: await answering(404) }] }), /HTTP 404; correct the probe's/],
  [
    "Actuator's metrics not exposed",
    async () => ({ metrics: { actuatorUrl: await answering(404) } }),
    /HTTP 404; .*exposure.include/,
  ],
  [
    "a channel's link in place of its webhook",
    () => ({ discordWebhookUrl: 'https://discord.com/channels/1/2' }),
    /not of the form .*; copy it from/,
  ],
])('check on %s', async (_, mistake, message) => {
  const backend = await workingSetup();
  const { code, stdout } = await runCli(['check'], { cwd: project(backend, await mistake(backend)) });
  expect(failuresIn(stdout)).toEqual([expect.stringMatching(message)]);
  expect(code).toBe(1);
});

test('check on a log that this user may not read', async ({ skip }) => {
  const cwd = project({ url: await nobodyListens(), token: 'a-token' });
  chmodSync(cwd, 0o777);
  chmodSync(join(cwd, 'app.log'), 0o000);
  // Root may read anything, so root runs it as nobody.
  const user = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : {};
  const run = (...args: string[]) =>
    spawnSync(process.execPath, [EXECUTABLE, ...args], { cwd, env: {}, encoding: 'utf8', ...user });
  skip(run('--version').status !== 0, 'the checkout is closed to other users');

  expect(failuresIn(run('check').stdout).filter((line) => line.includes('app.log'))).toEqual([
    expect.stringMatching(/permission denied.*; let uid \d+ read this file/),
  ]);
});

test.each<[string, object, RegExp]>([
  ['a misspelt key', { helth: [] }, /forwarder.yml:\d+: helth: unknown key; did you mean health\?/],
  [
    'a variable that is not set',
    { backend: { url: 'https://doctor.example.com', token: '${MCP_TOKEN}' } },
    /MCP_TOKEN is not set; set it/,
  ],
])('starting with %s', async (_, mistake, message) => {
  const { code, stderr } = await runCli([], {
    cwd: project({ url: await nobodyListens(), token: 'a-token' }, mistake),
  });
  expect(stderr.trim().split('\n')).toEqual(['1 problem in forwarder.yml:', expect.stringMatching(message)]);
  expect(code).toBe(2);
});

test("the backend's port in use", async () => {
  const { code, stderr } = await runCli(['backend', '--port', new URL(await answering(200)).port]);
  expect(stderr.trim().split('\n')).toEqual([expect.stringMatching(/in use.*--port/)]);
  expect(code).not.toBe(0);
});
