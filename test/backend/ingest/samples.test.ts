import { expect, test } from 'vitest';
import { startTestBackend } from '../../support/backend.js';
import { NOON } from '../../support/quantities.js';

async function start() {
  const backend = await startTestBackend({ now: () => NOON });
  const { db } = backend.context.store;
  const serverRow = () => db.selectFrom('servers').selectAll().executeTakeFirstOrThrow();
  return { backend, server: await backend.register(), db, serverRow };
}

test('keeps the scopes of a sample apart, once', async () => {
  const { server, db } = await start();
  const host = { cpuUsage: 0.5, memoryUsed: 8e9, memoryMax: 16e9, memoryPercent: 50 };
  const disks = [{ mount: '/', usedBytes: 5e12, totalBytes: 6e12 }];
  const sample = { eventId: 'a', scope: 'jvm' as const, memoryUsed: 1, memoryMax: 4, host, disks };
  expect(await server.metrics(sample)).toBe('ok');
  await server.metrics(sample);
  expect(await db.selectFrom('metrics').selectAll().orderBy('scope').execute()).toMatchObject([
    { scope: 'host', ...host },
    { scope: 'jvm', memoryPercent: 25, at: NOON },
  ]);
  expect(await db.selectFrom('disks').selectAll().execute()).toMatchObject(disks);
});

test.each([null, -1, undefined])(
  "the earlier forwarder's memoryMax of %s is unknown, not 0% used",
  async (memoryMax) => {
    const { server, db } = await start();
    const data = { cpuUsage: 'NaN', memoryUsed: 1.5e8, memoryMax, memoryPercent: 0 };
    expect((await server.post('metrics', { serverName: 'unknown', ts: NOON, type: 'METRIC', data })).body).toBe('ok');
    expect(await db.selectFrom('metrics').selectAll().execute()).toMatchObject([
      { scope: 'jvm', cpuUsage: null, memoryUsed: 1.5e8, memoryMax: null, memoryPercent: null },
    ]);
  },
);

test.each([{ cpuUsage: 45 }, { cpuUsage: 'high' }, {}])('refuses the figures %o', async (data) => {
  const { server } = await start();
  const { status, body } = await server.post('metrics', { ts: NOON, data });
  expect([status, body.message]).toEqual([400, expect.stringMatching(/^data/)]);
});

test('reads whatever the earlier forwarder passes on as a status', async () => {
  const { server, db } = await start();
  const cases = [
    ['ok', 200, 'UP'],
    [true, 200, 'UP'],
    [null, 200, 'UP'],
    [{ code: 1 }, 200, 'UP'],
    ['ok', 503, 'DOWN'],
    [undefined, 0, 'DOWN'],
    ['down', 200, 'DOWN'],
    ['OUT_OF_SERVICE', 200, 'OUT_OF_SERVICE'],
  ];
  for (const [ts, [status, httpStatus]] of cases.entries()) await server.post('health', { ts, status, httpStatus });
  const stored = await db.selectFrom('healthChecks').select('status').orderBy('ts').execute();
  expect(stored.map(({ status }) => status)).toEqual(cases.map((known) => known[2]));
});

test("a late check does not replace a probe's current one, and messages are masked", async () => {
  const { server, db } = await start();
  await server.health({ name: 'api', status: 'DOWN', message: 'GET /health?token=hunter2 failed' });
  await server.health({ name: 'api', ts: NOON - 60_000 });
  await server.health({ name: 'worker' });
  expect(await db.selectFrom('probes').selectAll().orderBy('name').execute()).toMatchObject([
    { name: 'api', status: 'DOWN', message: expect.not.stringContaining('hunter2') },
    { name: 'worker', status: 'UP' },
  ]);
});

test('stores only the known fields of a heartbeat, with its skew and its OOM kills', async () => {
  const { server, db, serverRow } = await start();
  const container = {
    name: 'app',
    image: 'shop',
    state: 'exited',
    oomKilled: true,
    finishedAt: NOON - 5000,
    env: ['A=b'],
  };
  const losses = [{ reason: 'rotated away', count: 1, bytes: 10, lastAt: NOON }];
  await server.heartbeat({ ts: NOON + 500, losses, containers: [container as never] });
  await server.heartbeat({ ts: NOON + 700, losses, containers: [container as never] });
  const row = await serverRow();
  expect(row).toMatchObject({ heartbeatAt: NOON, lastContactAt: NOON, clockSkewMs: 700 });
  expect(JSON.parse(row.heartbeat as string)).toMatchObject({ losses, containers: [{ name: 'app', oomKilled: true }] });
  expect(row.heartbeat).not.toContain('A=b');
  expect(await db.selectFrom('lifecycle').select(['kind', 'subject']).orderBy('kind').execute()).toEqual([
    { kind: 'crash', subject: 'container:app' },
    { kind: 'oom-kill', subject: 'container:app' },
  ]);
});

test('remembers a Discord webhook, and ignores any other without refusing the batch', async () => {
  const { backend, server, serverRow } = await start();
  const webhook = 'https://discord.com/api/webhooks/1/abc';
  const send = async (header: string) => {
    const event = { ts: NOON, level: 'INFO', message: 'hi' };
    expect((await server.post('logs', [event], { 'x-discord-webhook-url': header })).body.acceptedCount).toBe(1);
    return serverRow();
  };
  await send(webhook);
  await server.health();
  expect(await serverRow()).toMatchObject({ webhook, webhookIgnored: 0 });
  await server.heartbeat();
  expect(await serverRow()).toMatchObject({ webhook: null });

  await send('https://hooks.example/secret-path');
  expect(await send('https://hooks.example/secret-path')).toMatchObject({ webhook: null, webhookIgnored: 1 });
  expect(backend.logged.filter((line) => line.includes('Ignoring the webhook'))).toHaveLength(1);
  expect(backend.logged.join()).not.toContain('secret-path');
  expect(await send('')).toMatchObject({ webhook: null, webhookIgnored: 0 });
});

test('a sample dated in seconds is refused, and a log line that its app dated so is kept', async () => {
  const { server } = await start();
  const ts = Math.floor(Date.now() / 1000);
  const reply = await server.post('health', { ts, status: 'DOWN' });
  expect(reply).toMatchObject({ status: 400, body: { message: expect.stringContaining('ts: looks like seconds') } });
  expect((await server.logs([{ ts }])).acceptedCount).toBe(1);
});
