import fc from 'fast-check';
import { expect, test } from 'vitest';
import { searchLogs } from '../../../src/backend/store/log-search.js';
import { LEVELS } from '../../../src/protocol/wire.js';
import { startTestBackend } from '../../support/backend.js';
import { NOON } from '../../support/quantities.js';

async function start() {
  const backend = await startTestBackend({ now: () => NOON });
  const get = (query: string) => backend.api('GET', `/api/servers/shop-api/logs?${query}`);
  const messages = async (query: string) => (await get(query)).body.events.map((event) => event.message);
  return { store: backend.context.store, server: await backend.register(), get, messages };
}

test('pages through events that arrived out of order just as filtering and sorting them all would', async () => {
  const { store, server } = await start();
  // More than two slices: mostly in order, with ties, and with a backlog arriving in between.
  const events = Array.from({ length: 45_000 }, (_, n) => ({
    id: n + 1,
    ts: NOON - 600_000 + Math.floor(n / 3) * 40 - (n % 7 === 0 ? (n * 7919) % 900_000 : 0),
    level: LEVELS[n % 50 === 0 ? 4 : n % 3] as (typeof LEVELS)[number],
    message: n % 997 === 0 ? 'a rare word' : 'a common word',
  }));
  for (let n = 0; n < events.length; n += 9000) await server.logs(events.slice(n, n + 9000));

  const queries = fc.record({
    since: fc.integer({ min: NOON - 1_500_000, max: NOON }),
    span: fc.integer({ min: 0, max: 1_500_000 }),
    level: fc.constantFrom(...LEVELS),
    text: fc.constantFrom('', 'rare', 'word'),
    limit: fc.integer({ min: 1, max: 250 }),
    maxTotal: fc.constantFrom(0, 1000, 100_000),
  });
  const property = fc.asyncProperty(queries, async ({ span, ...query }) => {
    const until = query.since + span;
    const expected = events
      .filter(({ ts, message }) => ts >= query.since && ts <= until && message.includes(query.text))
      .filter(({ level }) => LEVELS.indexOf(level) >= LEVELS.indexOf(query.level))
      .sort((a, b) => b.ts - a.ts || b.id - a.id)
      .map(({ id }) => id);
    let cursor: string | undefined;
    for (let start = 0; start === 0 || (cursor && start < 3 * query.limit); start += query.limit) {
      const page = await searchLogs({ store, serverId: 1, shiftMs: 0 }, { ...query, until, cursor });
      expect(page.events.map(({ id }) => id)).toEqual(expected.slice(start, start + query.limit));
      expect(page.total).toBe(Math.min(expected.length, query.maxTotal));
      expect(page.nextCursor !== undefined).toBe(expected.length > start + query.limit);
      cursor = page.nextCursor;
    }
  });
  await fc.assert(property, { seed: 7, numRuns: 60 });
});

test('text is matched as text, in any case', async () => {
  const { server, messages } = await start();
  await server.logs(
    ['100% done', '100 done', 'a_b', 'axb', "it's C:\\Temp", '결제 실패'].map((message) => ({ message })),
  );
  for (const [q, found] of [
    ['0% D', '100% done'],
    ['a_b', 'a_b'],
    ["'s c:\\t", "it's C:\\Temp"],
    ['결제', '결제 실패'],
  ]) {
    expect(await messages(`q=${encodeURIComponent(q as string)}`)).toEqual([found]);
  }
});

test('filters by level and by group', async () => {
  const { server, get, messages } = await start();
  await server.logs([{}, { level: 'WARN', message: 'slow query' }, { level: 'ERROR', message: 'disk is full' }]);
  expect(await messages('level=warn&q=&cursor=')).toEqual(['disk is full', 'slow query']);
  expect(await messages(`group=${(await get('')).body.events[1].group}`)).toEqual(['slow query']);
});

test('live tail gets what arrived since, even if it is dated earlier', async () => {
  const { server, get, messages } = await start();
  await server.logs([{ message: 'first' }]);
  const { tail } = (await get('')).body;
  expect(await messages(`after=${tail}`)).toEqual([]);
  await server.logs([{ message: 'late', ts: NOON - 5000 }]);
  expect(await messages(`after=${tail}`)).toEqual(['late']);
});

test('takes times as milliseconds, ages or ISO, and names a wrong parameter', async () => {
  const { server, get, messages } = await start();
  await server.logs([{ message: 'old', ts: NOON - 600_000 }, { message: 'new' }]);
  for (const since of [NOON - 300_000, '5m', '2027-01-02T11:55:00Z', '2027-01-02T20:55:00+09:00']) {
    expect(await messages(`since=${since}`)).toEqual(['new']);
  }
  for (const query of [
    'since=soon',
    'until=2027-01-02T11:55:00',
    'since=1m&until=2m',
    'level=LOUD',
    'limit=0',
    'cursor=x',
  ]) {
    expect((await get(query)).body).toEqual({
      error: 'bad_request',
      message: expect.stringMatching(`^${query.split('=')[0]}: `),
    });
  }
});
