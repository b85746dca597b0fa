import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { addChatTurn } from '../../src/backend/store/chat-history.js';
import { startBackendProcess, startTestBackend } from '../support/backend.js';
import { claudeStandIn, isRunning } from '../support/claude.js';
import { scratchFolder } from '../support/scratch.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

async function openPanel(page: Page) {
  const show = () => page.getByRole('button', { name: 'Ask', exact: true }).click();
  await show();
  const panel = page.getByRole('complementary', { name: 'Chat' });
  const button = (name: string) => panel.getByRole('button', { name });
  return {
    page,
    panel,
    button,
    show,
    async ask(question: string) {
      await panel.getByLabel('Your question').fill(question);
      await page.keyboard.press('Enter');
      await panel.locator('.question').last().filter({ hasText: question }).waitFor();
    },
    answered: () => button('New conversation').waitFor(),
    questions: () => panel.locator('.question').allInnerTexts(),
    problem: () => panel.getByRole('alert').last().innerText(),
    reload: () => page.reload().then(show),
  };
}

async function openChat({ chat = true, admin = true, screen = {} } = {}) {
  const { claudePath, runs } = claudeStandIn();
  const backend = await startTestBackend({ chat, claudePath });
  await (await backend.register('shop-api')).logs([{ message: 'a first line' }]);
  const token = admin ? backend.adminToken : await backend.readToken();
  return { backend, runs, ...(await openPanel(await open(signInLink(backend.url, token, 'shop-api'), screen))) };
}

