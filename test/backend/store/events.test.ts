import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readEvents } from '../../../src/backend/store/events/read.js';
import { searchAround, searchLogs } from '../../../src/backend/store/events/search.js';
import { deleteEvents, firstSeq, listUnsealed, sealRows } from '../../../src/backend/store/events/write.js';
import { LEVELS } from '../../../src/protocol/wire.js';
import { ingestClient, startBackendProcess, startTestBackend } from '../../support/backend.js';
import { MINUTE, NOON } from '../../support/quantities.js';

const digest = (text: string) => createHash('md5').update(text).digest('hex');
const hex = (value: number, digits: number) => value.toString(16).padStart(digits, '0');

/** The id of a stream's nth event, as different senders would make it. */
const ID_STYLES = [
  (n: number) => `s-A_b-${hex(n * 300, 12)}-${hex(300, 4)}`,
  (n: number) => `other-${hex(2 ** 40 + n * 90 + (n % 5), 12)}-${hex(80, 2)}`,
  (n: number) => `e${n}`,
  (n: number) => digest(`${n}`),
  (n: number) => `줄-${n}`,
  (n: number) => `a-b-${n * 7}`,
  () => undefined,
];
const WORDS = ['Paid', 'refused', '결제 실패', 'ÉCHEC', 'échec', '100%_', 'a\nb', '😀', ''];
const SOURCES = ['/var/log/app.log', 'container:db', undefined];

/** The same event every time, so that a stretch sent again is a replay. */
function eventOf(style: number, n: number) {
  const mixed = Number.parseInt(digest(`${style} ${n}`).slice(0, 8), 16);
  return {
    // Mostly in order, with ties, and with some from long ago.
    ts: NOON - 30 * MINUTE + Math.floor(n / 3) * 200 - (mixed % 11 === 0 ? mixed % (60 * MINUTE) : 0),
    level: LEVELS[mixed % 97 === 0 ? 4 : mixed % 3] as (typeof LEVELS)[number],
    message: `${WORDS[mixed % WORDS.length]} ${digest(`${n}`).slice(0, 12)} `.padEnd(mixed % 7 === 0 ? 900 : 0, '.'),
    eventId: ID_STYLES[style]?.(n),
    source: SOURCES[(mixed >> 8) % 3],
  };
}

const fold = (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());
const maybe = <T>(values: fc.Arbitrary<T>) => fc.oneof(fc.constant(undefined), values);
const server = fc.nat(1);
const partOfId = fc.tuple(fc.nat(1500), fc.nat(6)).map(([n, from]) => digest(`${n}`).slice(from, 12));

const query = fc.record({
  server: maybe(server),
  since: fc.oneof(fc.constant(0), fc.integer({ min: NOON - 31 * MINUTE, max: NOON - 29 * MINUTE })),
  until: fc.oneof(fc.constant(NOON), fc.integer({ min: NOON - 30 * MINUTE, max: NOON - 27 * MINUTE })),
  level: maybe(fc.constantFrom(...LEVELS)),
  text: maybe(fc.oneof(fc.constantFrom(...WORDS, 'PAID', '제', 'a', 'nowhere'), partOfId)),
  not: fc.constantFrom([], [], ['REFUSED'], ['..', 'a1']),
  pattern: fc.constantFrom(
    undefined,
    undefined,
    undefined,
    '^(Paid|refused) [0-4]',
    'fused [a-f]+\\d',
    'x?😀',
    '(?i)REFUSED 1|paid',
    '(?i)échec',
  ),
  source: fc.constantFrom(undefined, undefined, 'app.log', 'db', 'container:db', 'p.log'),
  isOfGroup: fc.constantFrom(false, false, false, true),
  limit: fc.constantFrom(1, 7, 400),
});
const step = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      send: server,
      styles: fc.uniqueArray(fc.nat(ID_STYLES.length - 1), { minLength: 1, maxLength: 2 }),
      from: fc.nat(1500),
      length: fc.constantFrom(1, 5, 40, 200, 700),
    }),
  },
  { weight: 2, arbitrary: fc.record({ seal: server }) },
  { weight: 1, arbitrary: fc.record({ prune: server, minutes: fc.nat(12), maxBytes: maybe(fc.nat(50_000)) }) },
  { weight: 5, arbitrary: fc.record({ search: query, whileSealing: fc.boolean() }) },
);

