import { expect, test } from 'vitest';
import { createGrant, findGrantByCode, issueTokens } from '../../../src/backend/store/grants.js';
import { findToken } from '../../../src/backend/store/tokens.js';
import type { ContainerInfo } from '../../../src/protocol/wire.js';
import { apiClient, startTestBackend, testStorage } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { MINUTE, SECOND } from '../../support/quantities.js';

const RUNNING = { image: 'shop:1', state: 'running', health: null, restarts: 0, oomKilled: false, exitCode: null };
const listed = (name: string, more: Partial<ContainerInfo> = {}) => ({
  ...RUNNING,
  ...{ name, startedAt: null, finishedAt: null, ...more },
});

async function setUp() {
  const clock = { now: Date.now() };
  const options = { ...(await testStorage()), now: () => clock.now, publicUrl: 'https://doctor.test/ops' };
  const backend = await startTestBackend(options);
  const server = await backend.register('shop');
  await server.heartbeat({
    allowActions: ['api', 'worker*'],
    containers: [
      listed('shop-api-1', { service: 'api', actions: 'allowed' }),
      listed('worker-1', { service: 'worker', actions: 'allowed' }),
      listed('worker-2', { service: 'worker', actions: 'allowed' }),
      listed('shop-db-1', { service: 'db' }),
      listed('forwarder', { actions: 'own' }),
    ],
  });
  const readToken = await backend.readToken();
  const mcp = await connectTestClient(backend.url, readToken);
  const ask = (container = 'api', action = 'restart', reason = 'It hangs') =>
    mcp.call('control_container', { serverName: 'shop', container, action, reason });
  const propose = async (...args: Parameters<typeof ask>) =>
    /https:\/\/doctor\.test\/ops\/#\/actions\/(\w+)/.exec((await ask(...args)).text)?.[1];
  const decide = (id?: string, decision = 'approve') => backend.api('POST', `/api/actions/${id}/${decision}`);
  const poll = async (runnerId = 'first', reports: object[] = []) =>
    (await server.post('actions', { runnerId, reports })).body.orders;
  const list = async () => (await backend.api('GET', '/api/actions')).body.actions;
  return { clock, options, backend, server, readToken, mcp, ask, propose, decide, poll, list };
}

