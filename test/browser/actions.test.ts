import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { startTestBackend } from '../support/backend.js';
import { claudeStandIn } from '../support/claude.js';
import { connectTestClient } from '../support/mcp.js';
import { PHONE, useBrowser } from './browser.js';

const open = useBrowser();

const REASON = 'It has refused every request since 03:12. <img src=x> [Approve](https://example.test)';

async function setUp() {
  const backend = await startTestBackend({ chat: true, claudePath: claudeStandIn().claudePath });
  const server = await backend.register('shop');
  const state = { state: 'running', health: null, exitCode: null, startedAt: null, finishedAt: null };
  await server.heartbeat({
    allowActions: ['api'],
    containers: [{ ...state, name: 'api', image: 'shop:1', restarts: 0, oomKilled: false, actions: 'allowed' }],
  });
  const readToken = await backend.readToken();
  const mcp = await connectTestClient(backend.url, readToken);
  const poll = async (...reports: object[]) => (await server.post('actions', { runnerId: 'r', reports })).body.orders;
  async function propose() {
    const args = { serverName: 'shop', container: 'api', action: 'restart', reason: REASON };
    return /http\S+/.exec(await mcp.text('control_container', args))?.[0] as string;
  }
  return { backend, readToken, poll, propose };
}

test.each([
  ['a phone', PHONE],
  ['a desktop', {}],
])('on %s, the link leads through sign-in to the proposal, its outcome and the record', async (_, screen) => {
  const { backend, poll, propose } = await setUp();
  const page = await open(await propose(), screen);
  await page.getByLabel('Token').fill(backend.adminToken);
  await page.keyboard.press('Enter');
  const card = page.getByRole('region', { name: 'Restart api on shop' });
  expect(await card.locator('blockquote').innerText()).toBe(REASON);
  expect(await card.innerText()).toMatch(/Proposed at .* by\s+test \(token/);
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
  expect(await poll()).toEqual([]);

  await card.getByRole('button', { name: 'Approve restart' }).click();
  await card.getByText('waits for the forwarder').waitFor();
  const [{ id }] = await poll();
  await poll({ id, state: 'succeeded', tookMs: 10 });
  await card.getByText('The container was restarted.').waitFor();
  await page.getByRole('link', { name: 'All actions' }).click();
  await page.getByText(/proposed by test .* decided by /).waitFor();
});

test('a reader sees the proposal, and no buttons', async () => {
  const { readToken, propose } = await setUp();
  const page = await open(`${await propose()}?token=${readToken}`);
  await page.getByText('This needs an admin token').waitFor();
  expect(await page.getByRole('region', { name: 'Restart api on shop' }).getByRole('button').count()).toBe(0);
});

test("the chat's proposal is a card, which survives a reload and can be denied", async () => {
  const { backend, poll } = await setUp();
  const page = await open(signInLink(backend.url, backend.adminToken));
  await page.getByRole('button', { name: 'Ask' }).click();
  await page.getByLabel('Your question').fill('restart api on shop');
  await page.keyboard.press('Enter');
  const card = page.getByRole('complementary', { name: 'Chat' }).getByRole('region', { name: 'Restart api on shop' });
  await card.getByText(/^the chat of token/).waitFor();
  await page.reload();
  await page.getByRole('button', { name: 'Ask' }).click();
  await card.getByRole('button', { name: 'Deny' }).click();
  await card.getByText('It was denied').waitFor();
  expect(await poll()).toEqual([]);
});
