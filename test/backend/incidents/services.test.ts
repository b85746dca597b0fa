import { expect, test } from 'vitest';
import type { LifecycleFact } from '../../../src/protocol/wire.js';
import { DAY, GB, HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import {
  END,
  error,
  exception,
  info,
  type Line,
  type Moment,
  NEW_ERROR,
  REFUSED,
  REQUEST,
  stage,
  stageFleet,
} from '../diagnosis/stage.js';
import { counting, story } from './story.js';

const QUIET: Moment = { logs: [[REQUEST, 5]] };
const postgres = (text: string, level: Line['level'] = 'INFO'): Line => ({
  level,
  bare: true,
  source: 'postgresql.log',
  text: `2027-03-10 14:00:00.000 UTC [61] ${text}`,
});
const SHUTDOWN = [
  postgres('LOG:  received fast shutdown request'),
  postgres('FATAL:  terminating connection due to administrator command', 'ERROR'),
  postgres('LOG:  database system is shut down'),
];
const STARTUP = [
  postgres('LOG:  starting PostgreSQL 15.3 on x86_64'),
  postgres('LOG:  database system is ready to accept connections'),
];
const NO_DATABASE = exception(
  'Could not load an order',
  'java.net.ConnectException: Connection refused',
  'com.shop.Orders.find(Orders.java:31)',
);
const upstream = (path: string): Line => ({
  ...{ level: 'ERROR', bare: true, source: 'error.log' },
  text: `2027/03/10 14:19:00 [error] 7#7: *1 connect() failed (111: Connection refused) while connecting to upstream, client: 10.0.0.9, server: _, request: "GET /${path} HTTP/1.1", upstream: "http://app:8080/${path}", host: "shop.test"`,
});
const access = (path: string, status: number): Line => ({
  ...{ level: 'ERROR', bare: true, source: 'access.log' },
  text: `10.0.0.9 - - [10/Mar/2027:14:19:00 +0000] "GET /${path} HTTP/1.1" ${status} 157 "-" "curl/8"`,
});
const fact = (lifecycle: LifecycleFact, name = 'api'): Line => ({
  ...info(`The container: ${lifecycle.kind}`),
  source: `container:${name}`,
  lifecycle,
});
const SECONDS = { minutes: 15, stepSeconds: 10 };

test('a database that logs a clean shutdown and stays stopped is stopped, with no probe', async () => {
  const { shop, notices } = await stage(
    (ago) => ({ logs: [], health: null, once: ago === 3 ? SHUTDOWN : [] }),
    SECONDS,
  );
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'down',
    findings: [
      {
        kind: 'stopped',
        source: 'postgresql.log',
        start: END - 3 * MINUTE,
        summary: expect.stringContaining('PostgreSQL is stopped'),
      },
      {},
    ],
  });
  expect(story(notices)).toEqual(['start stopped']);
});

test('a stopped database is one message and one recovery on three servers, and is listed first', async () => {
  const isOut = (ago: number) => ago <= 8 && ago > 5;
  const plays = (offset: number) => ({
    app: (at: number) =>
      (isOut(at + offset)
        ? { logs: [[NO_DATABASE, 40]], health: { status: 'DOWN', httpStatus: 503 } }
        : QUIET) as Moment,
    nginx: (at: number) =>
      (isOut(at + offset) ? { logs: ['a', 'b', 'c'].map((path) => [access(path, 500), 30]) } : QUIET) as Moment,
    postgres: (at: number) => ({
      logs: [],
      health: null,
      once: at + offset === 8 + 1 / 6 ? SHUTDOWN : at + offset === 5 ? STARTUP : [],
    }),
  });
  const whole = await stageFleet(plays(0), { ...SECONDS, minutes: 20 });
  expect(story(whole.notices)).toEqual(['start stopped', 'recovery stopped']);
  expect((await whole.fleet()).servers.map(({ verdict }) => verdict)).toEqual(['healthy', 'healthy', 'healthy']);

  const { servers, together } = await (await stageFleet(plays(6), SECONDS)).fleet();
  expect(servers.map(({ name, verdict }) => `${name} ${verdict}`)).toEqual([
    'postgres down',
    expect.stringMatching(/app down|nginx/),
    expect.any(String),
  ]);
  expect(together).toMatchObject([[{ name: 'postgres' }, {}, {}]]);
});

