// What containers and the journal cost: idle, and for each event. Needs what the system tests need, and root.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { startEngine } from '../test/support/docker-engine.js';
import { startJournald } from '../test/support/journald.js';
import { scratchFolder } from '../test/support/scratch.js';
import { setUpForwarder } from '../test/support/sink.js';
import { usageOf } from './support/process-usage.js';
import { generate, WORKLOADS } from './support/workloads.js';

const EVENTS = 200_000;
const SETTLE_MS = 40_000;
const IDLE_MS = 120_000;

const row = (measure, figure) => console.log(`${measure.padEnd(44)} ${figure}`);
const childrenOf = (pid) => readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g) ?? [];
const defaults = { metrics: {}, batch: {} };
const env = { PATH: process.env.PATH };

/** The forwarder's own figures, and those of its journalctl. */
function measure({ child: { pid } }) {
  const [journalctl] = childrenOf(pid);
  return { ...usageOf(pid), journalctl: journalctl ? usageOf(journalctl) : { cpuSeconds: 0, rssMb: 0 } };
}

test('idle', async () => {
  const [engine, journald] = await Promise.all([startEngine(), startJournald()]);
  for (let index = 0; index < 20; index++) await engine.run(`app-${index}`, 'echo INFO started; sleep 3600');
  await engine.run('finished', 'echo INFO done');
  const logs = [{ container: '*' }, { journal: '*', journalDirectory: journald.directory }].map((log) => ({
    ...log,
    startAt: 'beginning',
  }));
  const file = { path: join(scratchFolder({ 'app.log': 'INFO started\n' }), 'app.log'), startAt: 'beginning' };
  const setUps = {
    'One file': { logs: [file] },
    '20 containers and the journal': { logs, docker: { socket: engine.socket } },
  };
  const daemons = [];
  for (const settings of Object.values(setUps))
    daemons.push(await (await setUpForwarder({ ...defaults, ...settings }, env)).start());
  await sleep(SETTLE_MS);
  const before = daemons.map(measure);
  await sleep(IDLE_MS);
  for (const [index, name] of Object.keys(setUps).entries()) {
    const [first, last] = [before[index], measure(daemons[index])];
    const seconds = last.cpuSeconds + last.journalctl.cpuSeconds - first.cpuSeconds - first.journalctl.cpuSeconds;
    const beside = last.journalctl.rssMb ? `, and ${last.journalctl.rssMb.toFixed(1)} MB of journalctl` : '';
    row(
      `Idle: ${name}`,
      `${((100_000 * seconds) / IDLE_MS).toFixed(2)}% of a core, ${last.rssMb.toFixed(1)} MB${beside}`,
    );
  }
});

test('backlog', async () => {
  const [engine, journald] = await Promise.all([startEngine(), startJournald('RateLimitBurst=0', 'SystemKeepFree=0')]);
  const folder = scratchFolder();
  const { events } = generate(WORKLOADS.spring, folder, { seed: 1, events: EVENTS });
  const path = join(folder, 'app-0.log');
  await engine.run('app', 'cat /logs/app-0.log', `--volume=${folder}:/logs`);
  await engine.docker('wait', 'app');
  await journald.print('app.service', path);
  const setUps = {
    File: { logs: [{ path, startAt: 'beginning' }] },
    Container: { logs: [{ container: 'app', startAt: 'beginning' }], docker: { socket: engine.socket } },
    Journal: { logs: [{ journal: 'app', journalDirectory: journald.directory, startAt: 'beginning' }] },
  };
  for (const [name, settings] of Object.entries(setUps)) {
    const forwarder = await setUpForwarder({ ...defaults, ...settings }, env);
    const daemon = forwarder.launch();
    await expect.poll(() => forwarder.stored.size).toBeGreaterThanOrEqual(events);
    const { cpuSeconds, peakMb, journalctl } = measure(daemon);
    const rate = (seconds) => `${Math.round(events / seconds / 1000)}k`;
    const share = journalctl.cpuSeconds ? ` with journalctl, ${rate(cpuSeconds)} without` : '';
    row(
      `Events per CPU-second: ${name}`,
      `${rate(cpuSeconds + journalctl.cpuSeconds)}${share}; peak ${peakMb.toFixed(0)} MB`,
    );
    await daemon.stop();
    expect(forwarder.stored.size).toBe(events);
  }
});
