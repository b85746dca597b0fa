import type { Page } from 'playwright-core';
import { Registry } from 'prom-client';
import { expect, test } from 'vitest';
import { createApp } from '../../src/backend/http/app.js';
import { enqueueForBackend } from '../../src/backend/store/channels/outbox.js';
import { apiClient, startTestBackend, type TestBackend } from '../support/backend.js';
import { startSlack } from '../support/channels.js';
import { HOUR } from '../support/quantities.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

/** On a phone, which no screen may overflow. It agrees to every question. */
async function openSettings(backend: TestBackend, screen: string) {
  const page = await open(`${backend.url}/#/?token=${backend.adminToken}`, { ...PHONE, expected: /40[09]/ });
  page.on('dialog', (dialog) => void dialog.accept());
  await page.getByRole('link', { name: 'Settings' }).click();
  await page.getByRole('navigation', { name: 'Settings' }).getByRole('link', { name: screen }).click();
  return page;
}

const press = (page: Page, name: string) => page.getByRole('button', { name, exact: true }).click();
const expectToFit = async (page: Page) =>
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(PHONE.viewport.width);

test('a channel is added, tested, shown as broken on every page, and removed', async () => {
  const [backend, slack] = await Promise.all([startTestBackend(), startSlack()]);
  const page = await openSettings(backend, 'Channels');
  await page.getByLabel('Kind').selectOption('Slack');
  await page.getByLabel('Servers', { exact: true }).fill('web-*, db');
  await page.getByLabel('URL').fill('hooks');
  await press(page, 'Add channel');
  expect(await page.getByRole('alert').innerText()).toContain('must have the form https://hooks.slack.com');
  await page.getByLabel('URL').fill(slack.url);
  await press(page, 'Add channel');
  await page.getByText('Channel 1: Slack, for web-*, db.').waitFor();
  await press(page, 'Send a test');
  await page.getByText('Slack took the test alert.').waitFor();
  expect(slack.messages).toHaveLength(1);
  expect((await page.content()) + (await page.getByLabel('URL').inputValue())).not.toContain('secret-of');

  slack.answerNext({ status: 410, body: 'channel_is_archived' });
  const notice = {
    phase: 'start',
    severity: 'warning',
    kind: 'test',
    headline: 'hello',
    detail: '',
    since: 0,
  } as const;
  await enqueueForBackend(backend.context.store.db, [notice], Date.now());
  await page.getByText('Broken', { exact: true }).waitFor();
  await expectToFit(page);
  const reader = await open(`${backend.url}/#/?token=${await backend.readToken()}`);
  await reader.getByText(/Alerts are not reaching channel 1.*channel_is_archived/).waitFor();

  await press(page, 'Remove');
  await page.getByText('No channel yet').waitFor();
});

test('a rule is tried on the stored logs, added and removed, and so is one for an absence', async () => {
  const backend = await startTestBackend();
  await (await backend.register()).logs(Array(3).fill({ message: 'Refund issued' }));
  const page = await openSettings(backend, 'Rules');
  await page.getByLabel('Phrase', { exact: true }).fill('refund issued');
  await page.getByLabel('Times').fill('3');
  await press(page, 'Try on stored logs');
  await page.getByText('It would have fired 1 time').waitFor();
  await page.getByLabel('Name').fill('refunds');
  await press(page, 'Add rule');
  await page.getByText('Fires when "refund issued" appears 3 times in 5 min.').waitFor();
  await expectToFit(page);
  await press(page, 'Remove');
  await page.getByText('No rule yet').waitFor();

  await page.getByLabel('Name').fill('backup');
  await page.getByLabel('Look for').selectOption('A pattern');
  await page.getByLabel('Pattern', { exact: true }).fill('backup (done');
  await page.getByLabel('Fire when').selectOption('It does not appear');
  await page.getByLabel('For', { exact: true }).fill('26h');
  await press(page, 'Add rule');
  expect(await page.getByRole('alert').innerText()).toContain('missing closing )');
  await page.getByLabel('Pattern', { exact: true }).fill('backup (done|finished)');
  await press(page, 'Add rule');
  await page.getByText('Fires when /backup (done|finished)/ has not appeared for 26 h.').waitFor();
});

