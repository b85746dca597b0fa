import { Readable } from 'node:stream';
import { request } from 'undici';
import { expect, test } from 'vitest';
import { SESSION_COOKIE } from '../../../src/backend/http/auth.js';
import { createToken } from '../../../src/backend/store/tokens.js';
import { apiClient, ingestClient, startTestBackend } from '../../support/backend.js';

/** Unlike fetch, it sends the Host and Sec-Fetch-Site that it is given. */
async function call(url: string, headers: Record<string, string>, method = 'GET', body?: string | Readable) {
  const response = await request(url, { method, headers, body });
  return { status: response.statusCode, headers: response.headers, text: await response.body.text() };
}

test('each kind of token does only its own job', async () => {
  const backend = await startTestBackend();
  const server = await backend.register();
  const other = await backend.register('other');
  const expired = await createToken(backend.context.store, { role: 'read', name: '', now: 1, expiresAt: 2 });
  const statuses = async (token: string) => {
    const api = apiClient(backend.url, token);
    const replies = [
      await api('GET', '/api/servers/shop-api/logs'),
      await api('GET', '/metrics'),
      await api('POST', '/api/tokens', {}),
      await ingestClient(backend.url, 'shop-api', token).post('logs', []),
    ];
    return replies.map(({ status }) => status);
  };
  expect(await statuses(backend.adminToken)).toEqual([200, 200, 200, 401]);
  expect(await statuses(await backend.readToken())).toEqual([200, 200, 403, 401]);
  expect(await statuses(server.token)).toEqual([401, 401, 401, 200]);
  for (const token of [other.token, expired.token, '']) expect(await statuses(token)).toEqual([401, 401, 401, 401]);
});

test('registers a name once, rotates its token and removes it', async () => {
  const { api, url } = await startTestBackend();
  const register = (serverName: unknown) => api('POST', '/api/servers', { serverName });
  const { body } = await register('가게');
  expect(body.guide).toContain(body.ingestToken);
  expect((await register('가게')).status).toBe(409);
  for (const name of ['../x', '', 'a b', 7]) expect((await register(name)).status).toBe(400);

  const accepts = async (token: string) => (await ingestClient(url, '가게', token).post('logs', [])).status === 200;
  const { ingestToken } = (await api('POST', '/api/servers/가게/token', {})).body;
  expect([await accepts(body.ingestToken), await accepts(ingestToken)]).toEqual([false, true]);

  await ingestClient(url, '가게', ingestToken).logs([{}]);
  await api('DELETE', '/api/servers/가게');
  expect(await accepts(ingestToken)).toBe(false);
  await register('가게');
  expect((await api('GET', '/api/servers/가게/logs')).body.total).toBe(0);
  expect((await api('GET', '/api/servers/no%00pe/logs')).body).toMatchObject({
    error: 'not_found',
    message: expect.stringContaining('가게'),
  });
});

test('answers only to known hosts, but takes ingest and /healthz on any', async () => {
  const backend = await startTestBackend({ publicUrl: 'https://doctor.example.com', allowedHosts: ['doctor.lan'] });
  const { token } = await backend.register();
  const read = async (host: string) =>
    (await call(`${backend.url}/api/servers`, { host, authorization: `Bearer ${backend.adminToken}` })).status;
  for (const host of ['localhost:1', '[::1]', 'Doctor.Example.com', 'doctor.lan:8080'])
    expect(await read(host)).toBe(200);
  for (const host of ['other.example', '127.0.0.1.other.example']) expect(await read(host)).toBe(403);

  const host = 'backend:8080';
  expect((await call(`${backend.url}/healthz`, { host })).status).toBe(200);
  const ingest = `${backend.url}/api/servers/shop-api/ingest/logs`;
  expect((await call(ingest, { host, 'x-mcp-token': token }, 'POST', '[]')).status).toBe(200);
});

test('refuses pages of other sites, and answers preflights of allowed ones without a token', async () => {
  const allowed = 'https://app.example.com';
  const { url, adminToken } = await startTestBackend({ allowedOrigins: [allowed] });
  const read = (origin: string) => call(`${url}/api/servers`, { origin, authorization: `Bearer ${adminToken}` });
  expect((await read(url)).status).toBe(200);
  expect(await read(allowed)).toMatchObject({ status: 200, headers: { 'access-control-allow-origin': allowed } });
  for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null'])
    expect((await read(origin)).status).toBe(403);

  const asked = { 'access-control-request-method': 'POST', 'access-control-request-headers': 'authorization' };
  const preflight = await call(`${url}/mcp`, { origin: allowed, ...asked }, 'OPTIONS');
  expect(preflight).toMatchObject({ status: 204, headers: { 'access-control-allow-headers': 'authorization' } });
  expect(preflight.headers).not.toHaveProperty('access-control-allow-credentials');
  expect((await call(`${url}/mcp`, { origin: 'https://other.example', ...asked }, 'OPTIONS')).status).toBe(403);
  const unsigned = await call(`${url}/api/servers`, { origin: allowed });
  expect(unsigned).toMatchObject({ status: 401, headers: { 'access-control-allow-origin': allowed } });
});

test('the cookie counts only from our own pages', async () => {
  const allowed = 'https://app.example.com';
  const { url, adminToken } = await startTestBackend({ allowedOrigins: [allowed] });
  const read = async (headers: Record<string, string>) =>
    (await call(`${url}/api/servers`, { cookie: `${SESSION_COOKIE}=${adminToken}`, ...headers })).status;
  expect(await read({ origin: url, 'sec-fetch-site': 'same-origin' })).toBe(200);
  expect(await read({ 'sec-fetch-site': 'same-site' })).toBe(401);
  expect(await read({ origin: allowed })).toBe(401);
});

test("serves under the public URL's path, whether or not the proxy strips it", async () => {
  const backend = await startTestBackend({ publicUrl: 'https://example.com/tools/doctor' });
  const { token } = await backend.register();
  await ingestClient(`${backend.url}/tools/doctor`, 'shop-api', token).logs([{}]);
  for (const prefix of ['', '/tools/doctor']) {
    const reply = await backend.api('GET', `${prefix}/api/servers/shop-api/logs`, undefined, {
      origin: 'https://example.com',
    });
    expect(reply.body.total).toBe(1);
  }
});

test('limits the body of other requests, and counts ingest in /metrics', async () => {
  const backend = await startTestBackend();
  expect((await backend.api('POST', '/api/servers', { serverName: 'x'.repeat(1024 * 1024) })).status).toBe(413);
  const inChunks = (...parts: string[]) =>
    call(`${backend.url}/api/servers`, { authorization: `Bearer ${backend.adminToken}` }, 'POST', Readable.from(parts));
  expect((await inChunks('{"serverName":', ' '.repeat(1024 * 1024), '"a"}')).status).toBe(413);
  expect((await inChunks('{"serverName":', '"a"}')).status).toBe(200);
  await (await backend.register()).logs([{}, {}]);
  const { body } = await backend.api('GET', '/metrics');
  expect(body).toContain('server_doctor_ingest_events_total{outcome="stored"} 2');
  expect(body).toContain('server_doctor_ingest_duration_seconds_count{route="logs",status="200"} 1');
});
