import { expect, test } from 'vitest';
import { startTestBackend } from '../support/backend.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

async function openLogs(events: object[], options = {}) {
  const backend = await startTestBackend();
  const server = await backend.register('shop-api');
  await server.logs(events);
  const page = await open(`${backend.url}/#/servers/shop-api/logs?token=${await backend.readToken()}`, options);
  return { page, server, lines: () => page.locator('.log-event .clamp').allInnerTexts() };
}

test('search, level filter and older pages, all kept in the URL', async () => {
  const { page, lines } = await openLogs([
    { message: 'Refund 100% & more for 김철수' },
    { level: 'ERROR', message: 'Payment failed\n\tat com.shop.Refunds.issue(Refunds.java:12)' },
    ...Array.from({ length: 150 }, (_, index) => ({ message: `Cart ${index} viewed` })),
  ]);
  await page.getByText('Newest 100 of 152 events').waitFor();
  await page.getByRole('button', { name: 'Show older events' }).click();
  await expect.poll(lines).toHaveLength(152);

  await page.getByLabel('Search the logs').fill('100% & more for 김');
  await expect.poll(lines).toEqual(['Refund 100% & more for 김철수']);
  await page.getByLabel('Search the logs').fill('refund');
  await expect.poll(() => page.locator('summary mark').allInnerTexts()).toEqual(['Refund', 'Refund']);
  await page.getByRole('link', { name: 'Errors' }).click();
  await page.reload();
  await expect.poll(lines).toEqual([expect.stringContaining('Refunds.issue')]);
  expect(await page.getByLabel('Search the logs').inputValue()).toBe('refund');

  await page.getByLabel('Search the logs').fill('nothing like it');
  await page.getByText('No events match').waitFor();
});

test('a group’s links find its events in a log whose zone is behind', async () => {
  const { page, lines } = await openLogs([
    { level: 'ERROR', message: 'Ledger is off', ts: Date.now() - 9 * 3_600_000 },
  ]);
  await page.getByRole('link', { name: 'Overview' }).click();
  await page.getByRole('region', { name: 'Error groups' }).getByRole('link').click();
  await page.getByRole('link', { name: 'Logs just before' }).click();
  await page.getByRole('region', { name: 'Log events' }).waitFor();
  expect(await lines()).toEqual(['Ledger is off']);
});

test('live tail shows each new event once, whatever its date, and catches up after a pause', async () => {
  const { page, server, lines } = await openLogs([{ message: 'first' }]);
  const live = page.getByRole('button', { name: 'Live' });
  await live.click();
  await expect.poll(lines).toEqual(['first']);
  await server.logs([{ message: 'second' }]);
  await expect.poll(lines).toEqual(['second', 'first']);
  await server.logs([{ message: 'dated yesterday', ts: Date.now() - 86_400_000 }]);
  await expect.poll(lines).toEqual(['dated yesterday', 'second', 'first']);

  await live.click();
  await server.logs([{ message: 'while paused' }]);
  await live.click();
  await expect.poll(lines).toEqual(['while paused', 'dated yesterday', 'second', 'first']);

  await server.logs(Array.from({ length: 5000 }, (_, index) => ({ message: `flood ${index}` })));
  await page.getByText('Newest 100 of 5,004 events').waitFor();
  expect((await lines())[0]).toBe('flood 4999');
});

test('a log line full of HTML stays text in every view, and does not widen a phone’s page', async () => {
  const markup = `<img src=x onerror=alert(1)><script>alert(2)</script></pre><a href="javascript:alert(3)">&amp;</a>`;
  const message = `${markup}${'W'.repeat(3000)}\njava.lang.IllegalStateException: ${markup}\n\tat com.shop.Page.show(Page.java:1)`;
  const { page, server } = await openLogs([{ level: 'ERROR', message, source: markup }], PHONE);
  await server.health({ status: 'DOWN', name: markup, message: markup });
  await server.heartbeat({ version: markup, problems: [{ kind: 'logs', source: markup, message: markup }] });
  const expectOnlyText = async () => {
    expect(await page.locator('main pre').textContent()).toBe(message.replaceAll('\n', ''));
    expect(await page.locator('main :is(img, script, [href^="javascript"])').count()).toBe(0);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  };

  await page.locator('summary').click();
  await expectOnlyText();
  await page.getByRole('link', { name: 'Open its group' }).click();
  await page.getByText('Root cause', { exact: true }).waitFor();
  await expectOnlyText();
  expect(await page.getByRole('region', { name: 'Health checks' }).innerText()).toContain(markup);
});
