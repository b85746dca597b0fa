import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { ingestClient, startTestBackend } from '../support/backend.js';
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

test('with no server yet, the page adds one, shows its guide and notices the first data', async () => {
  const backend = await startTestBackend();
  const page = await open(signInLink(backend.url, backend.adminToken));
  await page.getByRole('heading', { name: 'Add your first server' }).waitFor();
  await page.getByLabel('Server name').fill('shop-api');
  await page.getByRole('button', { name: 'Add server' }).click();
  await page.getByText('Waiting for the first data').waitFor();

  const token = /sd_ingest_\w+/.exec(await page.locator('.guide').innerText())?.[0] ?? '';
  await ingestClient(backend.url, 'shop-api', token).logs([{}]);
  await page.getByRole('link', { name: 'Open shop-api' }).click();
  await page.getByText('No warnings or errors in this range').waitFor();
});
