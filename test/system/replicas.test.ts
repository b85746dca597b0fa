import { appendFileSync, writeFileSync } from 'node:fs';
import { request as httpRequest } from 'node:http';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, test } from 'vitest';
import { searchLogs } from '../../src/backend/store/events/search.js';
import { openStore } from '../../src/backend/store/store.js';
import { apiClient, ingestClient, startBackendProcess } from '../support/backend.js';
import { startCli } from '../support/cli.js';
import { startDiscord, webhookUrl } from '../support/discord.js';
import { serve } from '../support/http.js';
import { startPostgres } from '../support/postgres.js';
import { scratchFolder } from '../support/scratch.js';

const SERVERS = ['shop', 'billing'];

async function startCluster() {
  const postgres = await startPostgres();
  const discord = await startDiscord();
  const variables = {
    SERVER_DOCTOR_DATABASE_URL: postgres.url,
    SERVER_DOCTOR_DISCORD_API_URL: discord.apiUrl,
    SERVER_DOCTOR_ADMIN_TOKEN: 'admin-token-of-all-replicas',
    SERVER_DOCTOR_SERVERS: SERVERS.map((name) => `${name}:${name}-token`).join(),
  };
  // At once, so that they race to migrate.
  const replicas = await Promise.all([startBackendProcess([], variables), startBackendProcess([], variables)]);
  const { db } = await openStore({ dataDir: '', databaseUrl: postgres.url });
  onTestFinished(() => db.destroy());
  return { postgres, discord, replicas, db };
}

/** Takes the replicas in turn, dead or alive, and loses every fifth answer to a log batch. */
function startBalancer(urls: string[]) {
  let turn = 0;
  let batches = 0;
  return serve((request, response) => {
    const { method, headers, url } = request;
    const upstream = httpRequest(`${urls[turn++ % urls.length]}${url}`, { method, headers }, (answer) => {
      if (url?.endsWith('/logs') && ++batches % 5 === 0) {
        answer.resume();
        response.destroy();
      } else pipeline(answer, response.writeHead(answer.statusCode as number, answer.headers), () => {});
    });
    upstream.on('error', () => response.destroy());
    request.pipe(upstream);
  });
}

function startForwarder(name: string, backendUrl: string) {
  const cwd = scratchFolder({ 'app.log': '' });
  const config = {
    server: name,
    backend: { url: backendUrl, token: `${name}-token` },
    discordWebhookUrl: webhookUrl(SERVERS.indexOf(name) + 1),
    stateDir: 'state',
    logs: [{ path: 'app.log', startAt: 'beginning' }],
  };
  writeFileSync(join(cwd, 'forwarder.yml'), JSON.stringify(config));
  startCli([], { cwd });
  return (record: string) => appendFileSync(join(cwd, 'app.log'), `${record}\n`);
}

