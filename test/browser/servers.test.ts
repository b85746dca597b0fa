import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { MINUTE_MS } from '../../src/common/time.js';
import { startTestBackend } from '../support/backend.js';
import { PHONE, useBrowser } from './browser.js';
import { rewindableClock, stageFleet } from './incident.js';

const open = useBrowser();

test('30 servers on a phone: a summary, the origin first, compact rows, a filter, and Back keeps the place', async () => {
  const clock = rewindableClock();
  const backend = await startTestBackend({ now: clock.now });
  await stageFleet(backend, clock);
  const page = await open(signInLink(backend.url, await backend.readToken()), PHONE);
  const names = () => page.locator('.server-row h2').allInnerTexts();
  const verdicts = page.getByRole('group', { name: 'Verdicts' }).getByRole('button');

  await expect.poll(() => verdicts.allInnerTexts()).toEqual(['2 down', '28 healthy']);
  expect((await names()).slice(0, 5)).toEqual(['orders-db', 'api', 'web-1', 'web-2', 'web-3']);
  expect(await page.locator('.server-row', { hasText: 'Likeliest origin' }).locator('h2').innerText()).toBe(
    'orders-db',
  );
  expect(await page.getByRole('status').innerText()).toMatch(/began together: orders-db at [\w ,:]+, api \d+ s later/);
  const { scrollWidth, scrollHeight } = await page.evaluate(() => {
    const { scrollWidth, scrollHeight } = document.documentElement;
    return { scrollWidth, scrollHeight };
  });
  expect(scrollWidth).toBe(390);
  expect(scrollHeight).toBeLessThan(2400);

  await verdicts.first().tap();
  await expect.poll(names).toEqual(['orders-db', 'api']);
  await verdicts.first().tap();
  await page.getByLabel('Filter by name').fill('WEB');
  await expect.poll(names).toHaveLength(28);

  const last = page.getByRole('link', { name: /^web-28/ });
  await last.scrollIntoViewIfNeeded();
  const left = await page.evaluate(() => scrollY);
  expect(left).toBeGreaterThan(400);
  await last.tap();
  await page.getByRole('region', { name: 'Diagnosis' }).waitFor();
  await page.goBack();
  await expect.poll(names).toHaveLength(28);
  await expect.poll(() => page.evaluate(() => scrollY)).toBe(left);
});

test('four errors are four, a silent server has dashes, and an unseen stretch is not "100% up"', async () => {
  const clock = rewindableClock();
  const backend = await startTestBackend({ now: clock.now });
  clock.behindMs = 61 * MINUTE_MS;
  const [steady, holed, silent] = [
    await backend.register('steady'),
    await backend.register('holed'),
    await backend.register('silent'),
  ];
  for (let ago = 61; ago >= 0; ago -= 0.5) {
    clock.behindMs = ago * MINUTE_MS;
    await steady.health();
    if (ago <= 20 || ago >= 31) await holed.health();
    if (ago >= 1.5 && ago < 3) await silent.metrics();
  }
  await steady.logs([1, 2, 3, 4].map(() => ({ level: 'ERROR', message: 'Could not send the receipt' })));

  const page = await open(signInLink(backend.url, await backend.readToken()));
  const row = (name: string) => page.locator('.server-row', { has: page.getByRole('heading', { name }) });
  const figures = async (name: string) => {
    await row(name).waitFor();
    return row(name).locator('.figure b').allInnerTexts();
  };
  expect(await figures('steady')).toEqual(['100% up', '–', '–', '4 in 1 h']);
  expect(await figures('silent')).toEqual(['no checks', '–', '–', '–']);
  expect(await row('silent').innerText()).toMatch(/silent for .*, since (\w+ \d+, )?\d\d:\d\d:\d\d: /);
  expect((await figures('holed'))[0]).toMatch(/^up when seen, (9|10) min unseen$/);

  // Over a week, the hole is shorter than a step.
  await row('holed').click();
  await page.getByRole('heading', { name: 'Healthy' }).waitFor();
  await page.getByRole('link', { name: '7d' }).click();
  await page.getByRole('heading', { name: 'Unknown' }).waitFor();
  expect(await page.getByRole('region', { name: 'Health checks' }).innerText()).toMatch(/up when seen, .* unseen/);
  await page.getByRole('link', { name: '1h' }).click();
  await page.getByRole('heading', { name: 'Healthy' }).waitFor();
});
