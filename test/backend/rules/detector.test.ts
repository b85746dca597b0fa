import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startTestBackend } from '../../support/backend.js';
import { startWebhook } from '../../support/channels.js';
import { HOUR, MINUTE, NOON, SECOND } from '../../support/quantities.js';

/** A backend with one channel, on a clock that only the test moves. Its servers may be silent for long. */
async function startRules() {
  const clock = { now: NOON };
  const [backend, webhook] = await Promise.all([startTestBackend({ now: () => clock.now }), startWebhook()]);
  await backend.alerts.stop();
  await backend.api('POST', '/api/channels', { kind: 'webhook', url: webhook.url });
  return {
    clock,
    backend,
    async register(name = 'shop-api') {
      const server = await backend.register(name);
      await backend.api('PATCH', `/api/servers/${name}/alerts/thresholds`, { silenceSeconds: 30 * 86_400 });
      await server.heartbeat();
      return server;
    },
    add: async (rule: object) => expect((await backend.api('POST', '/api/rules', rule)).status).toBe(200),
    async pass(duration: number) {
      clock.now += duration;
      await backend.alerts.settle();
    },
    told: () => webhook.messages.flatMap(({ body }) => body.alerts).filter(({ kind }) => kind === 'rule'),
    async incidents(name = 'shop-api') {
      const { body } = await backend.api('GET', `/api/servers/${name}/incidents?since=${NOON - 48 * HOUR}`);
      return body.incidents.filter(({ kind }) => kind === 'rule').sort((a, b) => a.start - b.start);
    },
    verdict: async () => (await backend.api('GET', '/api/overview')).body.servers[0].verdict,
  };
}

const REFUNDS = { name: 'refunds', text: 'refund issued', count: 3, within: '5m' };
const BACKUP = { name: 'backup', text: 'backup finished', absentFor: '26h' };

test('three matches in five minutes are an incident, a verdict and an alert, until five minutes have passed', async () => {
  const { clock, register, add, pass, told, incidents, verdict } = await startRules();
  const server = await register();
  await add(REFUNDS);
  for (const wait of [0, 4 * MINUTE, 2 * MINUTE]) {
    await pass(wait);
    await server.logs([{ level: 'DEBUG', message: 'Refund issued' }]);
  }
  await pass(MINUTE);
  expect(await incidents()).toEqual([]);

  await server.logs([{ message: 'refund issued for order 7\nmore' }]);
  const lastAt = clock.now;
  await pass(SECOND);
  await pass(SECOND);
  const headline = 'The rule "refunds" fired: "refund issued" appears 3 times in 5 min';
  expect(told()).toMatchObject([{ phase: 'start', headline, evidence: ['refund issued for order 7'] }]);
  expect(await incidents()).toMatchObject([{ start: NOON + 4 * MINUTE, end: null, count: 3 }]);
  expect(await verdict()).toBe('degraded');

  for (const wait of [5 * MINUTE, 5 * SECOND, SECOND]) await pass(wait);
  await server.heartbeat();
  expect(await incidents()).toMatchObject([{ start: NOON + 4 * MINUTE, end: lastAt, count: 3 }]);
  expect(told().map(({ phase }) => phase)).toEqual(['start', 'recovery']);
  expect(await verdict()).toBe('healthy');
});

test('matches give the same incidents live as in one backlog, and as many as the preview says', async () => {
  const gaps = fc.array(fc.constantFrom(0, 1, 20, 70, 140, 200, 310, 700), { minLength: 25, maxLength: 25 });
  for (const seconds of fc.sample(gaps, { numRuns: 4, seed: 18 })) {
    const { clock, backend, register, add, pass, incidents } = await startRules();
    const [live, late] = [await register('live'), await register('late')];
    await add(REFUNDS);
    await add({ name: 'quiet', text: 'refund issued', absentFor: '5m', servers: '*' });
    const events: { ts: number; message: string }[] = [];
    for (const gap of seconds) {
      await pass(gap * SECOND);
      events.push({ ts: clock.now, message: 'refund issued' });
      await live.logs(events.slice(-1));
      await pass(0);
    }
    await pass(6 * MINUTE);
    await late.logs(events);
    const of = async (name: string) =>
      (await incidents(name)).map(({ summary, start, end, count }) => ({ summary, start, end, count }));
    expect(await of('late')).toEqual(await of('live'));
    const { firings } = (await backend.api('POST', '/api/rules/preview', { ...REFUNDS, servers: 'live' })).body;
    expect(firings).toBeGreaterThan(0);
    expect((await of('live')).filter(({ count }) => count)).toHaveLength(firings);
  }
});

test('an absence is timed from the last stored match, on the server that logs it, and ends with the next', async () => {
  const { clock, register, add, pass, told, incidents } = await startRules();
  const [db] = [await register('db'), await register('web')];
  await db.logs([{ ts: NOON - 20 * HOUR, message: 'backup finished' }]);
  await add(BACKUP);
  await pass(6 * HOUR);
  expect(await incidents('db')).toEqual([]);
  for (const wait of [20 * SECOND, SECOND]) await pass(wait);
  expect(told()).toMatchObject([{ serverName: 'db', headline: expect.stringContaining('has not appeared for 26 h') }]);

  await pass(24 * HOUR);
  await db.logs([{ message: 'Backup finished' }]);
  const end = clock.now;
  for (const wait of [SECOND, 3 * SECOND, SECOND]) await pass(wait);
  expect(await incidents('db')).toMatchObject([{ start: NOON + 6 * HOUR, end }]);
  expect(told().at(-1)).toMatchObject({ phase: 'recovery' });
  expect(await incidents('web')).toEqual([]);
});

test('a match that retention has deleted still times an absence', async () => {
  const { backend, register, add, pass, incidents } = await startRules();
  const server = await register();
  await add(BACKUP);
  for (let night = 0; night < 3; night++) {
    await pass(24 * HOUR);
    await backend.context.store.db.deleteFrom('ruleMatches').execute();
    expect(await incidents()).toEqual([]);
    await server.logs([{ message: 'backup finished' }]);
  }
  await pass(27 * HOUR);
  expect(await incidents()).toMatchObject([{ start: NOON + (72 + 26) * HOUR, end: null }]);
});

test('what never appears is missed from when the rule was made, and removing the rule ends its incident', async () => {
  const { backend, register, add, pass, incidents } = await startRules();
  await register();
  await pass(HOUR);
  await add(BACKUP);
  await pass(27 * HOUR);
  expect(await incidents()).toMatchObject([{ start: NOON + 27 * HOUR, end: null }]);
  await backend.api('DELETE', '/api/rules/backup');
  await pass(MINUTE);
  await pass(MINUTE);
  expect(await incidents()).toMatchObject([{ start: NOON + 27 * HOUR, end: NOON + 28 * HOUR + MINUTE }]);
});
