import { expect, test } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../support/quantities.js';
import { BACKGROUND, END, error, NEW_ERROR, REFUSED, REQUEST, stage, startWorld, toEvent } from '../diagnosis/stage.js';
import { counting, story } from './story.js';

const UNREADABLE = { problems: [{ kind: 'logs' as const, source: '/var/log/a.log', message: 'permission denied' }] };

test('a night in which nothing arrived is unseen, with both times', async () => {
  const { shop, notices, tool } = await stage((ago) => ({ silent: ago < 300 && ago > 70 }), { minutes: 400 });
  const [from, to] = [END - 300 * MINUTE, END - 70 * MINUTE];
  expect(counting(await shop.incidents())).toMatchObject([{ kind: 'silent', start: from, end: to, unseen: true }]);
  for (const range of [{ since: '6h' }, { since: '6h', until: '30m' }, { since: '4h', until: '3h' }]) {
    expect(await shop.diagnosis(range)).toMatchObject({
      verdict: 'unknown',
      reason: expect.stringMatching(/unseen, from 2027-03-10T09:20:20Z to 2027-03-10T13:10:20Z/),
    });
  }
  expect((await shop.diagnosis()).verdict).toBe('healthy');
  expect(story(notices.filter(({ kind }) => kind === 'silent'))).toEqual([
    'start silent',
    'repeat silent',
    'repeat silent',
    'repeat silent',
    'recovery silent',
  ]);
  expect(await tool('list_incidents', { since: '24h' })).toMatch(/100% up in the 3 h seen; unseen for 4 h/);
});

test('a silence that a backlog fills was seen after all', async () => {
  const { shop, clock, round, notices } = await stage((ago) => ({ silent: ago < 5, logs: [] }), { minutes: 20 });
  await shop.heartbeat();
  for (let ago = 5 * MINUTE; ago >= 0; ago -= 10 * SECOND) await shop.health({ ts: clock.now - ago });
  await round();
  clock.now += 2 * SECOND;
  await round();
  expect((await shop.diagnosis({ since: '15m' })).verdict).toBe('healthy');
  expect(notices.at(-1)).toMatchObject({ phase: 'recovery', headline: 'The forwarder is reporting again' });
});

test('a log that was unreadable for 45 minutes is alerted, and stays unseen in any later look at that time', async () => {
  const { shop, notices } = await stage((ago) => ({ heartbeat: ago <= 55 && ago > 10 ? UNREADABLE : {} }), {
    minutes: 70,
  });
  expect(await shop.diagnosis({ since: '40m', until: '20m' })).toMatchObject({
    verdict: 'unknown',
    findings: [{ kind: 'unreadable', start: END - 55 * MINUTE, end: END - 10 * MINUTE, source: '/var/log/a.log' }],
  });
  expect((await shop.diagnosis({ since: '9m' })).verdict).toBe('healthy');
  expect(story(notices.filter(({ kind }) => kind === 'unreadable'))).toEqual([
    'start unreadable',
    'repeat unreadable',
    'repeat unreadable',
    'recovery unreadable',
  ]);
});

test('muting what goes unseen stops its alerts, and does not make the server healthy', async () => {
  const { shop, backend, clock, round, notices } = await stage(
    (ago) => ({ logs: [[REQUEST, 5]], heartbeat: ago < 1 ? UNREADABLE : {} }),
    { minutes: 5 },
  );
  await backend.api('PUT', `/api/servers/shop-api/alerts/mutes/${notices[0].incidentId}`);
  for (let step = 0; step < 40; step++) {
    clock.now += 20 * SECOND;
    await shop.heartbeat(UNREADABLE);
    await shop.health({ ts: clock.now });
    await round();
  }
  expect(await shop.diagnosis()).toMatchObject({ verdict: 'degraded', findings: [{ muted: true }] });
  expect(story(notices)).toEqual(['start unreadable']);
});

test.each([
  ['says so', [{ kind: 'delivery' as const, source: 'backend', message: 'cannot deliver logs: HTTP 403' }]],
  ['only reports its spool', []],
])('logs that are refused while heartbeats pass, when the forwarder %s', async (_name, problems) => {
  const { shop, notices } = await stage(
    (ago) => (ago < 1.5 ? { logs: [], heartbeat: { spoolBytes: 900_000, problems } } : { logs: [[REQUEST, 60]] }),
    { minutes: 5, stepSeconds: 10 },
  );
  expect(await shop.diagnosis()).toMatchObject({ verdict: 'degraded', findings: [{ kind: 'undelivered' }] });
  expect(story(notices)).toEqual(['start undelivered']);
});

test('a spool that drains after an outage of the backend is no incident', async () => {
  const { shop, notices } = await stage((ago) => ({ logs: [], heartbeat: { spoolBytes: ago === 1 ? 5e6 : 0 } }), {
    minutes: 3,
    stepSeconds: 10,
  });
  expect([await shop.incidents(), notices]).toEqual([[], []]);
});