test('a clean restart of a second behind nginx pages nobody', async () => {
  const restart = [info('Commencing graceful shutdown.'), { ...info('Started Shop in 1 seconds'), shiftMs: 1000 }].map(
    (line) => ({ ...line, shiftMs: (line.shiftMs ?? 0) - 2000 }),
  );
  const { fleet, notices } = await stageFleet(
    {
      app: (ago) => ({ ...QUIET, once: ago === 1 ? restart : [] }),
      nginx: (ago) => ({
        ...QUIET,
        once: ago === 1 ? ['a', 'b', 'c', 'd'].flatMap((path) => [upstream(path), access(path, 502)]) : [],
      }),
    },
    SECONDS,
  );
  expect([(await fleet()).servers.map(({ verdict }) => verdict), notices]).toEqual([['healthy', 'healthy'], []]);
});

test('a server that was down and then fell silent stays on top of fresher and lesser trouble', async () => {
  const { fleet } = await stageFleet(
    {
      'web-10': () => QUIET,
      'web-2': () => QUIET,
      noisy: (ago) => ({
        logs: [
          [REQUEST, 5],
          [NEW_ERROR, ago < 2 ? 30 : 0],
        ],
      }),
      zulu: (ago) => ({ ...QUIET, health: ago < 12 ? REFUSED : {}, silent: ago < 8 }),
    },
    { minutes: 25 },
  );
  expect((await fleet()).servers.map(({ name, verdict }) => `${name} ${verdict}`)).toEqual([
    'zulu unknown',
    'noisy degraded',
    'web-2 healthy',
    'web-10 healthy',
  ]);
});

test('an outage keeps its own start and length, whatever range is asked for', async () => {
  const { shop, text, notices } = await stage((ago) => ({ ...QUIET, health: ago <= 200 && ago > 20 ? REFUSED : {} }), {
    minutes: 260,
  });
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'healthy',
    earlier: [{ kind: 'down', start: END - 200 * MINUTE, end: END - 20 * MINUTE }],
  });
  expect(text).toContain('From 11:00:20Z to 14:00:20Z (3 h)');
  expect(notices.at(-1)).toMatchObject({ phase: 'recovery', detail: 'It lasted 3 h.' });
});

test('one long outage and three single failures each have their own times', async () => {
  const fails = (ago: number) => (ago <= 55 && ago > 21) || [15, 10, 5].includes(ago);
  const { shop, pages } = await stage((ago) => ({ ...QUIET, health: fails(ago) ? REFUSED : {} }), { minutes: 60 });
  const lengths = (await shop.incidents()).map(({ kind, severity, start, end }) => [
    kind,
    severity,
    ((end ?? 0) - start) / MINUTE,
  ]);
  expect(lengths).toEqual([['down', 'critical', 34], ...Array(3).fill(['down', 'info', 0.5])]);
  expect(story(pages())).toEqual(['start down', 'repeat down']);
});

test("a probe's fourth outage in 12 minutes alerts, and each has its true length", async () => {
  const { shop, notices } = await stage(
    (ago) => ({ ...QUIET, health: ago <= 12 && Math.ceil(ago) % 3 === 0 && ago > 0 ? REFUSED : {} }),
    SECONDS,
  );
  expect(counting(await shop.incidents()).map(({ start, end }) => (end ?? 0) - start)).toEqual(Array(4).fill(MINUTE));
  expect(story(notices)).toEqual(Array(4).fill(['start down', 'recovery down']).flat());
  expect(notices.at(-1)?.detail).toBe('It lasted 60 s.');
});

test('three probes are named', async () => {
  const { text, notices } = await stage(
    (ago) => ({ ...QUIET, health: [{ name: 'web' }, { name: 'worker', ...(ago < 2 && REFUSED) }, { name: 'db' }] }),
    { minutes: 5 },
  );
  expect(text).toMatch(/worker: DOWN in 1 ms\nweb: UP in \d+ ms\ndb: UP/);
  expect(notices).toMatchObject([{ evidence: [expect.stringMatching(/^worker: DOWN/)] }]);
});

