import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { apiClient, startBackendProcess, startTestBackend } from '../../support/backend.js';
import { startSlack, startWebhook } from '../../support/channels.js';
import { runCli } from '../../support/cli.js';

test('the commands add, test, list and remove channels, and never show a URL', async () => {
  const [slack, webhook, backend] = await Promise.all([startSlack(), startWebhook(), startBackendProcess()]);
  const channel = (args: string[], input = '') => runCli(['channel', ...args], { env: backend.env, input });
  const added = await channel(['add', 'Slack', '-', '--server', 'web-*', '--server', 'db'], `${slack.url}\r\n`);
  expect(added.stdout).toContain('Added channel 1 (slack) for web-*, db.');
  await channel(['add', 'webhook', `${webhook.url}-mistyped`, '--name', 'pager']);
  expect(await channel(['test'])).toMatchObject({
    code: 1,
    stdout: 'Channel 1: Slack took the test alert.\nChannel 2: The webhook answered 404.\n',
  });
  const { stdout } = await channel(['list']);
  expect(stdout).toMatch(/1 +slack +web-\*, db +ok\n2 +webhook +pager +all servers +failing.*404/);
  expect(added.output + stdout + backend.output()).not.toContain('secret-of');
  expect((await channel(['remove', '2'])).code).toBe(0);
  expect((await channel(['remove', '2'])).stderr).toContain('No channel has this id');
});

test.each([
  [{ kind: 'teams', url: 'https://127.0.0.1/x' }, 'kind: must be one of discord, slack, telegram, webhook'],
  [{ kind: 'webhook', url: 'file:///etc/passwd' }, 'url: must have the form https://HOST/PATH'],
  [{ kind: 'discord', url: 'https://127.0.0.1/channels/1/2' }, 'discord.com/api/webhooks/ID/TOKEN'],
  [{ kind: 'telegram', url: 'https://127.0.0.1/bot1:a/sendMessage' }, 'chat_id=CHAT'],
  [{ kind: 'slack', url: 'http://hooks.example.test/services/1' }, 'must begin with https://'],
  [{ kind: 'webhook', url: 'https://127.0.0.1/x', servers: ['web/(1'] }, "servers[0]: must be a server's name"],
  [{ kind: 'webhook', url: 'https://127.0.0.1/x', server: 'web' }, '"server"'],
])('%o is refused with the cause', async (channel, message) => {
  const backend = await startTestBackend();
  expect(await backend.api('POST', '/api/channels', channel)).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining(message) },
  });
});

test('a URL is added once, and only by an admin', async () => {
  const backend = await startTestBackend();
  const channel = { kind: 'webhook', url: (await startWebhook()).url };
  expect((await backend.api('POST', '/api/channels', channel)).status).toBe(200);
  expect((await backend.api('POST', '/api/channels', channel)).status).toBe(409);
  const reader = apiClient(backend.url, await backend.readToken());
  for (const [method, path] of [
    ['GET', ''],
    ['POST', ''],
    ['POST', '/1/test'],
    ['DELETE', '/1'],
  ]) {
    expect((await reader(method, `/api/channels${path}`)).status).toBe(403);
  }
});

test('alerts leave through HTTPS_PROXY, except to this machine', async () => {
  const tunnels: (string | undefined)[] = [];
  const proxy = createServer().on('connect', (request, socket) => {
    tunnels.push(request.url);
    socket.end('HTTP/1.1 502 Bad Gateway\r\n\r\n');
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const backend = await startBackendProcess([], {
    HTTPS_PROXY: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
  });
  const tryChannel = async (url: string) => {
    const { id } = (await backend.api('POST', '/api/channels', { kind: 'webhook', url })).body;
    return (await backend.api('POST', `/api/channels/${id}/test`)).body;
  };
  expect((await tryChannel('https://alerts.invalid/hook')).message).toContain('502');
  expect((await tryChannel((await startWebhook()).url)).delivered).toBe(true);
  expect(tunnels).toEqual(['alerts.invalid:443']);
});
