import { expect, test } from 'vitest';
import { scratchFolder } from '../../support/scratch.js';
import {
  BACKGROUND,
  error,
  exception,
  info,
  type Line,
  NEW_ERROR,
  OLD_ERROR,
  REFUSED,
  REQUEST,
  stage,
  warn,
} from './stage.js';

const STARTED = info('Started ShopApplication in 12.4 seconds');
const POOL_TIMEOUT = exception(
  'Could not load an order',
  'java.sql.SQLTransientConnectionException: HikariPool-1 - Connection is not available, request timed out after 30000ms',
  'com.shop.order.OrderRepository.find(OrderRepository.java:31)',
);
const ACCESS_500 = error('POST /checkout 500');

/** Enough of a past for a trouble that began in the last minutes. */
const SHORT = { minutes: 35 };

const plus = (...extra: [Line, number][]) => [...BACKGROUND, ...extra];

test('a new exception under a flood of INFO and of an old error comes first', async () => {
  const { verdict, findings, text } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 150],
        [OLD_ERROR, 40],
        [NEW_ERROR, ago < 6 ? 2 : 0],
      ],
    }),
    SHORT,
  );
  expect(verdict).toBe('degraded');
  expect(findings).toHaveLength(1);
  expect(findings[0]).toMatch(
    /New error.*NullPointerException: coupon is null\nat com.shop.order.CouponService.apply/s,
  );
  expect(text).toMatch(/Background error.*Broken pipe/s);
});

test.each(['host', 'jvm'] as const)('a leak of %s memory that ends in a restart', async (scope) => {
  const { verdict, earlier, text } = await stage(
    (ago, random) => ({
      memory: ago > 55 ? 35 : ago > 10 ? Math.min(98, 35 + (55 - ago) * 1.3 + 6 * random()) : 25 + random(),
      health: ago <= 10 && ago > 8 ? REFUSED : {},
      once: ago === 8 ? [STARTED] : [],
    }),
    { scope, everyStep: true },
  );
  expect(verdict).toBe('healthy');
  expect(earlier[0]).toMatch(/memory grew steadily from 3\d% to 9\d% in 4\d min/);
  expect(text).toMatch(/## Timeline.*memory grew steadily.*health check was down.*A service restarted/s);
});

test("a heap that filled before the app stopped answering comes before that outage's errors", async () => {
  const { verdict, findings } = await stage(
    (ago) => ({
      memory: ago < 8 ? null : 94 - Math.min(ago - 8, 50),
      health: ago < 9 ? REFUSED : {},
      logs: plus([ACCESS_500, ago < 9 ? 20 : 0]),
    }),
    { scope: 'jvm', minutes: 65 },
  );
  expect(verdict).toBe('down');
  expect(findings[0]).toMatch(/JVM memory grew steadily .* to 94%/);
});

test('a leak that has not yet done harm says when memory will be full', async () => {
  const { verdict, findings } = await stage((ago, random) => ({ memory: 72 - Math.min(ago, 60) / 2 + random() }), {
    stepSeconds: 60,
  });
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/Host memory grew steadily .* full in about 5\d min/);
});

test('an exhausted connection pool comes before the errors and the outage that follow, with its runbook', async () => {
  const runbooks = scratchFolder({
    'db.md':
      '# Database\n## Connection pool exhausted\nHikariPool timed out: look for long transactions.\n## Backups\nNightly.',
    'mail.md': '# Mail\nWhen the mail server fails with an error, the request is retried.',
  });
  const { verdict, findings, text } = await stage(
    (ago) => ({
      logs: plus(
        [warn('Slow query took 9100 ms'), ago < 12 ? 5 : 0],
        [POOL_TIMEOUT, ago < 8 ? 20 : 0],
        [ACCESS_500, ago < 8.5 ? 60 : 0],
      ),
      health:
        ago < 4
          ? { status: 'DOWN', httpStatus: 503, message: 'HTTP 503: db is DOWN' }
          : ago < 9
            ? { latencyMs: 2900 }
            : {},
    }),
    { runbooks },
  );
  expect(verdict).toBe('down');
  expect(findings[0]).toContain('Connection is not available');
  expect(findings.join()).toMatch(/latency rose to 2900 ms.*db is DOWN/s);
  expect(text).toMatch(/## Timeline\n- \S+ New warning/);
  expect(text).toContain('look for long transactions');
  expect(text).not.toContain('mail server');
});

test('a full disk comes before the errors that it causes', async () => {
  const upload = exception(
    'Upload failed',
    'java.io.IOException: No space left on device',
    'com.shop.Files.save(Files.java:9)',
  );
  const { verdict, findings } = await stage((ago) => ({
    disk: Math.min(100, Math.max(70, 102.5 - ago / 2)),
    logs: plus([upload, ago < 5 ? 4 : 0], [ACCESS_500, ago < 5 ? 50 : 0]),
  }));
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/Disk is full.*mount: \/var/s);
  expect(findings[1]).toContain('No space left on device');
});

