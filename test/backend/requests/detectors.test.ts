import { expect, test } from 'vitest';
import { connectTestClient } from '../../support/mcp.js';
import { arrivals, seededRandom, startWorld } from '../diagnosis/stage.js';
import { accessLine, lockAcquired, lockWait, MINUTE, START, slowStatement } from './support.js';

/** The lines of one second, each with how often it comes in a minute. */
type Play = (second: number, random: () => number) => [string, number][];

const KINDS = /requests|traffic|statements|lock/;

/** Live, with a delivery every 20 s or in a long play every 50, or as one backlog at the end. A round follows each. */
async function play(
  seconds: number,
  lines: Play,
  {
    backlog = false,
    once = (_second: number): string[] => [],
    deliverEvery = seconds < 600 ? 20 : 50,
    roundEachSecond = false,
  } = {},
) {
  const world = await startWorld(START + 7000);
  const web = await world.add('web');
  const random = seededRandom(3);
  const begin = world.clock.now;
  let events: object[] = [];
  for (let second = 0; second < seconds; second++) {
    const event = (message: string) => ({ ts: begin + second * 1000, level: 'INFO', source: 'access.log', message });
    events.push(
      ...lines(second, random).flatMap(([line, rate]) => arrivals(rate, 1 / 60, random).map(() => event(line))),
    );
    events.push(...once(second).map(event));
    world.clock.now = begin + (second + 1) * 1000;
    const delivers = (second + 1) % deliverEvery === 0 && (!backlog || second === seconds - 1);
    if (delivers) {
      await web.heartbeat();
      await web.logs(events);
      events = [];
    }
    if (delivers || roundEachSecond) await world.round();
  }
  const secondOf = (time: number | null) => time && (time - begin) / 1000;
  const incidents = (await web.incidents())
    .filter(({ kind }) => KINDS.test(kind))
    .map((incident) => ({ ...incident, start: secondOf(incident.start), end: secondOf(incident.end) }));
  return { world, web, incidents, pagedAt: world.pages().map(({ at }) => secondOf(at)) };
}

const near = (second: number, within = 5) =>
  expect.toSatisfy((value) => value !== null && Math.abs(value - second) <= within);
const ok = (path: string, rate = 60): [string, number] => [accessLine(path, 200, 5), rate];
const between = (second: number, from: number, to: number) => second >= from && second < to;

