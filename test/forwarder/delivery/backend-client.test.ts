import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { loadConfig } from '../../../src/forwarder/config/load.js';
import { BackendClient } from '../../../src/forwarder/delivery/backend-client.js';
import { serve } from '../../support/http.js';
import { scratchFolder } from '../../support/scratch.js';

const LARGE = JSON.stringify(['line '.repeat(1000)]);

afterEach(() => void vi.unstubAllEnvs());

function clientFor(url, more = '') {
  const folder = scratchFolder({
    token: 'first',
    'f.yml': `server: shop\nbackend:\n  url: ${url}\n  tokenFile: token\n${more}`,
  });
  const client = new BackendClient(loadConfig(join(folder, 'f.yml'), {}).config);
  onTestFinished(() => client.close());
  return { client, tokenFile: join(folder, 'token') };
}

async function recorder(answer = (_request, response) => response.end('ok')) {
  const requests = [];
  const url = await serve(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: await buffer(request) });
    answer(request, response);
  });
  return { url, requests };
}

function useProxy(url, noProxy = '') {
  vi.stubEnv('http_proxy', url);
  vi.stubEnv('no_proxy', noProxy);
}

test('sends the token, and the webhook only when one is set', async () => {
  const { url, requests } = await recorder();
  const hook = 'https://discord.com/api/webhooks/1/abc';
  await clientFor(`${url}/prefix`).client.post('logs', '[]');
  await clientFor(url, `discordWebhookUrl: ${hook}\n`).client.post('health', '{}');
  expect(requests[0]).toMatchObject({
    url: '/prefix/api/servers/shop/ingest/logs',
    headers: { 'x-mcp-token': 'first' },
  });
  expect(requests.map(({ headers }) => headers['x-discord-webhook-url'])).toEqual([undefined, hook]);
});

test('states its clock anew at each attempt', async () => {
  const { url, requests } = await recorder();
  const { client } = clientFor(url);
  onTestFinished(() => void vi.useRealTimers());
  for (const [route, now] of Object.entries({ logs: 1e12, heartbeat: 2e12 })) {
    vi.setSystemTime(now);
    await client.post(route, '[]');
  }
  expect(requests.map(({ headers }) => headers['x-forwarder-time'])).toEqual(['1000000000000', '2000000000000']);
});

test('goes through the proxy, and compresses only while the backend offers it', async () => {
  const offers = [true, false, false];
  const proxy = await recorder((_, response) =>
    response.writeHead(200, offers.shift() ? { 'accept-encoding': 'gzip' } : {}).end(),
  );
  useProxy(proxy.url);
  const { client } = clientFor('http://doctor:8080');
  for (let attempt = 0; attempt < 3; attempt++) await client.post('logs', LARGE);
  expect(proxy.requests[0].url).toBe('http://doctor:8080/api/servers/shop/ingest/logs');
  expect(proxy.requests.map(({ headers }) => headers['content-encoding'])).toEqual([undefined, 'gzip', undefined]);
  expect(gunzipSync(proxy.requests[1].body).toString()).toBe(LARGE);
});

test.each([
  ['with no scheme', (url) => url.slice('http://'.length)],
  ['with spaces and a slash', (url) => ` ${url}/ `],
])('takes a proxy %s, as curl does', async (_, spell) => {
  const proxy = await recorder();
  useProxy(spell(proxy.url));
  await clientFor('http://doctor:8080').client.post('logs', '[]');
  expect(proxy.requests[0].url).toBe('http://doctor:8080/api/servers/shop/ingest/logs');
});

