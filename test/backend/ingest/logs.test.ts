import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { GROUP_LIMITS, GROUP_QUIET_MS } from '../../../src/backend/store/ingest/group-limit.js';
import { MAX_BODY_BYTES, MAX_MESSAGE_BYTES } from '../../../src/protocol/limits.js';
import { startTestBackend } from '../../support/backend.js';
import { HOUR, NOON } from '../../support/quantities.js';
import { word } from '../../support/words.js';

async function start() {
  const clock = { time: NOON };
  const backend = await startTestBackend({ now: () => clock.time });
  const server = await backend.register();
  const read = async (query = '') => (await backend.api('GET', `/api/servers/shop-api/logs?${query}`)).body;
  return { clock, backend, server, read, db: backend.context.store.db };
}

const trace = (method: string, id: number) =>
  `ERROR order ${id} failed\njava.lang.IllegalStateException: no stock for ${id}\n\tat com.shop.Orders.${method}(Orders.java:41)`;

test('stores events, masked, and counts a repeat nowhere', async () => {
  const { server, read, db } = await start();
  const batch = [
    { eventId: 'a', message: 'login password=hunter2', source: '/var/log/app.log' },
    { eventId: 'b', level: 'ERROR' as const, message: trace('pay', 1) },
  ];
  expect(await server.logs(batch)).toMatchObject({ serverName: 'shop-api', acceptedCount: 2 });
  expect(await server.logs(batch)).toMatchObject({ acceptedCount: 0 });
  const overlapping = [...batch, { eventId: 'c', level: 'ERROR' as const, message: trace('pay', 2) }];
  expect(await server.logs(overlapping)).toMatchObject({ acceptedCount: 1 });

  const { events, total } = await read();
  expect(total).toBe(3);
  expect(events[2]).toMatchObject({ ts: NOON, level: 'INFO', source: '/var/log/app.log' });
  expect(events[2].message).toMatch(/^login password=(?!hunter2)/);
  expect(await db.selectFrom('logGroups').selectAll().execute()).toMatchObject([
    { count: 2, firstSample: trace('pay', 1), fingerprint: events[0].group },
  ]);
  expect(await db.selectFrom('groupMinutes').select('count').execute()).toEqual([{ count: 2 }]);
  expect(await db.selectFrom('groupHours').select('count').execute()).toEqual([{ count: 2 }]);
  const levels = await db.selectFrom('levelMinutes').select('count').orderBy('severity').execute();
  expect(levels).toEqual([{ count: 1 }, { count: 2 }]);
});

test('equal ids in one request are separate events, and the same request again is a repeat', async () => {
  const { server } = await start();
  const batch = [{ eventId: 'x' }, { eventId: 'x' }, { eventId: 'x#1' }, { eventId: 'x' }];
  expect((await server.logs(batch)).acceptedCount).toBe(4);
  expect((await server.logs(batch)).acceptedCount).toBe(0);
});

test('events with no id are never repeats, and servers do not share ids', async () => {
  const { backend, server } = await start();
  await server.logs([{}, { eventId: '' }, { eventId: 'a' }]);
  expect((await server.logs([{}, { eventId: '' }])).acceptedCount).toBe(2);
  expect((await (await backend.register('other')).logs([{ eventId: 'a' }])).acceptedCount).toBe(1);
});

test('the same batch sent many times at once is stored once', async () => {
  const { server, read } = await start();
  const batch = Array.from({ length: 300 }, (_, n) => ({ eventId: `e${n}` }));
  const replies = await Promise.all(Array.from({ length: 8 }, () => server.logs(batch)));
  expect(replies.reduce((sum, reply) => sum + reply.acceptedCount, 0)).toBe(300);
  expect((await read()).total).toBe(300);
});

test.each([
  [{ ts: 'yesterday' }, 'events[1].ts'],
  [{ ts: 1e30 }, 'events[1].ts'],
  [{ level: 'LOUD' }, 'events[1].level'],
  [{ message: null }, 'events[1].message'],
  [{ eventId: 'x'.repeat(41) }, 'events[1].eventId'],
])('refuses the whole batch over %o, naming the place', async (wrong, place) => {
  const { server, read } = await start();
  const good = { ts: NOON, level: 'INFO', message: 'fine' };
  const { status, body } = await server.post('logs', [good, { ...good, ...wrong }]);
  expect([status, body.error]).toEqual([400, 'bad_request']);
  expect(body.message).toContain(place);
  expect((await read()).total).toBe(0);
});

test('takes a BOM, unknown fields, null options and other spellings of a level', async () => {
  const { server, read } = await start();
  const events = ['fatal', 'Warning'].map((level) => ({
    ts: NOON + 0.5,
    level,
    message: level,
    eventId: null,
    extra: 1,
  }));
  expect((await server.post('logs', `\ufeff${JSON.stringify(events)}`)).status).toBe(200);
  expect((await read()).events.map((event) => event.level)).toEqual(['WARN', 'ERROR']);
});

