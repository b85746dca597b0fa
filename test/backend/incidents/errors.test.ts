import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { word } from '../../support/words.js';
import {
  END,
  error,
  exception,
  info,
  type Line,
  NEW_ERROR,
  OLD_ERROR,
  REQUEST,
  stage,
  startWorld,
  toEvent,
  warn,
} from '../diagnosis/stage.js';
import { counting, story } from './story.js';

const QUIET: [Line, number][] = [[REQUEST, 5]];
const times = (count: number, line: Line) => Array.from({ length: count }, () => line);
const after = <Item extends { at: number }>(minutesAgo: number, items: Item[]) =>
  items.filter(({ at }) => at >= END - minutesAgo * MINUTE);

test.each([1, 2, 3])('a new exception at 40 an hour is open after 7 h, until it is muted (seed %i)', async (seed) => {
  const { shop, notices, backend } = await stage(
    (ago) => ({ logs: [...QUIET, [NEW_ERROR, ago < 420 ? 40 / 60 : 0]] }),
    { minutes: 600, seed },
  );
  const { verdict, findings } = await shop.diagnosis();
  expect([verdict, findings[0].evidence[0]]).toEqual(['degraded', expect.stringContaining('coupon is null')]);
  expect(findings[0].start).toBeLessThan(END - 6 * HOUR);
  expect(notices.at(-1)?.phase).toBe('repeat');
  await backend.api('PUT', `/api/servers/shop-api/alerts/mutes/${findings[0].id}`);
  expect((await shop.diagnosis()).verdict).toBe('healthy');
});

test('nine minutes after the fix it is healthy, with what happened listed', async () => {
  const { shop, notices } = await stage((ago) => ({ logs: [...QUIET, [NEW_ERROR, ago < 15 && ago >= 9 ? 6 : 0]] }), {
    minutes: 40,
  });
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'healthy',
    findings: [],
    earlier: [{ kind: 'errors', alert: 'sent' }],
  });
  expect((await shop.diagnosis({ since: '30m', until: '5m' })).verdict).toBe('degraded');
  expect(story(notices)).toEqual(['start errors', 'recovery errors']);
  expect(notices[1].at).toBeLessThan(END - 6 * MINUTE);
});

test('over 24 h, a new error and a later spike have their true times and order', async () => {
  const { shop, round } = await stage(() => ({ logs: [] }), { minutes: 1 });
  const [appeared, spiked] = [Date.parse('2027-03-10T02:38:12Z'), Date.parse('2027-03-10T02:40:30Z')];
  const every = (line: Line, from: number, until: number, stepMs: number) =>
    Array.from({ length: (until - from) / stepMs }, (_, index) => toEvent(line, from + index * stepMs));
  await shop.logs([
    ...every(REQUEST, END - 30 * HOUR, END, 5 * MINUTE),
    ...every(OLD_ERROR, END - 30 * HOUR, END, 40 * SECOND),
    ...every(NEW_ERROR, appeared, appeared + 10 * MINUTE, 20 * SECOND),
    ...every(OLD_ERROR, spiked, spiked + 8 * MINUTE, SECOND),
  ]);
  await round();
  const { earlier, groups, logs } = await shop.diagnosis({ since: '24h' });
  expect(earlier).toMatchObject([
    { start: appeared, count: 30 },
    { start: spiked, summary: expect.stringContaining('spiking') },
  ]);
  expect(groups.map(({ count }) => count)).toEqual([30, 24 * 90 + 480]);
  expect(logs.errors).toBe(30 + 24 * 90 + 480);
});

