import { chmodSync, existsSync, readFileSync, rmSync, statSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadConfig } from '../../src/forwarder/config/load.js';
import { apiClient, ingestClient, startTestBackend } from '../support/backend.js';
import { runCli } from '../support/cli.js';
import { startDockerStandIn } from '../support/docker-stand-in.js';
import { scratchFolder } from '../support/scratch.js';

const written = (folder: string, env = { MCP_TOKEN: 'a-token' }) =>
  loadConfig(join(folder, 'forwarder.yml'), env).config;

test('writes what the flags say, and keeps the token out of the file', async () => {
  const cwd = scratchFolder({ 'my logs/app.log': 'one\n', 'big.txt': '' });
  truncateSync(join(cwd, 'big.txt'), 100 * 1024 * 1024);
  const flags = [
    ['--server', '007'],
    ['--backend-url', 'https://doctor.example.com/sd/'],
    ['--log', 'my logs', 'big.txt', 'later: #1.log'],
    ['--health-url', 'http://localhost:9090/actuator/health'],
    ['--health-url', 'tcp://db:5432'],
    ['--container', 'api', 'worker-*'],
    ['--journal', 'shop'],
    ['--actuator-url', 'http://localhost:9090/actuator/metrics'],
  ];
  const { code, output } = await runCli(['init', ...flags.flat()], { cwd, env: { MCP_TOKEN: 'a-token' } });

  expect(code, output).toBe(0);
  expect(output + readFileSync(join(cwd, 'forwarder.yml'), 'utf8')).not.toContain('a-token');
  expect(written(cwd)).toMatchObject({
    server: '007',
    backend: { url: 'https://doctor.example.com/sd', token: 'a-token' },
    logs: [
      { path: join(cwd, 'my logs/*.log'), startAt: 'beginning' },
      { path: join(cwd, 'big.txt'), startAt: 'end' },
      { path: join(cwd, 'later: #1.log'), startAt: 'end' },
    ],
    containers: [{ container: 'api' }, { container: 'worker-*' }],
    journals: [{ journal: 'shop' }],
    dockerSocket: expect.stringMatching(/docker.sock$/),
    health: [{ url: 'http://localhost:9090/actuator/health' }, { url: 'tcp://db:5432', startPeriodMs: 60_000 }],
    metrics: { actuatorUrl: 'http://localhost:9090/actuator/metrics' },
  });
});

test("finds the logs under the folder, guesses no health URL, and points editors at the config's schema", async () => {
  const cwd = scratchFolder({ 'logs/a.log': '', 'logs/b.log': '', 'node_modules/logs/x.log': '', 'npm-debug.log': '' });
  const { stdout } = await runCli(['init'], { cwd });

  expect(stdout).toContain('Set MCP_TOKEN');
  expect(written(cwd)).toMatchObject({ logs: [{ path: join(cwd, 'logs/*.log') }], health: [] });
  const [, schema] = /\$schema=(.*)/.exec(readFileSync(join(cwd, 'forwarder.yml'), 'utf8')) ?? [];
  expect(JSON.parse(readFileSync(new URL(schema), 'utf8')).properties).toHaveProperty('logs');
});

test('registers with a backend on this machine, and keeps the token in a private file elsewhere', async () => {
  const backend = await startTestBackend();
  const cwd = scratchFolder({ 'app.log': '' });
  const args = ['init', '--server', 'shop', '--data-dir', backend.context.options.dataDir];
  const env = { HOME: scratchFolder() };
  const { stdout } = await runCli(args, { cwd, env });

  const { url, token, tokenFile = '' } = written(cwd).backend;
  expect(stdout).not.toContain(token);
  expect(tokenFile.startsWith(env.HOME)).toBe(true);
  expect(statSync(tokenFile).mode & 0o777).toBe(0o600);
  expect(await ingestClient(url, 'shop', token).logs([{}])).toMatchObject({ acceptedCount: 1 });

  const reader = apiClient(url, String(/#\/servers\/shop\?token=(\w+)/.exec(stdout)?.[1]));
  expect((await reader('GET', '/api/servers/shop/logs')).body.total).toBe(1);
  expect((await reader('POST', '/api/servers', { serverName: 'other' })).status).toBe(403);

  rmSync(join(cwd, 'forwarder.yml'));
  await runCli(args, { cwd, env });
  expect(written(cwd).backend.token).toBe(token);
});

test('leaves the token of a server that someone else registered alone', async () => {
  const backend = await startTestBackend();
  const shop = await backend.register('shop');
  const args = ['init', '--server', 'shop', '--log', 'app.log', '--data-dir', backend.context.options.dataDir];
  expect((await runCli(args)).stdout).toMatch(/Set MCP_TOKEN.*registered already/);
  expect(await shop.logs([{}])).toMatchObject({ acceptedCount: 1 });
});

test("takes the containers of the folder's compose project, and elsewhere offers containers and units", async () => {
  const engine = await startDockerStandIn();
  const cwd = scratchFolder();
  const bin = scratchFolder({
    journalctl: '#!/bin/sh\nprintf "%s\\n" systemd-logind.service shop.service session-1.scope',
  });
  chmodSync(join(bin, 'journalctl'), 0o755);
  for (const name of ['shop-api-1', 'shop-api-2']) {
    const { Labels } = engine.create(name, { service: 'api' }).start().inspection.Config;
    Labels['com.docker.compose.project.working_dir'] = cwd;
  }
  engine.create('stranger').start();
  const env = { DOCKER_HOST: `unix://${engine.socket}`, PATH: bin };

  expect((await runCli(['init'], { cwd, env })).stdout).toContain("root's power");
  expect(written(cwd)).toMatchObject({ logs: [], containers: [{ container: 'api' }], dockerSocket: engine.socket });
  expect((await runCli(['init'], { env })).stderr).toMatch(
    /--container stranger\n +--container api\n +--journal shop\n$/,
  );
});

test('never overwrites', async () => {
  const cwd = scratchFolder({ 'forwarder.yml': 'mine', 'app.log': '' });
  expect(await runCli(['init'], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('never overwrites'),
  });
  expect(readFileSync(join(cwd, 'forwarder.yml'), 'utf8')).toBe('mine');
});

test.each([
  [['--server', 'my shop', '--health-url', 'localhost/up'], /--server must be .*\n--health-url must be a full URL/],
  [[], /Found no log .* --log PATH/],
])('writes nothing for %j', async (flags, message) => {
  const cwd = scratchFolder();
  expect(await runCli(['init', ...flags], { cwd, env: { PATH: cwd } })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(message),
  });
  expect(existsSync(join(cwd, 'forwarder.yml'))).toBe(false);
});
