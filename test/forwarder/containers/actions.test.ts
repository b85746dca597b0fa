import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import type { ActionPoll } from '../../../src/protocol/actions.js';
import { runCli, startCli } from '../../support/cli.js';
import { startDockerStandIn } from '../../support/docker-stand-in.js';
import { serve } from '../../support/http.js';
import { scratchFolder } from '../../support/scratch.js';

/** The real executable, and a backend that gives whatever orders the test likes, in every reply. */
async function setUp(allowActions: unknown = ['api', 'worker-*']) {
  const engine = await startDockerStandIn();
  const api = engine.create('shop-api-1', { service: 'api' }).start();
  const db = engine.create('db').start();
  const backend = { orders: [] as object[], status: 200, polls: [] as ActionPoll[], heartbeats: 0 };
  const url = await serve(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (request.url?.endsWith('/heartbeat')) backend.heartbeats++;
    if (!body || !request.url?.endsWith('/actions')) return response.end('ok');
    backend.polls.push(body as ActionPoll);
    response.writeHead(backend.status).end(JSON.stringify({ orders: backend.orders }));
  });
  const config = {
    ...{ server: 'shop', backend: { url, token: 'a-token' }, stateDir: 'state', metrics: { enabled: false } },
    docker: { socket: engine.socket, allowActions },
  };
  const cwd = scratchFolder({ 'forwarder.yml': JSON.stringify(config) });
  const order = (id: string, container: string, action = 'restart', expiresInMs = 60_000) =>
    backend.orders.push({ id, container, action, expiresInMs });
  const outcomes = () =>
    Object.fromEntries(
      backend.polls.flatMap(({ reports }) => reports.map(({ id, state, message }) => [id, message ?? state])),
    );
  const posts = () => engine.requests.filter((request) => request.startsWith('POST'));
  return { engine, api, db, backend, order, outcomes, posts, cwd, launch: () => startCli([], { cwd }) };
}

test('whatever the backend orders, only what the config allows is touched', async () => {
  const { api, db, order, outcomes, posts, launch } = await setUp();
  order('outside', 'db', 'stop');
  order('by-id', db.id.slice(0, 4), 'stop');
  order('missing', 'worker-9');
  order('late', 'shop-api-1', 'stop', 0);
  order('needless', 'shop-api-1', 'start');
  launch();
  await expect.poll(outcomes).toEqual({
    outside: 'it is not in docker.allowActions',
    'by-id': 'there is no container of this name',
    missing: 'there is no container of this name',
    late: 'the approval expired before the forwarder could act',
    needless: 'it was already running',
  });
  expect(posts()).toEqual([`POST /containers/${api.id}/start`]);
});

test('a verb that is no action never reaches Docker', async () => {
  const { backend, order, posts, launch } = await setUp();
  order('other-verb', 'shop-api-1', 'kill');
  launch();
  await expect.poll(() => backend.polls.length).toBeGreaterThan(1);
  expect(posts()).toEqual([]);
});

test('a repeated order runs once, its outcome is sent until it is taken, and a new process is a new runner', async () => {
  const { engine, backend, order, outcomes, posts, launch } = await setUp();
  let answer = () => {};
  engine.answering = new Promise((resolve) => (answer = resolve));
  order('once', 'shop-api-1');
  const daemon = launch();
  await expect.poll(outcomes).toEqual({ once: 'running' });
  backend.status = 503;
  answer();
  await expect.poll(() => backend.polls.filter(({ reports }) => reports[0]?.tookMs).length).toBeGreaterThan(1);
  backend.status = 200;
  await expect.poll(() => backend.polls.at(-1)?.reports).toEqual([]);
  expect(outcomes()).toEqual({ once: 'succeeded' });
  expect(posts()).toHaveLength(1);

  await daemon.stop('SIGKILL');
  backend.orders = [];
  launch();
  await expect.poll(() => new Set(backend.polls.map(({ runnerId }) => runnerId)).size).toBe(2);
});

test('a socket proxy that refuses is named, by the outcome and by `check`', async () => {
  const { engine, order, outcomes, cwd, launch } = await setUp();
  expect((await runCli(['check'], { cwd })).output).toContain('allowActions: shop-api-1');
  engine.refuses = /restart$/;
  const advice = 'allow POST /containers/ID/restart in the socket proxy';
  expect((await runCli(['check'], { cwd })).output).toContain(advice);
  order('proxied', 'shop-api-1');
  launch();
  await expect.poll(outcomes).toEqual({ proxied: expect.stringContaining(advice) });
});

test('with no list it never asks, and with a backend that has no actions it says so', async () => {
  const without = await setUp([]);
  without.launch();
  const earlier = await setUp();
  earlier.backend.status = 404;
  await earlier.launch().waitFor(/the backend has no route for actions/);
  await expect.poll(() => without.backend.heartbeats).toBeGreaterThan(0);
  expect(without.backend.polls).toEqual([]);
});

test.each([[['*', '!db']], [['api, worker']]])('the list %j is refused', async (globs) => {
  const { cwd } = await setUp(globs);
  expect((await runCli(['check'], { cwd })).output).toContain('with only * and ? as wildcards');
});
