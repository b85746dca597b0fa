import { expect, test, vi } from 'vitest';
import { describeDelivery } from '../../../src/backend/channels/health.js';
import { countWaiting, enqueueForBackend } from '../../../src/backend/store/channels/outbox.js';
import { findServer } from '../../../src/backend/store/servers.js';
import type { TestBackend } from '../../support/backend.js';
import { startWebhook } from '../../support/channels.js';
import { webhookUrl } from '../../support/discord.js';
import { freePort, serve } from '../../support/http.js';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { KINDS, notice, START, startOutbox } from './outbox-rig.js';

const webhookHeader = (url = webhookUrl()) => ({ 'x-discord-webhook-url': url });
const textsOf = ({ messages }: { messages: { text: string }[] }) => messages.map(({ text }) => text);
const problemOf = async ({ context: { store } }: TestBackend, name = 'shop-api') =>
  describeDelivery(store.db, (await findServer(store, name)) as never);

async function registerWithWebhook(backend: TestBackend, name = 'shop-api', url = webhookUrl()) {
  const server = await backend.register(name, { headers: webhookHeader(url) });
  await server.heartbeat();
  return server;
}

test('a channel gets the alerts of its servers only, and nothing is kept for a server with none', async () => {
  const { backend, mocks, add, raise, pass } = await startOutbox();
  await add('webhook', { servers: ['WEB-*', 'db'] });
  for (const name of ['web-1', 'db', 'db-2']) await raise([notice()], name);
  await pass();
  expect(mocks.webhook.messages[0].body.alerts.map(({ serverName }) => serverName)).toEqual(['web-1', 'db']);
  expect(await countWaiting(backend.context.store.db)).toBe(0);
  expect([await problemOf(backend, 'db'), await problemOf(backend, 'db-2')]).toEqual([
    null,
    expect.stringContaining('no alert is sent'),
  ]);
});

test("a forwarder's webhook is served beside the channels, and once if it is a channel too", async () => {
  const { backend, mocks, add, raise, pass } = await startOutbox();
  await add('discord');
  await registerWithWebhook(backend, 'own');
  await registerWithWebhook(backend, 'same', mocks.discord.url);
  await raise([notice()], 'same');
  await pass(3 * SECOND);
  expect(mocks.discord.messages).toMatchObject([{ webhookId: '9', content: '🔴 **same**: Payment failed' }]);
  await raise([notice()], 'own');
  await pass();
  expect(mocks.discord.messages.map(({ webhookId }) => webhookId).sort()).toEqual(['1', '9', '9']);
});

test('an alert about the backend reaches each channel and each webhook once', async () => {
  const { backend, clock, mocks, add, pass } = await startOutbox();
  await add('slack', { servers: ['other'] });
  for (const name of ['a', 'b']) await registerWithWebhook(backend, name);
  await enqueueForBackend(backend.context.store.db, [notice({ headline: 'its disk is full' })], clock.now);
  await pass(5 * SECOND);
  expect(mocks.discord.messages).toMatchObject([{ content: '🔴 **Server Doctor**: its disk is full' }]);
  expect(textsOf(mocks.slack)).toEqual([expect.stringContaining('its disk is full')]);
});

test('a channel that hangs delays no other, and is tried again', async () => {
  const { clock, mocks, senders, add, raise, pass, channels } = await startOutbox();
  const hanging = KINDS.map((kind) => mocks[kind]);
  for (const kind of KINDS) await add(kind);
  for (const mock of hanging) mock.answerNext('hang');
  const working = await startWebhook();
  await add('webhook', { url: working.url });
  await raise();
  clock.now += SECOND;
  await senders[0].run();
  await vi.waitFor(() =>
    expect([working.messages.length, ...hanging.map(({ refusals }) => refusals.length)]).toEqual([1, 1, 1, 1, 1]),
  );
  await senders[0].idle();
  for (const { problem } of (await channels()).slice(0, 4)) expect(problem).toContain('no reply within 8 s');
  await pass(3 * SECOND);
  expect(hanging.map(({ messages }) => messages.length)).toEqual([1, 1, 1, 1]);
});

test('a broken channel is announced once through the others, and so is its recovery', async () => {
  const { backend, mocks, add, raise, pass, channels } = await startOutbox();
  await add('slack', { name: 'ops' });
  await add('telegram');
  mocks.slack.answerNext(...Array(7).fill({ status: 503 }));
  await raise([notice({ incidentId: 1 })]);
  await pass(20 * SECOND);
  expect(mocks.telegram.messages).toHaveLength(1);
  await pass(MINUTE, 5 * SECOND);
  expect(await channels()).toMatchObject([{ broken: true, waiting: 1 }, { broken: false }]);
  expect(await problemOf(backend)).toBe('In channel 1 (slack, ops): Slack answered 503.');
  await raise([notice({ incidentId: 1, phase: 'recovery', headline: 'Payments work' })]);
  await pass(3 * MINUTE, 5 * SECOND);
  expect(textsOf(mocks.telegram).slice(1)).toEqual([
    expect.stringMatching(/channel 1 \(slack, ops\) is broken\n\nSlack answered 503/),
    expect.stringContaining('Payments work'),
    expect.stringContaining('channel 1 (slack, ops) works again'),
  ]);
  expect(textsOf(mocks.slack)).toEqual([
    expect.stringMatching(/^🟢 \*shop-api\*: Payments work \(and 1 more\).*Payment failed \(earlier, no longer so\)/s),
  ]);
});