test('a disk that is nearly full but still does not hide a new exception', async () => {
  const { findings } = await stage((ago) => ({ disk: 92, logs: plus([NEW_ERROR, ago < 10 ? 3 : 0]) }), SHORT);
  expect(findings[0]).toContain('coupon is null');
  expect(findings[1]).toContain('above 90%');
});

test('a flapping probe is degraded, not down', async () => {
  const { verdict, findings } = await stage((ago) => ({ health: ago < 30 && ago % 4 >= 3 ? REFUSED : {} }));
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/flapping: it failed briefly 5 times or more.*connection refused/s);
});

test('a known error that spikes is measured against its own baseline', async () => {
  const { verdict, findings } = await stage((ago) => ({ logs: plus([OLD_ERROR, ago < 7 ? 80 : 0]) }), SHORT);
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(
    /Known error spiking from its usual 3\/min, \d+ times \(\d\d\/min\).*\([78] min ago\).*Broken pipe/s,
  );
});

test.each([150, 540])('an incident that began %i min ago is not taken for background', async (began) => {
  const { verdict, findings } = await stage((ago) => ({ logs: plus([NEW_ERROR, ago < began ? 5 : 0]) }), {
    minutes: 4 * began,
  });
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/New error.*coupon is null/s);
});

test('a spike that has ended says so', async () => {
  const { earlier } = await stage((ago) => ({ logs: plus([OLD_ERROR, ago < 30 && ago > 25 ? 80 : 0]) }));
  expect(earlier[0]).toMatch(/spiking .* From 13:50:\d\dZ to 13:5[45]:\d\dZ/);
});

test('an error that is back after two days', async () => {
  const { verdict, findings } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 1],
        [NEW_ERROR, ago > 2900 || ago < 5 ? 2 : 0],
      ],
    }),
    { minutes: 3000 },
  );
  expect(verdict).toBe('degraded');
  expect(findings[0]).toContain('Old error back');
});

test('errors that ended long ago come after the outage that is going on', async () => {
  const { verdict, findings, earlier } = await stage((ago) => ({
    logs: plus([NEW_ERROR, ago < 50 && ago > 45 ? 5 : 0]),
    health: ago < 3 ? REFUSED : {},
  }));
  expect(verdict).toBe('down');
  expect(findings[0]).toContain('connection refused');
  expect(earlier[0]).toMatch(/New error.*From 13:3\S+ to 13:3/);
});

test("a container's OOM kill is remembered after Docker has forgotten it", async () => {
  const { verdict, earlier } = await stage((ago) => {
    const at = Date.parse('2027-03-10T14:10:20Z');
    const state =
      ago > 10
        ? {}
        : ago === 10
          ? { state: 'exited', oomKilled: true, finishedAt: at }
          : { startedAt: at + 5000, finishedAt: at };
    const usual = { name: 'db', image: 'postgres:15', state: 'running', health: null, restarts: 0, oomKilled: false };
    return {
      heartbeat: { containers: [{ ...usual, exitCode: null, startedAt: 1, finishedAt: null, ...state }] },
      logs: plus([ACCESS_500, ago < 10 && ago > 8 ? 30 : 0]),
    };
  });
  expect(verdict).toBe('healthy');
  expect(earlier[0]).toMatch(/OOM kill.*container:db/s);
});

test('a crash loop on a server with no probe', async () => {
  const { verdict, findings } = await stage(
    (ago) => ({
      health: null,
      once: ago < 10 && ago % 2 === 0 ? [STARTED] : [],
    }),
    SHORT,
  );
  expect(verdict).toBe('degraded');
  expect(findings[0]).toContain('restarted 5 times in 8 min, with no shutdown logged');
});

