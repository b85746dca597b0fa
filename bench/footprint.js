// What the daemon costs its machine apart from throughput: memory, idle CPU, delay and start-up.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { readOptions } from './support/options.js';
import { EXECUTABLE } from './support/our-forwarder.js';
import { usageOf } from './support/process-usage.js';
import { median } from './support/statistics.js';
import { generate, WORKLOADS } from './support/workloads.js';

const options = readOptions({ seed: 1, seconds: 60, events: 9_000_000 });
const SECONDS = options.seconds;
const SETTLE_MS = 30_000;
const OUTAGE_MS = 30_000;

const row = (measure, figure) => console.log(`${measure.padEnd(52)} ${figure}`);
const line = (level, text) => `${new Date().toISOString()} ${level} 1 --- [main] c.e.shop.Orders : ${text}\n`;

async function until(condition) {
  for (const deadline = Date.now() + 600_000; !condition(); await sleep(2)) {
    if (Date.now() > deadline) throw new Error('Gave up after 10 minutes.');
  }
}

/** Runs `measure` on a daemon with metrics and a probe on, whose backend notes when each `order N` arrives. */
async function withDaemon({ prepare, refusing = false }, measure) {
  const folder = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  const sink = { refusing, events: 0, arrivals: new Map() };
  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => '[]');
    response.writeHead(sink.refusing ? 503 : 200).end('{"status":"UP"}');
    if (sink.refusing || !request.url.endsWith('/logs')) return;
    const events = JSON.parse(body);
    sink.events += events.length;
    if (events.length > 100) return;
    for (const { message } of events) sink.arrivals.set(/order \d+/.exec(message)?.[0], performance.now());
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}`;
  const config = {
    server: 'bench',
    backend: { url, token: 'bench' },
    stateDir: 'state',
    logs: [{ path: 'app-0.log', startAt: 'beginning' }],
    health: [{ url: `${url}/health` }],
  };
  writeFileSync(join(folder, 'forwarder.yml'), JSON.stringify(config));
  const write = (text) => appendFileSync(join(folder, 'app-0.log'), text);
  const prepared = prepare({ folder, write });
  const startedAt = performance.now();
  const child = spawn(process.execPath, [EXECUTABLE], { cwd: folder, stdio: 'ignore' });
  try {
    return await measure({ folder, sink, write, prepared, startedAt, usage: () => usageOf(child.pid) });
  } finally {
    child.kill('SIGKILL');
    server.closeAllConnections();
    server.close();
    await once(child, 'close');
    rmSync(folder, { recursive: true, force: true });
  }
}

async function bareNodeMb() {
  const child = spawn(process.execPath, ['-e', 'setInterval(() => {}, 1000)']);
  await sleep(2000);
  const { rssMb } = usageOf(child.pid);
  child.kill();
  return rssMb;
}

function commandMs(args, cwd) {
  return median(
    Array.from({ length: 15 }, () => {
      const start = performance.now();
      if (spawnSync(process.execPath, args, { cwd }).status !== 0) throw new Error(`${args.join(' ')} failed.`);
      return performance.now() - start;
    }),
  );
}

async function cpuShare(usage, work) {
  const [before, start] = [usage().cpuSeconds, performance.now()];
  await work();
  return `${((100_000 * (usage().cpuSeconds - before)) / (performance.now() - start)).toFixed(2)}% of a core`;
}

const bareMb = await bareNodeMb();
const memory = (mb) => `${mb.toFixed(1)} MB, ${(mb - bareMb).toFixed(1)} over bare Node`;
const oneLine = ({ write }) => write(line('INFO', 'order 0'));
row('Bare Node', `${bareMb.toFixed(1)} MB`);

const starts = [];
for (let run = 0; run < 5; run++) {
  await withDaemon({ prepare: oneLine }, async ({ sink, startedAt }) => {
    await until(() => sink.events > 0);
    starts.push(performance.now() - startedAt);
  });
}
row('Start to first delivery, median of 5', `${median(starts).toFixed(0)} ms`);

await withDaemon({ prepare: oneLine }, async ({ folder, sink, write, usage }) => {
  await sleep(3000);
  row('Memory, 3 s after the start', memory(usage().rssMb));
  await sleep(SETTLE_MS);
  row('CPU with no new lines', await cpuShare(usage, () => sleep(SECONDS * 1000)));
  row('Memory, idle', memory(usage().rssMb));

  const written = new Map();
  async function writeEach(count, pauseMs, render) {
    const names = [];
    for (; names.length < count; await sleep(pauseMs)) {
      names.push(`order ${written.size + 1}`);
      written.set(names.at(-1), performance.now());
      write(render(names.at(-1)));
    }
    await until(() => sink.arrivals.has(names.at(-1)));
    const delays = names.map((name) => sink.arrivals.get(name) - written.get(name));
    return `median ${median(delays).toFixed(0)} ms, worst ${Math.max(...delays).toFixed(0)} ms`;
  }
  let steady;
  const writeSteadily = async () => {
    steady = await writeEach(SECONDS * 5, 200, (name) => line('INFO', name));
  };
  row('CPU at 5 lines/s', await cpuShare(usage, writeSteadily));
  row('Memory at 5 lines/s', memory(usage().rssMb));
  row('Written to received, at 5 lines/s', steady);
  const trace = (name) => line('ERROR', `${name}\njava.lang.IllegalStateException\n\tat com.shop.A.b(A.java:1)`);
  row('Written to received, a lone stack trace', await writeEach(10, 1730, trace));

  const bareMs = commandMs(['-e', '0']);
  for (const word of ['--help', 'status']) {
    row(word, `${(commandMs([EXECUTABLE, word], folder) - bareMs).toFixed(0)} ms over bare Node`);
  }
});

for (const events of [options.events / 10, options.events]) {
  const prepare = ({ folder }) => generate(WORKLOADS.spring, folder, { seed: options.seed, events });
  for (const refusing of [false, true]) {
    await withDaemon({ prepare, refusing }, async ({ sink, prepared, usage }) => {
      if (refusing) await sleep(OUTAGE_MS);
      sink.refusing = false;
      await until(() => sink.events >= prepared.events);
      const backlog = `${Math.round(prepared.bytes / 1e6)} MB backlog${refusing ? ' through an outage' : ''}`;
      row(`Peak memory, ${backlog}`, memory(usage().peakMb));
      if (sink.events !== prepared.events) throw new Error(`${sink.events} of ${prepared.events} events arrived.`);
    });
  }
}