test("after a 404 a forwarder's webhook is left alone, and its alerts go to the next one", async () => {
  const { backend, mocks, add, raise, pass } = await startOutbox();
  const server = await registerWithWebhook(backend);
  await registerWithWebhook(backend, 'other', webhookUrl(3));
  await add('slack');
  await add('telegram', { servers: 'other' });
  mocks.discord.deleteWebhook();
  await raise();
  await pass(3 * MINUTE, 10 * SECOND);
  expect(mocks.discord.refusals).toHaveLength(1);
  expect(await problemOf(backend)).toContain('Make a new one');
  expect(backend.logged.join('\n')).toContain('Alerts for shop-api are waiting. Discord does not know this webhook');
  expect(textsOf(mocks.slack)[1]).toContain('the Discord webhook of shop-api is broken');
  expect([...mocks.telegram.messages, ...mocks.discord.messages]).toEqual([]);

  await server.post(
    'logs',
    [{ ts: START, level: 'INFO', message: 'hello' }],
    webhookHeader(`${webhookUrl(2)}?thread_id=77`),
  );
  await pass();
  expect(mocks.discord.messages).toMatchObject([
    { webhookId: '2', threadId: '77', content: expect.stringContaining('Payment failed') },
  ]);
});

test("a header that is not Discord's leads nowhere", async () => {
  const { backend, mocks, raise, pass } = await startOutbox();
  const server = await registerWithWebhook(backend, 'shop-api', `${mocks.webhook.origin}/api/webhooks/1/abc`);
  await raise();
  await pass();
  expect(await problemOf(backend)).toContain('is ignored');
  expect((await server.post('test-alert', {})).body).toEqual({
    delivered: false,
    message: expect.stringContaining('is ignored'),
  });
  expect([...mocks.webhook.refusals, ...mocks.discord.messages]).toEqual([]);
});

test("a forwarder's test alert says whether Discord took it, and reaches no shared channel", async () => {
  const { backend, mocks, add } = await startOutbox();
  const server = await backend.register('shop-api', { headers: webhookHeader() });
  const testAlert = async (headers = {}) => (await server.post('test-alert', {}, headers)).body;
  expect((await server.post('test-alert', {}, { 'x-mcp-token': 'wrong' })).status).toBe(401);
  expect((await testAlert(webhookHeader(''))).message).toContain('No webhook is set');
  await add('slack');
  expect((await testAlert(webhookHeader(''))).message).toContain('go to 1 channel');
  expect(await testAlert()).toEqual({ delivered: true, message: 'Discord took the test alert.' });
  expect(textsOf(mocks.discord)).toEqual([expect.stringContaining('This is a test')]);
  mocks.discord.deleteWebhook();
  expect(await testAlert()).toEqual({ delivered: false, message: expect.stringContaining('(404)') });
  expect(mocks.slack.messages).toEqual([]);
});

test('no part of a URL is shown or logged, whatever goes wrong', async () => {
  const { backend, mocks, add, raise, pass, channels } = await startOutbox();
  await add('telegram');
  await add('webhook', { url: `https://127.0.0.1:${await freePort()}/secret-of-nobody` });
  mocks.telegram.answerNext({ status: 404, body: JSON.stringify({ description: `No ${mocks.telegram.url}` }) });
  await raise();
  await pass();
  const tested = await backend.api('POST', '/api/channels/2/test');
  const shown = JSON.stringify([await channels(), tested.body, backend.logged, await problemOf(backend)]);
  expect(shown).toMatch(/Telegram answered 404.*connection refused/);
  expect(shown).not.toMatch(/secret-of|127\.0\.0\.1/);
});

test('each alert goes once however many replicas run', async () => {
  const { backend, mocks, senders, createSender, add, raise, pass } = await startOutbox();
  senders.push(createSender(), createSender());
  for (const kind of KINDS) await add(kind);
  for (let round = 0; round < 3; round++) {
    await raise();
    await pass(4 * SECOND);
  }
  expect(KINDS.map((kind) => mocks[kind].messages.length)).toEqual([3, 3, 3, 3]);
  expect(backend.logged).toEqual([]);
});

test('a clock that was fast for a while holds no alert back', async () => {
  const { clock, mocks, add, raise, pass } = await startOutbox();
  await add('webhook');
  clock.now += 9 * HOUR;
  await raise();
  await pass();
  await raise();
  clock.now -= 9 * HOUR;
  await pass();
  expect(mocks.webhook.messages).toHaveLength(2);
});

test('a message that was taken while the database was away is not sent again', async () => {
  const { backend, add, raise, pass, channels } = await startOutbox();
  const rename = (from: string, to: string) => backend.context.store.db.schema.alterTable(from).renameTo(to).execute();
  let posts = 0;
  const url = await serve(async (_, response) => {
    if (++posts === 1) await rename('deliveries', 'away');
    response.end();
  });
  await add('webhook', { url });
  await raise();
  await pass();
  await rename('away', 'deliveries');
  await pass(MINUTE, 30 * SECOND);
  expect(posts).toBe(1);
  expect(await channels()).toMatchObject([{ waiting: 0 }]);
});

test('posts and their latency are counted', async () => {
  const { mocks, telemetry, add, raise, pass } = await startOutbox();
  await add('discord');
  mocks.discord.answerNext({ status: 429, body: '{"retry_after": 0.3}' });
  await raise();
  await pass(4 * SECOND);
  expect((await telemetry.metrics()).split('\n')).toEqual(
    expect.arrayContaining([
      'server_doctor_alert_posts_total{outcome="rate_limited"} 1',
      'server_doctor_alert_posts_total{outcome="sent"} 1',
      'server_doctor_alert_delivery_seconds_sum 3',
      'server_doctor_alerts_waiting 0',
    ]),
  );
});
