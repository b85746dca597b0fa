import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import {
  Client,
  type OAuthClientInformation,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
  StreamableHTTPClientTransport,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test, vi } from 'vitest';
import { callTool } from '../../src/backend/mcp/client.js';
import { fetchClientDocument } from '../../src/backend/oauth/client-document.js';
import { HOUR_MS } from '../../src/common/time.js';
import { startTestBackend } from '../support/backend.js';
import { serve } from '../support/http.js';
import { startProxy } from '../support/proxy.js';
import { scratchFolder } from '../support/scratch.js';
import { PHONE, useBrowser } from './browser.js';

// A test's own document server is on loopback with a certificate of its own, and the backend must accept both.
const trusted = vi.hoisted(() => ({ address: '', ca: '' }));
vi.mock(import('../../src/common/urls.js'), async (original) => {
  const urls = await original();
  return { ...urls, isPublicAddress: (address) => address === trusted.address || urls.isPublicAddress(address) };
});
vi.mock(import('../../src/common/proxy.js'), async (original) => {
  const { dispatcherFor } = await original();
  return { dispatcherFor: (url, connect) => dispatcherFor(url, { ...connect, ca: trusted.ca }) };
});
vi.mock('node:dns/promises', () => ({ lookup: async () => [{ address: '127.0.0.1', family: 4 }] }));

const open = useBrowser();

/** Returns its origin. Only the address that the backend has checked leads to it: no resolver is asked for the name. */
async function serveHttps(listener: RequestListener) {
  const cwd = scratchFolder();
  const request = 'req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=helper';
  execFileSync('openssl', [...request.split(' '), '-addext', 'subjectAltName=DNS:helper.localhost'], {
    cwd,
    stdio: 'ignore',
  });
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(join(cwd, name), 'utf8'));
  Object.assign(trusted, { address: '127.0.0.1', ca: cert });
  const server = createServer({ key, cert }, listener).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `https://helper.localhost:${(server.address() as AddressInfo).port}`;
}

interface Saved {
  authorizeUrl: string;
  verifier: string;
  client?: OAuthClientInformation;
  tokens?: OAuthTokens;
  discovery?: OAuthDiscoveryState;
}

/** The official client, with what it saves kept in `saved`. */
async function startAssistant(mcpUrl: string, registration: 'document' | 'dynamic') {
  const redirectUrl = `${await serve((_, response) => response.end('Back at the assistant'))}/callback`;
  const clientMetadata = { client_name: 'Helper <b>', redirect_uris: [redirectUrl] };
  const serveDocument: RequestListener = (_, response) =>
    response.end(
      // As ChatGPT's, it prefers a way to authenticate that we lack.
      JSON.stringify({ ...clientMetadata, client_id: documentUrl, token_endpoint_auth_method: 'private_key_jwt' }),
    );
  const documentUrl = registration === 'document' ? `${await serveHttps(serveDocument)}/client.json` : undefined;
  const saved = { authorizeUrl: '', verifier: '' } as Saved;
  const save = (name: string) => (value: unknown) => void Object.assign(saved, { [name]: value });
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata,
    clientMetadataUrl: documentUrl,
    clientInformation: () => saved.client,
    saveClientInformation: save('client'),
    tokens: () => saved.tokens,
    saveTokens: save('tokens'),
    codeVerifier: () => saved.verifier,
    saveCodeVerifier: save('verifier'),
    discoveryState: () => saved.discovery,
    saveDiscoveryState: save('discovery'),
    redirectToAuthorization: (url) => save('authorizeUrl')(url.href),
    invalidateCredentials: (scope) => save(scope)(undefined),
  };
  const transport = () => new StreamableHTTPClientTransport(new URL(mcpUrl), { authProvider });
  const listServers = async () => {
    const client = new Client({ name: 'helper', version: '1' });
    await client.connect(transport());
    return (await callTool(client, 'list_servers').finally(() => client.close())).text;
  };
  await expect(listServers()).rejects.toThrow(UnauthorizedError);
  return {
    saved,
    documentUrl,
    listServers,
    async finish(page: Page) {
      await page.getByText('Back at the assistant').waitFor();
      await transport().finishAuth(new URL(page.url()).searchParams);
    },
  };
}

async function signIn(page: Page, token: string) {
  await page.getByLabel('Admin or read-only token').fill(token);
  await page.keyboard.press('Enter');
}