test('nothing is lost or repeated when a replica is killed and the database crashes in mid-stream', {
  timeout: 240_000,
}, async () => {
  const { postgres, discord, replicas, db } = await startCluster();
  const balancer = await startBalancer(replicas.map(({ url }) => url));
  const writers = SERVERS.map((name) => startForwarder(name, balancer));

  const written: string[] = [];
  const bugCounts: Record<string, number> = {};
  let bug = 'Early';
  const writing = setInterval(() => {
    for (let n = 0; n < 10; n++) {
      const trace = `\njava.lang.${bug}Exception: no\n\tat com.shop.${bug}.run(${bug}.java:1)`;
      const record = `${new Date().toISOString()} ${n ? 'INFO' : 'ERROR'} order ${written.length}${n ? '' : trace}`;
      written.push(record);
      for (const write of writers) write(record);
    }
    bugCounts[bug] = (bugCounts[bug] ?? 0) + 1;
  }, 20);
  onTestFinished(() => clearInterval(writing));
  const read = (serverIds: number[] | undefined, limit: number) =>
    searchLogs(
      { db, dialect: 'postgres' },
      { serverIds, since: 0, until: Date.now() + 60_000, limit, countMs: Infinity },
    );
  const stored = async () => (await read(undefined, 0)).total;
  const flowing = async () => {
    const before = await stored();
    await expect.poll(stored, { interval: 200 }).toBeGreaterThan(before + 2000);
  };
  const alertsAbout = (name: string) => discord.messages.filter(({ text }) => text.includes(`${name}Exception`));

  await flowing();
  await expect.poll(() => alertsAbout('Early').length).toBe(SERVERS.length);
  await flowing();
  const [victim, survivor] = replicas;
  await victim.stop('SIGKILL');
  await flowing();

  await postgres.crash();
  bug = 'Outage';
  const refused = await ingestClient(survivor.url, 'shop', 'shop-token').post('logs', []);
  expect([refused.status, refused.headers.get('retry-after')]).toEqual([503, '2']);
  expect(await survivor.api('GET', '/healthz')).toMatchObject({ status: 503, body: { error: 'unavailable' } });
  await expect.poll(() => bugCounts.Outage).toBeGreaterThan(100);
  await postgres.start();
  await expect.poll(async () => (await survivor.api('GET', '/healthz')).status).toBe(200);
  await flowing();
  clearInterval(writing);

  await expect.poll(stored, { interval: 500 }).toBe(SERVERS.length * written.length);
  for (const { id } of await db.selectFrom('servers').select('id').execute()) {
    const events = (await read([id], written.length + 1)).events;
    expect(events.map(({ message }) => message).sort()).toEqual(written.toSorted());
    const groups = await db
      .selectFrom('logGroups')
      .select('count')
      .where('serverId', '=', id)
      .orderBy('firstAt')
      .execute();
    expect(groups).toEqual([{ count: bugCounts.Early }, { count: bugCounts.Outage }]);
  }
  const { counted } = await db
    .selectFrom('levelMinutes')
    .select((eb) => eb.fn.sum('count').as('counted'))
    .executeTakeFirstOrThrow();
  expect(counted).toBe(SERVERS.length * written.length);

  const alerted = (name: string) =>
    alertsAbout(name)
      .map(({ webhookId }) => webhookId)
      .sort();
  await expect.poll(() => [...new Set(alerted('Outage'))], { timeout: 100_000 }).toEqual(['1', '2']);
  expect(alerted('Early')).toEqual(['1', '2']);
});

test('overlapping batches on both replicas are stored once, and live tail misses none of them', async () => {
  const { replicas } = await startCluster();
  const events = Array.from({ length: 2000 }, (_, n) => ({
    eventId: `e${n}`,
    level: 'WARN' as const,
    message: `${['cart', 'stock', 'mail'][n % 3]} is slow`,
  }));
  // Opposite orders are what would deadlock on the unique index and the groups.
  const posts = replicas.flatMap(({ url }, index) =>
    Array.from({ length: 20 }, (_, n) => {
      const batch = events.slice(n * 100, n * 100 + 150);
      return ingestClient(url, 'shop', 'shop-token').logs(index ? batch.reverse() : batch);
    }),
  );
  let followed = 0;
  for (let turn = 0, after = 0, done = false; !done; turn++) {
    done = (await Promise.race([Promise.all(posts).then(() => true), new Promise(setImmediate)])) === true;
    const { body } = await replicas[turn % 2].api('GET', `/api/servers/shop/logs?after=${after}&limit=5000`);
    followed += body.events.length;
    after = body.tail;
  }
  expect(followed).toBe(events.length);
  expect((await Promise.all(posts)).reduce((sum, { acceptedCount }) => sum + acceptedCount, 0)).toBe(events.length);
});

test('a token made, rotated or revoked on one replica is so on the other at once', async () => {
  const [one, other] = (await startCluster()).replicas;
  const { id, token } = (await one.api('POST', '/api/tokens', {})).body;
  const signIn = await apiClient(one.url, '')('POST', '/api/session', { token });
  const cookie = signIn.headers.getSetCookie()[0]?.split(';')[0] as string;
  const read = async () => (await fetch(`${other.url}/api/servers`, { headers: { cookie } })).status;
  expect(await read()).toBe(200);
  await one.api('DELETE', `/api/tokens/${id}`);
  expect(await read()).toBe(401);

  const post = async (ingestToken: string) =>
    (await ingestClient(other.url, 'shop', ingestToken).post('logs', [])).status;
  expect(await post('shop-token')).toBe(200);
  const { ingestToken } = (await one.api('POST', '/api/servers/shop/token', {})).body;
  expect([await post('shop-token'), await post(ingestToken)]).toEqual([401, 200]);
});
