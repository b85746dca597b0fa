import { expect, test } from 'vitest';
import { startTestBackend, testStorage } from '../support/backend.js';
import { claudeStandIn } from '../support/claude.js';
import { startProxy } from '../support/proxy.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

test.each([true, false])('under a path prefix (stripped: %s), and through an outage', async (stripsPrefix) => {
  const { publicUrl, targets } = await startProxy({ stripsPrefix });
  const backend = await startTestBackend({ publicUrl });
  targets.push(backend.url);
  const server = await backend.register('shop-api');
  await server.logs([{ message: 'through the proxy' }]);

  const page = await open(`${publicUrl}#/servers/shop-api/logs?live=1&token=${backend.adminToken}`, {
    expected: /502/,
  });
  await page.getByText('through the proxy').waitFor();
  expect(await page.context().cookies()).toMatchObject([{ path: '/doctor/api' }]);

  targets.pop();
  await page.getByText('The backend answered with HTTP 502').waitFor();
  await server.logs([{ message: 'written meanwhile' }]);
  targets.push(backend.url);
  await page.getByText('written meanwhile').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('sign-in, live tail and chat history hold across two replicas', async () => {
  const { publicUrl, targets } = await startProxy();
  const shared = { ...(await testStorage()), publicUrl, chat: true };
  const [oneClaude, otherClaude] = [claudeStandIn(), claudeStandIn()];
  const one = await startTestBackend({ ...shared, claudePath: oneClaude.claudePath });
  const other = await startTestBackend({ ...shared, claudePath: otherClaude.claudePath });
  targets.push(one.url, other.url);
  const server = await one.register('shop-api');

  const page = await open(`${publicUrl}/#/servers/shop-api/logs?live=1&chat&token=${one.adminToken}`);
  await page.getByText('New ones will appear here').waitFor();
  const lines: string[] = [];
  for (const message of ['first', 'second', 'third']) {
    await server.logs([{ message }]);
    lines.unshift(message);
    await expect.poll(() => page.locator('.log-event .clamp').allInnerTexts()).toEqual(lines);
  }

  for (const [replica, word] of [
    [one, 'pool'],
    [other, 'disk'],
  ] as const) {
    targets.splice(0, 2, replica.url);
    await page.getByLabel('Your question').fill(`echo ${word}`);
    await page.keyboard.press('Enter');
    await page.getByText(word, { exact: true }).waitFor();
    await page.getByRole('button', { name: 'New conversation' }).waitFor();
  }
  expect(otherClaude.runs()[0].prompt).toContain('"answer":"pool"');
});