test('an OOM kill that is followed by a restart is a finding and one alert', async () => {
  const killed = [fact({ kind: 'oom-kill' }), fact({ kind: 'crash', exitCode: 137 }), fact({ kind: 'start' })];
  const { shop, notices } = await stage((ago) => ({ ...QUIET, once: ago === 1 ? killed : [] }), SECONDS);
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'degraded',
    findings: [{ kind: 'oom-kill', source: 'container:api' }, { kind: 'restart' }],
  });
  expect(story(notices)).toEqual(['start oom-kill']);
});

test('a container that crashed is down until it starts again, and a job that exits is not', async () => {
  const job = (ago: number) =>
    ago === 9 ? [fact({ kind: 'start' }, 'job')] : ago === 8 ? [fact({ kind: 'stop' }, 'job')] : [];
  const { shop, notices } = await stage(
    (ago) => ({ ...QUIET, once: ago === 6 ? [fact({ kind: 'crash', exitCode: 1 })] : job(ago) }),
    SECONDS,
  );
  expect(await shop.diagnosis()).toMatchObject({
    verdict: 'down',
    findings: [{ summary: 'A service crashed with exit code 1, and is not running' }],
    earlier: [],
  });
  expect(story(notices)).toEqual(['start restart']);
});

test('16 starts in 70 s are a crash loop', async () => {
  const starts = Array.from({ length: 16 }, (_, index) => ({
    ...info('Started Shop in 2 seconds'),
    shiftMs: -index * 4400,
  })).reverse();
  const { shop, notices } = await stage((ago) => ({ ...QUIET, once: ago === 0 ? starts : [] }), SECONDS);
  expect((await shop.diagnosis()).findings).toMatchObject([
    { severity: 'critical', summary: expect.stringMatching(/crash loop.* 16 times/) },
  ]);
  expect(story(notices)).toEqual(['start restart']);
});

test.each([
  ['one log', 'app.log'],
  ['two logs', 'other.log'],
])('two programs in %s that restart twice each are no crash loop', async (_name, source) => {
  const [java, python] = [
    { ...info('Started Shop in 2 seconds'), source: 'app.log' },
    { ...info('Starting gunicorn 22.0.0'), source },
  ];
  const { shop, notices } = await stage(
    (ago) => ({ ...QUIET, once: ago === 8 || ago === 2 ? [java] : ago === 4 || ago === 1 ? [python] : [] }),
    SECONDS,
  );
  expect([(await shop.diagnosis()).verdict, notices]).toEqual(['healthy', []]);
});

test("PostgreSQL's restarts are clean, however many", async () => {
  const { shop, notices } = await stage(
    (ago) => ({
      ...QUIET,
      once: [2, 4, 6].includes(ago) ? [...SHUTDOWN.map((line) => ({ ...line, shiftMs: -2000 })), ...STARTUP] : [],
    }),
    SECONDS,
  );
  const summaries = (await shop.incidents()).filter(({ kind }) => kind !== 'errors').map(({ summary }) => summary);
  expect(summaries).toEqual(Array(3).fill('PostgreSQL restarted after a clean shutdown'));
  expect([(await shop.diagnosis()).verdict, notices]).toEqual(['healthy', []]);
});

test('an app whose start is not recognised is running again once it logs', async () => {
  const { shop, notices } = await stage(
    (ago) => ({ logs: [[REQUEST, 60]], once: ago === 5 ? [info('SIGTERM received')] : [] }),
    SECONDS,
  );
  expect([(await shop.diagnosis()).verdict, notices]).toEqual(['healthy', []]);
});

test('an error that begins just after a deploy says so, with both versions', async () => {
  const start = (version: string) => fact({ kind: 'start', version });
  const { shop, notices } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 5],
        [NEW_ERROR, ago < 2 ? 20 : 0],
      ],
      once: ago === 14 ? [start('shop:1')] : ago === 2 ? [fact({ kind: 'stop' }), start('shop:2')] : [],
    }),
    SECONDS,
  );
  expect((await shop.diagnosis()).findings[0].afterDeploy).toBe('container:api: shop:1 to shop:2');
  expect(notices).toMatchObject([{ detail: expect.stringContaining('shop:1 to shop:2') }]);
});

