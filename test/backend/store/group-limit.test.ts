import { expect, test } from 'vitest';
import { GROUP_LIMITS, isOverflowGroup } from '../../../src/backend/store/ingest/group-limit.js';
import { startTestBackend } from '../../support/backend.js';
import { word } from '../../support/words.js';

async function flood(count: number, text: string) {
  const backend = await startTestBackend();
  const server = await backend.register();
  const send = (...messages: string[]) => server.logs(messages.map((message) => ({ level: 'ERROR', message })));
  await send(...Array.from({ length: count }, (_, n) => `${word(n)} ${text}`));
  const groups = () =>
    backend.context.store.db.selectFrom('logGroups').selectAll().orderBy('lastSeq', 'desc').execute();
  return { send, groups };
}

test('after a flood of distinct errors, one about a full disk or a failed start still gets a group', async () => {
  const { send, groups } = await flood(GROUP_LIMITS.error + 10, 'is not ready');
  await send('write failed: No space left on device', 'listen EADDRINUSE: address already in use', 'one more kind');
  const [other, ...own] = (await groups()).slice(0, 3);
  expect([other, ...own].map(({ fingerprint }) => isOverflowGroup(fingerprint))).toEqual([true, false, false]);
  expect(own.map(({ title }) => title)).toEqual([expect.stringMatching(/EADDR/), expect.stringMatching(/No space/)]);
});

test('a flood about one thing that ran out is bounded too, and hides no other', async () => {
  const { send, groups } = await flood(GROUP_LIMITS.sign + 10, 'is out of memory');
  await send('write failed: No space left on device');
  const all = await groups();
  expect(all).toHaveLength(GROUP_LIMITS.sign + 2);
  expect(all[0]).toMatchObject({ title: 'write failed: No space left on device', count: 1 });
});
