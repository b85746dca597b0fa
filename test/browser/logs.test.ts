import { expect, test } from 'vitest';
import { startTestBackend } from '../support/backend.js';
import { HOUR, MINUTE } from '../support/quantities.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

const numbered = (word: string, length: number, fields = {}) =>
  Array.from({ length }, (_, index) => ({ message: `${word} ${index}`, ...fields }));

async function openLogs(events: object[], options = {}) {
  const clock = { aheadMs: 0 };
  const backend = await startTestBackend({ now: () => Date.now() + clock.aheadMs });
  const server = await backend.register('shop-api');
  await server.logs(events);
  const page = await open(`${backend.url}/#/servers/shop-api/logs?token=${await backend.readToken()}`, options);
  return { backend, clock, page, server, lines: () => page.locator('.log-event .clamp').allInnerTexts() };
}

test('search, level filter and older pages, all kept in the URL', async () => {
  const { page, lines } = await openLogs([
    { message: 'Refund 100% & more for 김철수' },
    { level: 'ERROR', message: 'Payment failed\n\tat com.shop.Refunds.issue(Refunds.java:12)' },
    ...numbered('cart', 150),
  ]);
  await page.getByText('Newest 100 of 152 events').waitFor();
  await page.getByRole('button', { name: 'Show older events' }).click();
  await expect.poll(lines).toHaveLength(152);

  await page.getByLabel('Search the logs').fill('100% & more for 김');
  await expect.poll(lines).toEqual(['Refund 100% & more for 김철수']);
  await page.getByLabel('Search the logs').fill('refund');
  await expect.poll(() => page.locator('summary mark').allInnerTexts()).toEqual(['Refund', 'Refund', 'Refund']);
  await page.getByRole('link', { name: 'Errors' }).click();
  await page.reload();
  await expect.poll(lines).toEqual([expect.stringContaining('Refunds.issue')]);
  expect(await page.getByLabel('Search the logs').inputValue()).toBe('refund');

  await page.getByLabel('Search the logs').fill('nothing like it');
  await page.getByText('No events match').waitFor();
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
});

test('an event opens among its neighbours, marked, by a link that lasts', async () => {
  const { page, clock, lines } = await openLogs(numbered('line', 900));
  await page.getByLabel('Search the logs').fill('line 417');
  await expect.poll(lines).toEqual(['line 417']);
  await page.locator('summary').click();
  await page.getByRole('link', { name: 'Lines around it' }).click();
  await expect.poll(lines).toHaveLength(100);
  clock.aheadMs = 2 * HOUR;
  await page.reload();

  const marked = page.locator('.log-event[aria-current="true"]');
  expect(await marked.innerText()).toContain('line 417');
  expect((await marked.boundingBox())?.y).toSatisfy((y: number) => y > 0 && y < 900);
  await page.getByRole('button', { name: 'Show newer events' }).click();
  await page.getByRole('button', { name: 'Show older events' }).click();
  await expect.poll(lines).toEqual(Array.from({ length: 300 }, (_, index) => `line ${566 - index}`));
});

test('the address of a search finds the same events hours later', async () => {
  const { page, clock, lines } = await openLogs([{ message: 'order 81 paid' }, { message: 'another' }]);
  await page.getByLabel('Search the logs').fill('order 81');
  await expect.poll(() => page.url()).toMatch(/q=order.81&since=\d{13}/);
  clock.aheadMs = 2 * HOUR;
  await page.reload();
  await expect.poll(lines).toEqual(['order 81 paid']);
});

test('an answer that arrives as the user leaves does not bring them back', async () => {
  const { page, server, lines } = await openLogs([{ message: 'first' }]);
  await expect.poll(() => page.url()).toMatch(/logs\?since=\d{13}$/);
  // A page hears of a new address a moment late. `pushState` sends no event, and so holds that moment open.
  await page.evaluate(() => history.pushState(null, '', '#/logs?q=first'));
  await server.logs([{ message: 'second' }]);
  await page.getByLabel('Search the logs').press('Enter');
  await expect.poll(lines).toEqual(['second', 'first']);
  await page.evaluate(async () => {
    // Effects run after the next frame.
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    dispatchEvent(new Event('hashchange'));
  });
  expect(page.url()).toContain('#/logs?q=first');
  await expect.poll(lines).toEqual(['shop-api first']);
});

test('a burst in the live tail hides no error, leaves the open row alone, and marks what it skipped', async () => {
  const { page, server, lines } = await openLogs([{ level: 'WARN', message: 'being read' }]);
  await page.getByRole('link', { name: 'Warn+' }).click();
  await page.getByRole('button', { name: 'Live' }).click();
  await page.locator('[aria-busy="false"] summary').click();
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);

  await server.logs([{ level: 'ERROR', message: 'the cause' }, ...numbered('noise', 120, { level: 'WARN' })]);
  await expect.poll(async () => (await lines()).slice(-3)).toEqual(['noise 20', 'the cause', 'being read']);
  await page.getByRole('button', { name: 'Show 20 skipped events' }).click();
  await expect.poll(async () => (await lines()).slice(-3)).toEqual(['noise 0', 'the cause', 'being read']);
  expect(await lines()).toHaveLength(122);

  await setHidden(true);
  await server.logs([{ level: 'ERROR', message: 'while away' }, ...numbered('more', 700, { level: 'WARN' })]);
  await setHidden(false);
  await page.getByRole('button', { name: 'Show 600 skipped events' }).waitFor();
  expect(await lines()).toContain('while away');
  expect(await page.locator('.log-event[open] pre').innerText()).toBe('being read');
});