test("a container's memory alerts beside the JVM's figures, on a clock 2 s fast", async () => {
  const { shop, clock, round, notices } = await stage(() => ({ ...QUIET, memory: null }), { minutes: 1 });
  for (let step = 0; step < 3; step++) {
    clock.now += 10 * SECOND;
    const host = { cpuUsage: 0.1, memoryUsed: 1, memoryMax: 10 };
    await shop.metrics(clock.now + 2000, { scope: 'container', cpuUsage: 0.1, memoryUsed: 99, memoryMax: 100, host });
    clock.now += 5;
    await shop.metrics(clock.now + 2000, { scope: 'jvm', cpuUsage: 0.1, memoryUsed: 30, memoryMax: 100 });
    await round();
  }
  expect((await shop.diagnosis()).findings).toMatchObject([
    { kind: 'memory', subject: 'container', severity: 'critical' },
  ]);
  expect(story(notices)).toEqual(['start memory']);
});

test.each([2, 10])(
  'a threshold that is raised after %i min of an alert ends it with a true sentence',
  async (minutes) => {
    const { shop, backend, clock, round, notices } = await stage(
      (ago) => ({ ...QUIET, memory: ago < minutes ? 99 : 40 }),
      { minutes: 12 },
    );
    await backend.api('PATCH', '/api/servers/shop-api/alerts/thresholds', { memoryPercent: 100 });
    clock.now += SECOND;
    expect((await shop.diagnosis()).verdict).toBe('healthy');
    await round();
    expect(notices.at(-1)).toMatchObject({
      phase: 'recovery',
      headline: 'Host memory is at 99%, and its threshold is now 100%',
    });
  },
);

test('a memory hog beside an innocent app is named, and so is a container near its limit', async () => {
  const use = (name: string, gigabytes: number) => ({ name, cpuUsage: 0.01, memoryUsed: gigabytes * GB });
  const { shop, notices, tool } = await stage(
    (ago) => ({
      ...QUIET,
      memory: ago < 3 ? 92 : 50,
      sample: {
        processes: [use('java shop.jar', 1.9), use('python3 report.py', ago < 3 ? 1.6 : 0.1)],
        containers: ago < 2 ? [{ ...use('cache', 0.24), memoryMax: GB / 4 }] : undefined,
      },
    }),
    { minutes: 10 },
  );
  const { findings } = await shop.diagnosis();
  expect(findings).toMatchObject([
    { evidence: ['process python3 report.py: 1.6 GB, grew from 102 MB', expect.any(String)] },
    { source: 'container:cache' },
  ]);
  expect(notices[0].evidence?.[0]).toContain('python3 report.py');
  expect(await tool('get_metrics')).toMatch(/memory, first: process python3 report.py.*java shop.jar: 1% CPU, 1.9 GB/s);
});

test('a certificate is an incident 14 days ahead, unless it is short-lived and gets renewed', async () => {
  const expiring = await stage(() => ({ ...QUIET, health: { certificateExpiresAt: END + 13 * DAY } }), { minutes: 2 });
  expect([expiring.verdict, story(expiring.notices)]).toEqual(['degraded', ['start certificate']]);
  const renewed = await stage(
    (ago) => ({ ...QUIET, health: { certificateExpiresAt: END + (ago > 3 ? 4 : 12) * HOUR } }),
    { minutes: 6 },
  );
  expect([renewed.verdict, story(renewed.notices)]).toEqual(['healthy', ['start certificate', 'recovery certificate']]);
});

