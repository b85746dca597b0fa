import { request as forward } from 'node:http';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { startTestBackend } from '../support/backend.js';
import { claudeStandIn } from '../support/claude.js';
import { serve } from '../support/http.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

test('signing in by keyboard, staying in, and signing out', async () => {
  const backend = await startTestBackend();
  await backend.register('shop-api');
  const page = await open(backend.url, { expected: /401/ });
  const token = page.getByLabel('Admin or read-only token');
  await token.fill('wrong');
  await token.press('Enter');
  expect(await page.getByRole('alert').innerText()).toContain('unknown or revoked');

  await token.fill(await backend.readToken());
  await token.press('Enter');
  await page.getByRole('link', { name: /shop-api/ }).press('Enter');
  await page.reload();
  await page.getByRole('heading', { name: 'Unknown' }).waitFor();
  expect(await page.context().cookies()).toMatchObject([{ httpOnly: true, sameSite: 'Strict', path: '/api' }]);

  await page.getByRole('button', { name: 'Sign out' }).click();
  await token.waitFor();
  expect(await page.context().cookies()).toEqual([]);
});

test('a link signs in and leaves no token in the address; revoking the token signs out', async () => {
  const backend = await startTestBackend();
  await backend.register('결제');
  const { id, token } = (await backend.api('POST', '/api/tokens', {})).body;
  const page = await open(signInLink(backend.url, token, '결제'), { expected: /401/ });
  await page.getByRole('heading', { name: 'Unknown' }).waitFor();
  expect(decodeURI(page.url())).toBe(`${backend.url}/#/servers/결제`);

  await backend.api('DELETE', `/api/tokens/${id}`);
  await page.getByText('Your token is no longer valid').waitFor();
});

test('a link with a token and chat opens the chat, and keeps neither in the address', async () => {
  const backend = await startTestBackend();
  await backend.register();
  for (const query of [`token=${backend.adminToken}&chat`, `chat&since=15m&token=${backend.adminToken}`]) {
    const page = await open(`${backend.url}/#/servers/shop-api?${query}`);
    await page.getByRole('heading', { name: 'Chat is off' }).waitFor();
    await expect.poll(() => page.url()).toMatch(/#\/servers\/shop-api(\?since=15m)?$/);
  }
});

test('a sign-out that fails says so, and leaves the page as it was', async () => {
  const backend = await startTestBackend();
  await backend.register();
  const page = await open(signInLink(backend.url, backend.adminToken), { expected: /ERR_INTERNET_DISCONNECTED/ });
  await page.getByRole('heading', { name: 'Servers' }).waitFor();
  await page.context().setOffline(true);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByText(/Signing out failed.*You are still signed in/).waitFor();
  expect(await page.getByLabel('Admin or read-only token').count()).toBe(0);

  await page.context().setOffline(false);
  await page.getByRole('button', { name: 'Sign out' }).click();
  await page.getByLabel('Admin or read-only token').waitFor();
  await page.reload();
  await page.getByLabel('Admin or read-only token').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a revoked link leaves a valid session alone, and a sign-out in another tab is not called a revocation', async () => {
  const backend = await startTestBackend();
  await backend.register();
  const page = await open(signInLink(backend.url, backend.adminToken), { expected: /401/ });
  await page.getByRole('heading', { name: 'Servers' }).waitFor();
  const other = await page.context().newPage();
  await other.goto(signInLink(backend.url, 'sd_read_revoked'));
  await other.getByText(/The link did not sign you in.*You are still signed in/).waitFor();
  await other.getByRole('link', { name: 'Settings' }).waitFor();

  await other.getByRole('button', { name: 'Sign out' }).click();
  expect(await page.getByRole('alert').innerText()).toBe('You have been signed out, perhaps in another tab.');
});

test('revoking a token takes the logs off the screen', async () => {
  const backend = await startTestBackend();
  await (await backend.register()).logs([{ message: 'for staff only' }]);
  const { id, token } = (await backend.api('POST', '/api/tokens', {})).body;
  const page = await open(`${backend.url}/#/servers/shop-api/logs?token=${token}`);
  await page.getByText('for staff only').waitFor();
  await backend.api('DELETE', `/api/tokens/${id}`);
  await page.getByText('Your token is no longer valid').waitFor();
  expect(await page.getByText('for staff only').count()).toBe(0);
});

test('the page works where storage is denied', async () => {
  const backend = await startTestBackend({ chat: true, claudePath: claudeStandIn().claudePath });
  await backend.register();
  const page = await open(`${backend.url}/healthz`, { expected: /favicon|404/ });
  await page.addInitScript(() => {
    const get = () => {
      throw new DOMException('Access is denied for this document.', 'SecurityError');
    };
    for (const area of ['localStorage', 'sessionStorage']) Object.defineProperty(window, area, { get });
  });
  await page.goto(`${signInLink(backend.url, backend.adminToken)}&chat`);
  await page.getByRole('button', { name: 'Switch to the dark theme' }).click();
  await page.getByRole('button', { name: 'Switch to the light theme' }).waitFor();
  await page.getByLabel('Your question').fill('echo pool');
  await page.keyboard.press('Enter');
  await page.getByText('pool', { exact: true }).waitFor();
});

test.each([
  ['none', 'The request has no Host header'],
  ["the backend's own", 'have the proxy pass on the Host header'],
])('behind a proxy that sends as Host %s, the page says why it cannot work', async (host, cause) => {
  const backend = await startTestBackend();
  const proxy = await serve((request, response) => {
    const { host: _, ...headers } = request.headers;
    const options = { method: request.method, headers, setHost: host !== 'none' };
    request.pipe(
      forward(backend.url + request.url, options, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode as number, reply.headers)),
      ),
    );
  });
  const page = await open(signInLink(proxy, backend.adminToken), { expected: /40[03]/ });
  await page.getByText(cause).waitFor();
  expect((await fetch(`${proxy}/healthz`)).status).toBe(200);
});
