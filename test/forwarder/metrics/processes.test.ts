import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ConsumerSampler } from '../../../src/forwarder/metrics/consumers.js';
import { nameProgram, ProcessReader } from '../../../src/forwarder/metrics/processes.js';
import { toUsage } from '../../../src/forwarder/metrics/usage.js';
import { Problems } from '../../../src/forwarder/problems.js';
import { scratchFolder } from '../../support/scratch.js';

const MB = 2 ** 20;

test.each([
  ['java', '/usr/bin/java -Xmx1g -Ddb.password=hunter2 -jar /opt/shop/shop.jar --token=abc', 'java shop.jar'],
  ['java', 'java -cp lib/a.jar:lib/b.jar com.shop.Main hunter2', 'java com.shop.Main'],
  ['MainThread', 'node --require ./tracing.js dist/server.js hunter2', 'node server.js'],
  ['node', 'node -e connect("hunter2").js', 'node'],
  ['node', 'node --key hunter2 server.js', 'node'],
  ['python3', 'python3 -u -m celery worker --broker=amqp://u:hunter2@mq', 'python3 celery'],
  ['python3', 'python3 -uc hunter2.py', 'python3'],
  ['gunicorn', '/srv/venv/bin/python3.11 /srv/venv/bin/gunicorn shop:app', 'python3.11 gunicorn'],
  ['sh', 'sh -c backup.sh', 'sh'],
  ['mysqldump', 'mysqldump -phunter2 shop', 'mysqldump'],
  ['npm run hunter2', 'npm run hunter2', 'npm'],
  ['sidekiq: hunter', 'sidekiq: hunter2', 'sidekiq'],
])('%s run as `%s` is %s', (comm, command, name) => {
  expect(nameProgram(comm, command.split(' '))).toBe(name);
});

const statOf = (pid: number, comm: string, ticks: number, pages = 1) =>
  `${pid} (${comm}) S 1 1 1 0 -1 0 0 0 0 0 ${ticks} 0 0 0 20 0 1 0 500 1000 ${pages} 0\n`;

const processFiles = (pid: number, comm: string, cgroup: string, ownMb: number, sharedMb = 0) => ({
  [`${pid}/stat`]: statOf(pid, comm, 100),
  [`${pid}/status`]: `VmRSS:\t${(ownMb + sharedMb) * 1024} kB\nRssAnon:\t${ownMb * 1024} kB\n`,
  [`${pid}/cmdline`]: `${comm}\0--password\0hunter2\0`,
  [`${pid}/cgroup`]: `0::${cgroup}\n`,
});

test('adds up workers, counts what they share once, and names the unit or container', async () => {
  const root = scratchFolder({
    stat: 'cpu  1000 0 0 1000 0 0 0 0 0 0\n',
    ...processFiles(10, 'postgres', '/system.slice/postgresql.service', 10, 500),
    ...processFiles(11, 'postgres', '/system.slice/postgresql.service', 20, 400),
    ...processFiles(12, 'a)b', `/system.slice/docker-${'c'.repeat(64)}.scope`, 1),
    ...Object.assign({}, ...[2, 3, 4, 5, 6, 7].map((mb) => processFiles(20 + mb, `idle${mb}`, '/', mb))),
  });
  const reader = new ProcessReader(() => 'shop-api-1', root);
  await reader.read();
  writeFileSync(join(root, 'stat'), 'cpu  1100 0 0 1100 0 0 0 0 50 0\n');
  writeFileSync(join(root, '12/stat'), statOf(12, 'a)b', 180));
  expect(await reader.read()).toEqual([
    { name: 'postgres (postgresql.service)', cpuUsage: 0, memoryUsed: 530 * MB },
    ...[7, 6, 5, 4].map((mb) => ({ name: `idle${mb}`, cpuUsage: 0, memoryUsed: mb * MB })),
    { name: 'a)b (container shop-api-1)', cpuUsage: 0.4, memoryUsed: MB },
  ]);
});

test('names nobody where only the forwarder is visible', async () => {
  const root = scratchFolder({
    stat: 'cpu  1 0 0 1\n',
    ...processFiles(1, 'docker-init', '/', 1),
    ...processFiles(process.pid, 'node', '/', 50),
  });
  expect(await new ProcessReader(() => undefined, root).read()).toEqual([]);
});

test.runIf(process.platform === 'linux')('reads a real process', async () => {
  const folder = scratchFolder({
    'hog.js': 'globalThis.held = Buffer.alloc(100e6, 1); console.log(); process.stdin.resume();',
  });
  const hog = spawn(process.execPath, [join(folder, 'hog.js'), '--password=hunter2']);
  onTestFinished(() => void hog.kill());
  await once(hog.stdout, 'data');
  // Only this process, so that whatever else runs on the machine cannot push it off the list.
  for (const name of ['stat', String(hog.pid)]) symlinkSync(`/proc/${name}`, join(folder, name));
  const [{ name, memoryUsed }] = await new ProcessReader(() => undefined, folder).read();
  expect(name).toMatch(/^node hog\.js(?: \(.*\))?$/);
  expect(memoryUsed).toBeGreaterThan(100e6);
});

test('samples every sixth round at rest, and each round under pressure or when memory moves', async () => {
  const docker = { nameOf: () => undefined, readUsage: async () => [] };
  const sampler = new ConsumerSampler(false, docker, new Problems({ info() {}, warn() {}, error() {} }));
  const rounds = [...Array(7).fill([0.1, 20]), [0.9, 20], [0.1, 20], [0.1, 30], [0.1, 30], [0.1, 80], [0.1, 80]];
  let sampled = '';
  for (const [cpu, memory] of rounds) {
    sampled += (await sampler.sample(toUsage(cpu, memory, 100), new AbortController().signal)).containers ? 'x' : '.';
  }
  expect(sampled).toBe('x.....xx.x.xx');
});