test('a muted server records its incidents and tells of them once the mute has ended', async () => {
  const { shop, backend, clock, round, notices } = await stage(() => QUIET, { minutes: 1 });
  await backend.api('PUT', '/api/servers/shop-api/alerts/mutes/all', { forMs: MINUTE });
  const told = [];
  for (let step = 0; step < 7; step++) {
    clock.now += 10 * SECOND;
    await shop.health({ ts: clock.now, ...REFUSED });
    await round();
    told.push(notices.length);
  }
  expect([(await shop.diagnosis()).verdict, told]).toEqual(['down', [0, 0, 0, 0, 0, 1, 1]]);
  expect((await backend.api('GET', '/api/mutes')).body).toEqual({ mutes: [] });
});

test('a diagnosis offers the search that follows a failed request through every server', async () => {
  const failed = error('Checkout failed request_id=7f3a9c1e-52b4 user=7');
  const { text } = await stage((ago) => ({ ...QUIET, once: ago < 1 ? [failed] : [] }), { minutes: 12 });
  expect(text).toContain('search_logs {"query":"7f3a9c1e-52b4"}');
});

const FAILING = { status: 'DOWN', httpStatus: 503 } as const;

test("one server's restart does not hold back another's outage", async () => {
  const { notices } = await stageFleet(
    {
      other: (ago) => ({
        logs: [],
        health: null,
        once: ago === 6 ? [info('SIGTERM received')] : ago === 5 ? [info('Server listening on port 3000')] : [],
      }),
      shop: (ago) => ({ ...QUIET, health: ago < 6 && ago > 5 ? FAILING : {} }),
    },
    SECONDS,
  );
  expect(story(notices)).toEqual(['start down', 'recovery down']);
});

test('an outage is told although a disk has been full for an hour', async () => {
  const { notices } = await stage((ago) => ({ ...QUIET, disk: 99.2, health: ago < 5 ? FAILING : {} }), { minutes: 60 });
  expect(story(notices).filter((line) => line.startsWith('start'))).toEqual(['start disk', 'start down']);
});

test("a job's many runs are no incidents, and do not hide a stopped database", async () => {
  const runs = Array.from({ length: 1100 }, (_, run) => [
    { ...fact({ kind: 'start' }, 'job'), shiftMs: -run * 3000 - 2000 },
    { ...fact({ kind: 'stop' }, 'job'), shiftMs: -run * 3000 - 1500 },
  ]).flat();
  const { shop } = await stage((ago) => ({ ...QUIET, once: ago === 70 ? SHUTDOWN : ago === 2 ? runs : [] }), {
    minutes: 80,
  });
  const { verdict, findings, earlier } = await shop.diagnosis();
  expect(verdict).toBe('down');
  expect([...findings, ...earlier].filter(({ kind }) => kind === 'stopped')).toMatchObject([
    { source: 'postgresql.log', end: null },
  ]);
});

test('workers that start one after another are no crash loop', async () => {
  const { shop, notices } = await stage(
    (ago) => ({ ...QUIET, once: ago < 2 ? [info(`Worker ${Math.round(ago * 6)} listening on port 3000`)] : [] }),
    SECONDS,
  );
  expect((await shop.diagnosis()).verdict).toBe('healthy');
  expect(notices).toEqual([]);
});

test('a stop ends at the first line after it, whichever lines arrive first', async () => {
  const late = (minutes: number, line: Line): Line => ({ ...line, shiftMs: -minutes * MINUTE });
  const arrivals: Record<number, Line[]> = {
    6: [late(20, REQUEST), late(50, info('SIGTERM received'))],
    5: [late(45, REQUEST), late(50, REQUEST)],
  };
  const { shop } = await stage((ago) => ({ logs: [], once: arrivals[ago] }), { minutes: 70 });
  const { verdict, earlier } = await shop.diagnosis({ since: '70m' });
  expect(verdict).toBe('healthy');
  expect(earlier).toMatchObject([{ kind: 'stopped', severity: 'info', end: END - 55 * MINUTE }]);
});

test('an error is not over while its log cannot be read', async () => {
  const failure = { ...NEW_ERROR, source: '/var/log/a.log' };
  const problems = [{ kind: 'logs' as const, source: failure.source, message: 'EACCES' }];
  const { shop, notices } = await stage(
    (ago) => (ago < 6 ? { logs: [], heartbeat: { problems } } : ago < 8 ? { logs: [[failure, 30]] } : QUIET),
    { minutes: 30, stepSeconds: 10 },
  );
  expect((await shop.diagnosis()).findings).toMatchObject([{ kind: 'errors', end: null }, { kind: 'unreadable' }]);
  expect(story(notices)).toEqual(['start errors', 'start unreadable']);
});

