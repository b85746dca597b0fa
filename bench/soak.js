// Runs both executables under steady load, with rotation every few seconds and kill -9 of both at random, and then
// checks that the backend holds every event once, and that memory and descriptors stayed flat.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readOptions } from './support/options.js';
import { EXECUTABLE } from './support/our-forwarder.js';
import { usageOf } from './support/process-usage.js';
import { RotatingApp } from './support/rotating-app.js';
import { randomSource } from './support/workloads.js';

const { seconds, rate, seed } = readOptions({ seconds: 300, rate: 5000, seed: 1 });
const random = randomSource(seed).next;
const between = (low, high) => low + random() * (high - low);

/** A restart would hide a leak, so the forwarder is left alive for the last part of the run. */
const KILL_FORWARDER_UNTIL = 0.6;
const MAX_GROWTH = { rssMb: 10, descriptors: 10 };
const DRAIN_SECONDS = 120;

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

function supervise(name, args, env) {
  const side = { kills: 0, start, kill };
  function start() {
    side.child = spawn(process.execPath, [EXECUTABLE, ...args], { env, stdio: ['ignore', 'ignore', 'pipe'] });
    side.child.stderr.on('data', (text) => /lost|damaged|Error/.test(text) && console.error(`${name}: ${text}`));
    side.exited = once(side.child, 'exit');
  }
  async function kill() {
    if (!side.child.kill('SIGKILL')) throw new Error(`The ${name} had ended by itself.`);
    await side.exited;
  }
  return side;
}

async function killAtRandom(side, untilMs) {
  for (let waitMs = between(2000, 20_000); performance.now() + waitMs < untilMs; waitMs = between(200, 20_000)) {
    await sleep(waitMs);
    await side.kill();
    side.kills++;
    await sleep(between(0, 6000));
    side.start();
  }
}

async function readLogs(url, query) {
  const headers = { authorization: 'Bearer admin-token-of-the-soak' };
  const reply = await fetch(`${url}/api/servers/soak/logs?${new URLSearchParams({ since: '2h', ...query })}`, {
    headers,
  });
  if (!reply.ok) throw new Error(`The backend answered ${reply.status}: ${await reply.text()}`);
  return reply.json();
}

async function countCopies(url, written) {
  const copies = new Uint8Array(written);
  let damaged = 0;
  let cursor = '';
  do {
    const page = await readLogs(url, { limit: 10_000, total: false, cursor });
    for (const { message } of page.events) {
      const number = RotatingApp.numberOf(message);
      if (number === undefined) damaged++;
      else copies[number]++;
    }
    cursor = page.nextCursor;
  } while (cursor);
  const count = (matches) => copies.filter(matches).length;
  return { lost: count((n) => n === 0), repeated: count((n) => n > 1), damaged };
}

const folder = mkdtempSync(join(tmpdir(), 'doctor-soak-'));
const port = await freePort();
const url = `http://127.0.0.1:${port}`;
const config = join(folder, 'forwarder.yml');
const settings = { server: 'soak', backend: { url, token: 'soak-token' }, stateDir: 'state' };
writeFileSync(config, JSON.stringify({ ...settings, logs: [{ path: 'app.log', startAt: 'beginning' }] }));
const app = new RotatingApp(join(folder, 'app.log'));
const forwarder = supervise('forwarder', ['--config', config], {});
const backend = supervise('backend', ['backend', '--port', port, '--data-dir', join(folder, 'data')], {
  SERVER_DOCTOR_ADMIN_TOKEN: 'admin-token-of-the-soak',
  SERVER_DOCTOR_SERVERS: 'soak:soak-token',
});

try {
  backend.start();
  forwarder.start();
  await sleep(2000);
  const startedAt = performance.now();
  const endAt = startedAt + seconds * 1000;
  const calmAt = startedAt + seconds * 1000 * KILL_FORWARDER_UNTIL;
  const samples = [];
  const write = async () => {
    for (let rotateAt = 0; performance.now() < endAt; await sleep(10)) {
      app.writeUpTo(Math.floor(((performance.now() - startedAt) / 1000) * rate));
      if (performance.now() < rotateAt) continue;
      app.rotate(random());
      rotateAt = performance.now() + between(1000, 5000);
    }
  };
  const killThenMeasure = async () => {
    await killAtRandom(forwarder, calmAt);
    for (await sleep(Math.max(calmAt - performance.now(), 0)); performance.now() < endAt; await sleep(500)) {
      const { pid } = forwarder.child;
      samples.push({ rssMb: usageOf(pid).rssMb, descriptors: readdirSync(`/proc/${pid}/fd`).length });
    }
  };
  await Promise.all([write(), killThenMeasure(), killAtRandom(backend, endAt)]);
  await app.close();

  // The last event proves nothing: during a backlog, new logs are sent ahead of older ones.
  const drainedBy = performance.now() + DRAIN_SECONDS * 1000;
  const count = () => sleep(5000).then(() => countCopies(url, app.written));
  let faults;
  while (faults?.lost !== 0 && performance.now() < drainedBy) faults = await count().catch(() => undefined);
  faults ??= await count();

  console.log(`${app.written} events, ${app.rotations} rotations`);
  console.log(`kill -9: forwarder ${forwarder.kills} times, backend ${backend.kills} times`);
  console.log(`${faults.lost} lost, ${faults.repeated} repeated, ${faults.damaged} damaged`);
  let isFlat = true;
  for (const [name, allowed] of Object.entries(MAX_GROWTH)) {
    const halves = [samples.slice(0, samples.length >> 1), samples.slice(samples.length >> 1)];
    const [early, late] = halves.map((half) => Math.round(Math.max(...half.map((sample) => sample[name]))));
    console.log(`forwarder's ${name}, at most: ${early} in the first half of its last life, ${late} in the second`);
    isFlat &&= late - early <= allowed;
  }
  process.exitCode = isFlat && Object.values(faults).every((count) => count === 0) ? 0 : 1;
} finally {
  await Promise.allSettled([forwarder.kill(), backend.kill()]);
  rmSync(folder, { recursive: true });
}