test('search returns what a plain scan would, and each event is stored once, through sealing, replays and retention', async () => {
  const clock = { time: NOON };
  const backend = await startTestBackend({ now: () => clock.time });
  const { store } = backend.context;
  const seal = async (serverId: number) => {
    for (const rows of await listUnsealed(store)) if (rows.serverId === serverId) await sealRows(store, rows);
  };
  let servers = 0;

  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 45 }), async (steps) => {
    const ids = [++servers, ++servers];
    const clients = [await backend.register(`s${ids[0]}`), await backend.register(`s${ids[1]}`)];
    const lastSeqs = [0, 0];
    let model: (ReturnType<typeof eventOf> & { serverId: number; seq: number; receivedAt: number })[] = [];

    for (const action of steps) {
      if ('send' in action) {
        clock.time += MINUTE;
        const serverId = ids[action.send];
        const batch = Array.from({ length: action.length }, (_, n) =>
          action.styles.map((style) => eventOf(style, action.from + n)),
        ).flat();
        const stored = new Set(model.filter((event) => event.serverId === serverId).map(({ eventId }) => eventId));
        const fresh = batch.filter(({ eventId }) => !eventId || !stored.has(eventId));
        expect((await clients[action.send].logs(batch)).acceptedCount).toBe(fresh.length);
        for (const event of fresh) {
          model.push({ ...event, serverId, seq: ++lastSeqs[action.send], receivedAt: clock.time });
        }
      } else if ('seal' in action) {
        await seal(ids[action.seal]);
      } else if ('prune' in action) {
        const serverId = ids[action.prune];
        const before = clock.time - action.minutes * MINUTE;
        const { maxBytes } = action;
        while ((await deleteEvents(store, serverId, { before, maxBytes })) > 0 && maxBytes === undefined);
        const first = (await firstSeq(store, serverId, 0)) ?? Infinity;
        const own = model.filter((event) => event.serverId === serverId);
        expect(own.filter(({ seq, receivedAt }) => seq < first && receivedAt >= before)).toEqual([]);
        if (maxBytes === undefined)
          expect(own.find(({ seq }) => seq === first)?.receivedAt ?? Infinity).not.toBeLessThan(before);
        model = model.filter((event) => event.serverId !== serverId || event.seq >= first);
      } else {
        const { server, isOfGroup, ...wanted } = action.search;
        const serverIds = server === undefined ? ids : [ids[server]];
        const errors = await searchLogs(store, { serverIds, since: 0, until: NOON, level: 'ERROR', limit: 1000 });
        const fingerprint = errors.events[0]?.fingerprint ?? '';
        const inGroup = errors.events.filter((event) => event.fingerprint === fingerprint);
        const filter = { ...wanted, serverIds, fingerprints: isOfGroup && fingerprint ? [fingerprint] : undefined };
        const [, ignoresCase, source] = /^(\(\?i\))?(.*)/.exec(wanted.pattern ?? '') ?? [];
        const pattern = new RegExp(source, ignoresCase ? 'iu' : 'u');
        const anyTime = model
          .filter(
            ({ serverId, seq, level, message, source }) =>
              serverIds.includes(serverId) &&
              LEVELS.indexOf(level) >= LEVELS.indexOf(wanted.level ?? 'TRACE') &&
              (!wanted.source || [source, source?.split(/[/:]/).at(-1)].includes(wanted.source)) &&
              (!filter.fingerprints || inGroup.some((event) => event.serverId === serverId && event.seq === seq)) &&
              fold(message).includes(fold(wanted.text ?? '')) &&
              !wanted.not.some((phrase) => fold(message).includes(fold(phrase))) &&
              pattern.test(message),
          )
          .sort((a, b) => b.ts - a.ts || b.serverId - a.serverId || b.seq - a.seq);
        const expected = anyTime.filter(({ ts }) => ts >= wanted.since && ts <= wanted.until);
        const describe = (events) =>
          events.map((e) => [e.serverId, e.seq, e.ts, e.receivedAt, e.source ?? '', e.message].join());

        let cursor: string | undefined;
        for (let start = 0; start === 0 || (cursor && start < 3 * wanted.limit); start += wanted.limit) {
          const [page] = await Promise.all([
            searchLogs(store, { ...filter, cursor, countMs: 0, patternBudgetMs: Infinity }),
            action.whileSealing && seal(ids[0]).then(() => seal(ids[1])),
          ]);
          expect(describe(page.events)).toEqual(describe(expected.slice(start, start + wanted.limit)));
          expect(page.nextCursor !== undefined).toBe(expected.length > start + wanted.limit);
          const inBuckets = page.spread?.buckets.reduce((sum, { count }) => sum + count, 0);
          expect([page.total, inBuckets, page.spread?.firstAt]).toEqual([
            expected.length,
            expected.length,
            expected.at(-1)?.ts,
          ]);
          cursor = page.nextCursor;
        }

        const middle = Math.floor(anyTime.length / 3);
        for (const center of anyTime[middle]
          ? await readEvents(store, anyTime[middle].serverId, [anyTime[middle].seq])
          : []) {
          const { events } = await searchAround(store, center, { ...filter, limit: 7, patternBudgetMs: Infinity });
          expect(describe(events)).toEqual(describe(anyTime.slice(Math.max(middle - 3, 0), middle + 4)));
        }
      }
    }

    for (const serverId of ids) while ((await deleteEvents(store, serverId, {})) > 0);
    for (const table of ['events', 'blocks', 'sealedIds', 'sealedIdRanges'] as const) {
      expect(await store.db.selectFrom(table).select('serverId').execute()).toEqual([]);
    }
    expect(await store.db.selectFrom('servers').select('logBytes').distinct().execute()).toEqual([{ logBytes: 0 }]);
  });
  await fc.assert(property, { seed: 17, numRuns: 12, endOnFailure: true });
});

