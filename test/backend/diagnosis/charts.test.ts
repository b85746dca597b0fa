import { expect, test } from 'vitest';
import { startTestBackend } from '../../support/backend.js';
import { MINUTE, NOON, SECOND } from '../../support/quantities.js';
import { END, NEW_ERROR, REFUSED, stage } from './stage.js';

test('series share one axis, where no errors is 0 and no data is a gap', async () => {
  const { backend, fleet } = await stage(
    (ago) => ({
      silent: ago < 40 && ago > 30,
      cpu: 25,
      logs: [],
      once: ago === 10 ? [NEW_ERROR, NEW_ERROR] : [],
      health: ago < 5 ? REFUSED : {},
    }),
    { minutes: 60 },
  );
  const { usage, disks, probes, logs } = (await backend.api('GET', '/api/servers/shop-api/overview')).body.charts;
  const [summary] = (await fleet()).servers;
  const at = (ago: number) =>
    [
      usage[0]?.cpu,
      disks[0]?.used,
      probes[0]?.up,
      logs.errors,
      summary?.cpu,
      summary?.health,
      summary?.errorsPerMinute,
    ].map((series) => series?.values[Math.floor((END - ago * MINUTE - series.start) / series.stepMs)]);
  expect(at(35)).toEqual(Array(7).fill(null));
  expect(at(10)).toEqual([25, 55, 1, 2, 25, 1, 2]);
  expect(at(2)).toEqual([25, 55, 0, 0, 25, 0, 0]);
  expect(summary).toMatchObject({ verdict: 'down' });
});

test("a large fleet's verdicts are current", async () => {
  const { backend, clock, server, fleet } = await stage(() => ({}), { minutes: 15 });
  for (let n = 0; n < 10; n++) await backend.register(`idle-${n}`);
  const verdict = async () => (await fleet()).servers.find(({ name }) => name === 'shop-api')?.verdict;
  expect(await verdict()).toBe('healthy');
  for (let n = 0; n < 3; n++) {
    clock.now += 5001;
    await server.health(REFUSED);
  }
  expect(await verdict()).toBe('down');
});

test('a steady error rate stays steady when a range ends just after the minute, now or in the past', async () => {
  const clock = { now: NOON };
  const backend = await startTestBackend({ now: () => clock.now });
  const server = await backend.register();
  const lastRate = async (until: number) =>
    (await backend.api('GET', `/api/servers/shop-api/overview?until=${until}`)).body.charts.logs.errors.values.at(-1);
  for (let second = 1; second <= 182; second++) {
    clock.now = NOON + second * SECOND;
    await server.logs([{ ts: clock.now - 1, level: 'ERROR', message: 'Payment failed' }]);
  }

  expect(await lastRate(clock.now)).toBeCloseTo(60, 0);
  expect(await lastRate(NOON + 122 * SECOND)).toBeCloseTo(60, 0);
});

test('four errors in all are never drawn as more than four a minute', async () => {
  const { fleet } = await stage((ago) => ({ logs: [], once: ago === 0 ? Array(4).fill(NEW_ERROR) : [] }), {
    minutes: 2,
  });
  expect((await fleet()).servers[0].errorsPerMinute.values.at(-1)).toBe(4);
});
