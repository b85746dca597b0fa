import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { readServerLogs } from '../../../src/backend/store/events/catalog.js';
import { readableText } from '../../../src/backend/store/events/readable-text.js';
import { searchLogs } from '../../../src/backend/store/events/search.js';
import { sealRows } from '../../../src/backend/store/events/write.js';
import { startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { MINUTE, NOON } from '../../support/quantities.js';

async function start() {
  const backend = await startTestBackend({ now: () => NOON });
  const get = (query: string) => backend.api('GET', `/api/servers/shop-api/logs?${query}`);
  const messages = async (query: string) => (await get(query)).body.events.map((event) => event.message);
  return { backend, store: backend.context.store, server: await backend.register(), get, messages };
}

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
    'pattern=(?=x)',
    'pattern=.{1000}',
    'around=x',
    'after=1-2',
  ]) {
    expect((await get(query)).body).toEqual({
      error: 'bad_request',
      message: expect.stringMatching(`^${query.split('=')[0]}: `),
    });
  }
});

test('one call follows a request through all servers, and its tail goes on from there', async () => {
  const { backend, server } = await start();
  const proxy = await backend.register('proxy');
  await server.logs([{ message: 'query for r-17', ts: NOON - 20 }, { message: 'another request' }]);
  await proxy.logs([
    { message: 'took r-17', ts: NOON - 30 },
    { message: 'answered r-17', ts: NOON - 10 },
  ]);
  const all = async (query: string) => (await backend.api('GET', `/api/logs?${query}`)).body;
  const found = await all('q=r-17');
  expect(found.events.map(({ serverName, id }) => `${serverName} ${id}`)).toEqual(['proxy 2', 'shop-api 1', 'proxy 1']);
  expect(found.spread).toMatchObject({
    firstAt: NOON - 30,
    sources: [
      { serverName: 'proxy', count: 2 },
      { serverName: 'shop-api', count: 1 },
    ],
  });
  await (await backend.register('new')).logs([{ message: 'late', ts: NOON - 5000 }]);
  expect((await all(`after=${found.tail}`)).events).toMatchObject([{ serverName: 'new', message: 'late' }]);
  expect((await all('around=1&serverName=shop-api&limit=3')).events.map(({ message }) => message)).toEqual([
    'answered r-17',
    'query for r-17',
    'took r-17',
  ]);
  const { nextCursor } = await all('around=1&serverName=shop-api&limit=3');
  expect((await all(`around=1&serverName=shop-api&cursor=${nextCursor}`)).events).toMatchObject([{ message: 'late' }]);
  expect((await all('around=1')).message).toContain('serverName');
  expect((await all('around=9&serverName=proxy')).error).toBe('not_found');
});

test.each([
  [String.raw`{"msg": "\uacb0\uc81c \uc2e4\ud328 \ud83d\ude00"}`, '{"msg": "결제 실패 😀"}'],
  [String.raw`{"name": "\uAE40", "city": "Z\u00fcrich"}`, '{"name": "김", "city": "Zürich"}'],
  [String.raw`{"log": "{\"msg\": \"\\uacb0\\uc81c\"}"}`, String.raw`{"log": "{\"msg\": \"결제\"}"}`],
  [String.raw`{"path": "C:\\\uacb0\uc81c"}`, String.raw`{"path": "C:\\결제"}`],
  ['upload 한글.txt café'.normalize('NFD'), 'upload 한글.txt café'],
  [String.raw`login of CORP\u512345`, undefined],
  [String.raw`{"user": "CORP\\u512345", "raw": "\u0022 \u001b \u202e \ud83d"}`, undefined],
])('%s is stored as a person would type it', (text, readable = text) => {
  expect(readableText(text)).toBe(readable);
  expect(readableText(readable)).toBe(readable);
});

test('escaped and decomposed text is found and read, also in the rows of release 0.1', async () => {
  const { store, server, messages } = await start();
  const spellings = [String.raw`"\uacb0\uc81c"`, '"결제"'.normalize('NFD')];
  await server.logs([...spellings, 'old', 'old'].map((message) => ({ message })));
  for (const [index, message] of spellings.entries()) {
    await store.db
      .updateTable('events')
      .set({ message })
      .where('seq', '=', index + 3)
      .execute();
  }
  for (const isSealed of [false, true]) {
    if (isSealed) await sealRows(store, { serverId: 1, firstSeq: 1 });
    for (const q of ['결제', ...spellings]) {
      expect(await messages(`q=${encodeURIComponent(q)}`)).toEqual(Array(4).fill('"결제"'));
    }
  }
});

