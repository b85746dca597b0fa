import { statfsSync } from 'node:fs';
import type { RequestListener } from 'node:http';
import { freemem, totalmem } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readJvmUsage } from '../../../src/forwarder/metrics/actuator.js';
import { readDisks } from '../../../src/forwarder/metrics/disks.js';
import { describeMetrics } from '../../../src/forwarder/metrics/gauges.js';
import { startMetrics } from '../../../src/forwarder/metrics/metrics.js';
import { Problems } from '../../../src/forwarder/problems.js';
import type { MetricSample } from '../../../src/protocol/wire.js';
import { serve } from '../../support/http.js';
import { scratchFolder } from '../../support/scratch.js';

const onLinux = test.runIf(process.platform === 'linux');

function start(actuatorUrl?: string) {
  const samples: MetricSample[] = [];
  const problems = new Problems({ info() {}, warn() {}, error() {} });
  const metrics = { intervalMs: 50, scope: 'host', actuatorUrl } as const;
  onTestFinished(startMetrics({ server: 'shop', logs: [], metrics }, problems, (sample) => samples.push(sample)).stop);
  return { samples, problems };
}

function actuator(overrides: Record<string, unknown> = {}): RequestListener {
  const values: Record<string, unknown> = {
    'process.cpu.usage': 0.25,
    'jvm.memory.used?tag=area:heap': 300,
    'jvm.memory.max?tag=area:heap': 1200,
    ...overrides,
  };
  return (request, response) => {
    const value = values[decodeURIComponent(request.url ?? '').replace('/actuator/metrics/', '')];
    response.writeHead(value === undefined ? 404 : 200);
    response.end(JSON.stringify({ measurements: [{ statistic: 'VALUE', value }] }));
  };
}

onLinux("samples the host's CPU, its memory without the page cache, and its root disk", async () => {
  const { samples } = start();
  await expect.poll(() => samples.length).toBeGreaterThan(1);
  const { data, ...envelope } = samples[0];
  expect(envelope).toMatchObject({ serverName: 'shop', type: 'METRIC' });
  expect(data).toMatchObject({ scope: 'host', memoryMax: totalmem(), disks: [{ mount: '/' }] });
  expect(data.cpuUsage).toSatisfy((share: number) => share >= 0 && share <= 1);
  // On Linux, Node's "free" is the kernel's MemAvailable.
  const disagreement = () => Math.abs(Number(samples.at(-1)?.data.memoryUsed) - (totalmem() - freemem())) / totalmem();
  await expect.poll(disagreement).toBeLessThan(0.01);
});

test("the JVM's figures are kept apart from the host's, which go on while the app is down", async () => {
  let up = true;
  const url = await serve((request, response) => (up ? actuator()(request, response) : response.writeHead(503).end()));
  const { samples, problems } = start(`${url.replace('//', '//ops:hunter2x@')}/actuator/metrics/`);
  const latest = () => samples.at(-1)?.data;
  const jvm = { scope: 'jvm', cpuUsage: 0.25, memoryUsed: 300, memoryMax: 1200, memoryPercent: 25 };
  await expect.poll(latest).toMatchObject({ ...jvm, host: { memoryMax: totalmem() } });

  up = false;
  await expect.poll(latest).toMatchObject({ scope: 'host', memoryMax: totalmem() });
  expect(problems.list()).toEqual([
    { kind: 'metrics', source: `${url}/actuator/metrics/`, message: expect.stringContaining('HTTP 503') },
  ]);

  up = true;
  await expect.poll(latest).toMatchObject(jvm);
  expect(problems.list()).toEqual([]);
});

test('what Actuator does not know is null, never a number', async () => {
  const url = await serve(actuator({ 'process.cpu.usage': 'NaN', 'jvm.memory.max?tag=area:heap': -1 }));
  expect(await readJvmUsage(`${url}/actuator/metrics`)).toEqual({
    cpuUsage: null,
    memoryUsed: 300,
    memoryMax: null,
    memoryPercent: null,
  });
});

test('an endpoint that is not exposed, or is not Actuator, names the setting', async () => {
  await expect(readJvmUsage(`${await serve(actuator())}/actuator`)).rejects.toThrow(/404.*exposure\.include/);
  await expect(readJvmUsage(await serve((_, response) => response.end('<p>')))).rejects.toThrow(/no heap figure/);
});

test('lists each file system once, for globs and for folders that do not exist yet', async () => {
  const folder = scratchFolder({ 'app.log': '' });
  const disks = await readDisks([join(folder, '*.log'), join(folder, 'later/on/app.log'), join(folder, 'app.log')]);
  expect(disks).toHaveLength(new Set(disks.map(({ mount }) => mount)).size);
  expect(disks.length).toBeLessThanOrEqual(2);
  const { blocks, bfree, bavail, bsize } = statfsSync(folder);
  expect(Number(disks.at(-1)?.totalBytes) / ((blocks - bfree + bavail) * bsize)).toBeCloseTo(1);
});

onLinux('adds a log file system that is not the root', async () => {
  expect((await readDisks(['/dev/shm/shop/*.log'])).map(({ mount }) => mount)).toEqual(['/', '/dev/shm']);
});

test('says whose figures they are', () => {
  expect(describeMetrics({ intervalMs: 1, scope: 'host' })).not.toContain('cgroup');
  expect(describeMetrics({ intervalMs: 1, scope: 'container' })).toMatch(/own cgroup \(a sidecar's is not the app's\)/);
});
