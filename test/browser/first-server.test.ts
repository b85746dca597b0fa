import { exec } from 'node:child_process';
import { dirname } from 'node:path';
import { promisify } from 'node:util';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { signInLink } from '../../src/backend/dashboard/sign-in-link.js';
import { ingestClient, startBackendProcess, startTestBackend } from '../support/backend.js';
import { runCli } from '../support/cli.js';
import { scratchFolder } from '../support/scratch.js';
import { useBrowser } from './browser.js';

const open = useBrowser();

/** Runs a command in a fresh shell, in another folder, and returns the sign-in link that it prints. */
async function paste(command: string) {
  const cwd = scratchFolder();
  const { stdout } = await promisify(exec)(command, { cwd, env: { HOME: cwd, PATH: dirname(process.execPath) } });
  return /http\S+token=\w+/.exec(stdout)?.[0] as string;
}

const tokenInGuide = async (page: Page) => /sd_ingest_\w+/.exec(await page.locator('.guide').innerText())?.[0] ?? '';

test('the sign-in that an empty backend offers can add a server', async () => {
  const backend = await startBackendProcess();
  const [, command] = await backend.waitFor(/Sign in.*?: +(.+)\n/);
  const page = await open(await paste(command));
  await page.getByRole('heading', { name: 'Add your first server' }).waitFor();
  await page.getByLabel('Server name').fill('shop-api');
  await page.getByRole('button', { name: 'Add server' }).click();
  await page.getByText('Waiting for the first data').waitFor();

  await ingestClient(backend.url, 'shop-api', await tokenInGuide(page)).logs([{}]);
  await page.getByRole('link', { name: 'Open shop-api' }).click();
  await page.getByText('No warnings or errors in this range').waitFor();
});

test('the commands on the pages run as shown, and the empty page notices a server from the command line', async () => {
  const backend = await startBackendProcess([], { SERVER_DOCTOR_DATA_DIR: `${scratchFolder()}/it's data` });
  const page = await open(backend.url);
  await page.goto(await paste(await page.locator('pre').innerText()));
  await page.getByRole('button', { name: 'Ask' }).click();
  await page.goto(await paste(await page.getByLabel('Chat', { exact: true }).locator('pre').innerText()));
  await page.goto(await paste(await page.getByLabel('This needs an admin token').locator('pre').innerText()));
  await page.getByLabel('Server name').waitFor();

  await runCli(['register', 'from-cli'], { env: backend.env });
  await page.getByRole('link', { name: /from-cli/ }).waitFor();
});

test("a stranger is not shown the backend's paths", async () => {
  const backend = await startTestBackend({ allowedHosts: ['doctor.test'] });
  const page = await open(backend.url);
  await page.getByText('Ask an admin for one').waitFor();
  expect(await page.locator('pre').count()).toBe(0);
});

test('the guide can be reopened after Back, and after a reload with a new token', async () => {
  const backend = await startTestBackend();
  const page = await open(signInLink(backend.url, backend.adminToken), { expected: /409/ });
  await page.getByLabel('Server name').fill('shop-api');
  await page.keyboard.press('Enter');
  const first = await tokenInGuide(page);
  await page.goBack();
  await page.getByLabel('Server name').fill('Shop-API');
  await page.keyboard.press('Enter');
  expect(await page.getByRole('alert').innerText()).toContain('shop-api is already registered');
  await page.getByRole('link', { name: 'Open its set-up guide' }).click();
  expect(await tokenInGuide(page)).toBe(first);

  await page.reload();
  await page.getByRole('button', { name: 'Make a new token' }).click();
  const post = async (token: string) => (await ingestClient(backend.url, 'shop-api', token).post('logs', [])).status;
  expect([await post(await tokenInGuide(page)), await post(first)]).toEqual([200, 401]);
});

test('init for three servers makes one token', async () => {
  const backend = await startBackendProcess();
  for (const name of ['a', 'b', 'c']) {
    const flags = ['--yes', '--server', name, '--log', 'app.log'];
    expect((await runCli(['init', ...flags], { env: backend.env })).stdout).toContain(`Registered ${name}`);
  }
  const page = await open(`${backend.url}/#/settings/tokens?token=${backend.adminToken}`);
  await page.getByRole('button', { name: 'Revoke' }).waitFor();
  expect(await page.getByRole('listitem').filter({ hasText: 'Read-only' }).count()).toBe(1);
});
