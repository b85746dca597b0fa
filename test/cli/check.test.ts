import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startTestBackend } from '../support/backend.js';
import { runCli } from '../support/cli.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { serve } from '../support/http.js';
import { scratchFolder } from '../support/scratch.js';

function check(backendUrl: string, token: string, settings: object = {}, ...flags: string[]) {
  const config = { server: 'shop-api', backend: { url: backendUrl, token }, stateDir: 'state', ...settings };
  const cwd = scratchFolder({
    'forwarder.yml': JSON.stringify(config),
    'app.log': '{"time":"2027-01-02T03:04:05Z","level":"error","msg":"failed"}\n',
  });
  return runCli(['check', ...flags], { cwd }).then((result) => ({ ...result, cwd }));
}

test('prints a line for each thing that it tries, and leaves no trace', async () => {
  const backend = await startTestBackend();
  const { token } = await backend.register();
  const app = await serve((_, response) => response.end('{"status":"UP","measurements":[{"value":1024}]}'));
  const { code, stdout, cwd } = await check(backend.url, token, {
    discordWebhookUrl: webhookUrl(),
    logs: [{ path: '*.log' }],
    metrics: { actuatorUrl: `${app}/actuator/metrics` },
    health: [{ url: `${app}/health?key=hunter2x` }],
  });

  expect(code, stdout).toBe(0);
  const topics = ['config', 'logs', 'format', 'state', 'backend', 'clock', 'webhook', 'probe', 'metrics'];
  expect([...new Set(stdout.match(/(?<=^ok +)\w+/gm))]).toEqual(topics);
  expect(stdout).toMatch(/1 readable file[\s\S]*JSON lines[\s\S]*jvm memory: 1 KB[\s\S]*Ready to run. Tested as \w+/);
  for (const secret of [token, webhookUrl(), 'hunter2x']) expect(stdout).not.toContain(secret);
  expect((await backend.api('GET', '/api/servers')).body.servers).toMatchObject([{ lastContactAt: null }]);
  expect(existsSync(join(cwd, 'state'))).toBe(false);
});

test('warns of a skewed clock, no logs and no webhook, without failing', async () => {
  const url = await serve((_, response) => {
    response.writeHead(200, { date: new Date(Date.now() - 9 * 3_600_000).toUTCString() }).end('{"acceptedCount":0}');
  });
  const { code, stdout } = await check(url, 'a-token');
  expect(code).toBe(0);
  expect(stdout).toMatch(/warn +logs[\s\S]*warn +clock +9 h ahead of the backend's[\s\S]*warn +webhook/);
});

test('--test-alert has the backend post one, and reports a webhook that is gone', async () => {
  const discord = await startDiscord();
  const backend = await startTestBackend({ discordApiUrl: discord.apiUrl });
  const { token } = await backend.register();
  const withWebhook = (...flags: string[]) => check(backend.url, token, { discordWebhookUrl: webhookUrl() }, ...flags);

  await withWebhook();
  expect(discord.messages).toHaveLength(0);
  expect(await withWebhook('--test-alert')).toMatchObject({ code: 0, stdout: expect.stringMatching(/ok +alert/) });
  expect(discord.messages).toHaveLength(1);
  discord.deleteWebhook();
  expect(await withWebhook('--test-alert')).toMatchObject({ code: 1, stdout: expect.stringMatching(/FAIL +alert/) });
  expect((await check(backend.url, token, {}, '--test-alert')).stdout).toMatch(/FAIL +webhook/);
});
