import { expect, test } from 'vitest';
import { ingestClient, startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { BACKGROUND, NEW_ERROR, REFUSED, stage } from '../diagnosis/stage.js';

async function connected() {
  const backend = await startTestBackend();
  return { backend, ...(await connectTestClient(backend.url, backend.adminToken)) };
}

test('the tools that follow a diagnosis tell the same story in more detail', async () => {
  const { text, tool } = await stage(
    (ago) => ({
      logs: [...BACKGROUND, [NEW_ERROR, ago < 10 ? 3 : 0]],
      health: ago < 2 ? REFUSED : {},
      cpu: ago === 30 ? 70 : 20,
      disk: 70 - ago / 6,
    }),
    { minutes: 70 },
  );
  const groupId = /Group (\w+)/.exec(text)?.[1];
  expect(await tool('fetch_error_logs')).toMatch(
    /3 groups.*1\. Group \w+, ERROR\. New error.*2\. .*Background error.*3\. .*WARN/s,
  );
  expect(await tool('fetch_error_logs', { groupId })).toContain(NEW_ERROR.text);
  expect(await tool('fetch_error_logs', { groupId, until: '30m' })).toContain('None in this range');
  expect(await tool('get_health_status')).toMatch(
    /Status: DOWN, in every check since 14:18:50Z.*no reply.*connection refused/s,
  );
  const metrics = await tool('get_metrics');
  expect(metrics).toContain('Host CPU: now 20%, average 20%, peak 70% at 13:50:20Z');
  expect(metrics).toMatch(/Disk: now 70% \(70 GB of 100 GB\).*\nTrend: grew steadily .* full in about 3 h/);
});

test('search_logs pages through every match once, by the call that it suggests', async () => {
  const { backend, text } = await connected();
  const server = await backend.register();
  await server.logs(
    Array.from({ length: 200 }, (_, n) => ({
      ts: Date.now() - 1000 - (n >> 2),
      level: n % 2 ? 'WARN' : 'INFO',
      message: `주문 Order #${n}# ${'x'.repeat(n * 7)}`,
    })),
  );
  const seen: number[] = [];
  let args = { serverName: 'shop-api', query: '주문 order', level: 'warn' };
  while (args) {
    const page = await text('search_logs', args);
    expect(page).toContain('100 matches');
    seen.push(...[...page.matchAll(/#(\d+)#/g)].map(([, n]) => Number(n)));
    args = JSON.parse(/`search_logs (\{.*\})`/.exec(page)?.[1] ?? 'null');
  }
  expect(seen.sort((a, b) => a - b)).toEqual(Array.from({ length: 100 }, (_, n) => 2 * n + 1));
  expect(await text('search_logs', { serverName: 'shop-api', query: 'absent' })).toContain('No log event matches');
});

test('list_servers puts the worst first, and list_demo_servers shows no real server', async () => {
  const { backend, text } = await connected();
  const [fine, broken, demo] = [
    await backend.register('a-fine'),
    await backend.register('b-broken'),
    await backend.register('demo', { demo: true }),
  ];
  await backend.register('c-quiet');
  await fine.health();
  await demo.health();
  for (const ago of [3, 2, 1]) await broken.health({ ...REFUSED, ts: Date.now() - ago * 1000 });
  expect(await text('list_servers')).toMatch(/b-broken: down.*refused.*c-quiet: unknown.*a-fine: healthy/s);
  const demos = await text('list_demo_servers');
  expect(demos).toContain('demo: healthy (a demo, health UP)');
  expect(demos).not.toMatch(/fine|broken|quiet/);
});

test('register_server gives a token that works, once', async () => {
  const { backend, call, text } = await connected();
  const answer = await text('register_server', { serverName: 'billing' });
  const token = /MCP_TOKEN=(\S+)/.exec(answer)?.[1] as string;
  expect(await ingestClient(backend.url, 'billing', token).logs([{}])).toMatchObject({ acceptedCount: 1 });
  expect(await call('register_server', { serverName: 'billing' })).toEqual({
    isError: true,
    text: expect.stringContaining('already'),
  });
  for (const stack of ['spring-boot', 'node', 'python', 'any']) {
    const guide = await text('get_setup_guide', { stack });
    expect(guide).toContain(backend.url);
    expect(guide.length).toBeLessThanOrEqual(16_000);
  }
});

test('list_containers filters by status, and says when it is off', async () => {
  const { backend, text } = await connected();
  const server = await backend.register();
  await server.heartbeat();
  expect(await text('list_containers', { serverName: 'shop-api' })).toContain('Docker socket');

  const usual = { health: null, restarts: 0, oomKilled: false, exitCode: 0, startedAt: null, finishedAt: null };
  await server.heartbeat({
    containers: [
      { ...usual, name: 'web', image: 'shop:2', state: 'running', health: 'healthy' },
      { ...usual, name: 'db', image: 'postgres:15', state: 'exited', exitCode: 137, restarts: 4, oomKilled: true },
    ],
  });
  const list = (status?: string) => text('list_containers', { serverName: 'shop-api', status });
  expect(await list()).toContain(
    'db (postgres:15): exited, exit code 137, 4 restarts, OOM killed\nweb (shop:2): running, healthy',
  );
  expect(await list('running')).not.toContain('postgres');
  expect(await list('stopped')).not.toContain('shop:2');
});
