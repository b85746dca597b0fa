import { expect, test } from 'vitest';
import { HOUR, MINUTE } from '../../support/quantities.js';
import { BACKGROUND, END, type Line, NEW_ERROR, REFUSED, stage } from './stage.js';

const withNewError = (ago: number): [Line, number][] => [...BACKGROUND, [NEW_ERROR, ago < 10 ? 4 : 0]];

test('a server that has never sent anything is unknown to every tool', async () => {
  const { verdict, tool } = await stage(() => ({ silent: true }), { minutes: 1 });
  expect(verdict).toBe('unknown');
  for (const name of ['fetch_error_logs', 'get_health_status', 'get_metrics', 'search_logs', 'list_containers']) {
    expect(await tool(name)).toContain('No data has ever arrived');
  }
});

test('a dead forwarder is unknown, with what was seen last', async () => {
  const { verdict, text, findings, tool } = await stage((ago) => ({ silent: ago < 5, logs: withNewError(ago) }));
  expect(verdict).toBe('unknown');
  expect(text).toContain('silent for 5 min');
  expect(findings[0]).toContain('coupon is null');
  expect(await tool('get_health_status')).toContain('Status: UNKNOWN. The last check is stale; it said UP');
});

test('silence begins after 60 s', async () => {
  const { clock, diagnose } = await stage(() => ({}), { minutes: 15 });
  clock.now = END + MINUTE;
  expect((await diagnose()).verdict).toBe('healthy');
  clock.now += 1;
  expect((await diagnose()).verdict).toBe('unknown');
});

test.each([
  ['only CPU and memory arrive', () => ({ logs: [], health: null })],
  ['the probe stops reporting', (ago: number) => ({ health: ago < 5 ? null : {} })],
])('unknown when %s', async (_name, script) => {
  expect((await stage(script, { minutes: 20 })).verdict).toBe('unknown');
});

test.each([
  [
    'permission denied',
    { problems: [{ kind: 'logs' as const, source: '/var/log/a.log', message: 'permission denied' }] },
  ],
  ['deleted before', { losses: [{ reason: 'deleted before it was read', count: 1, bytes: 0, lastAt: END - MINUTE }] }],
  ['500 MB of logs unread', { lagBytes: 500 * 2 ** 20 }],
])('never healthy with incomplete logs: %s', async (words, heartbeat) => {
  const { verdict, text } = await stage((ago) => (ago <= 1 ? { heartbeat } : {}), { minutes: 20 });
  expect(verdict).toBe('degraded');
  expect(text).toContain(words);
});

test.each([
  ['clock is 9 h ahead', { clockSkewMs: 9 * HOUR }, {}],
  ['clock is 9 h behind', { clockSkewMs: -9 * HOUR }, {}],
  ['clock is 9 h ahead', { clockSkewMs: 9 * HOUR }, null],
  ['clock is 9 h behind', { clockSkewMs: -9 * HOUR }, null],
  ['clock is 2.3 h ahead', { clockSkewMs: 140 * MINUTE }, null],
  ['clock is 20 min behind', { clockSkewMs: -20 * MINUTE }, null],
  ['times are 9 h ahead', { zoneSkewMs: 9 * HOUR }, {}],
  ['times are 9 h behind', { zoneSkewMs: -9 * HOUR }, {}],
  ['times are 5.5 h behind', { zoneSkewMs: -5.5 * HOUR }, {}],
])('"%s" is reported and hides nothing (%j, heartbeat %j)', async (words, skew, heartbeat) => {
  const { verdict, findings, text, tool } = await stage(
    (ago) => ({ logs: withNewError(ago), health: ago < 2 ? REFUSED : {}, heartbeat }),
    { ...skew, minutes: 50 },
  );
  expect(verdict).toBe('down');
  expect(text).toContain(words);
  expect(findings[0]).toMatch(/New error.*From 14:1[01]:\d\dZ.*coupon is null/s);
  expect(await tool('search_logs', { query: 'coupon', since: '5m' })).toMatch(/^2027-03-10T14:\S+ ERROR/m);
  expect(await tool('get_metrics')).toContain('Host CPU: now');
});

test('one log with a wrong zone among others is not passed over', async () => {
  const { server, clock, diagnose } = await stage(() => ({}), { minutes: 30 });
  for (let step = 0; step < 4; step++) {
    clock.now += 10_000;
    await server.logs([{ message: 'hello' }]);
    await server.logs([
      {
        ts: clock.now - 9 * HOUR,
        level: step ? 'ERROR' : 'INFO',
        message: 'Ledger is out of balance',
        source: 'ledger.log',
      },
    ]);
  }
  const { verdict, text } = await diagnose();
  expect(verdict).toBe('degraded');
  expect(text).toMatch(/Ledger is out of balance.*times are 9 h behind/s);
});

test('old errors in a replayed backlog are not taken for present ones', async () => {
  const { server, diagnose } = await stage(() => ({}), { minutes: 30 });
  await server.logs([5, 4, 3].map((hours) => ({ ts: END - hours * HOUR, level: 'ERROR', message: 'Ledger is off' })));
  const { verdict, text } = await diagnose();
  expect(verdict).toBe('healthy');
  expect(text).toMatch(/old lines were sent.*The late errors: `fetch_error_logs/s);
});