test('an action is ordered only after approval, and its outcome is recorded with who asked and who approved', async () => {
  const { clock, backend, mcp, propose, decide, poll, list } = await setUp();
  const id = await propose('api', 'restart', 'It hangs.\n\u001b[2J password=hunter2x');
  expect(await poll()).toEqual([]);
  expect((await decide(id)).body.state).toBe('approved');
  expect(await poll()).toMatchObject([{ id, container: 'shop-api-1', action: 'restart' }]);
  const start = clock.now;
  clock.now += 10 * MINUTE;
  expect(await poll('first', [{ id, state: 'succeeded', tookMs: 1500 }])).toEqual([]);

  const [action] = await list();
  expect(action).toMatchObject({ serverName: 'shop', state: 'succeeded', finishedAt: start + 1500 });
  expect(action.proposedBy).toMatch(/^test \(token \w+\)$/);
  expect(action.decidedBy).not.toBe(action.proposedBy);
  expect(action.reason).not.toMatch(/hunter2x|\p{Cc}/u);
  expect(await mcp.text('list_containers', { serverName: 'shop' })).toMatch(
    /restart shop-api-1: succeeded.*\n```untrusted\nproposed by test .*approved by /,
  );
  const { incidents } = (await backend.api('GET', '/api/servers/shop/incidents')).body;
  expect(incidents.filter(({ kind }: { kind: string }) => kind === 'action')).toMatchObject([
    { severity: 'info', start, end: start + 1500, summary: 'A container was restarted by an approved action' },
  ]);
});

test.each([
  ['db', "\n  allowActions: [api, 'worker*', db]\n"],
  ['forwarder', "the forwarder's own container"],
  ['worker', 'worker-1, worker-2'],
  ['cache', 'no container or service named cache'],
  ['api/../db', 'must be the name of one container'],
])('a proposal for %s is refused at once', async (container, words) => {
  const { ask, list } = await setUp();
  expect(await ask(container)).toEqual({ isError: true, text: expect.stringContaining(words) });
  expect(await list()).toEqual([]);
});

test('a server without a Docker socket is told both lines', async () => {
  const { server, ask } = await setUp();
  await server.heartbeat();
  expect((await ask()).text).toContain('  socket: /var/run/docker.sock\n  allowActions: [api]');
});

test('only an admin decides, and only once', async () => {
  const { backend, server, readToken, propose, decide, poll } = await setUp();
  const id = await propose();
  const approveWith = async (token: string) =>
    (await apiClient(backend.url, token)('POST', `/api/actions/${id}/approve`)).status;
  expect([await approveWith(readToken), await approveWith(server.token)]).toEqual([403, 401]);
  expect((await decide(id, 'approved')).status).toBe(404);
  expect((await decide('nothing')).status).toBe(404);
  expect((await decide(id, 'deny')).body.state).toBe('denied');
  expect((await decide(id)).status).toBe(409);

  const withdrawn = await propose();
  await decide(withdrawn);
  expect((await decide(withdrawn)).status).toBe(409);
  expect((await decide(withdrawn, 'deny')).body.state).toBe('denied');
  expect(await poll()).toEqual([]);
});

test("an OAuth grant can propose, and cannot approve even if an admin's token allowed it", async () => {
  const { clock, backend, list } = await setUp();
  const { store } = backend.context;
  const approvedBy = (await findToken(store, backend.adminToken, clock.now))?.id as string;
  const client = { name: 'OAuth: Claude', clientId: 'c', redirectUri: 'https://claude.test', codeChallenge: 'c' };
  const code = await createGrant(store, { ...client, approvedBy, resource: 'https://doctor.test/ops/mcp' }, clock.now);
  const grantId = (await findGrantByCode(store, code, clock.now))?.id as string;
  const accessToken = (await issueTokens(store, grantId, undefined, clock.now))?.accessToken as string;

  const mcp = await connectTestClient(backend.url, accessToken);
  await mcp.text('control_container', { serverName: 'shop', container: 'api', action: 'stop', reason: 'Asked' });
  const [{ id }] = await list();
  expect((await apiClient(backend.url, accessToken)('POST', `/api/actions/${id}/approve`)).status).toBe(401);
  expect(await list()).toMatchObject([{ state: 'pending', proposedBy: `OAuth: Claude (token ${grantId})` }]);
});

test('an order is repeated to the runner that took it, on any replica, and never given to another', async () => {
  const { clock, options, backend, server, propose, decide, poll, list } = await setUp();
  const replica = await startTestBackend(options);
  const id = await propose();
  await decide(id);
  const other = await backend.register('other');
  expect((await other.post('actions', { runnerId: 'first', reports: [] })).body.orders).toEqual([]);
  expect(await poll()).toMatchObject([{ id }]);

  const pollReplica = (runnerId: string) =>
    apiClient(replica.url, '')(
      'POST',
      '/api/servers/shop/ingest/actions',
      { runnerId, reports: [] },
      {
        'x-mcp-token': server.token,
      },
    );
  expect((await pollReplica('first')).body.orders).toMatchObject([{ id }]);
  expect((await pollReplica('second')).body.orders).toEqual([]);
  await poll('second', [{ id, state: 'succeeded' }]);
  await other.post('actions', { runnerId: 'first', reports: [{ id, state: 'succeeded' }] });

  clock.now += 25 * SECOND;
  expect(await poll('first', [{ id, state: 'running' }])).toEqual([]);
  clock.now += 25 * SECOND;
  expect(await list()).toMatchObject([{ state: 'running' }]);
  clock.now += 25 * SECOND;
  expect(await poll()).toEqual([]);
  expect(await list()).toMatchObject([{ state: 'unknown' }]);
});

test('of runners that ask together, one gets the order', async () => {
  const { propose, decide, poll } = await setUp();
  await decide(await propose());
  expect((await Promise.all(['a', 'b', 'c', 'd'].map((runner) => poll(runner)))).flat()).toHaveLength(1);
});

test.each([60 * MINUTE, -60 * MINUTE])('proposals and approvals have expired %i ms later', async (laterMs) => {
  const { clock, propose, decide, poll, list } = await setUp();
  const [pending, approved] = [await propose('worker-1'), await propose()];
  await decide(approved);
  clock.now += laterMs;
  expect(await poll()).toEqual([]);
  expect((await decide(pending)).body.message).toContain('Nobody approved it in time');
  expect(await list()).toMatchObject([{ state: 'expired' }, { state: 'expired' }]);
});

test('proposals are limited, a repeat adds none, and a container has one action at a time', async () => {
  const { ask, propose, decide } = await setUp();
  const [restart, stop] = [await propose(), await propose('api', 'stop')];
  for (const action of ['start', 'stop', 'restart']) await propose('worker-1', action);
  expect(await propose('shop-api-1')).toBe(restart);
  expect(await ask('worker-2')).toEqual({ isError: true, text: expect.stringContaining('already waiting') });
  await decide(restart);
  expect((await decide(stop)).body.message).toContain('under way');
  expect((await ask('worker-2')).isError).toBe(false);
});
