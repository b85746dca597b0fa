import type { Locator, Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { MINUTE_MS } from '../../src/common/time.js';
import { startTestBackend } from '../support/backend.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { PHONE, useBrowser } from './browser.js';
import { poolTrace, rewindableClock, stageIncident } from './incident.js';

const open = useBrowser();

const region = (page: Page, name: string) => page.getByRole('region', { name, exact: true });
const paramsOf = (page: Page) => Object.fromEntries(new URLSearchParams(page.url().split('?')[1]));
const minutesAgo = (time?: string) => (Date.now() - Number(time)) / MINUTE_MS;

async function startIncident() {
  const clock = rewindableClock();
  const backend = await startTestBackend({ now: clock.now });
  await stageIncident(backend, clock);
  return { backend, link: signInLink(backend.url, await backend.readToken(), 'shop-api') };
}

test('open and earlier incidents, a deploy on the timeline and the charts, routes, and a request’s search', async () => {
  const page = await open((await startIncident()).link);
  await region(page, 'Open now').waitFor();
  const [cause, ...rest] = await region(page, 'Open now').getByRole('listitem').allInnerTexts();
  expect(cause).toMatch(
    /SQLTransient.*after a deploy.*1\.41\.0 to 1\.42\.0.*Since .*\(\d+ min\).*\d+ times.*app\.log/s,
  );
  expect(rest.join()).toMatch(/HTTP 503: db is DOWN/);
  expect(await region(page, 'Earlier').innerText()).toMatch(/:\d\d to .*:\d\d \(6 min\)/);
  expect(await region(page, 'Timeline').innerText()).toMatch(
    /Deploy: 1\.41\.0 to 1\.42\.0.*SQLTransient.*check is down/s,
  );
  await region(page, 'Routes').getByText('POST /checkout').waitFor();
  expect(await page.getByRole('img', { name: /Deploy at .*: 1\.41\.0 to 1\.42\.0$/ }).count()).toBe(7);
  expect(await page.getByRole('button', { name: /mute/i }).count()).toBe(0);

  await page.getByRole('link', { name: 'Find request req-7000 on all servers' }).click();
  await page.getByRole('heading', { name: 'All logs' }).waitFor();
  expect(await page.locator('.log-event').first().innerText()).toMatch(/shop-api.*req-7000/s);
});

test('clicking an incident zooms to it, and a past range labels what is only known now', async () => {
  const { link } = await startIncident();
  const page = await open(link);
  await region(page, 'Earlier').getByRole('listitem').filter({ hasText: '(6 min)' }).click();
  await page.getByRole('heading', { name: /^Was / }).waitFor();
  expect(minutesAgo(paramsOf(page).since)).toSatisfy((ago: number) => ago > 35.9 && ago < 38);
  expect(minutesAgo(paramsOf(page).until)).toSatisfy((ago: number) => ago > 25 && ago < 28);
  await expect.poll(() => page.locator('.range-notice').innerText()).toMatch(/^Looking back at .*Now:\s+Down/s);
  for (const name of ['Forwarder', 'Containers'])
    expect(await region(page, name).innerText()).toContain('Now, not in this range');

  await page.getByRole('link', { name: 'Show the last hour' }).click();
  await region(page, 'Open now').getByRole('link').first().click();
  await region(page, 'Error group').locator('pre').waitFor();
  expect(Object.keys(paramsOf(page))).toEqual(['since', 'group']);
  expect(await page.getByText('Outside this range').count()).toBe(0);

  await page.goto(`${link.split('?')[0]}?since=5h&until=4h&group=${paramsOf(page).group}`);
  await page.getByText('Outside this range').waitFor();
  expect(await region(page, 'Health checks').innerText()).toMatch(/No checks in the last hour of this range$/);
});

async function swipe(page: Page, target: Locator, from: number, to: number) {
  await target.scrollIntoViewIfNeeded();
  const { x, y, width } = (await target.boundingBox()) ?? { x: 0, y: 0, width: 0 };
  const session = await page.context().newCDPSession(page);
  const at = (share: number) => [{ x: x + width * share, y: y + 30 }];
  await session.send('Input.dispatchTouchEvent', { type: 'touchStart', touchPoints: at(from) });
  for (const share of [(from + to) / 2, to])
    await session.send('Input.dispatchTouchEvent', { type: 'touchMove', touchPoints: at(share) });
  // A finger that rests before it lifts starts no fling, which would swallow the next tap.
  const timestamp = Date.now() / 1000 + 0.2;
  await session.send('Input.dispatchTouchEvent', { type: 'touchEnd', touchPoints: [], timestamp });
}

test('a phone narrows the range by touch, by the 5m preset, and by from and to in its own zone', async () => {
  const page = await open((await startIncident()).link, { ...PHONE, timezoneId: 'Asia/Seoul' });
  await region(page, 'Routes').waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  await swipe(page, region(page, 'CPU').locator('.u-over'), 0.75, 0.25);
  await page.waitForURL(/since=\d+&until=\d+/);
  expect(Math.abs(minutesAgo(paramsOf(page).since) - 46)).toBeLessThan(2);
  expect(Math.abs(minutesAgo(paramsOf(page).until) - 16)).toBeLessThan(2);

  await page.getByRole('link', { name: '5m', exact: true }).tap();
  await page.waitForURL(/\?since=5m$/);

  await page.getByRole('button', { name: 'From, to' }).tap();
  await page.getByLabel('From', { exact: true }).fill('2024-03-05T11:30');
  await page.getByLabel('To', { exact: true }).fill('2024-03-05T11:00');
  await page.getByRole('button', { name: 'Show', exact: true }).tap();
  await page.getByText('"From" must be earlier than "To".').waitFor();
  await page.getByLabel('To', { exact: true }).fill('2024-03-05T12:00');
  await page.getByRole('button', { name: 'Show', exact: true }).tap();
  await page.getByText('Looking back at Mar 5, 11:30 to Mar 5, 12:00 GMT+9').waitFor();
  expect(paramsOf(page)).toEqual({
    since: String(Date.parse('2024-03-05T02:30Z')),
    until: String(Date.parse('2024-03-05T03:00Z')),
  });
});

test('a page opened from an alert says what was alerted, and follows the server past the end of its link', async () => {
  const discord = await startDiscord();
  const clock = rewindableClock();
  const backend = await startTestBackend({ now: clock.now, discordApiUrl: discord.apiUrl });
  const server = await backend.register('shop-api', { headers: { 'x-discord-webhook-url': webhookUrl() } });
  for (const ago of [3000, 2000, 1000]) await server.health({ status: 'DOWN', httpStatus: 503, ts: Date.now() - ago });
  await expect.poll(() => discord.messages).toHaveLength(1);
  const link = /\[Open the dashboard\]\((.+?)\)/.exec(discord.messages[0]?.text ?? '')?.[1];

  const page = await open(`${link}&token=${await backend.readToken()}`);
  expect(await region(page, 'Open now').innerText()).toContain('Alerted');
  await page.getByText(/^From .* to now\./).waitFor();
  for (let minutes = 0.5; minutes <= 17; minutes += 0.5) {
    clock.behindMs = -minutes * MINUTE_MS;
    await server.health();
  }
  await page.getByRole('heading', { name: 'Healthy', exact: true }).waitFor();
  await region(page, 'Earlier').waitFor();
});

test('when the backend hangs, the page says so within 15 s, wherever it is scrolled', async () => {
  const page = await open((await startIncident()).link, PHONE);
  await region(page, 'Routes').waitFor();
  await page.clock.install();
  await page.reload();
  await region(page, 'Containers').scrollIntoViewIfNeeded();
  await region(page, 'Routes').waitFor();
  let recover = () => {};
  const recovered = new Promise<void>((resolve) => {
    recover = resolve;
  });
  await page.route('**/api/**', (route) => recovered.then(() => route.continue()));
  // The next refresh comes at most 5 s after the last answer.
  await page.waitForRequest('**/overview');
  await page.clock.fastForward(9000);

  const alert = page.getByRole('alert');
  expect(await alert.innerText()).toMatch(/^The backend is not answering\. This page is stale: it shows .*\d:\d\d\.$/);
  expect(await page.evaluate(() => scrollY)).toBeGreaterThan(1000);
  expect((await alert.boundingBox())?.y).toSatisfy((y: number) => y >= 0 && y < 100);
  recover();
  await alert.waitFor({ state: 'detached' });
});

test('a live tail says when the backend hangs', async () => {
  const backend = await startTestBackend();
  await (await backend.register('shop-api')).logs([{ message: 'the last line' }]);
  const page = await open(`${backend.url}/#/servers/shop-api/logs?live=1&token=${backend.adminToken}`);
  await page.getByText('the last line').waitFor();
  await page.clock.install();
  await page.route('**/api/**', () => {});
  await page.waitForRequest(/\/logs\?/);
  await page.clock.fastForward(9000);
  expect(await page.getByRole('alert').innerText()).toBe('The backend is not answering.');
});

test('a trace inside a JSON or logfmt record is shown as a trace, with the app’s frames marked', async () => {
  const backend = await startTestBackend();
  const server = await backend.register('shop-api');
  const stack = 'TypeError: no "cart"\n    at total (/app/cart.js:12:9)\n    at next (/app/node_modules/x/i.js:1:2)';
  const records: [string, string[]][] = [
    [JSON.stringify({ level: 50, err: { stack }, msg: 'failed' }), ['at total (/app/cart.js:12:9)']],
    [`level=error msg=failed stack=${JSON.stringify(stack)}`, ['at total (/app/cart.js:12:9)']],
    [JSON.stringify({ msg: 'cut', stack }).slice(0, -20), ['at total (/app/cart.js:12:9)']],
    [JSON.stringify({ trace: ["/app/a.rb:3:in 'pay'", "/x/gems/b.rb:9:in 'call'"] }), ["/app/a.rb:3:in 'pay'"]],
    ['Could not open "C:\\new\\table.csv"', []],
  ];
  await server.logs(records.map(([message]) => ({ level: 'ERROR', message })));
  const page = await open(`${backend.url}/#/servers/shop-api/logs?token=${backend.adminToken}`);
  for (const [index, [message, frames]] of records.toReversed().entries()) {
    const event = page.locator('.log-event').nth(index);
    await event.locator('summary').click();
    const text = await event.locator('pre').innerText();
    expect((await event.locator('mark').allInnerTexts()).map((line) => line.trim())).toEqual(frames);
    if (frames.length > 0) expect(text).not.toContain('\\n');
    else expect(text).toBe(message);
  }
  await page.getByRole('link', { name: 'Open its group' }).last().click();
  expect(await region(page, 'Error group').locator('mark').innerText()).toContain('/app/cart.js:12:9');
});

test('an admin mutes and unmutes an incident, a group and the whole server', async () => {
  const backend = await startTestBackend();
  const server = await backend.register('shop-api');
  await server.logs([1, 2, 3].map((order) => ({ level: 'ERROR', message: poolTrace(Date.now(), order) })));
  for (const ago of [3000, 2000, 1000]) await server.health({ status: 'DOWN', message: 'no db', ts: Date.now() - ago });
  const muted = async () => (await backend.api('GET', '/api/servers/shop-api/alerts')).body.muted;
  const page = await open(signInLink(backend.url, backend.adminToken, 'shop-api'), PHONE);
  const press = (name: string, within: Page | Locator = page) =>
    within.getByRole('button', { name, exact: true }).tap();

  const outage = region(page, 'Open now').getByRole('listitem').filter({ hasText: 'no db' });
  await press('Mute', outage);
  await press('8 hours');
  await outage.getByText(/Muted until .*\d:\d\d/).waitFor();
  await page.getByRole('heading', { name: 'Degraded' }).waitFor();
  expect(Math.round(-minutesAgo((await muted())[0].until) / 60)).toBe(8);
  await press('Unmute', outage);
  await page.getByRole('heading', { name: 'Down' }).waitFor();

  await region(page, 'Error groups').getByRole('link').tap();
  await press('Mute group');
  await press('Until unmuted');
  await region(page, 'Error group').getByText('Muted').waitFor();
  expect(await muted()).toMatchObject([{ group: paramsOf(page).group, until: null }]);
  await press('Unmute group');

  await press('Mute server');
  await press('1 hour');
  await page.getByText(/Every alert of this server is muted until/).waitFor();
  expect(await muted()).toMatchObject([{ group: 'all' }]);
  await press('Unmute server');
  await expect.poll(muted).toEqual([]);
});
