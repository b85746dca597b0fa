// npm run bench:fleet -- [--forwarders 500] [--batch 10] [--seconds 60] [--seed N] [--postgres URL]
// Each forwarder posts a log batch a second, and metrics, health and a heartbeat every 10 s. Runs on SQLite, and then on
// a new database at --postgres if given.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords, SAMPLES } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { millisecondsOf, percentile, rounded } from './support/statistics.js';

const defaults = { forwarders: 500, batch: 10, seconds: 60, seed: randomInt(2 ** 31), postgres: '' };
const { forwarders, batch, seconds, seed, postgres } = readOptions(defaults);
const serverNames = Array.from({ length: forwarders }, (_, index) => `server-${index}`);
const records = makeRecords({ seed, events: 100_000 });

async function runFleet(backend) {
  const start = performance.now();
  const cpuBefore = backend.cpuSeconds();
  const times = { ingest: [], diagnose_server: [], list_servers: [] };
  const failures = [];

  /** On a fixed timetable, whether or not earlier requests were answered, so that a slow backend gets no less load. */
  async function every(intervalMs, phase, results, action) {
    const pending = [];
    for (let due = phase * intervalMs; due < seconds * 1000; due += intervalMs) {
      await sleep(Math.max(start + due - performance.now(), 0));
      pending.push(
        millisecondsOf(action).then(
          (ms) => results.push(ms),
          (error) => failures.push(error),
        ),
      );
    }
    await Promise.all(pending);
  }

  const senders = serverNames.flatMap((name, index) => {
    const stream = logStream(records, index * 199);
    const postLogs = () => backend.post(name, 'logs', stream({ maxEvents: batch }).body);
    return [
      every(1000, index / forwarders, times.ingest, postLogs),
      ...Object.entries(SAMPLES).map(([route, make]) =>
        every(10_000, index / forwarders, times.ingest, () =>
          backend.post(name, route, JSON.stringify(make(Date.now()))),
        ),
      ),
    ];
  });
  const diagnose = () => backend.tool('diagnose_server', { serverName: serverNames[randomInt(forwarders)] });
  await Promise.all([...senders, every(500, 1, times.diagnose_server, diagnose)]);

  const cpuShare = (backend.cpuSeconds() - cpuBefore) / ((performance.now() - start) / 1000);
  for (let call = 0; call < 15; call++)
    times.list_servers.push(await millisecondsOf(() => backend.tool('list_servers', {})));
  console.log(
    `  ${failures.length} failed; backend at ${Math.round(100 * cpuShare)}% of a core, peak ${backend.peakMegabytes()} MB`,
  );
  for (const [name, all] of Object.entries(times)) {
    const [median, p99, worst] = [0.5, 0.99, 1].map((share) => rounded(percentile(all, share)));
    console.log(`  ${name.padEnd(16)} ${all.length} requests: median ${median} ms, p99 ${p99} ms, worst ${worst} ms`);
  }
  if (failures.length > 0) {
    console.error(`  The first failure: ${failures[0].message}`);
    process.exitCode = 1;
  }
}

console.log(`${forwarders} forwarders, ${batch} events a batch, ${seconds} s, seed ${seed}`);
for (const postgresUrl of postgres ? [undefined, postgres] : [undefined]) {
  console.log(postgresUrl ? 'PostgreSQL' : 'SQLite');
  await withBackend({ serverNames, postgresUrl }, runFleet);
}
