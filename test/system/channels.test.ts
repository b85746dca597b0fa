import { expect, test } from 'vitest';
import { startBackendProcess } from '../support/backend.js';
import { startChannelMocks } from '../support/channels.js';
import { startPostgres } from '../support/postgres.js';

test('one incident reaches three channels once, with two replicas and through a restart, while a fourth is down', async () => {
  const [postgres, mocks] = await Promise.all([startPostgres(), startChannelMocks()]);
  const { discord, slack, telegram, webhook } = mocks;
  const variables = { SERVER_DOCTOR_DATABASE_URL: postgres.url, SERVER_DOCTOR_DISCORD_API_URL: discord.apiUrl };
  const startReplicas = () => Promise.all([1, 2].map(() => startBackendProcess([], variables)));
  const told = () =>
    [discord, slack, telegram, webhook].map(
      ({ messages }) => messages.filter(({ text }) => text.includes('Payment failed')).length,
    );

  const before = await startReplicas();
  for (const [kind, { url }] of Object.entries(mocks)) await before[0].api('POST', '/api/channels', { kind, url });
  webhook.answerNext(...Array(20).fill({ status: 503 }));
  // So that its alert is still waiting at the restart.
  telegram.answerNext({ status: 429, body: '{"ok":false,"parameters":{"retry_after":6}}' });
  await (await before[1].register()).logs(Array(20).fill({ level: 'ERROR', message: 'Payment failed' }));
  await expect.poll(told).toEqual([1, 1, 0, 0]);
  await Promise.all(before.map((replica) => replica.stop()));

  const [after] = await startReplicas();
  await expect.poll(told).toEqual([1, 1, 1, 0]);
  const waiting = async () => (await after.api('GET', '/api/channels')).body.channels.map((channel) => channel.waiting);
  await expect.poll(waiting).toEqual([0, 0, 0, 1]);
  expect(told()).toEqual([1, 1, 1, 0]);
  expect(webhook.refusals.length).toBeGreaterThan(1);
});
