import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { listContainers } from '../../../src/forwarder/containers/list-containers.js';
import { scratchFolder } from '../../support/scratch.js';

const NEVER = '0001-01-01T00:00:00Z';
const STARTED = '2027-01-02T03:04:05.678901234Z';

function container(name: string, state: object = {}, image = 'shop:1.4') {
  return {
    Id: Buffer.from(name).toString('hex').padEnd(64, 'f'),
    Name: `/${name}`,
    RestartCount: 2,
    Config: { Image: image, Env: ['DB_PASSWORD=hunter2x'], Hostname: 'inner-name' },
    NetworkSettings: { IPAddress: '172.17.0.9' },
    State: { Status: 'running', OOMKilled: false, ExitCode: 0, StartedAt: STARTED, FinishedAt: NEVER, ...state },
  };
}

/** The two routes of the Engine API that the forwarder uses, on a socket of the test's own. */
async function engine(containers: ReturnType<typeof container>[], { removed = '', status = 200 } = {}) {
  const socket = join(scratchFolder(), 'engine.sock');
  const methods = new Set<string | undefined>();
  const routes = new Map<string | undefined, unknown>([
    ['/containers/json?all=true', containers.map(({ Id, State }) => ({ Id, State: State.Status }))],
    ...containers.filter(({ Name }) => Name !== removed).map((one) => [`/containers/${one.Id}/json`, one] as const),
  ]);
  const server = createServer(({ method, url }, response) => {
    methods.add(method);
    response.writeHead(routes.has(url) ? status : 404).end(JSON.stringify(routes.get(url) ?? { message: 'not found' }));
  });
  await once(server.listen(socket), 'listening');
  onTestFinished(() => void server.close());
  return { socket, methods };
}

test('reports the allowed fields and no others, by GET alone', async () => {
  const killed = { Status: 'exited', OOMKilled: true, ExitCode: 137, FinishedAt: '2027-01-02T04:00:00Z' };
  const { socket, methods } = await engine([
    container('worker', killed, `sha256:${'ab'.repeat(32)}`),
    container('shop', { Health: { Status: 'unhealthy', Log: [{ Output: 'secret' }] } }, 'shop:1.4@sha256:abc'),
  ]);
  const shared = { restarts: 2, startedAt: Date.parse('2027-01-02T03:04:05.678Z') };
  expect(await listContainers(socket)).toEqual([
    {
      ...shared,
      name: 'shop',
      image: 'shop:1.4',
      state: 'running',
      health: 'unhealthy',
      oomKilled: false,
      exitCode: null,
      finishedAt: null,
    },
    {
      ...shared,
      name: 'worker',
      image: '(untagged)',
      state: 'exited',
      health: null,
      oomKilled: true,
      exitCode: 137,
      finishedAt: Date.parse(killed.FinishedAt),
    },
  ]);
  expect([...methods]).toEqual(['GET']);
});

test('passes over a container that is removed between the list and its inspection', async () => {
  const { socket } = await engine([container('job'), container('shop')], { removed: '/job' });
  expect(await listContainers(socket)).toMatchObject([{ name: 'shop' }]);
});

test('past 100 containers, leaves out old stopped ones', async () => {
  const stopped = Array.from({ length: 120 }, (_, index) => container(`job-${index}`, { Status: 'exited' }));
  const names = (await listContainers((await engine([...stopped, container('shop')])).socket)).map(({ name }) => name);
  expect(names).toEqual(['shop', ...stopped.slice(0, 99).map(({ Name }) => Name.slice(1))]);
});

test('a missing socket and a refusal each name the fix', async () => {
  await expect(listContainers(join(scratchFolder(), 'none.sock'))).rejects.toThrow(/no such socket; correct docker/);
  await expect(listContainers((await engine([], { status: 403 })).socket)).rejects.toThrow(/403; allow GET/);
});
