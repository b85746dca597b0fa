import { appendFileSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startBackendProcess } from '../support/backend.js';
import { runCli, startCli } from '../support/cli.js';
import { serve } from '../support/http.js';
import { connectTestClient } from '../support/mcp.js';
import { scratchFolder } from '../support/scratch.js';

const line = (level, text) => `${new Date().toISOString()} ${level} 1 --- [main] c.e.shop.Billing : ${text}\n`;

const TRACE = `java.lang.IllegalStateException: cannot log in with password=hunter2-secret
\tat com.example.shop.Billing.connect(Billing.java:41)
\tat com.example.shop.Billing.charge(Billing.java:17)
Caused by: java.net.ConnectException: 연결이 거부됨
\tat java.base/sun.nio.ch.Net.connect0(Native Method)
\t... 2 more`;

async function startBoth(more = '') {
  const backend = await startBackendProcess();
  const { token } = await backend.register('shop');
  const config = `server: shop\nbackend:\n  url: ${backend.url}\n  token: \${MCP_TOKEN}\nstateDir: state\n${more}logs:\n  - path: app.log\n`;
  const folder = scratchFolder({ 'forwarder.yml': config, 'app.log': line('INFO', 'history') });
  const forwarder = startCli(['--config', join(folder, 'forwarder.yml')], { env: { MCP_TOKEN: token } });
  await forwarder.waitFor(/app\.log/);
  await expect.poll(async () => (await runCli(['status'], { cwd: folder })).code).toBe(0);
  const stored = async () =>
    (await backend.api('GET', '/api/servers/shop/logs')).body.events
      .map(({ message }) => message.split(' : ')[1])
      .sort();
  return {
    backend,
    forwarder,
    folder,
    config,
    token,
    stored,
    append: (name, text) => appendFileSync(join(folder, name), text),
  };
}

test.each([
  ['legacy', /^2025-/],
  ['auto', /^2026-07-28$/],
])('a stack trace reaches an MCP client in %s mode, whole and masked', async (mode, revision) => {
  const app = await serve((_, response) => response.end('{"status":"UP"}'));
  const { backend, forwarder, folder, token, append } = await startBoth(`health:\n  - url: ${app}/health\n`);
  append('app.log', line('ERROR', `Charge failed\n${TRACE}`));

  const mcp = await connectTestClient(backend.url, backend.adminToken, mode);
  expect(mcp.client.getNegotiatedProtocolVersion()).toMatch(revision);
  const ask = (tool, args = {}) => mcp.text(tool, { serverName: 'shop', ...args });
  await expect.poll(() => ask('diagnose_server')).toContain('ConnectException');
  const [groupId] = /\b[0-9a-f]{12}\b/.exec(await ask('fetch_error_logs'));
  expect(await ask('fetch_error_logs', { groupId })).toContain(TRACE.replace('hunter2-secret', '[MASKED]'));
  await expect.poll(() => ask('get_health_status')).toContain('UP');
  await expect.poll(() => ask('get_metrics')).toMatch(/CPU.*%/);

  const { code, output } = await forwarder.stop();
  expect(code).toBe(0);
  const kept = [join(folder, 'state'), backend.env.SERVER_DOCTOR_DATA_DIR]
    .flatMap((path) => readdirSync(path, { recursive: true, withFileTypes: true }))
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'));
  for (const secret of ['hunter2', token])
    expect([output, backend.output(), ...kept].some((text) => text.includes(secret))).toBe(false);
});

test('SIGTERM sends what was just written', async () => {
  const { forwarder, append, stored } = await startBoth();
  append('app.log', line('INFO', 'last words'));
  expect((await forwarder.stop()).code).toBe(0);
  expect(await stored()).toEqual(['last words']);
});

test('SIGHUP takes a new config with nothing lost, and keeps the old one when the new one is wrong', async () => {
  const { forwarder, folder, config, append, stored } = await startBoth();
  const reload = (text) => {
    writeFileSync(join(folder, 'forwarder.yml'), text);
    forwarder.child.kill('SIGHUP');
  };

  append('app.log', line('INFO', 'a before'));
  reload(`${config}    startat: end\n`);
  await forwarder.waitFor(/old config stays[\s\S]*did you mean startAt/);

  append('other.log', line('INFO', 'b added source'));
  reload(`${config}  - path: other.log\n    startAt: beginning\n`);
  append('app.log', line('INFO', 'c during'));
  await forwarder.waitFor(/reloaded/);
  append('app.log', line('INFO', 'd after'));
  await expect.poll(stored).toEqual(['a before', 'b added source', 'c during', 'd after']);
});

test('a wrong config or call ends with exit 2 and no stack trace', async () => {
  const cwd = scratchFolder({ 'forwarder.yml': 'server: shop\nbackend:\n  ulr: http://localhost\n  token: s3cr3t\n' });
  const config = await runCli([], { cwd });
  expect(config).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/forwarder.yml:3: backend.ulr: .*did you mean url/),
  });
  expect(config.output).not.toMatch(/s3cr3t|\n\s+at /);
  expect(await runCli(['chek'])).toMatchObject({ code: 2, stderr: expect.stringContaining('check') });
});
