import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { startAlerts } from '../../../src/backend/alerts/alerts.js';
import type { TestBackend } from '../../support/backend.js';
import { webhookUrl } from '../../support/discord.js';
import { serve } from '../../support/http.js';
import { MINUTE, SECOND } from '../../support/quantities.js';
import { word } from '../../support/words.js';
import { errors, startNight, webhookHeader } from './night.js';

const STATUS = '/api/servers/shop-api/alerts';

test.each([
  ['its JSON', { status: 429, body: '{"retry_after": 20.5}' }],
  ['its header', { status: 429, body: '<html>', headers: { 'retry-after': '20.5' } }],
])('a 429 is waited out for as long as %s says', async (_, answer) => {
  const { server, clock, discord, news, only } = await startNight();
  discord.answerNext(answer);
  await server.logs(errors('Payment failed'));
  await news();
  clock.now += 14 * SECOND;
  expect(await news()).toEqual([]);
  expect((await only()).content).toContain('Payment failed');
});

test('alerts wait through an outage of Discord and a restart, and one that is over says so', async () => {
  const { backend, server, clock, discord, news, only, startReplica, stopReplica } = await startNight();
  discord.answerNext({ status: 502 }, { status: 503 }, { status: 500 });
  for (const usedBytes of [95, 50]) {
    await server.metrics({ disks: [{ mount: '/', usedBytes, totalBytes: 100 }] });
    expect(await news()).toEqual([]);
  }
  expect((await backend.api('GET', STATUS)).body).toMatchObject({ waiting: 2, problem: 'Discord answered 500.' });
  await stopReplica(backend);
  clock.now += MINUTE;
  const restarted = await startReplica();
  const alert = await only();
  expect(alert.content).toBe('🟢 **shop-api** has disk `/` back at 50% (and 1 more)');
  expect(alert.text).toContain('at 95% (earlier, no longer so)');
  expect((await restarted.api('GET', STATUS)).body).toMatchObject({ waiting: 0, problem: null });
});

test('an error that was stored just before a long stop is told after it', async () => {
  const { backend, server, clock, headlines, startReplica, stopReplica } = await startNight();
  await server.logs(errors('Payment failed'));
  await stopReplica(backend);
  clock.now += 20 * MINUTE;
  await startReplica();
  expect(await headlines()).toEqual([expect.stringContaining('has a new error')]);
});

test('after a 404 the webhook is left alone, and its alerts go to the next one', async () => {
  const { backend, server, discord, pass, news, only } = await startNight();
  discord.deleteWebhook();
  await server.logs(errors('Payment failed'));
  await pass(3 * MINUTE);
  expect(await news()).toEqual([]);
  expect(discord.refusals).toHaveLength(1);
  expect((await backend.api('GET', STATUS)).body.problem).toContain('Make a new one');
  expect(backend.logged.join('\n')).toContain('Alerts for shop-api are waiting. Discord does not know this webhook');
  expect(backend.logged.join('\n')).not.toContain('token-of-hook');

  await server.post(
    'logs',
    [{ ts: Date.UTC(2027, 0, 5, 3), level: 'INFO', message: 'hello' }],
    webhookHeader(`${webhookUrl(2)}?thread_id=77`),
  );
  expect(await only()).toMatchObject({
    webhookId: '2',
    threadId: '77',
    content: expect.stringContaining('Payment failed'),
  });
});

test('a 400 is not retried unchanged', async () => {
  const { server, discord, only } = await startNight();
  discord.answerNext({ status: 400 });
  await server.logs(errors('Payment failed'));
  expect(await only()).toMatchObject({ content: expect.stringContaining('Payment failed'), embeds: [] });
});

test("neither a header that is not Discord's nor a redirect leads anywhere else", async () => {
  const { backend, server, discord, only } = await startNight();
  let visits = 0;
  const elsewhere = await serve((_, response) => void response.end(String(++visits)));
  const other = await backend.register('other', { headers: webhookHeader(`${elsewhere}/api/webhooks/1/abc`) });
  expect(await other.logs(errors('Mail failed'))).toMatchObject({ acceptedCount: 1 });
  expect((await backend.api('GET', '/api/servers/other/alerts')).body.problem).toContain('is ignored');
  expect((await other.post('test-alert', {})).body).toEqual({
    delivered: false,
    message: expect.stringContaining('is ignored'),
  });

  discord.answerNext({ status: 307, headers: { location: elsewhere } });
  await server.logs(errors('Payment failed'));
  expect((await only()).text).not.toContain('Mail failed');
  expect(visits).toBe(0);
});

