import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { startTestBackend } from '../support/backend.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { PHONE, useBrowser } from './browser.js';
import { APP_FRAME, poolTrace, rewindableClock, stageIncident } from './incident.js';

const open = useBrowser();

async function startIncident() {
  const clock = rewindableClock();
  const backend = await startTestBackend({ now: clock.now });
  await stageIncident(backend, clock);
  return backend;
}

test('an alert’s link leads through sign-in to the cause on a phone’s first screen, and to the trace', async () => {
  const discord = await startDiscord();
  const backend = await startTestBackend({ discordApiUrl: discord.apiUrl });
  const server = await backend.register('shop-api', { headers: { 'x-discord-webhook-url': webhookUrl() } });
  await server.logs([1, 2, 3].map((order) => ({ level: 'ERROR', message: poolTrace(Date.now(), order) })));
  await expect.poll(() => discord.messages).toHaveLength(1);
  const link = /\[Open the dashboard\]\((.+?)\)/.exec(discord.messages[0]?.text ?? '')?.[1] ?? '';
  expect(link).toMatch(/#\/servers\/shop-api\?since=\d+&until=\d+&group=\w+$/);

  const page = await open(link, PHONE);
  await page.getByLabel('Admin or read-only token').fill(await backend.readToken());
  await page.getByRole('button', { name: 'Sign in' }).tap();
  const cause = page.locator('.cause');
  expect(await cause.innerText()).toMatch(/SQLTransientConnectionException.*OrderRepository\.java:88/s);
  expect(await cause.evaluate((element) => element.getBoundingClientRect().bottom + scrollY)).toBeLessThan(640);
  expect((await page.locator('pre mark').allInnerTexts()).map((line) => line.trim())).toEqual([
    `at ${APP_FRAME}`,
    'at com.shop.order.OrderController.place(OrderController.java:41)',
  ]);
  expect(await page.locator('main pre').innerText()).toContain('... 12 more');
});

test('from the list of servers to the diagnosis, the charts, and a stack trace', async () => {
  const backend = await startIncident();
  const page = await open(signInLink(backend.url, await backend.readToken()));
  const row = page.getByRole('link', { name: /shop-api/ });
  expect(await row.innerText()).toMatch(/Down.*Last contact.*% up.*CPU\s+\d+%.*RAM\s+\d+%.*Errors\s+\d+ in 1 h/s);
  await row.click();

  const region = (name: string) => page.getByRole('region', { name, exact: true });
  expect(await region('Diagnosis').innerText()).toMatch(/^Down.*SQLTransientConnectionException/s);
  await expect.poll(() => page.locator('.plot canvas').count()).toBe(7);
  expect(await region('Forwarder').innerText()).toMatch(/2 KB.*rotated file was deleted/s);
  expect(await region('Containers').innerText()).toMatch(/shop-app\s+running\s+unhealthy/);

  // The cursor is shared, and in the hole half an hour ago no chart has a value.
  await region('CPU').locator('.u-over').hover();
  const { x, y, width } = (await region('CPU').locator('.u-over').boundingBox()) ?? { x: 0, y: 0, width: 0 };
  await page.mouse.move(x + width * (29 / 60), y + 20);
  await expect.poll(() => region('Memory').locator('.legend').innerText()).toMatch(/\d\d:\d\d.*host –/s);
  await page.mouse.down();
  await page.mouse.move(x + width - 2, y + 20, { steps: 4 });
  await page.mouse.up();
  await page.waitForURL(/since=\d+&until=\d+/);
  await page.getByRole('link', { name: '6h' }).click();
  await page.waitForURL(/since=6h$/);

  await region('Error groups').getByRole('link').first().click();
  expect(await region('Error group').locator('mark').first().innerText()).toContain(APP_FRAME);
  await page.getByRole('link', { name: 'Every occurrence' }).click();
  await region('Log events').waitFor();
  expect(new Set(await page.locator('.log-event b').allInnerTexts())).toEqual(new Set(['ERROR']));
});

test('the theme follows the system until it is switched', async () => {
  const backend = await startTestBackend();
  const page = await open(signInLink(backend.url, backend.adminToken), { colorScheme: 'dark' });
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const dark = await background();
  await page.getByRole('button', { name: 'Switch to the light theme' }).click();
  await page.reload();
  await page.getByRole('button', { name: 'Switch to the dark theme' }).waitFor();
  expect(await background()).not.toBe(dark);
});

test('a link to a server that is gone says so', async () => {
  const backend = await startTestBackend();
  await backend.register('shop-api');
  const page = await open(signInLink(backend.url, backend.adminToken, 'old-api'), { expected: /404/ });
  expect(await page.getByRole('alert').innerText()).toMatch(/Not found.*shop-api/s);
});
