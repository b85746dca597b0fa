import { expect, test } from 'vitest';
import { startDockerStandIn } from '../../support/docker-stand-in.js';
import { setUpForwarder } from '../../support/sink.js';

const START = { kind: 'start', version: 'shop:1.4 abababababab' };
const MB = 2 ** 20;

async function setUp(settings: object = {}) {
  const engine = await startDockerStandIn();
  return { engine, forwarder: await setUpForwarder({ docker: { socket: engine.socket }, ...settings }) };
}

test('an OOM kill that a restart follows is reported, and a later stop is not one', async () => {
  const { engine, forwarder } = await setUp();
  const app = engine.create('app').start();
  const daemon = await forwarder.start();
  app.emit('oom').exit(137).start().emit('health_status: unhealthy').emit('health_status: healthy');
  // A child process is killed, the app reloads and crashes, and in the end it is stopped by hand.
  app.emit('oom').emit('kill', { signal: '1' }).exit(1).start().emit('kill', { signal: '15' }).exit(143);
  app.state.OOMKilled = true;
  engine
    .create('once', { hostConfig: { AutoRemove: true } })
    .start()
    .exit(1);

  const facts = [
    ...[{ kind: 'oom-kill' }, { kind: 'crash', exitCode: 137 }, START, { kind: 'unhealthy' }, { kind: 'healthy' }],
    ...[{ kind: 'oom-kill' }, { kind: 'crash', exitCode: 1 }, START, { kind: 'stop', exitCode: 143 }],
  ];
  await expect.poll(() => forwarder.facts()).toEqual(facts);
  expect(forwarder.factEvents('container:app')[0]).toMatchObject({
    level: 'ERROR',
    ts: expect.closeTo(engine.events[1].timeNano / 1e6, -1),
  });
  await daemon.stop();
  await forwarder.start();
  expect(forwarder.heartbeats.at(-1)).toMatchObject({
    sendsLifecycle: true,
    containers: [{}, { name: 'app', oomKilled: false }],
  });
  app.start();
  await expect.poll(() => forwarder.facts()).toEqual([...facts, START]);
  expect(forwarder.sink.resent).toBe(0);
});

test('facts outlive an outage and kill -9, and what the engine forgot is read from its state', async () => {
  const { engine, forwarder } = await setUp();
  const [app, worker] = ['app', 'worker'].map((name) => engine.create(name).start());
  const daemon = await forwarder.start();
  forwarder.sink.status = 503;
  app.exit(2).start();
  await expect.poll(async () => (await forwarder.status()).spoolBytes).toBeGreaterThan(0);
  await daemon.stop('SIGKILL');
  worker.exit(137).state.OOMKilled = true;
  engine.close();
  await engine.listen();
  forwarder.sink.status = 200;
  await forwarder.start();
  await expect
    .poll(() => forwarder.facts('container:worker'))
    .toEqual([{ kind: 'oom-kill' }, { kind: 'crash', exitCode: 137 }]);
  expect(forwarder.factEvents('container:worker')[1].ts).toBe(Date.parse(worker.state.FinishedAt as string));
  expect(forwarder.facts('container:app')).toEqual([{ kind: 'crash', exitCode: 2 }, START]);
});

test('an unhealthy container that is removed unseen is no longer unhealthy', async () => {
  const { engine, forwarder } = await setUp();
  const [app, worker] = ['app', 'worker'].map((name) => engine.create(name).start());
  const daemon = await forwarder.start();
  app.emit('health_status: unhealthy');
  worker.emit('health_status: unhealthy').emit('health_status: healthy');
  await expect.poll(() => forwarder.facts()).toHaveLength(3);
  await daemon.stop();
  for (const container of [app, worker]) container.exit(0).remove();
  engine.close();
  await engine.listen();
  await forwarder.start();
  for (const source of ['container:app', 'container:worker']) {
    await expect.poll(() => forwarder.facts(source)).toEqual([{ kind: 'unhealthy' }, { kind: 'healthy' }]);
  }
});

test('the heartbeat has the allowed fields and no others, and past 100 leaves out old stopped containers', async () => {
  const { engine, forwarder } = await setUp();
  const shop = engine.create('shop-api-1', { service: 'api', image: 'shop:1.4@sha256:abc' }).start();
  shop.state.Health = { Status: 'unhealthy', Log: [{ Output: 'secret' }] };
  for (let job = 0; job < 120; job++)
    engine
      .create(`job-${job}`, { image: `sha256:${'ab'.repeat(32)}` })
      .start()
      .exit(0);
  await forwarder.start();
  const { containers = [] } = forwarder.heartbeats[0];
  expect(containers[0]).toEqual({
    name: 'shop-api-1',
    source: 'container:api',
    service: 'api',
    image: 'shop:1.4',
    state: 'running',
    health: 'unhealthy',
    restarts: 0,
    oomKilled: false,
    exitCode: null,
    startedAt: Date.parse(shop.state.StartedAt as string),
    finishedAt: null,
  });
  expect(containers[1]).toMatchObject({ name: 'job-119', image: '(untagged)', exitCode: 0 });
  expect(containers.slice(99)).toMatchObject([{ name: 'job-21' }]);
});

test("a container's usage is measured against its own limits, without the cache", async () => {
  const { engine, forwarder } = await setUp({ metrics: { interval: '100ms', processes: false } });
  const limited = engine.create('limited', { hostConfig: { Memory: 100 * MB, NanoCpus: 5e8 } }).start();
  const free = engine.create('free').start();
  // An empty reply, as for one that is removed meanwhile, spoils no other's figures.
  engine.create('vanishing').start().stats = { toJSON: () => undefined };
  // Each uses a tenth of four cores. The second is on cgroup v1.
  for (const [container, stats] of [
    [limited, { inactive_file: 10 * MB }],
    [free, { inactive_file: 0, total_inactive_file: 20 * MB }],
  ] as const) {
    let reads = 0;
    const cpu = () => ({ cpu_usage: { total_usage: ++reads * 1e8 }, system_cpu_usage: reads * 1e9, online_cpus: 4 });
    container.stats = { toJSON: () => ({ cpu_stats: cpu(), memory_stats: { usage: 100 * MB, stats } }) };
  }
  await forwarder.start();
  await expect.poll(() => forwarder.samples.length).toBeGreaterThan(2);
  const containers = [
    { name: 'free', cpuUsage: 0.1, memoryUsed: 80 * MB },
    { name: 'limited', cpuUsage: 0.8, memoryUsed: 90 * MB, memoryMax: 100 * MB },
  ];
  for (const sample of forwarder.samples)
    expect([sample.containers, sample.processes]).toEqual([containers, undefined]);
});
