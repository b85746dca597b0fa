import { request } from 'node:http';
import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { MAX_BODY_BYTES } from '../../../src/protocol/limits.js';
import { startTestBackend } from '../../support/backend.js';
import { noise } from '../../support/noise.js';
import { MB, MINUTE, SECOND } from '../../support/quantities.js';
import { scratchFolder } from '../../support/scratch.js';

test('a full SQLite answers 503, stores no part of the batch, and recovers by itself', async () => {
  const backend = await startTestBackend({ dataDir: scratchFolder() });
  const server = await backend.register();
  const allowPages = (pages: number) => sql.raw(`pragma max_page_count = ${pages}`).execute(backend.context.store.db);
  const batch = noise(2_000_000).map((event) => ({ ...event, ts: Date.now(), level: 'INFO' }));
  await allowPages(100);
  const refused = await server.post('logs', batch);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '2']);
  expect(backend.logged.join()).toContain('disk is full');
  expect((await backend.api('GET', '/healthz')).status).toBe(503);
  await allowPages(1_000_000);
  await server.post('logs', batch);
  expect((await backend.api('GET', '/api/servers/shop-api/logs')).body.total).toBe(2000);
});

test("a server with too much under way gets 429, while its health and others' logs get through", async () => {
  const backend = await startTestBackend();
  const [loud, quiet] = [await backend.register('loud'), await backend.register('quiet')];
  const headers = { 'x-mcp-token': loud.token, 'content-length': MAX_BODY_BYTES };
  const uploads = Array.from({ length: 2 }, () => {
    const upload = request(`${backend.url}/api/servers/loud/ingest/logs`, { method: 'POST', headers });
    upload.on('error', () => {}).write('[');
    onTestFinished(() => void upload.destroy());
    return upload;
  });
  const heldBytes = async () =>
    Number(/^server_doctor_ingest_queue_bytes (\d+)/m.exec((await backend.api('GET', '/metrics')).body)?.[1]);
  await expect.poll(heldBytes).toBeGreaterThan(2 * MAX_BODY_BYTES);

  const large = '[]'.padEnd(MAX_BODY_BYTES);
  const refused = await loud.post('logs', large);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([429, '1']);
  expect(await loud.health()).toBe('ok');
  expect((await quiet.post('logs', large)).status).toBe(200);

  for (const upload of uploads) upload.destroy();
  await expect.poll(heldBytes).toBe(0);
  expect((await loud.post('logs', large)).status).toBe(200);
});

test('refuses a request that would cost far more than its size, and takes a full ordinary one', async () => {
  const server = await (await startTestBackend()).register();
  const events = (count: number, gapMs: number, message: string) =>
    Array.from({ length: count }, (_, n) => ({ ts: Date.now() - n * gapMs, level: 'INFO', message }));
  for (const [body, cause] of [
    ['['.repeat(3 * MB) + ']'.repeat(3 * MB), 'JSON values'],
    [`[${'{},'.repeat(MB)}{}]`, 'JSON values'],
    [events(40_001, 0, 'failed'), '40,000 events'],
    [events(11_000, MINUTE, 'failed'), '10,000 different minutes'],
  ] as const) {
    expect(await server.post('logs', body)).toMatchObject({
      status: 413,
      body: { message: expect.stringContaining(cause) },
    });
  }
  const punctuated = events(30_000, SECOND, `"\\${'[{,'.repeat(50)}`);
  expect((await server.post('logs', punctuated)).body.acceptedCount).toBe(30_000);
});
