import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { startTestBackend } from '../support/backend.js';
import { claudeStandIn, isRunning } from '../support/claude.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

async function openChat({ chat = true, admin = true, screen = {} } = {}) {
  const { claudePath, runs } = claudeStandIn();
  const backend = await startTestBackend({ chat, claudePath });
  await (await backend.register('shop-api')).logs([{ message: 'a first line' }]);
  const page = await open(
    signInLink(backend.url, admin ? backend.adminToken : await backend.readToken(), 'shop-api'),
    screen,
  );
  await page.getByRole('button', { name: 'Ask' }).click();
  const panel = page.getByRole('complementary', { name: 'Chat' });
  const ask = async (question: string) => {
    await panel.getByLabel('Your question').fill(question);
    await page.keyboard.press('Enter');
  };
  return { page, panel, ask, runs, answered: () => panel.getByRole('button', { name: 'New conversation' }).waitFor() };
}

test('a turn shows its tool call, a code block and a link to our page, and survives a reload', async () => {
  const { page, panel, runs, answered } = await openChat({ screen: PHONE });
  await panel.getByRole('button', { name: 'What is wrong with shop-api?' }).click();
  await answered();
  expect(await panel.locator('.tool-call').innerText()).toBe('diagnose_server shop-api');
  expect(await panel.locator('pre').innerText()).toContain('shop-api');
  expect(runs()[0].prompt).toContain('looking at shop-api');

  await panel.getByRole('link', { name: 'its logs' }).click();
  await page.getByText('a first line').waitFor();
  await page.reload();
  await page.getByRole('button', { name: 'Ask' }).click();
  expect(await panel.locator('strong').innerText()).toBe('The diagnosis');
  await page.keyboard.press('Escape');
  await expect.poll(() => page.evaluate(() => document.activeElement?.textContent)).toBe('Ask');
});

test('Escape closes the panel after the button that had the focus has gone', async () => {
  const { page, panel, answered } = await openChat();
  await panel.getByRole('button', { name: 'What happened first?' }).click();
  await answered();
  await page.keyboard.press('Escape');
  expect(await panel.isHidden()).toBe(true);
  expect(await page.locator(':focus').innerText()).toBe('Ask');
});

test('an answer loads no image, runs no markup and links nowhere else', async () => {
  const { panel, ask, answered } = await openChat();
  await ask(
    'echo ![chart](http://127.0.0.1:1/a.png) <img src=x> [away](http://127.0.0.1:1/) [run](javascript:alert(1)) [in](#/servers/a?token=b) `a < b && c`',
  );
  await answered();
  expect(await panel.locator('.markdown :is(img, a)').count()).toBe(0);
  expect(await panel.locator('.markdown').innerText()).toMatch(
    /^\[image: chart\] <img src=x> away \(http:.*a < b && c$/,
  );
});

test('a failure says what to do, and Stop or a closed tab ends the process', async () => {
  const { page, panel, ask, runs, answered } = await openChat();
  await ask('logged-out');
  expect(await panel.getByRole('alert').innerText()).toContain('not signed in');

  for (const [index, end] of [
    () => panel.getByRole('button', { name: 'Stop' }).click(),
    () => page.close(),
  ].entries()) {
    await answered();
    await ask('hang');
    await expect.poll(() => panel.getByText('Thinking').count()).toBe(index + 1);
    await end();
    await expect.poll(() => isRunning(runs().at(-1).pid)).toBe(false);
  }
});

test('the panel says how to turn chat on, and that it is for the admin', async () => {
  expect(await (await openChat({ chat: false })).panel.innerText()).toMatch(
    /Chat is off.*--chat.*\/mcp.*token create/s,
  );
  expect(await (await openChat({ admin: false })).panel.innerText()).toContain('Chat is for the admin');
});