test('the first error leads ten louder ones, in one alert, and cuts are named', async () => {
  const louder = Array.from({ length: 14 }, (_, index): [Line, number] => [error(`Step ${word(index)} broke`), 60]);
  const { shop, notices, text } = await stage(
    (ago) => ({ logs: ago < 3 ? [...QUIET, ...louder] : QUIET, once: ago <= 3 ? [NEW_ERROR] : [] }),
    { minutes: 15, stepSeconds: 10 },
  );
  expect((await shop.diagnosis()).findings[0].evidence[0]).toContain('coupon is null');
  expect(text).toMatch(/## Timeline\n- 14:17:20Z New error \(finding 1\).*3 more cut; list_incidents/s);
  expect(story(notices)).toEqual(['start errors']);
});

test('counts and rates are those of the range, to the second', async () => {
  const { shop, notices } = await stage(
    (ago) => ({ logs: QUIET, once: ago < 5 && ago > 1 ? times(5, NEW_ERROR) : [] }),
    { minutes: 15, stepSeconds: 10 },
  );
  expect(await shop.diagnosis({ since: '1m' })).toMatchObject({ verdict: 'healthy', groups: [], logs: { errors: 0 } });
  expect(await shop.diagnosis({ since: '95s' })).toMatchObject({
    groups: [{ count: 15 }],
    earlier: [{ count: 15 }],
    logs: { errors: 15 },
  });
  expect(await shop.diagnosis({ since: '7h', until: '125s' })).toMatchObject({
    groups: [{ count: 85 }],
    logs: { errors: 85 },
  });
  expect(story(notices)).toEqual(['start errors', 'recovery errors']);
});

test('a full disk is critical after 1,500 distinct errors, and the overflow is called what it is', async () => {
  const flood = Array.from({ length: 1600 }, (_, index) => error(`Step ${word(index)} broke`));
  const full = error('Could not write the upload: No space left on device');
  const { shop, notices } = await stage((ago) => ({ logs: QUIET, once: ago === 1 ? flood : ago === 0 ? [full] : [] }), {
    minutes: 12,
  });
  const { findings, groups } = await shop.diagnosis();
  expect(findings[0]).toMatchObject({ severity: 'critical', evidence: [expect.stringContaining('No space left')] });
  expect([...findings, ...groups].map(({ summary }) => summary).join()).toMatch(/too many different errors/i);
  expect(notices.map(({ severity }) => severity)).toEqual(['warning', 'critical']);
});

test('a nightly job pages on its first night only, unless it fails far more than usual', async () => {
  const job = error('Feed import rejected a row');
  const { shop, pages } = await stage(
    (ago) => ({
      logs: [[REQUEST, 0.2]],
      // It starts up to half an hour apart from night to night.
      once: [0, 1410, 2880].includes(ago) ? times(40, job) : [],
      memory: null,
      health: null,
    }),
    { minutes: 3000 },
  );
  expect([(await shop.diagnosis()).verdict, pages().filter(({ kind }) => kind === 'errors').length]).toEqual([
    'healthy',
    1,
  ]);
  await shop.logs(times(200, job).map((line) => toEvent(line, END)));
  expect((await shop.diagnosis()).verdict).toBe('degraded');
});

test('a flood four days ago hides no 50 a minute now', async () => {
  const { shop, clock, round, notices } = await stage(() => ({ logs: QUIET }), { minutes: 1 });
  const then = END - 96 * HOUR;
  await shop.logs(Array.from({ length: 20_000 }, (_, index) => toEvent(error('Payment failed'), then + index * 100)));
  await shop.logs(Array.from({ length: 100 }, (_, index) => toEvent(REQUEST, END - index * HOUR - 77 * SECOND)));
  await round();
  for (let step = 0; step < 6; step++) {
    clock.now += 10 * SECOND;
    await shop.logs(times(8, error('Payment failed')).map((line) => toEvent(line, clock.now)));
    await round();
  }
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'degraded',
    findings: [{ start: END + 10 * SECOND, count: 48 }],
  });
  expect(story(notices)).toEqual(['start errors']);
});

test('warnings with the text of an earlier error page nobody', async () => {
  const { shop, notices } = await stage(
    (ago) => ({
      logs: QUIET,
      once: ago === 30 ? [error('Payment is late')] : ago < 1 ? times(25, warn('Payment is late')) : [],
    }),
    { minutes: 45 },
  );
  expect(await shop.diagnosis({ since: '10m' })).toMatchObject({
    verdict: 'healthy',
    groups: [{ level: 'WARN', count: 50 }],
  });
  expect(after(10, notices)).toEqual([]);
});