test.each([
  ['document', 'The name is published by helper.localhost', true],
  ['dynamic', 'nobody has checked it', false],
] as const)(
  'the official client connects by %s registration under a path prefix, refreshes, and is refused once revoked',
  async (registration, aboutName, stripsPrefix) => {
    let skewMs = 0;
    const { publicUrl, targets } = await startProxy({ stripsPrefix });
    const backend = await startTestBackend({ publicUrl, now: () => Date.now() + skewMs });
    targets.push(backend.url);
    const { databaseUrl } = backend.context.options;
    if (databaseUrl) targets.push((await startTestBackend({ publicUrl, databaseUrl, now: backend.context.now })).url);
    await backend.register('shop-api');
    const assistant = await startAssistant(`${publicUrl}/mcp`, registration);
    expect(assistant.saved.client?.client_id).toMatch(assistant.documentUrl ?? /^sd_client_/);

    const page = await open(assistant.saved.authorizeUrl, { ...PHONE, expected: /\/callback\?code=/ });
    await signIn(page, await backend.readToken());
    await page.getByRole('heading', { name: 'Let Helper <b> read your servers?' }).waitFor();
    expect(await page.getByText('Access goes to 127.0.0.1').innerText()).toContain(aboutName);
    await page.getByRole('button', { name: 'Allow' }).click();
    await assistant.finish(page);
    expect(await assistant.listServers()).toContain('shop-api');

    const first = assistant.saved.tokens;
    skewMs += HOUR_MS;
    expect(await assistant.listServers()).toContain('shop-api');
    expect(assistant.saved.tokens?.refresh_token).not.toBe(first?.refresh_token);

    const settings = await open(`${publicUrl}/#/settings/tokens?token=${backend.adminToken}`);
    const grant = settings.getByRole('listitem').filter({ hasText: 'OAuth: Helper <b> (127.0.0.1)' });
    expect(await grant.innerText()).toContain('Approved by');
    settings.on('dialog', (dialog) => dialog.accept());
    await grant.getByRole('button', { name: 'Revoke' }).click();
    await grant.waitFor({ state: 'detached' });
    await expect(assistant.listServers()).rejects.toThrow(UnauthorizedError);
  },
);

test('a wrong request stays on our page, Deny gives no access, and the page cannot be framed', async () => {
  const backend = await startTestBackend();
  const assistant = await startAssistant(`${backend.url}/mcp`, 'dynamic');
  const { authorizeUrl } = assistant.saved;
  // Started before the page, so that it stops after it: a late request for its icon would be refused.
  const framer = await serve((_, response) =>
    response.setHeader('content-type', 'text/html').end(`<iframe src="${authorizeUrl}"></iframe>`),
  );
  const page = await open(authorizeUrl.replace('callback', 'elsewhere'), {
    expected: /400|error=access_denied|frame-ancestors|\/framer|chrome-error/,
  });
  await signIn(page, backend.adminToken);
  expect(await page.getByRole('alert').innerText()).toContain('an address that it has not registered');

  await page.goto(authorizeUrl);
  await page.getByRole('button', { name: 'Deny' }).click();
  await expect(assistant.finish(page)).rejects.toMatchObject({ code: 'access_denied' });
  expect((await backend.api('GET', '/api/tokens')).body.tokens).toHaveLength(1);

  await page.goto(`${framer}/framer`);
  expect(page.frames()[1]?.url()).toMatch(/^chrome-error:/);
});

test("a client's document must be its own, small, direct and at a public address", async () => {
  const asked: string[] = [];
  const origin = await serveHttps(({ url = '' }, response) => {
    asked.push(url);
    if (url === '/moved') return void response.writeHead(302, { location: '/good' }).end();
    const padding = url === '/large' ? 'x'.repeat(17_000) : '';
    response.end(JSON.stringify({ padding, client_id: url === '/copy' ? `${origin}/good` : origin + url }));
  });
  const fetchPath = (path: string) => fetchClientDocument(origin + path);
  expect(await fetchPath('/good')).toMatchObject({ client_id: `${origin}/good` });
  await expect(fetchPath('/moved')).rejects.toThrow('no redirect is followed');
  await expect(fetchPath('/large')).rejects.toThrow('at most 16 KB');
  await expect(fetchPath('/copy')).rejects.toThrow('not its own URL');
  for (const path of ['/', '/a/../good', '/good#']) await expect(fetchPath(path)).rejects.toThrow('plain https URL');
  trusted.address = '';
  await expect(fetchPath('/good')).rejects.toThrow('not a public one');
  expect(asked).toEqual(['/good', '/moved', '/large', '/copy']);
});