test.each([false, true])('a route at 3.5 s for two minutes is one incident (as a backlog: %s)', async (backlog) => {
  const { incidents, pagedAt } = await play(
    480,
    (second) => [
      ok('/products', 300),
      [accessLine('/checkout', 200, between(second, 220, 340) ? 3500 : 5, 'POST'), 60],
    ],
    { backlog },
  );
  expect(incidents).toMatchObject([{ kind: 'slow-requests', start: near(220), end: near(340), count: near(120, 30) }]);
  expect(incidents[0]?.evidence[0]).toMatch(/^POST \/checkout: (\d+) of \1 took about 3\.\d s \(usual median \d/);
  if (!backlog) expect(pagedAt).toEqual([near(250, 15)]);
});

test('a slowdown outlasts the window, and never becomes the usual', async () => {
  const { incidents } = await play(3000, (second) => [[accessLine('/a', 200, second >= 200 ? 900 : 5), 30]]);
  expect(incidents).toMatchObject([{ kind: 'slow-requests', start: near(200, 10), end: null, count: near(1400, 120) }]);
});

test('many quiet routes that turn slow together are one incident', async () => {
  const { incidents } = await play(360, (second) =>
    [...'abcdefghijklmnopqrst'].map((name) => [accessLine(`/${name}`, 200, second >= 300 ? 2000 : 5), 2]),
  );
  expect(incidents).toMatchObject([
    { kind: 'slow-requests', start: near(300, 10), summary: expect.stringMatching(/\d\d routes/) },
  ]);
});

test('a share of 5xx that was always high is one open incident', async () => {
  const { incidents } = await play(900, () => [ok('/products', 600), ok('/pay', 40), [accessLine('/pay', 500, 5), 15]]);
  expect(incidents).toMatchObject([
    {
      kind: 'failing-requests',
      end: null,
      evidence: [expect.stringMatching(/^GET \/pay: .* 500$/), 'source: access.log'],
    },
  ]);
});

test('five of six routes that answer 401 for a minute are one incident', async () => {
  const { incidents } = await play(420, (second) =>
    [...'abcdef'].map((name) => [accessLine(`/${name}`, name !== 'f' && between(second, 240, 300) ? 401 : 200, 5), 30]),
  );
  expect(incidents).toMatchObject([
    { kind: 'refused-requests', start: near(240), end: near(300), summary: expect.stringMatching(/5 routes.*401/) },
  ]);
});

test('traffic that stops is an incident until it is back, whatever the probes do', async () => {
  const { incidents, pagedAt } = await play(1100, (second) => [
    ok('/health', 6),
    ok('/a', between(second, 250, 1000) ? 1e-9 : 200),
  ]);
  expect(incidents).toMatchObject([{ kind: 'traffic-stopped', start: near(250), end: near(1000) }]);
  expect(pagedAt[0]).toBe(300);
});

test.each([240, 245, 251, 256, 262, 267])('traffic that stops at %i s does not wait for a sweep', async (stop) => {
  const { pagedAt } = await play(stop + 55, (second) => [ok('/a', second < stop ? 360 : 1e-9)], {
    deliverEvery: 10,
    roundEachSecond: true,
  });
  // 40 s of quiet, and up to 10 s more until a heartbeat shows it.
  expect(pagedAt).toEqual([near(stop + 45)]);
});

test('a gap of half that length is noted, and forgotten when traffic is back', async () => {
  const lines: Play = (second) => [ok('/a', between(second, 250, 285) ? 1e-9 : 360)];
  const { web } = await play(280, lines);
  expect(await web.diagnosis()).toMatchObject({
    verdict: 'healthy',
    findings: [{ kind: 'traffic-stopped', severity: 'info' }],
  });
  expect(await play(340, lines)).toMatchObject({ incidents: [], pagedAt: [] });
});

test.each<[string, Play]>([
  [
    'a scanner',
    (second) => [
      ok('/a'),
      [accessLine(`/wp-${'abcdefghij'[second % 10]}`, 404, 1), between(second, 240, 300) ? 900 : 1e-9],
    ],
  ],
  ['guessed ids', (second) => [ok('/a/1'), [accessLine('/a/2', 404, 1), between(second, 240, 330) ? 900 : 1e-9]]],
  ['a burst', (second) => [ok('/a', between(second, 240, 300) ? 1200 : 60)]],
  ['a restart', (second) => [[accessLine('/a', between(second, 240, 250) ? 502 : 200, 5), 300]]],
  ['a stray 500', () => [ok('/a', 100), [accessLine('/a', 500, 5), 1]]],
  ['a cache that often misses', (_, random) => [[accessLine('/a', 200, random() < 0.25 ? 900 : 5), 20]]],
  [
    'more of a route that was always slow',
    (second) => [ok('/a'), [accessLine('/report', 200, 2000), second > 240 ? 200 : 3]],
  ],
  ['a client that comes in bursts', (second) => [ok('/a', second % 240 < 100 ? 300 : 1e-9)]],
  ['a statement that was always slow', () => [[slowStatement('select * from report', 900), 20]]],
])('%s is no incident', async (_, lines) => {
  expect((await play(600, lines)).incidents).toEqual([]);
});

test.each([
  ['is new', 1e-9, 400],
  ['is slower', 20, 6000],
])('a slow statement that %s is an incident that shows its shape', async (_, before, ms) => {
  const { incidents } = await play(480, (second) => {
    const isBad = between(second, 250, 340);
    return [[slowStatement(`select * from orders where id = ${second}`, isBad ? ms : 300), isBad ? 40 : before]];
  });
  expect(incidents).toMatchObject([
    {
      kind: 'slow-statements',
      start: near(250, 10),
      end: near(340, 10),
      evidence: ['select * from orders where id = ?', 'source: access.log'],
    },
  ]);
});

test('a lock is an incident for as long as it is held, although the log is silent, and names its holder', async () => {
  const once = (second: number) =>
    between(second, 200, 204) ? [lockWait(second)] : second === 1100 ? [lockAcquired(200, 9e5)] : [];
  const held = await play(1000, () => [], { once });
  expect(held.incidents).toMatchObject([
    { kind: 'lock-waits', start: 200, end: null, summary: expect.stringContaining('still held') },
  ]);
  expect(held.incidents[0]?.evidence).toContain('Process holding the lock: 77, on a row of stock');
  expect(held.pagedAt[0]).toBe(250);
  expect((await play(1200, () => [], { once })).incidents).toMatchObject([{ start: 200, end: 1100, count: 4 }]);
});

test('a lock that few statements wait for counts from the first of them', async () => {
  const once = (second: number) => ([200, 217].includes(second) ? [lockWait(second)] : []);
  expect((await play(300, () => [], { once })).pagedAt).toEqual([220]);
});

test('one short wait is no incident', async () => {
  const once = (second: number) => (second === 200 ? [lockWait(1)] : second === 202 ? [lockAcquired(1, 3000)] : []);
  expect((await play(400, () => [], { once })).incidents).toEqual([]);
});

test('a diagnosis says once what to add to a log with no durations', async () => {
  const { world } = await play(MINUTE / 1000, () => [[accessLine('/a'), 60]]);
  const { text } = await connectTestClient(world.backend.url, world.backend.adminToken);
  expect((await text('diagnose_server', { serverName: 'web' })).match(/no durations.*rt=\$request_time/g)).toHaveLength(
    1,
  );
});

test('a line with an old date leaves past incidents as they were', async () => {
  const { world, web } = await play(1500, (second) => [
    [accessLine('/a', between(second, 200, 260) ? 503 : 200), between(second, 400, 500) ? 1e-9 : 200],
  ]);
  const past = async () => (await web.incidents()).filter(({ kind }) => KINDS.test(kind));
  const before = await past();
  expect(before.map(({ kind }) => kind).sort()).toEqual(['failing-requests', 'traffic-stopped']);
  await web.logs([{ ts: START + 100_000, level: 'INFO', source: 'other.log', message: 'late' }]);
  await world.round();
  expect(await past()).toEqual(before);
});

test('a short gap in traffic that is over when it is seen pages nobody', async () => {
  const { incidents, pagedAt } = await play(400, (second) => [ok('/a', between(second, 252, 296) ? 1e-9 : 600)]);
  expect(incidents).toMatchObject([{ kind: 'traffic-stopped', end: near(296) }]);
  expect(pagedAt).toEqual([]);
});