test('a CPU pegged by a rush of traffic', async () => {
  const { verdict, findings } = await stage((ago) => (ago < 10 ? { cpu: 97, logs: plus([REQUEST, 400]) } : {}), SHORT);
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/Host CPU is at 97%, above 80%.*10 min ago/);
  expect(findings[1]).toContain('Ordinary log lines rose');
});

test('a busy log that stops while the probe still passes', async () => {
  const { verdict, findings } = await stage((ago) => ({ logs: ago < 20 ? [] : BACKGROUND }));
  expect(verdict).toBe('degraded');
  expect(findings[0]).toMatch(/Nothing is logged.*20 min ago/);
});

test('an app that is already on fire when the forwarder is installed', async () => {
  const { verdict, findings } = await stage(
    () => ({
      logs: [
        [REQUEST, 5],
        [NEW_ERROR, 30],
      ],
    }),
    { minutes: 2 },
  );
  expect(verdict).toBe('degraded');
  expect(findings[0]).toContain('coupon is null');
});

test.each([2, 14])(
  'one exception, %i min after the forwarder was installed, is not called healthy',
  async (minutes) => {
    const { verdict, findings } = await stage(
      (ago) => ({ logs: [[REQUEST, 20]], once: ago === 1 ? [NEW_ERROR] : [] }),
      { minutes },
    );
    expect(verdict).toBe('degraded');
    expect(findings[0]).toContain('coupon is null');
  },
);

test('the first error of a log that holds errors alone is new', async () => {
  const { verdict, findings } = await stage((ago) => ({ logs: [[NEW_ERROR, ago < 20 ? 1 : 0]] }));
  expect(verdict).toBe('degraded');
  expect(findings[0]).toContain('New error');
});

test('a range in the past is judged as things stood then', async () => {
  const { verdict, diagnose } = await stage((ago) => ({ health: ago < 45 && ago > 30 ? REFUSED : {} }));
  expect(verdict).toBe('healthy');
  expect((await diagnose({ until: '35m' })).verdict).toBe('down');
  expect((await diagnose({ since: '15m' })).verdict).toBe('healthy');
});

test.each([52, 150])('an error that began %i min ago, at the very end of a minute, is new', async (began) => {
  const { verdict, findings } = await stage(
    // END is 20 s into its minute.
    (ago) => ({
      once: ago === began + 0.5 ? [NEW_ERROR] : [],
      logs: [...BACKGROUND, [NEW_ERROR, ago < began ? 12 : 0]],
    }),
    { minutes: began === 52 ? 60 : 200 },
  );
  expect([verdict, findings[0]]).toEqual(['degraded', expect.stringMatching(/New error.*coupon is null/s)]);
});

test('a pool that has been exhausted for as long as the logs go back is no background', async () => {
  const timeout = error('HikariPool-1 - Connection is not available, request timed out after 30000ms.');
  const at = (perMinute: number) => stage(() => ({ logs: [...BACKGROUND, [timeout, perMinute]] }), { minutes: 30 });
  expect((await at(10)).findings[0]).toMatch(/\[warning\] New error about running out of connections/);
  expect((await at(0.4)).verdict).toBe('healthy');
});

test('an error with no trace that repeats on a new server is not called healthy', async () => {
  const refused = error('could not connect to postgres');
  const { verdict, findings } = await stage((ago) => ({ logs: [[info('ok'), 20]], once: ago < 2 ? [refused] : [] }), {
    minutes: 2,
  });
  expect([verdict, findings[0]]).toEqual(['degraded', expect.stringContaining('could not connect')]);
});

test.each([
  [0, /Known error spiking from its usual 3\/min/],
  [40, /New error, which then grew far more frequent/],
])('an error that began after %i min can still spike', async (quiet, words) => {
  const perMinute = (ago: number) => (ago > 900 - quiet ? 0 : ago < 6 ? 50 : 3);
  const { findings } = await stage(
    (ago) => ({
      logs: [
        [REQUEST, 2],
        [OLD_ERROR, perMinute(ago)],
      ],
    }),
    { minutes: 900 },
  );
  expect(findings[0]).toMatch(words);
});

test("an app that refuses connections does not bring up its cache's runbook", async () => {
  const runbooks = scratchFolder({ 'redis.md': '# Redis\n## Connection refused on 6379\nRestart the cache.' });
  const { verdict, text } = await stage((ago) => ({ health: ago < 3 ? REFUSED : {} }), { minutes: 15, runbooks });
  expect(verdict).toBe('down');
  expect(text).not.toContain('Restart the cache');
});