test('kill -9 during ingest and sealing loses no acknowledged event, and a resend stores none twice', async () => {
  const sizes = fc.sample(fc.constantFrom(30, 150, 150, 300, 1200), { seed: 17, numRuns: 60 });
  let made = 0;
  const batches = sizes.map((length, index) => Array.from({ length }, () => eventOf(index % 4, made++)));
  let backend = await startBackendProcess();
  const { token } = await backend.register();
  let acknowledged = 0;
  const send = async () => {
    const client = ingestClient(backend.url, 'shop-api', token);
    for (; acknowledged < batches.length; acknowledged++) await client.logs(batches[acknowledged]);
  };
  const total = async () => (await backend.api('GET', '/api/logs?since=0&total=true&limit=1')).body.total;

  // A start seals the rows that the last run left, so the later kills come during that too.
  for (const killAt of [15, 17, 35, 36]) {
    const sending = send().catch(() => {});
    await expect.poll(() => acknowledged, { interval: 1 }).toBeGreaterThanOrEqual(killAt);
    await backend.stop('SIGKILL');
    await sending;
    backend = await startBackendProcess([], backend.env);
    expect(await total()).toBeGreaterThanOrEqual(batches.slice(0, acknowledged).flat().length);
  }
  acknowledged = 0;
  await send();

  const stored: string[] = [];
  for (let cursor = ''; cursor !== undefined; ) {
    const { body } = await backend.api('GET', `/api/logs?since=0&limit=10000&cursor=${cursor}`);
    for (const { id, message } of body.events) stored[id - 1] = message;
    expect(body.total).toBe(made);
    cursor = body.nextCursor;
  }
  expect(
    stored.join('|') ===
      batches
        .flat()
        .map(({ message }) => message)
        .join('|'),
  ).toBe(true);
});
