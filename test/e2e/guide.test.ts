import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { expect, test } from 'vitest';
import { startTestBackend } from '../support/backend.js';
import { runCli, startCli } from '../support/cli.js';
import { blocksOf } from '../support/guide.js';
import { connectTestClient } from '../support/mcp.js';
import { scratchFolder } from '../support/scratch.js';

const failure = () => `${new Date().toISOString()} ERROR the till is jammed\n`;

test('the guide from register_server runs a forwarder whose events arrive', async () => {
  const backend = await startTestBackend();
  const mcp = await connectTestClient(backend.url, backend.adminToken);
  const guide = await mcp.text('register_server', { serverName: 'till' });

  const cwd = scratchFolder({ 'app.log': '' });
  // The log's place is the one thing that the guide leaves to its reader.
  writeFileSync(join(cwd, 'forwarder.yml'), blocksOf(guide, 'yaml')[0].replace('/var/log/till', cwd));
  const [dotEnv, steps] = blocksOf(guide, 'sh');
  const [check, daemon] = [...steps.matchAll(/^npx server-doctor-forwarder (.*)/gm)].map(([, args]) => args.split(' '));
  const options = { cwd, env: { ...parseEnv(dotEnv), HOME: cwd } };

  expect(await runCli(check, options)).toMatchObject({ code: 0 });
  startCli(daemon, options);
  await expect.poll(async () => (await runCli(['status'], options)).stdout).toContain('app.log');
  appendFileSync(join(cwd, 'app.log'), failure());
  await expect.poll(() => mcp.text('fetch_error_logs', { serverName: 'till' })).toContain('the till is jammed');
});

test("init and one start lead from a running backend to a diagnosis of one's own log", async () => {
  const backend = await startTestBackend();
  const cwd = scratchFolder({ 'logs/app.log': failure() });
  const options = { cwd, env: { HOME: scratchFolder(), SERVER_DOCTOR_DATA_DIR: backend.context.options.dataDir } };
  const { stdout } = await runCli(['init', '--server', 'till'], options);
  startCli(['--config', 'forwarder.yml'], options);

  const [, url, token] = /(\S+)\/mcp --header "Authorization: Bearer (\w+)"/.exec(stdout) ?? [];
  const mcp = await connectTestClient(url, token);
  await expect.poll(() => mcp.text('diagnose_server', { serverName: 'till' })).toContain('the till is jammed');
});
