import { sql } from 'kysely';
import { expect, test } from 'vitest';
import { ingestLogs } from '../../../src/backend/ingest/logs.js';
import { searchLogs } from '../../../src/backend/store/events/search.js';
import { createServer } from '../../../src/backend/store/servers.js';
import { measure } from '../../../src/backend/store/size.js';
import { openStore, type Store } from '../../../src/backend/store/store.js';
import { ingestClient, startTestBackend, testStorage } from '../../support/backend.js';
import { MINUTE, NOON } from '../../support/quantities.js';

test('a database of rows alone gives the same answers before, while and after it is sealed, and shrinks', async () => {
  // Mostly in order, with ties, and with a backlog arriving in between.
  const events = Array.from({ length: 14_000 }, (_, n) => ({
    ts: NOON - 10 * MINUTE + Math.floor(n / 3) * 100 - (n % 7 === 0 ? (n * 7919) % (15 * MINUTE) : 0),
    level: 'INFO' as const,
    message: `a ${n % 997 === 0 ? 'rare' : 'common'} word in line ${n}`,
    eventId: `stream-${String(n).padStart(8, '0')}`,
  }));
  async function expectPlainScans(store: Store) {
    for (const [text, since, until] of [
      ['rare', 0, NOON],
      ['word', NOON - 12 * MINUTE, NOON - 7 * MINUTE],
    ] as const) {
      const expected = events
        .map((event, n) => ({ ...event, seq: n + 1 }))
        .filter(({ ts, message }) => ts >= since && ts <= until && message.includes(text))
        .sort((a, b) => b.ts - a.ts || b.seq - a.seq);
      const page = await searchLogs(store, { text, since, until, limit: 200, countMs: 0 });
      expect(page.events.map(({ seq }) => seq)).toEqual(expected.slice(0, 200).map(({ seq }) => seq));
      expect(page.total).toBe(expected.length);
    }
  }

  const storage = await testStorage();
  const earlier = await openStore(storage);
  const token = (await createServer(earlier, { name: 'shop', now: NOON })) as string;
  for (let n = 0; n < events.length; n += 1000) {
    await ingestLogs(earlier, { serverId: 1, receivedAt: NOON, body: events.slice(n, n + 1000) });
  }
  expect(await earlier.db.selectFrom('blocks').select('id').execute()).toEqual([]);
  await expectPlainScans(earlier);
  const { usedBytes } = await measure(earlier);
  await earlier.db.destroy();

  const { context, url } = await startTestBackend({ ...storage, now: () => NOON });
  const { store } = context;
  await expectPlainScans(store);
  await expect.poll(() => store.db.selectFrom('events').select('seq').limit(1).execute()).toEqual([]);
  await expectPlainScans(store);
  expect((await measure(store)).usedBytes).toBeLessThan(usedBytes / 2);
  if (store.dialect === 'postgres') {
    const vacuums = sql`select vacuum_count from pg_stat_user_tables where relid = 'events'::regclass`;
    await expect.poll(async () => (await vacuums.execute(store.db)).rows).toEqual([{ vacuumCount: 1 }]);
  }
  expect((await ingestClient(url, 'shop', token).logs(events.slice(1900, 2100))).acceptedCount).toBe(0);
});