test('a pattern that runs out of time says how far it got, and its cursor goes on from there', async () => {
  const { store, server } = await start();
  const events = Array.from({ length: 12_000 }, (_, n) => ({ ts: NOON - 12_000 + n, message: `took ${n % 1000} ms` }));
  await server.logs(events);
  const found: number[] = [];
  const reached: (number | undefined)[] = [];
  for (let cursor: string | undefined; cursor || reached.length === 0; ) {
    const query = { since: 0, until: NOON, pattern: '99[89] ', limit: 100, patternBudgetMs: 0, cursor };
    const page = await searchLogs(store, query);
    found.push(...page.events.map(({ seq }) => seq));
    const wanted = events.filter(({ ts, message }) => ts > (page.searchedBackTo ?? 0) && /99[89] /.test(message));
    expect(found).toEqual(wanted.map(({ ts }) => ts - NOON + 12_001).reverse());
    reached.push(page.searchedBackTo);
    cursor = page.nextCursor;
  }
  expect(reached.length).toBeGreaterThan(2);
});

test('over much text the total is an estimate unless asked for, and the first match is still exact', async () => {
  const { store, server, get } = await start();
  for (let minute = 40; minute > 0; minute--) {
    const message = (n: number) => `${minute <= 30 && n % 4 === 3 ? 'refused' : 'served'} `.padEnd(2000, 'x');
    await server.logs(Array.from({ length: 600 }, (_, n) => ({ ts: NOON - minute * MINUTE + n, message: message(n) })));
  }
  const quick = await searchLogs(store, { since: 0, until: NOON, text: 'refused', limit: 1, countMs: 0 });
  expect(quick).toMatchObject({ estimated: true, spread: { firstAt: NOON - 30 * MINUTE + 3 } });
  expect(quick.total / 4500).toBeCloseTo(1, 1);
  const exact = (await get('q=refused&limit=1&total=true')).body;
  expect([exact.total, exact.estimated, exact.spread.buckets.length]).toEqual([4500, undefined, 30]);
  const unfiltered = (await get('limit=1')).body;
  expect([unfiltered.total, unfiltered.estimated]).toEqual([24_000, undefined]);
});

test('with only a part of each filter in memory, a search finds the same and unpacks no more', async () => {
  const { store, server, get } = await start();
  const idOf = (n: number) => createHash('md5').update(String(n)).digest('hex');
  for (let block = 0; block < 4; block++) {
    await server.logs(Array.from({ length: 2000 }, (_, n) => ({ message: `request ${idOf(2000 * block + n)}` })));
  }
  // A search that unpacks this one says so.
  await store.db
    .updateTable('blocks')
    .set({ data: Buffer.from([1, 2, 3]) })
    .where('firstSeq', '=', 1)
    .execute();
  const [{ blocks }] = await readServerLogs(store);
  expect(blocks).toHaveLength(4);
  for (const share of [0.5, 0.1, 0]) {
    for (const block of blocks) block.filterStart = block.filterStart.subarray(0, share * block.filterLength);
    for (const n of [2000, 3999, 4000, 5555, 7999]) {
      const { events, damaged } = (await get(`q=${idOf(n)}`)).body;
      expect([events.map(({ id }) => id), damaged]).toEqual([[n + 1], undefined]);
    }
    expect((await get(`q=${idOf(7)}`)).body.damaged).toBe(true);
  }
});

test.each([{ data: Buffer.from([1, 2, 3]) }, { textBytes: 1e6 }])(
  'a block that cannot be unpacked is skipped, and the answer says so (%#)',
  async (damage) => {
    const { store, server, get } = await start();
    for (const firstSeq of [1, 2]) {
      await server.logs([{ message: `part ${firstSeq}` }]);
      await sealRows(store, { serverId: 1, firstSeq });
    }
    await store.db.updateTable('blocks').set(damage).where('firstSeq', '=', 2).execute();
    expect((await get('q=part')).body).toMatchObject({ damaged: true, events: [{ message: 'part 1' }] });
  },
);

test('search_logs covers all servers, says since when, keeps a match in a long line, and gives its neighbours', async () => {
  const { backend, server } = await start();
  await backend.register('quiet');
  const filler = 'some words '.repeat(2000);
  await server.logs([
    { message: 'before', ts: NOON - 11 * MINUTE },
    { message: `${filler}pool is empty ${filler}`, ts: NOON - 10 * MINUTE, source: 'container:api' },
    { message: 'pool is empty', source: 'container:db' },
    { message: 'pool is empty (test)' },
  ]);
  const { text, call } = await connectTestClient(backend.url, backend.adminToken);
  const found = await text('search_logs', { query: 'POOL', not: '(test)' });
  expect(found).toMatch(
    /Silent now.*: quiet\.\n\n2 matches.*first in this range was at 11:50:00Z.*1 shop-api container:db/s,
  );
  expect(found).toMatch(/shop-api, id 2\n.*some words pool is empty some words/s);
  expect(await text('search_logs', { source: 'db', pattern: 'pool is \\w+$' })).toContain('1 match;');
  expect(await text('search_logs', { serverName: 'shop-api', around: 2 })).toMatch(
    /id 3\n.*id 2 \(this one\).*id 1\n.*before/s,
  );
  expect(await call('search_logs', { pattern: '(' })).toMatchObject({
    isError: true,
    text: expect.stringContaining('RE2'),
  });
});