test('replaces NUL and lone surrogates in every text', async () => {
  const { server, read } = await start();
  await server.logs([{ level: 'ERROR', message: 'a\0b\ud800c 한😀', source: 's\0', eventId: 'i\0\udc00' }]);
  expect((await read('q=a%00b')).events).toMatchObject([{ message: 'a\ufffdb\ufffdc 한😀', source: 's\ufffd' }]);
});

test('keeps both ends of an overlong message', async () => {
  const { server, read } = await start();
  await server.logs([{ message: `first ${'word '.repeat(MAX_MESSAGE_BYTES)}last` }]);
  const [{ message }] = (await read()).events;
  expect(message.length).toBeLessThanOrEqual(MAX_MESSAGE_BYTES);
  expect([message.slice(0, 5), message.slice(-4)]).toEqual(['first', 'last']);
});

test('limits the body as sent and after gunzip, and offers gzip', async () => {
  const { server } = await start();
  const gzip = { 'content-encoding': 'gzip' };
  const padded = (size: number) => JSON.stringify([{ ts: NOON, level: 'INFO', message: 'hi' }]).padEnd(size);
  const replies = [
    await server.post('logs', padded(MAX_BODY_BYTES)),
    await server.post('logs', padded(MAX_BODY_BYTES + 1)),
    await server.post('logs', gzipSync(padded(MAX_BODY_BYTES)), gzip),
    await server.post('logs', gzipSync(padded(MAX_BODY_BYTES + 1)), gzip),
    await server.post('logs', '[]', gzip),
    await server.post('logs', '[{'),
    await server.post('logs', '{}'),
    await server.post('logs', '[]', { 'x-mcp-token': 'wrong' }),
  ];
  expect(replies.map(({ status }) => status)).toEqual([200, 413, 200, 413, 400, 400, 400, 401]);
  expect(new Set(replies.map(({ headers }) => headers.get('accept-encoding')))).toEqual(new Set(['gzip']));
});

test('an empty batch is no sign of life', async () => {
  const { server, db } = await start();
  await server.logs([]);
  expect(await db.selectFrom('servers').select('lastContactAt').execute()).toEqual([{ lastContactAt: null }]);
});

test.each([9, -9])(
  'a clock %i hours off hides nothing from the last hour, with or without heartbeats',
  async (hours) => {
    const { server, read } = await start();
    const ts = NOON + hours * HOUR;
    await server.logs([{ ts }]);
    expect((await read()).events).toMatchObject([{ ts, receivedAt: NOON }]);
    await server.heartbeat({ ts });
    await server.logs([{ ts }]);
    expect((await read('since=1m')).events[0]).toMatchObject({ id: 2, ts, at: NOON });
  },
);

test('a replayed backlog stays in the past', async () => {
  const { server, read } = await start();
  await server.logs([{ ts: NOON - 3 * HOUR, message: 'old' }, { message: 'new' }]);
  expect((await read()).events).toMatchObject([{ message: 'new' }]);
  expect((await read('until=2h&since=4h')).events).toMatchObject([{ message: 'old', receivedAt: NOON }]);
});

test('notes an app start once', async () => {
  const { server, db } = await start();
  const batch = [{ eventId: 'a', message: 'Started ShopApplication in 4.2 seconds' }];
  await server.logs(batch);
  await server.logs(batch);
  expect(await db.selectFrom('lifecycle').selectAll().execute()).toMatchObject([{ kind: 'start', at: NOON }]);
});

test('bounds the groups of a server, and still makes room for a new bug', async () => {
  const { clock, server, db } = await start();
  const unique = (from: number, length: number) =>
    Array.from({ length }, (_, n) => ({ level: 'WARN' as const, message: `${word(from + n)} is not ready` }));
  const groups = () =>
    db.selectFrom('logGroups').selectAll().orderBy('count', 'desc').orderBy('lastSeq', 'desc').execute();

  await server.logs(unique(0, GROUP_LIMITS.warning + 200));
  await server.logs([{ level: 'ERROR', message: trace('pay', 1) }]);
  const flooded = await groups();
  expect(flooded).toHaveLength(GROUP_LIMITS.warning + 2);
  expect(flooded.slice(0, 2)).toMatchObject([
    { count: 200, title: expect.stringContaining('Other warnings') },
    { firstSample: trace('pay', 1) },
  ]);

  clock.time += GROUP_QUIET_MS + 1;
  await server.logs(unique(5000, 1));
  const later = await groups();
  expect(later).toHaveLength(GROUP_LIMITS.warning);
  expect(later.slice(0, 2)).toMatchObject([{ count: 200 }, { firstSample: `${word(5000)} is not ready` }]);
});
