import { expect, test } from 'vitest';
import { apiClient, startBackendProcess } from '../../support/backend.js';
import { runCli } from '../../support/cli.js';
import { startDiscord } from '../../support/discord.js';
import { startNight, webhookHeader } from './night.js';

test('the executable alerts, and its commands mute the group and set thresholds', async () => {
  const discord = await startDiscord();
  const backend = await startBackendProcess([], { SERVER_DOCTOR_DISCORD_API_URL: discord.apiUrl });
  const alerts = (...args: string[]) => runCli(['alerts', ...args], { env: backend.env });
  const server = await backend.register();
  await server.post('logs', [{ ts: Date.now(), level: 'ERROR', message: 'Payment failed' }], webhookHeader());
  await expect.poll(() => discord.messages).toHaveLength(1);
  const [, group] = /group=(\w+)/.exec(discord.messages[0].text);

  expect((await alerts('show', 'shop-api')).stdout).toMatch(
    new RegExp(`Open alerts:\n  ${group}  New error, with no baseline yet, since \\S+  Payment failed`),
  );
  expect((await alerts('mute', 'shop-api', group.toUpperCase(), '--for', '8h')).stdout).toMatch(
    new RegExp(`Open alerts: none\nMuted:\n  ${group} until \\S+  Payment failed`),
  );
  expect((await alerts('unmute', 'shop-api', group)).output).toContain('Muted: none');
  expect((await alerts('set', 'shop-api', '--cpu', '95%', '--silence', '5m')).stdout).toMatch(
    /CPU above 95%.*silent for 5 min/s,
  );
  expect(await alerts('set', 'shop-api', '--silence', '5')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('with its unit'),
  });
});

test('only an admin changes settings, and a wrong value names the rule', async () => {
  const { backend } = await startNight();
  const path = '/api/servers/shop-api/alerts';
  const reader = apiClient(backend.url, await backend.readToken());
  expect((await reader('GET', path)).status).toBe(200);
  expect((await reader('PATCH', `${path}/thresholds`, { cpuPercent: 90 })).status).toBe(403);
  expect((await reader('PUT', `${path}/mutes/abc`)).status).toBe(403);

  const set = async (changes: object) => (await backend.api('PATCH', `${path}/thresholds`, changes)).body;
  expect((await set({ cpuPercent: 101 })).message).toBe('cpuPercent: must be a number from 1 to 100');
  expect((await set({ cpu: 90 })).message).toContain('"cpu"');
  await set({ cpuPercent: 90, samples: 6 });
  expect((await set({ cpuPercent: null })).thresholds).toMatchObject({ cpuPercent: 80, samples: 6 });
  expect((await backend.api('PUT', `${path}/mutes/abc`)).body.message).toContain('has no group with this id');
});