test("a server's thresholds are set and reset, its token is replaced, and it is removed", async () => {
  const backend = await startTestBackend();
  const server = await backend.register();
  await server.heartbeat();
  const thresholds = async () => (await backend.api('GET', '/api/servers/shop-api/alerts')).body.thresholds;
  const page = await openSettings(backend, 'Servers');
  await press(page, 'Thresholds');
  await page.getByLabel('CPU above').fill('95');
  await press(page, 'Save');
  await page.getByText('Saved.').waitFor();
  expect(await thresholds()).toMatchObject({ cpuPercent: 95, memoryPercent: 80 });
  await expectToFit(page);
  await press(page, 'Use the defaults');
  await expect.poll(() => page.getByLabel('CPU above').inputValue()).toBe('80');

  await page.getByRole('link', { name: 'New token' }).click();
  expect((await server.post('logs', [])).status).toBe(200);
  await press(page, 'Make a new token and show the guide');
  await page.getByText('Waiting for the first data').waitFor();
  expect((await server.post('logs', [])).status).toBe(401);

  await page.goBack();
  await press(page, 'Remove');
  await page.getByText('No server yet.').waitFor();
});

test('a server is muted for a while, and any mute is lifted', async () => {
  const backend = await startTestBackend();
  await (await backend.register()).logs([{ level: 'ERROR', message: 'Payment <i>failed</i>' }]);
  const mutes = async () => (await backend.api('GET', '/api/mutes')).body.mutes;
  const page = await openSettings(backend, 'Mutes');
  await page.getByLabel('For', { exact: true }).selectOption('8 hours');
  await press(page, 'Mute');
  await page.getByText('Every alert of this server, until').waitFor();
  expect(await mutes()).toMatchObject([{ group: 'all', until: expect.closeTo(Date.now() + 8 * HOUR, -5) }]);
  await press(page, 'Unmute');
  await page.getByText('Nothing is muted').waitFor();

  await page.getByLabel('What').selectOption({ index: 1 });
  await page.getByLabel('For', { exact: true }).selectOption('Until unmuted');
  await press(page, 'Mute');
  await page.getByText('Payment <i>failed</i>, until unmuted').waitFor();
  await expectToFit(page);
  await press(page, 'Unmute');
  await expect.poll(mutes).toEqual([]);
});

test('a token is made, shown once and revoked', async () => {
  const backend = await startTestBackend();
  const page = await openSettings(backend, 'Tokens');
  await page.getByLabel('Name').fill('<b>Mina</b>');
  await press(page, 'Make token');
  const client = apiClient(backend.url, await page.locator('main pre', { hasText: 'sd_read_' }).first().innerText());
  expect([(await client('GET', '/api/servers')).status, (await client('GET', '/api/tokens')).status]).toEqual([
    200, 403,
  ]);
  await expectToFit(page);
  await page.reload();
  await page.getByText('<b>Mina</b>').waitFor();
  expect(await page.content()).not.toContain('sd_read_');
  await press(page, 'Revoke');
  await page.getByText('<b>Mina</b>').waitFor({ state: 'detached' });
  expect((await client('GET', '/api/servers')).status).toBe(401);
});

test('a read-only token is offered no change, and every route that changes something refuses it', async () => {
  const backend = await startTestBackend();
  await backend.register();
  const token = await backend.readToken();
  const page = await open(`${backend.url}/#/?token=${token}`, { expected: /40[13]/ });
  await page.getByRole('link', { name: /shop-api/ }).waitFor();
  expect(await page.getByRole('link', { name: /Settings|Add a server/ }).count()).toBe(0);
  for (const path of ['settings/channels', 'settings/tokens', 'add', 'add/shop-api']) {
    await page.goto(`${backend.url}/#/${path}`);
    await page.getByText('This needs an admin token').waitFor();
    expect(await page.locator('main form').count()).toBe(0);
  }

  const { routes } = createApp({ ...backend.context, telemetry: new Registry() });
  // A reader may sign in, and pass its own read access on to an assistant.
  const forReaders = ['/api/session', '/api/oauth/consent'];
  const changing = routes.filter(
    ({ method, path }) => !['GET', 'ALL'].includes(method) && path.startsWith('/api/') && !forReaders.includes(path),
  );
  expect(changing.length).toBeGreaterThan(10);
  for (const { method, path } of changing) {
    const url = path
      .replace(':name', 'shop-api')
      .replace(/:decision.*/, 'approve')
      .replace(/:\w+/g, '1');
    const status = await page.evaluate(
      async (call) => (await fetch(call.url, { method: call.method, body: '{}' })).status,
      { url, method },
    );
    expect([method, path, status]).toEqual([method, path, path.includes('/ingest/') ? 401 : 403]);
  }
});
