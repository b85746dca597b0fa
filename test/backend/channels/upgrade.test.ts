import { expect, test } from 'vitest';
import { webhookUrl } from '../../support/discord.js';
import { SECOND } from '../../support/quantities.js';
import { releasedDatabase } from '../../support/released-database.js';
import { START, startOutbox } from './outbox-rig.js';

test('the alerts that wait in a database of 0.1.0 are delivered, and those that it sent are not', async () => {
  const server = { name: 'shop-api', tokenHash: 'x', demo: 0, createdAt: START, webhook: webhookUrl() };
  const row = (notice: object, sentAt: number | null = null) => ({
    serverId: 1,
    notice: JSON.stringify({ kind: 'disk', key: 'disk /', phase: 'start', detail: '', since: START, ...notice }),
    aboutLogs: 0,
    createdAt: START,
    dueAt: START,
    sentAt,
  });
  const rows = [
    row({ key: 'silence', headline: 'has gone silent' }, START),
    row({ headline: 'has disk `/` at 95%' }),
    row({ phase: 'recovery', headline: 'has disk `/` back at 50%' }),
    row({ kind: 'health', key: 'health api', headline: 'is down', detail: `Failing since <t:${START / 1000}:T>.` }),
  ];
  const storage = await releasedDatabase({ servers: [server], alertOutbox: rows });

  const { mocks, pass } = await startOutbox(storage);
  await pass(5 * SECOND);
  expect(mocks.discord.messages).toMatchObject([{ content: '🔴 **shop-api**: is down (and 2 more)' }]);
  const [{ text }] = mocks.discord.messages;
  expect(text).toContain('Failing since 2027-01-05 03:00:05 UTC.');
  expect(text).toContain('⚪ **shop-api**: has disk `/` at 95% (earlier, no longer so)');
  expect(text).not.toContain('silent');
});
