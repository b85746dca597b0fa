import { expect, test } from 'vitest';
import { BACKGROUND, error, info, type Line, NEW_ERROR, REFUSED, REQUEST, stage, warn } from './stage.js';

test('a healthy server with steady background errors has no findings, over any range', async () => {
  const { verdict, findings, text, diagnose } = await stage(() => ({}));
  expect([verdict, findings]).toEqual(['healthy', []]);
  expect(text).toMatch(/Background error, \d+ times \(3\/min\).*Broken pipe/s);
  for (const since of ['5m', '3h', '24h', '14d']) expect((await diagnose({ since })).verdict).toBe('healthy');
});

test.each([15, 45])('a first deployment, where every group is new, after %i min', async (minutes) => {
  const rare: [Line, number][] = [
    [error('Webhook signature is wrong'), 0.05],
    [error('Thumbnail could not be made'), 0.2],
  ];
  const startUp = [info('Started ShopApplication in 9 seconds'), warn('open-in-view is enabled by default')];
  const { verdict, text } = await stage(
    (ago) => ({
      logs: [...BACKGROUND, ...rare],
      once: ago === minutes ? startUp : [],
      memory: Math.min(45, 15 + (minutes - ago) * 4),
    }),
    { minutes, everyStep: true },
  );
  expect(verdict, text).toBe('healthy');
  expect(text).not.toContain('restarted');
});

test.each([
  ['hour', 60, 300],
  ['ten minutes', 10, 55],
  ['night', 1440, 3000],
])('a job that fails every %s is a habit', async (_name, period, minutes) => {
  const burst = Array.from({ length: 40 }, () => error('Feed import rejected a row'));
  const { verdict, text } = await stage(
    (ago) => ({ logs: [[REQUEST, 2]], once: ago % period === 20 % period ? burst : [] }),
    { minutes },
  );
  expect(verdict, text).toBe('healthy');
});

test.each([3, 25, 50])("a heap's sawtooth of %i min is no leak", async (period) => {
  const { verdict, text } = await stage((ago) => ({ memory: 75 - (50 * (ago % period)) / period }), {
    scope: 'jvm',
    stepSeconds: period > 3 ? 60 : 30,
  });
  expect(verdict, text).toBe('healthy');
});

test('one failed check, a short burst of CPU and a clean deployment are noted without alarm', async () => {
  const { verdict, earlier } = await stage((ago) => ({
    cpu: ago <= 40 && ago > 38 ? 95 : undefined,
    health: ago === 50 || (ago < 20 && ago > 18) ? REFUSED : {},
    once: ago === 20 ? [info('Commencing graceful shutdown.')] : ago === 18 ? [info('Started Shop in 80 seconds')] : [],
  }));
  expect(verdict).toBe('healthy');
  expect(earlier.join()).toMatch(
    /during a clean restart.*restarted after a clean shutdown.*CPU reached 95%, above 80%.*\(2 min\).*failed briefly/s,
  );
});

test('the background is not new after two days with no forwarder', async () => {
  const { verdict, text } = await stage((ago) => ({ silent: ago < 2900 && ago > 30 }), { minutes: 2960 });
  expect(verdict, text).toBe('healthy');
});

test("the verdict honours a server's own thresholds and muted groups", async () => {
  const { verdict, text, backend, diagnose } = await stage((ago) => ({
    memory: 85,
    logs: [...BACKGROUND, [NEW_ERROR, ago < 10 ? 5 : 0]],
  }));
  expect(verdict).toBe('degraded');
  await backend.api('PATCH', '/api/servers/shop-api/alerts/thresholds', { memoryPercent: 90 });
  await backend.api('PUT', `/api/servers/shop-api/alerts/mutes/${/Group (\w+)/.exec(text)?.[1]}`);
  expect(await diagnose()).toMatchObject({ verdict: 'healthy', text: expect.stringContaining('muted') });
});

test('a healthy verdict owns up to its background errors and to a high last sample', async () => {
  const { text } = await stage((ago) => ({ memory: ago === 0 ? 95 : undefined }), { minutes: 30 });
  expect(text).toMatch(
    /healthy\. .*1 thing too brief or too slight to count is noted.*Host memory is at 95%.*Background error/s,
  );
});

test('a background error that begins after a short warm-up is not new', async () => {
  const { verdict, text } = await stage((ago) => ({ logs: ago > 18 ? [[REQUEST, 20]] : BACKGROUND }), { minutes: 21 });
  expect(verdict, text).toBe('healthy');
});
