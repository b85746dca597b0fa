// Ships the same generated logs through this forwarder and each peer that is installed, and compares their cost.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { InvalidArgumentError, Option, program } from 'commander';
import { fluentBit } from './support/fluent-bit.js';
import { ourForwarder } from './support/our-forwarder.js';
import { usageOf } from './support/process-usage.js';
import { startSink } from './support/sink.js';
import { median } from './support/statistics.js';
import { syslogNg } from './support/syslog-ng.js';
import { vlagent } from './support/vlagent.js';
import { generate, WORKLOADS } from './support/workloads.js';

const SIDES = { ours: ourForwarder, 'fluent-bit': fluentBit, 'syslog-ng': syslogNg, vlagent };
const STALL_MS = 20_000;
const LINGER_MS = 2000;

function positive(text) {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a positive whole number.');
  return Number(text);
}

async function stalled(sink, signal) {
  for (let before = -1; sink.received() > before; await sleep(STALL_MS, undefined, { signal }))
    before = sink.received();
}

/** For a side whose requests the sink cannot read. */
async function wentQuiet(sink, signal) {
  while (!sink.lastRequestAt() || performance.now() - sink.lastRequestAt() < LINGER_MS)
    await sleep(100, undefined, { signal });
}

/** From the start of the process to the arrival of its last event. */
async function runOnce(side, job, expected) {
  const folder = mkdtempSync(join(job.scratch, 'run-'));
  const sink = await startSink(expected, join(folder, 'bodies'));
  const args = await side.configure({ ...job, folder, port: sink.port });
  const started = performance.now();
  const child = spawn(side.program, args, { cwd: folder, stdio: ['ignore', 'ignore', 'pipe'] });
  let errors = '';
  child.stderr.on('data', (text) => {
    errors += text;
  });
  const exited = once(child, 'close');
  const done = new AbortController();
  try {
    const complete = side.faults ? wentQuiet(sink, done.signal) : sink.complete;
    await Promise.race([complete, exited, stalled(sink, done.signal)]);
    if (child.exitCode !== null || child.signalCode) throw new Error(`${side.name} stopped early:\n${errors}`);
    const figures = { ...usageOf(child.pid), wallSeconds: (sink.lastRequestAt() - started) / 1000 };
    if (side.faults) return { ...figures, faults: await side.faults(expected) };
    // A side that split or repeated a record reaches the count before its last events.
    await sleep(LINGER_MS);
    return { ...figures, faults: sink.faults() };
  } finally {
    done.abort();
    child.kill('SIGKILL');
    await exited;
    sink.close();
    rmSync(folder, { recursive: true });
  }
}

function report(results, { events, bytes }) {
  const figure = (runs, name) => median(runs.map((run) => run[name]));
  const ours = results.get(ourForwarder);
  const rows = [...results].map(([side, runs]) => {
    const cell = (name, digits) => {
      const ratio = ours && side !== ourForwarder ? ` (${(figure(runs, name) / figure(ours, name)).toFixed(2)}x)` : '';
      return figure(runs, name).toFixed(digits) + ratio;
    };
    const faults = [...new Set(runs.flatMap((run) => run.faults))];
    const rate = `${Math.round(events / figure(runs, 'cpuSeconds') / 1000)}k`;
    return [
      side.name,
      rate,
      (bytes / figure(runs, 'cpuSeconds') / 1e6).toFixed(0),
      cell('cpuSeconds', 2),
      cell('wallSeconds', 2),
      cell('peakMb', 0),
      faults.join('; ') || 'correct',
    ];
  });
  for (const row of [['', 'events/CPU-s', 'MB/CPU-s', 'CPU s (to ours)', 'wall s', 'peak MB', 'output'], ...rows]) {
    console.log(
      row
        .map((cell) => cell.padEnd(16))
        .join(' ')
        .trimEnd(),
    );
  }
}

async function compare(name, sides, options) {
  const scratch = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  try {
    const { format, files = 1 } = WORKLOADS[name];
    const logs = join(scratch, 'logs');
    mkdirSync(logs);
    const expected = generate(WORKLOADS[name], logs, options);
    console.log(
      `\n${name}: ${expected.events} events, ${Math.round(expected.bytes / 1e6)} MB, median of ${options.runs}`,
    );
    const results = new Map(sides.filter((side) => side.supports(format)).map((side) => [side, []]));
    // The sides take turns, so that a busy moment on the machine falls on all alike.
    for (let run = 0; run < options.runs; run++) {
      for (const [side, runs] of results) runs.push(await runOnce(side, { format, files, logs, scratch }, expected));
    }
    report(results, expected);
    if (results.get(ourForwarder)?.some((run) => run.faults.length > 0)) process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

const options = program
  .addOption(new Option('--workload <names...>').choices([...Object.keys(WORKLOADS), 'all']).default(['spring']))
  .addOption(new Option('--side <names...>').choices(Object.keys(SIDES)).default(Object.keys(SIDES)))
  .option('--events <count>', 'the size of each log', positive, 1_000_000)
  .option('--runs <count>', 'runs of each side', positive, 3)
  .option('--seed <number>', 'of the generated logs', positive, 1)
  .parse()
  .opts();

if (process.platform !== 'linux') program.error('The benchmark reads /proc, so it runs on Linux only.');
const asked = options.side.map((name) => SIDES[name]);
for (const side of asked) if (!side.program) console.log(`${side.name} is left out: ${side.absent}.`);
const found = asked.filter((side) => side.program);
for (const name of options.workload.includes('all') ? Object.keys(WORKLOADS) : options.workload) {
  await compare(name, found, options);
}