test('a scanner is only noted', async () => {
  const probe = (index: number): Line => ({
    ...{ level: 'ERROR', bare: true },
    text: `2027/03/10 14:19:00 [error] 7#7: *${index} open() "/usr/share/nginx/html/${word(index % 28)}.php" failed (2: No such file or directory), client: 203.0.113.9, server: _, request: "GET /${word(index % 28)}.php HTTP/1.1", host: "shop.test"`,
  });
  const { shop, notices } = await stage(
    (ago) => ({ logs: QUIET, once: ago < 1 ? Array.from({ length: 280 }, (_, index) => probe(index)) : [] }),
    { minutes: 15 },
  );
  expect([(await shop.diagnosis()).verdict, counting(await shop.incidents()), notices]).toEqual(['healthy', [], []]);
});

test.each([
  'Search for "Out of memory: Killed process 812 (java)" gave 3 results',
  'user searched Out of memory: Killed process 1 (x)',
  "query='database system is shut down' took 3 ms",
])('an INFO line that quotes a user is nothing: %s', async (text) => {
  const { shop, notices } = await stage((ago) => ({ logs: QUIET, once: ago === 1 ? [info(text)] : [] }), {
    minutes: 12,
  });
  expect([(await shop.diagnosis()).verdict, await shop.incidents(), notices]).toEqual(['healthy', [], []]);
});

test('after an OOM error and a restart, the error of a crash loop comes first', async () => {
  const oom = exception(
    'Request failed',
    'java.lang.OutOfMemoryError: Java heap space',
    'com.shop.Report.build(Report.java:9)',
  );
  const password = exception(
    'Could not start the pool',
    'org.postgresql.util.PSQLException: FATAL: password authentication failed',
    'com.shop.Db.open(Db.java:3)',
  );
  const starting = info('Starting ShopApplication using Java 17 with PID 7');
  const { shop, notices } = await stage(
    (ago) => ({ logs: QUIET, once: ago === 3 ? [oom, starting] : ago <= 1 ? [starting, password] : [] }),
    { minutes: 15, stepSeconds: 10 },
  );
  const { findings } = await shop.diagnosis();
  expect(findings.map(({ evidence }) => evidence[0])[0]).toContain('password authentication failed');
  expect(findings.map(({ summary }) => summary).join()).toMatch(/crash loop.*out of memory/);
  expect(notices.map(({ evidence }) => evidence?.[0]).join()).toMatch(/OutOfMemoryError.*password authentication/);
});

test('where one-off errors are usual, one more is only noted, and a real bug still pages', async () => {
  const oneOffs: Record<number, Line> = {
    50: error('Thumbnail is corrupt'),
    35: error('Webhook was late'),
    20: error('Coupon has expired'),
  };
  const { shop, pages } = await stage(
    (ago) => ({ logs: [...QUIET, [NEW_ERROR, ago < 3 ? 4 : 0]], once: oneOffs[ago] ? [oneOffs[ago]] : [] }),
    { minutes: 65 },
  );
  expect((await shop.diagnosis({ since: '25m', until: '15m' })).verdict).toBe('healthy');
  expect(pages().map(({ evidence }) => evidence?.[0])).toEqual([
    'Thumbnail is corrupt',
    'Webhook was late',
    expect.stringContaining('coupon is null'),
  ]);
});

test("a log's background is not new because another log reaches further back", async () => {
  const { shop, round } = await stage(() => ({ logs: [] }), { minutes: 0 });
  const history = (line: Line, source: string, hours: number) =>
    Array.from({ length: 120 * hours }, (_, index) => toEvent({ ...line, source }, END - index * 30 * SECOND));
  await shop.logs([
    ...history(REQUEST, 'db.log', 12),
    ...history(REQUEST, 'app.log', 1),
    ...history(OLD_ERROR, 'app.log', 1),
  ]);
  await round();
  expect((await shop.diagnosis()).verdict).toBe('healthy');
});

test('a warning is judged although its batch waited in the queue during a sweep', async () => {
  const { clock, add } = await startWorld(END);
  const shop = await add();
  await shop.logs([toEvent(REQUEST, END)]);
  clock.now = END + 20 * SECOND;
  await shop.diagnosis();
  // A batch keeps the time at which it was received, however late it is stored.
  clock.now = END + 10 * SECOND;
  await shop.logs([toEvent(warn('Queue is long'), clock.now)]);
  clock.now = END + 25 * SECOND;
  expect(await shop.incidents()).toMatchObject([{ kind: 'warnings', start: END + 10 * SECOND, count: 1 }]);
});