test.each(['socks5', 'socks5h'])('goes through a %s proxy, which looks up the name', async (scheme) => {
  const backend = await recorder();
  const asked = [];
  const proxy = createServer(async (socket) => {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    const [request] = await once(socket, 'data');
    asked.push(request.toString('latin1', 5, 5 + request[4]));
    socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
    pipeline(socket, connect(Number(new URL(backend.url).port), '127.0.0.1'), socket, () => {});
  }).listen(0, '127.0.0.1');
  await once(proxy, 'listening');
  onTestFinished(() => void proxy.close());
  useProxy(`${scheme}://127.0.0.1:${proxy.address().port}`);
  expect((await clientFor('http://doctor:8080').client.post('logs', '[]')).status).toBe(200);
  expect([asked, backend.requests[0].url]).toEqual([['doctor'], '/api/servers/shop/ingest/logs']);
});

test.each(['socks4://proxy:1080', 'http://', 'proxy:port', 'http://me:50%secret@proxy:3128'])(
  'https_proxy=%s is a config error that names the variable, where it applies',
  (value) => {
    useProxy('');
    vi.stubEnv('https_proxy', value);
    const message = expect.stringMatching(/^The variable https_proxy (?!.*secret)/);
    expect(() => clientFor('https://doctor')).toThrow(expect.objectContaining({ exitCode: 2, message }));
    expect(() => clientFor('https://localhost')).not.toThrow();
  },
);

test('neither proxies nor compresses on loopback', async () => {
  const proxy = await recorder();
  const backend = await recorder((_, response) => response.writeHead(200, { 'accept-encoding': 'gzip' }).end());
  useProxy(proxy.url);
  const { client } = clientFor(backend.url);
  await client.post('logs', LARGE);
  await client.post('logs', LARGE);
  expect(proxy.requests).toEqual([]);
  expect(backend.requests.map(({ body }) => body.toString())).toEqual([LARGE, LARGE]);
});

test('rereads the token file after a refusal', async () => {
  const { url } = await recorder((request, response) =>
    response.writeHead(request.headers['x-mcp-token'] === 'second' ? 200 : 401).end(),
  );
  const { client, tokenFile } = clientFor(url);
  writeFileSync(tokenFile, 'second\n');
  expect((await client.post('logs', '[]')).status).toBe(401);
  expect((await client.post('logs', '[]')).status).toBe(200);
});

test('does not carry the token along a redirect', async () => {
  const elsewhere = await recorder();
  const { url } = await recorder((_, response) =>
    response.writeHead(307, { location: elsewhere.url, 'retry-after': '2' }).end('<html>'),
  );
  expect(await clientFor(url).client.post('logs', '[]')).toMatchObject({
    status: 307,
    retryAfterMs: 2000,
    isWebPage: true,
  });
  expect(elsewhere.requests).toEqual([]);
});

test.each([
  ['never answers', () => {}],
  ['never ends its answer', (_, response) => response.write('o')],
])('gives up on a server that %s', async (_, answer) => {
  const { url } = await recorder(answer);
  await expect(clientFor(url, '  timeout: 100ms\n').client.post('logs', '[]')).rejects.toThrow('no reply within 0.1 s');
});

test('reads only the beginning of an endless answer', async () => {
  const { url } = await recorder((_, response) => response.write('x'.repeat(100_000)));
  expect((await clientFor(url).client.post('logs', '[]')).body).toHaveLength(16 * 1024);
});

test('rejects a reply that switches protocols', async () => {
  const { url } = await recorder((_, response) =>
    response.writeHead(101, { connection: 'upgrade', upgrade: 'websocket' }).end(),
  );
  await expect(clientFor(url).client.post('logs', '[]')).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('stops sending a body that has been refused', async () => {
  const size = 64 * 1024 * 1024;
  let received = size;
  const server = createServer((socket) => {
    socket.once('data', () => socket.write('HTTP/1.1 413 Content Too Large\r\ncontent-length: 0\r\n\r\n'));
    socket.on('error', () => {}).on('close', () => (received = socket.bytesRead));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close());
  const { client } = clientFor(`http://127.0.0.1:${server.address().port}`);
  expect((await client.post('logs', Buffer.alloc(size))).status).toBe(413);
  await expect.poll(() => received).toBeLessThan(size);
});