test('the live tail says when nothing can arrive, and when that is over', async () => {
  const { page, server, clock } = await openLogs([{}]);
  await page.getByRole('button', { name: 'Live' }).click();
  const notice = page.getByText('Nothing can arrive');
  expect(await notice.count()).toBe(0);
  clock.aheadMs = MINUTE / 2;
  expect(await notice.innerText()).toContain('shop-api');
  expect(await page.locator('.live-dot.stalled').count()).toBe(1);
  await server.heartbeat();
  await notice.waitFor({ state: 'detached' });
});

test('paging goes on after the live tail has dropped its earliest events', async () => {
  const { page, server, lines } = await openLogs(numbered('first', 150));
  const live = page.getByRole('button', { name: 'Live' });
  await live.click();
  await server.logs(numbered('error', 550, { level: 'ERROR' }));
  await expect.poll(lines).toHaveLength(550);
  await live.click();
  for (const length of [650, 700]) {
    await page.getByRole('button', { name: 'Show older events' }).click();
    await expect.poll(async () => (await lines()).length).toBeGreaterThanOrEqual(length);
  }
  expect((await lines()).slice(550)).toEqual(
    numbered('first', 150)
      .map(({ message }) => message)
      .reverse(),
  );
});

test('the search box searches again on Enter, trims, and follows Back', async () => {
  const { page, server, lines } = await openLogs([{ message: 'another' }]);
  const box = page.getByLabel('Search the logs');
  await box.fill(' r-42 ');
  await page.getByText('No events match').waitFor();
  await server.logs([{ message: 'id=r-42' }]);
  await box.press('Enter');
  await expect.poll(lines).toEqual(['id=r-42']);

  await box.fill('another');
  await expect.poll(lines).toEqual(['another']);
  await page.goBack();
  await expect.poll(lines).toEqual(['id=r-42']);
  expect(await box.inputValue()).toBe('r-42');
});

test('the match in a long line is in view, and a filter’s chip is whole', async () => {
  const filler = 'some words '.repeat(2700);
  const { page, backend } = await openLogs([{ level: 'ERROR', message: `${filler}needle ${filler}` }]);
  await page.getByLabel('Search the logs').fill('NEEDLE');
  await page.locator('summary mark').click();
  const match = page.locator('pre mark');
  await match.waitFor();
  const isOnTop = (element: Element) => {
    const { x, y } = element.getBoundingClientRect();
    return document.elementFromPoint(x + 2, y + 5) === element;
  };
  expect(await match.evaluate(isOnTop)).toBe(true);

  const [{ group }] = (await backend.api('GET', '/api/logs')).body.events;
  await page.goto(`${backend.url}/#/servers/shop-api/logs?group=${group}`);
  const chip = page.getByRole('link', { name: 'One group' });
  const [outer, cross] = [await chip.boundingBox(), await chip.locator('svg').boundingBox()];
  expect(cross.x).toBeGreaterThan(outer.x);
  expect(cross.y).toBeGreaterThan(outer.y);
});

test('the top bar searches all servers, and the histogram and the other filters narrow the result', async () => {
  const { page, backend, lines } = await openLogs([
    { message: 'r-7 early', ts: Date.now() - 50 * MINUTE, source: '/var/log/app.log' },
    { message: 'r-7 took 1200 ms', ts: Date.now() - MINUTE, source: '/var/log/app.log' },
  ]);
  await (await backend.register('proxy')).logs([{ message: 'r-7 took 9 ms', source: 'container:nginx' }]);
  await page.getByLabel('Search all servers').fill('r-7 ');
  await page.keyboard.press('Enter');
  await expect.poll(lines).toEqual(['proxy r-7 took 9 ms', 'shop-api r-7 took 1200 ms', 'shop-api r-7 early']);

  await page.getByRole('link', { name: '1h', exact: true }).click();
  await page.getByText(/^Up to \d in 60 s/).waitFor();
  const { x, y, width } = await page.getByRole('img', { name: 'Matches over time' }).boundingBox();
  await page.mouse.move(x + 5, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width / 2, y + 20);
  await page.mouse.up();
  await expect.poll(lines).toEqual(['shop-api r-7 early']);

  await page.goBack();
  await page.getByRole('button', { name: 'More filters' }).click();
  await page.getByLabel('Leave out a phrase').fill('early');
  await expect.poll(lines).toHaveLength(2);
  await page.getByRole('list', { name: 'Sources' }).getByRole('link', { name: 'app.log' }).click();
  await expect.poll(lines).toEqual(['r-7 took 1200 ms']);
  await page.getByLabel('Match an RE2 pattern').fill('took \\d ms');
  await page.getByText('No events match').waitFor();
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