test("an app's own missing file is not blamed on a client", async () => {
  const cause = 'java.lang.IllegalStateException: File does not exist: /etc/shop/keystore.p12';
  const failure = exception('Could not sign', cause, 'com.shop.Keys.load(Keys.java:9)');
  const { shop, notices } = await stage((ago) => (ago < 3 ? { logs: [[failure, 30]] } : QUIET), { minutes: 30 });
  expect((await shop.diagnosis()).verdict).toBe('degraded');
  expect(story(notices)).toEqual(['start errors']);
});

test('a second bug that begins seconds after the first is told too', async () => {
  const other = exception(
    'Could not ship',
    'java.lang.ArithmeticException: / by zero',
    'com.shop.Post.fee(Post.java:4)',
  );
  const { notices } = await stage(
    (ago) => ({ ...QUIET, once: [...(ago <= 1 ? [NEW_ERROR] : []), ...(ago < 0.8 ? [other] : [])] }),
    SECONDS,
  );
  expect(notices.map(({ evidence }) => evidence?.[0])).toEqual([
    expect.stringContaining('NullPointerException'),
    expect.stringContaining('ArithmeticException'),
  ]);
});

test('a bug that lasts from a deploy to its rollback is excused by neither restart', async () => {
  const restart = (version: string) => [fact({ kind: 'stop' }), fact({ kind: 'start', version })];
  const bug = { ...NEW_ERROR, source: 'container:api' };
  const { shop } = await stage(
    (ago) => ({
      logs: [[bug, ago < 3 && ago > 1 ? 30 : 0]],
      once: [
        ...(ago === 14 ? [info('Started Shop in 3 seconds'), fact({ kind: 'start', version: '1' })] : []),
        ...(ago === 3 || ago === 1 ? [...restart(ago === 3 ? '2' : '1'), bug] : []),
      ].map((line, index) => ({ ...line, source: 'container:api', shiftMs: index - 5 })),
    }),
    SECONDS,
  );
  expect(counting(await shop.incidents())).toMatchObject([{ kind: 'errors', afterDeploy: 'container:api: 1 to 2' }]);
});

test('the few errors of an outage end a minute after it, and so does its alert', async () => {
  const { shop, notices } = await stage(
    (ago) => ({ ...QUIET, health: ago <= 3 && ago > 1.5 ? REFUSED : {}, once: ago === 2 ? [NO_DATABASE] : [] }),
    SECONDS,
  );
  expect((await shop.diagnosis()).verdict).toBe('healthy');
  expect(story(notices)).toEqual(['start down', 'recovery down']);
});

test('a restart that fixes an outage does not excuse it', async () => {
  const restart = [info('Commencing graceful shutdown'), { ...info('Started Shop in 3 seconds'), shiftMs: 1 }];
  const { shop } = await stage(
    (ago) => ({ ...QUIET, health: ago < 3 && ago >= 2 ? REFUSED : {}, once: ago === 2 ? restart : [] }),
    SECONDS,
  );
  expect(counting(await shop.incidents())).toMatchObject([{ kind: 'down', severity: 'critical' }]);
});

test('a second probe that fails a minute into an outage is told', async () => {
  const pool = error('Connection is not available, request timed out after 3000ms');
  const { notices } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 5],
        [pool, ago < 3 ? 60 : 0],
      ],
      health: [
        { name: 'orders', ...(ago < 3 && { status: 'DOWN' as const, httpStatus: 503 }) },
        { name: 'catalog', ...(ago < 2 && REFUSED) },
      ],
    }),
    SECONDS,
  );
  expect(notices.map(({ evidence }) => evidence?.[0].slice(0, 7))).toEqual(['Connect', 'orders:', 'catalog']);
});