test('one setting for silence holds for the verdict and the alerts', async () => {
  const { shop, backend, clock, round, notices } = await stage(() => ({ logs: [] }), { minutes: 2, stepSeconds: 10 });
  await backend.api('PATCH', '/api/servers/shop-api/alerts/thresholds', { silenceSeconds: 30 });
  clock.now += 30 * SECOND;
  await round();
  expect([(await shop.diagnosis()).verdict, notices]).toEqual(['healthy', []]);
  clock.now += SECOND;
  await round();
  expect([(await shop.diagnosis()).verdict, story(notices)]).toEqual(['unknown', ['start silent']]);
});

test("a log that is 5 h behind moves neither a container's OOM kill nor another log", async () => {
  const late = { ...REQUEST, source: 'container:api', shiftMs: -5 * HOUR };
  const kill = { ...error('killed'), source: 'container:api', lifecycle: { kind: 'oom-kill' as const } };
  const ahead = { ...NEW_ERROR, source: 'b.log', shiftMs: 9 * HOUR };
  const { shop, notices } = await stage(
    (ago) => ({
      logs: [],
      once: [
        late,
        { ...REQUEST, source: 'c.log' },
        ...(ago === 1 ? [kill] : []),
        ...(ago < 1 ? [ahead, { ...error('Ledger is off'), ...{ source: late.source, shiftMs: late.shiftMs } }] : []),
      ],
    }),
    { minutes: 15 },
  );
  const { verdict, findings, notes } = await shop.diagnosis();
  expect([verdict, findings[0].kind, findings[0].start]).toEqual(['degraded', 'oom-kill', END - MINUTE]);
  expect(findings.filter(({ source, kind }) => kind === 'errors' && source !== 'container:api')).toMatchObject([
    { start: END - 30 * SECOND },
  ]);
  expect(findings.find(({ evidence }) => evidence[0] === 'Ledger is off')).toMatchObject({ start: END - 30 * SECOND });
  expect(notes.map(({ summary }) => summary).join()).toMatch(/5 h behind.*9 h ahead/);
  expect(notices[0]).toMatchObject({ kind: 'oom-kill', since: END - MINUTE });
});

test.each([60, 62, 300])('one event that is %i minutes old stays where it is', async (age) => {
  const { shop, server, backend } = await stage(() => ({ logs: [] }), { minutes: 2 });
  await server.logs([{ ts: END - age * MINUTE, level: 'ERROR', message: 'Ledger is off' }]);
  const { body } = await backend.api('GET', '/api/servers/shop-api/logs?since=1d');
  expect(body.events).toMatchObject([{ at: END - age * MINUTE }]);
  expect((await shop.diagnosis()).verdict).toBe('healthy');
});

test("a request's own clock corrects it exactly", async () => {
  const { backend, clock } = await startWorld(END);
  const server = await backend.register();
  const ts = clock.now - 47 * MINUTE;
  await server.post('logs', [{ ts: ts - 1000, level: 'INFO', message: 'hello' }], { 'x-forwarder-time': String(ts) });
  expect((await backend.api('GET', '/api/servers/shop-api/logs')).body.events).toMatchObject([{ at: END - 1000 }]);
});

test("after the backend's clock ran 9 h fast and was put back, an outage alerts", async () => {
  const { clock, add, round, notices } = await startWorld(END);
  const shop = await add();
  let machine = END;
  const pass = async (steps: number, check = {}) => {
    for (let step = 0; step < steps; step++) {
      clock.now += 10 * SECOND;
      machine += 10 * SECOND;
      await shop.heartbeat({ ts: machine });
      await shop.logs([toEvent(REQUEST, machine)]);
      await shop.health({ ts: machine, ...check });
      await round();
    }
  };
  await pass(6);
  clock.now += 9 * HOUR;
  await pass(12);
  clock.now = machine;
  await pass(3);
  expect((await shop.diagnosis({ since: '1h' })).verdict).toBe('healthy');
  const failedAt = machine + 10 * SECOND;
  await pass(35, REFUSED);
  expect(await shop.diagnosis()).toMatchObject({ verdict: 'down', findings: [{ kind: 'down', start: failedAt }] });
  expect(story(notices)).toEqual(['start down']);
});

test('an upgraded forwarder that calls more lines errors pages nobody', async () => {
  const upgraded = { version: '0.2.0', startedAt: END - 20 * MINUTE };
  const { shop, notices } = await stage(
    (ago) => (ago > 20 ? {} : { heartbeat: upgraded, logs: [...BACKGROUND, [error('Completed with a failure'), 4]] }),
    { minutes: 60 },
  );
  expect([(await shop.diagnosis()).verdict, notices.filter(({ at }) => at > END - 30 * MINUTE)]).toEqual([
    'healthy',
    [],
  ]);
});