test('many servers that fail together are one message for each webhook', async () => {
  const { backend, clock, discord, news } = await startNight();
  for (let index = 0; index < 40; index++) {
    const name = `${'서버'.repeat(30)}${index}`;
    await (await backend.register(name, { headers: webhookHeader(webhookUrl(1 + (index % 2))) })).heartbeat();
  }
  clock.now += MINUTE;
  const messages = await news();
  expect(messages.map(({ webhookId }) => webhookId).sort()).toEqual(['1', '2']);
  expect(messages[0].content).toContain('has gone silent (and 19 more, on 20 servers in all)');
  expect(discord.refusals).toEqual([]);
});

test('each alert goes once however many replicas run', async () => {
  const { backend, server, clock, discord } = await startNight();
  const replicas = [1, 2, 3].map(() => startAlerts({ ...backend.context, telemetry: new Registry() }));
  await Promise.all(replicas.map((replica) => replica.stop()));
  for (let round = 0; round < 6; round++) {
    if (round % 2 === 0) await server.logs(errors(`Step ${word(round)} broke`));
    await Promise.all(replicas.map((replica) => replica.settle()));
    clock.now += 2 * SECOND;
  }
  expect(discord.messages.map(({ content }) => content)).toEqual(
    [0, 2, 4].map((round) => `🔴 **shop-api** has a new error: \`Step ${word(round)} broke\``),
  );
  expect(backend.logged).toEqual([]);
});

const renameTable = ({ context }: TestBackend, from: string, to: string) =>
  context.store.db.schema.alterTable(from).renameTo(to).execute();

test('an outage of the database loses no alert, and raises no false silence', async () => {
  const { backend, server, clock, news, headlines } = await startNight();
  await server.logs(errors('Payment failed'));
  await renameTable(backend, 'servers', 'away');
  clock.now += 2 * MINUTE;
  expect(await news()).toEqual([]);
  await renameTable(backend, 'away', 'servers');
  expect(await headlines()).toEqual(['🔴 **shop-api** has a new error: `Payment failed`']);
});

test('a message that Discord took while the database was away is not sent again', async () => {
  const { backend, server, clock, news } = await startNight();
  let posts = 0;
  backend.context.options.discordApiUrl = await serve(async (_, response) => {
    if (++posts === 1) await renameTable(backend, 'alertOutbox', 'away');
    response.end('{}');
  });
  await server.logs(errors('Payment failed'));
  await news();
  clock.now += 30 * SECOND;
  await renameTable(backend, 'away', 'alertOutbox');
  await news();
  expect(posts).toBe(1);
  expect((await backend.api('GET', STATUS)).body.waiting).toBe(0);
});

test('/metrics counts alerts, posts and their latency', async () => {
  const { backend, server, discord, only } = await startNight();
  discord.answerNext({ status: 429, body: '{"retry_after": 0.3}' });
  await server.logs(errors('Payment failed'));
  await only();
  expect((await backend.api('GET', '/metrics')).body.split('\n')).toEqual(
    expect.arrayContaining([
      'server_doctor_alerts_total{kind="new",phase="start"} 1',
      'server_doctor_alert_posts_total{outcome="rate_limited"} 1',
      'server_doctor_alert_posts_total{outcome="sent"} 1',
      'server_doctor_alert_delivery_seconds_sum 4',
      'server_doctor_alerts_waiting 0',
    ]),
  );
});

test('a test alert says whether Discord took it, and starts no watch for silence', async () => {
  const { server, clock, discord, news, only } = await startNight();
  expect((await server.post('test-alert', {}, { 'x-mcp-token': 'wrong' })).status).toBe(401);
  expect((await server.post('test-alert', {}, webhookHeader(''))).body.message).toContain('No webhook is set');
  expect((await server.post('test-alert', {})).body).toEqual({
    delivered: true,
    message: 'Discord took the test alert.',
  });
  expect((await only()).content).toContain('This is a test');
  discord.deleteWebhook();
  expect((await server.post('test-alert', {})).body).toEqual({
    delivered: false,
    message: expect.stringContaining('(404)'),
  });
  clock.now += 5 * MINUTE;
  expect(await news()).toEqual([]);
});
