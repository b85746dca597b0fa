import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { diagnose } from '../../../src/backend/diagnosis/diagnose.js';
import { toQuestion } from '../../../src/backend/diagnosis/verdict.js';
import { requireServer } from '../../../src/backend/http/known-server.js';
import { apiClient, startTestBackend, testStorage } from '../../support/backend.js';

const signIn = (url: string, token: string, headers = {}) =>
  fetch(`${url}/api/session`, { method: 'POST', headers, body: JSON.stringify({ token }) });
const cookieOf = (response: Response) => ({ cookie: response.headers.get('set-cookie')?.split(';')[0] ?? '' });

describe('the page', () => {
  test('needs no token, and may load nothing from elsewhere', async () => {
    const page = await fetch((await startTestBackend()).url);
    expect(page.status).toBe(200);
    expect(page.headers.get('content-security-policy')).toMatch(/default-src 'none'.*script-src 'self';/);
    expect(page.headers.get('content-security-policy')).not.toMatch(/unsafe|\*|http/);
  });

  test('has at most 100 KB of script, gzipped, which a browser need not fetch twice', async () => {
    const { url } = await startTestBackend();
    const sources = [...(await (await fetch(url)).text()).matchAll(/<script[^>]* src="([^"]+)"/g)];
    expect(sources).toHaveLength(1);
    const script = await fetch(`${url}/${sources[0]?.[1]}`);
    expect(script.headers.get('content-encoding')).toBe('gzip');
    const code = await script.text();
    expect(code).not.toMatch(/\bimport\(/);
    expect(gzipSync(code).length).toBeGreaterThan(20_000);
    expect(gzipSync(code).length).toBeLessThanOrEqual(100_000);
    expect((await fetch(script.url, { headers: { 'if-none-match': script.headers.get('etag') ?? '' } })).status).toBe(
      304,
    );
  });
});

describe('signing in', () => {
  test('sets a cookie that scripts and other sites cannot use, and that is Secure on HTTPS', async () => {
    const { url, adminToken } = await startTestBackend({ publicUrl: 'https://example.com/doctor' });
    const direct = await signIn(url, ` ${adminToken}\n`, { origin: url });
    expect(await direct.json()).toEqual({
      tokenId: expect.any(String),
      admin: true,
      chat: false,
      mcpUrl: 'https://example.com/doctor/mcp',
    });
    expect(direct.headers.get('set-cookie')).toMatch(/; HttpOnly; SameSite=Strict$/);
    expect((await signIn(url, adminToken, { origin: 'https://example.com' })).headers.get('set-cookie')).toContain(
      'Secure',
    );
  });

  test('refuses a wrong token, an ingest token and another site', async () => {
    const backend = await startTestBackend();
    const refusals = [
      await signIn(backend.url, 'wrong'),
      await signIn(backend.url, (await backend.register()).token),
      await signIn(backend.url, backend.adminToken, { origin: 'http://localhost:1' }),
    ];
    expect(refusals.map(({ status }) => status)).toEqual([401, 401, 403]);
    expect(refusals.filter(({ headers }) => headers.has('set-cookie'))).toEqual([]);
  });

  test('holds on another backend of the same store, until the token is revoked', async () => {
    const storage = await testStorage();
    const first = await startTestBackend(storage);
    const { id, token } = (await first.api('POST', '/api/tokens', {})).body;
    const headers = cookieOf(await signIn(first.url, token));
    await first.stop();

    const second = await startTestBackend(storage);
    expect((await fetch(`${second.url}/api/overview`, { headers })).status).toBe(200);
    await second.api('DELETE', `/api/tokens/${id}`);
    expect((await fetch(`${second.url}/api/overview`, { headers })).status).toBe(401);
    expect(await (await fetch(`${second.url}/api/session`, { headers })).json()).toBeNull();
  });
});

describe('the read routes', () => {
  test('serve the diagnosis that the MCP tools get, and one group in full', async () => {
    const now = Date.now();
    const backend = await startTestBackend({ now: () => now });
    await (await backend.register()).logs([{ level: 'ERROR', message: 'Payment failed' }]);
    const reader = apiClient(backend.url, await backend.readToken());

    const { diagnosis } = (await reader('GET', `/api/servers/shop-api/overview?since=15m&until=${now + 60_000}`)).body;
    const told = await diagnose(
      backend.context,
      await requireServer(backend.context, 'shop-api'),
      toQuestion({ since: now - 900_000 }, now),
    );
    const series = expect.objectContaining({ values: [...Array(15).fill(0), 1] });
    expect(diagnosis).toEqual({ ...told, groups: [{ ...told.groups[0], series }] });
    const group = await reader('GET', `/api/servers/shop-api/groups/${diagnosis.groups[0].id}`);
    expect(group.body.samples).toMatchObject([{ message: 'Payment failed' }]);
    const { servers } = (await reader('GET', '/api/overview')).body;
    expect(servers).toMatchObject([{ name: 'shop-api', verdict: diagnosis.verdict }]);
    expect(servers[0].errorsPerMinute.values.at(-1)).toBeGreaterThan(0);
  });

  test('need a token, and say what is wrong with a request', async () => {
    const backend = await startTestBackend();
    const stranger = apiClient(backend.url, (await backend.register()).token);
    for (const path of ['overview', 'servers/shop-api/overview', 'servers/shop-api/groups/abc']) {
      expect((await stranger('GET', `/api/${path}`)).status).toBe(401);
    }
    const refusal = async (path: string) => {
      const { status, body } = await backend.api('GET', `/api/servers/${path}`);
      return `${status} ${body.message}`;
    };
    expect(await refusal('other/overview')).toMatch(/^404 .*shop-api/);
    expect(await refusal('shop-api/groups/abc')).toMatch(/^404 /);
    expect(await refusal('shop-api/overview?since=soon')).toMatch(/^400 since/);
    expect((await backend.api('GET', '/api/servers/shop-api/overview?since=0')).status).toBe(200);
  });
});