test('an error that floods twice ends a minute after the second flood', async () => {
  const isFlood = (ago: number) => (ago < 5 && ago >= 4) || (ago < 3.2 && ago >= 1.5);
  const { shop } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 5],
        [NEW_ERROR, isFlood(ago) ? 120 : 0],
      ],
    }),
    SECONDS,
  );
  expect(await shop.diagnosis()).toMatchObject({ verdict: 'healthy', earlier: [{ kind: 'errors' }] });
});

test('what is told to outlast an OOM is the failing probe, and not the proxy errors that follow from it', async () => {
  const oom = error('Terminating due to java.lang.OutOfMemoryError: Java heap space');
  const { notices } = await stageFleet(
    {
      app: (ago) => ({ ...QUIET, health: ago < 3 ? REFUSED : {}, once: ago === 3 ? [oom] : [] }),
      edge: (ago) => ({
        logs: [
          [REQUEST, 5],
          [upstream('cart'), ago < 3 ? 60 : 0],
        ],
      }),
    },
    SECONDS,
  );
  expect(story(notices)).toEqual(['start errors', 'update down']);
});

const reworded = (line: Line, from: string, to: string): Line => ({ ...line, text: line.text.replace(from, to) });
const NGINX_TIMEOUT = ['connect() failed (111: Connection refused)', 'upstream timed out (110: Timed out)'] as const;

test.each([
  ['another port', reworded(upstream('cart'), 'app:8080', 'app:8089'), ['app:8089']],
  ['another host', reworded(upstream('cart'), 'app:8080', 'search:8080'), ['search:8080']],
  ['the same port by its address', reworded(upstream('cart'), 'app:8080', '10.0.0.5:8080'), []],
  ['a timeout of another', reworded(reworded(upstream('cart'), 'app:8080', 'web:3000'), ...NGINX_TIMEOUT), []],
])('a proxy error a minute into an OOM is an update only if a new upstream refuses: %s', async (_name, later, told) => {
  const oom = error('Terminating due to java.lang.OutOfMemoryError: Java heap space');
  const { notices } = await stageFleet(
    {
      app: (ago) => ({ ...QUIET, once: ago <= 2 ? [oom] : [] }),
      edge: (ago) => ({
        logs: [
          [REQUEST, 5],
          [upstream('cart'), ago < 2 ? 60 : 0],
          [later, ago < 1 ? 60 : 0],
        ],
      }),
    },
    SECONDS,
  );
  expect(notices).toMatchObject([
    { phase: 'start' },
    ...told.map((address) => ({ phase: 'update', evidence: [expect.stringContaining(address)] })),
  ]);
});

test('a proxy that is refused a minute after a database stopped is told, and a second caller of the database is not', async () => {
  const refused = (text: string) => error(`${text}: connect ECONNREFUSED 10.0.0.7:5432`);
  const { notices } = await stageFleet(
    {
      postgres: (ago) => ({ logs: [], health: null, once: ago === 3 ? SHUTDOWN : [] }),
      app: (ago) => ({ logs: [[refused('Could not load an order'), ago < 3 ? 60 : 0]] }),
      worker: (ago) => ({ logs: [[refused('Could not send a receipt'), ago < 2 ? 60 : 0]] }),
      edge: (ago) => ({ logs: [[upstream('cart'), ago < 1 ? 60 : 0]] }),
    },
    SECONDS,
  );
  expect(story(notices)).toEqual(['start stopped', 'update errors']);
  expect(notices[1].evidence?.[0]).toContain('app:8080');
});

test.each([
  ['an exception', NEW_ERROR, ['start errors', 'update errors']],
  ['an OOM', error('Terminating due to java.lang.OutOfMemoryError: Java heap space'), ['start errors']],
])('a proxy that is first refused a minute into %s is told unless that explains it', async (_name, cause, told) => {
  const { notices } = await stageFleet(
    {
      app: (ago) => ({ ...QUIET, once: ago <= 2 ? [cause] : [] }),
      edge: (ago) => ({
        logs: [
          [REQUEST, 5],
          [upstream('cart'), ago < 1 ? 60 : 0],
        ],
      }),
    },
    SECONDS,
  );
  expect(story(notices)).toEqual(told);
});