test('a turn shows its tool call, a code block and a link to our page, and survives a reload', async () => {
  const { page, panel, runs, answered, reload } = await openChat({ screen: PHONE });
  await panel.getByRole('button', { name: 'What is wrong with shop-api?' }).click();
  await answered();
  expect(await panel.locator('.tool-call').innerText()).toBe('diagnose_server shop-api');
  expect(await panel.locator('pre').innerText()).toContain('shop-api');
  expect(runs()[0].prompt).toContain('looking at shop-api');

  await panel.getByRole('link', { name: 'its logs' }).click();
  await page.getByText('a first line').waitFor();
  await reload();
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

test('ranges, and bold text beside a particle, read as they were written', async () => {
  const { panel, ask, answered } = await openChat();
  await ask('echo 10~20ms, 30~40ms. **오류(500)**가 **50%**로, 값은**"`db`"**는 **느림**과 *1(a)*을 ~~old~~ 2 ** 3');
  await answered();
  expect(await panel.locator('.markdown').innerText()).toBe(
    '10~20ms, 30~40ms. 오류(500)가 50%로, 값은"db"는 느림과 1(a)을 old 2 ** 3',
  );
  expect(await panel.locator('strong').allInnerTexts()).toEqual(['오류(500)', '50%', '"db"', '느림']);
  expect(await panel.locator('del').allInnerTexts()).toEqual(['old']);
});

test('Stop, a reload during an answer and a failed history request keep the question, and say what happened', async () => {
  const { page, panel, button, ask, questions, problem, reload } = await openChat({ screen: { expected: /503/ } });
  await ask('hang once');
  await panel.getByText('Thinking').waitFor();
  await button('Stop').click();
  expect(await problem()).toContain('You stopped this answer');

  await ask('hang twice');
  await panel.getByText('Thinking').nth(1).waitFor();
  await reload();
  await expect.poll(questions).toEqual(['hang once', 'hang twice']);
  expect(await problem()).toContain('cut short, by Stop, a reload');

  await page.route('**/chat/sessions/*', (route) => route.fulfill({ status: 503 }), { times: 1 });
  await reload();
  expect(await problem()).toMatch(/earlier conversation could not be loaded.*503/);
  await button('Load it again').click();
  await expect.poll(questions).toEqual(['hang once', 'hang twice']);
});

test('a 13th turn leaves the first ones in view, above a note of what the model has forgotten', async () => {
  const { backend, panel, ask, answered, questions, reload, runs } = await openChat();
  await ask('echo 1');
  await answered();
  const { store } = backend.context;
  const { sessionId, tokenId } = await store.db.selectFrom('chatTurns').selectAll().executeTakeFirstOrThrow();
  for (let turn = 2; turn <= 12; turn++) {
    await addChatTurn(
      store,
      { sessionId, tokenId: String(tokenId) },
      { question: `echo ${turn}`, answer: 'so' },
      Date.now(),
    );
  }
  await ask('echo 13');
  await answered();
  await reload();
  await expect.poll(questions).toEqual(Array.from({ length: 13 }, (_, index) => `echo ${index + 1}`));
  expect(await panel.innerText()).toMatch(/echo 3\s+so\s+The doctor no longer remembers the turns above.\s+echo 4/);
  expect(runs().at(-1).prompt).toContain('without its first turns, as JSON:\n[{"question":"echo 3"');
});

test("another token, after a sign-out or by a link, sees nothing of the first one's conversation", async () => {
  const { backend, page, panel, ask, answered, questions, show, runs } = await openChat();
  const { token } = (await backend.api('POST', '/api/tokens', { role: 'admin' })).body;
  await ask('echo private');
  await answered();
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Admin or read-only token').fill(token);
  await page.keyboard.press('Enter');
  await show();
  await panel.getByRole('heading', { name: 'Ask about your servers' }).waitFor();
  await ask('echo second');
  await answered();
  expect(await questions()).toEqual(['echo second']);
  expect(runs().at(-1).prompt).not.toContain('private');

  await page.goto(signInLink(backend.url, backend.adminToken));
  await expect.poll(questions).toEqual(['echo private']);
});

test('a double-click sends once, a 429 can be retried, and an empty answer says so', async () => {
  const { page, panel, button, ask, answered, questions, problem, runs } = await openChat({
    screen: { expected: /429/ },
  });
  await panel.getByLabel('Your question').fill('echo once');
  await button('Send').dblclick({ delay: 30 });
  await answered();
  expect([await panel.locator('.markdown').innerText(), runs().length]).toEqual(['once', 1]);

  const json = { message: '2 questions are already being answered.' };
  await page.route('**/chat/message', (route) => route.fulfill({ status: 429, json }), { times: 1 });
  await ask('echo later');
  expect(await problem()).toBe(json.message);
  await button('Ask again').click();
  await panel.getByText('later', { exact: true }).waitFor();
  await answered();
  expect(await questions()).toEqual(['echo once', 'echo later']);

  await ask('silent');
  expect(await problem()).toContain('empty answer');
});

test('low credit, a usage limit, an overload and a proxy each get their own advice', async () => {
  const { ask, answered, problem } = await openChat();
  for (const [words, advice] of [
    ['Credit balance is too low', 'Add credit'],
    ["You've hit your session limit · resets 3pm", 'when it resets'],
    ['API Error: Repeated 529 Overloaded errors', 'in a few minutes'],
    ['API Error: 407 Proxy Authentication Required', 'HTTPS_PROXY'],
  ]) {
    await ask(`fail ${words}`);
    await answered();
    expect(await problem()).toContain(advice);
    expect(await problem()).not.toMatch(/claude update|not signed in/);
  }
});

test("the docs' settings for the backend's unit sign the CLI in, though its user has no home", async () => {
  const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
  const [, stateName] = /^StateDirectory=(.+)$/m.exec(read('examples/systemd/server-doctor-backend.service')) ?? [];
  const state = scratchFolder();
  const lines = read('docs/chat.md')
    .replaceAll(`/var/lib/${stateName}`, state)
    .matchAll(/^([A-Z_]+)=(.+)$/gm);
  const backend = await startBackendProcess(['--claude-path', claudeStandIn().claudePath], {
    HOME: join(state, 'no-such-home'),
    CLAUDE_CODE_OAUTH_TOKEN: undefined,
    ...Object.fromEntries([...lines].map(([, name, value]) => [name, value])),
  });
  const { panel, ask, answered } = await openPanel(await open(signInLink(backend.url, backend.adminToken)));
  await ask('needs-home');
  await answered();
  expect(await panel.locator('.turn').innerText()).toContain('Signed in.');
});
