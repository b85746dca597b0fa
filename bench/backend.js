// npm run bench:backend -- [--events 10000000] [--seed N] [--postgres URL]
// With --postgres, CPU figures leave out the database's own processes.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords, SAMPLES } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { median, millisecondsOf, rounded } from './support/statistics.js';

const { events, seed, postgres } = readOptions({ events: 10_000_000, seed: randomInt(2 ** 31), postgres: undefined });

const HOUR = 3_600_000;
/** As our forwarder sends a backlog. */
const BATCH_BYTES = 768 * 1024;
const TOOLS = ['diagnose_server', 'fetch_error_logs', 'get_metrics', 'list_servers'];
const RARE_WORD = 'outofstock';

const report = (measure, figure, target = '') => console.log(`${measure.padEnd(64)} ${figure.padEnd(34)} ${target}`);
const latency = (times) => `median ${rounded(median(times))} ms, worst ${rounded(Math.max(...times))} ms`;
const count = (number) => Math.round(number).toLocaleString('en');

/** Posts as fast as the backend answers, with the next request always waiting. Returns events per CPU-second. */
async function ingest(backend, name, stream, total, { spanMs = 0, endsAt, until } = {}) {
  const cpuBefore = backend.cpuSeconds();
  let made = 0;
  const timeOf = () => Math.round((endsAt ?? Date.now()) - spanMs * (1 - ++made / total));
  const sender = async () => {
    while (made < total && !until?.aborted) {
      const batch = stream({ maxEvents: total - made, maxBytes: BATCH_BYTES, timeOf });
      const { acceptedCount } = JSON.parse(await backend.post(name, 'logs', batch.body));
      if (acceptedCount !== batch.count) throw new Error(`Stored ${acceptedCount} of ${batch.count} events.`);
    }
  };
  await Promise.all([sender(), sender()]);
  return made / (backend.cpuSeconds() - cpuBefore);
}

async function repeat(times, action, before) {
  const results = [];
  while (results.length < times) {
    await before?.(results.length);
    results.push(await millisecondsOf(action));
  }
  return results;
}

async function timeTools(backend, when, target, before) {
  await backend.post('shop', 'heartbeat', JSON.stringify(SAMPLES.heartbeat(Date.now())));
  for (const tool of TOOLS) {
    const call = () => backend.tool(tool, tool === 'list_servers' ? {} : { serverName: 'shop' });
    report(`${tool}, ${when}`, latency(await repeat(15, call, before)), target);
  }
}

console.log(`Seed ${seed}, on ${postgres ? 'PostgreSQL' : 'SQLite'}`);
const records = makeRecords({ seed, events: 100_000 });
const traces = makeRecords({ seed, events: 10_000, errors: 1 });

await withBackend({ serverNames: ['shop', 'traces'], postgresUrl: postgres }, async (backend) => {
  const stream = logStream(records);
  const recent = Math.min(events, 1_000_000);
  const start = Date.now();
  const search = (since, query = RARE_WORD) => backend.tool('search_logs', { serverName: 'shop', query, since });

  const needle = { ts: start - HOUR / 2, level: 'INFO', message: `item 7 is ${RARE_WORD} since noon` };
  await backend.post('shop', 'logs', JSON.stringify([needle]));
  const rate = await ingest(backend, 'shop', stream, recent, { spanMs: HOUR / 2, endsAt: start });
  report(`Ingest, ${count(recent)} events`, `${count(rate)} per CPU-second`, 'at least 80,000');
  if (!(await search()).includes(needle.message)) throw new Error('The search missed the rare word.');
  report(`search_logs for a rare word in ${count(recent)} events`, latency(await repeat(7, search)), '300 ms');

  const ingestTraces = async (total) => {
    const traceRate = await ingest(backend, 'traces', logStream(traces), total);
    report(`Ingest, ${count(total)} errors with traces`, `${count(traceRate)} per CPU-second`, 'at least 20,000');
  };
  await ingestTraces(recent / 10);

  if (events > recent) {
    const older = { spanMs: 13 * 24 * HOUR, endsAt: start - HOUR };
    const olderRate = await ingest(backend, 'shop', stream, events - recent, older);
    report(
      `Ingest, ${count(events - recent)} more, dated over 13 days`,
      `${count(olderRate)} per CPU-second`,
      'at least 80,000',
    );
  }
  for (let ts = Date.now() - 6 * HOUR; ts < Date.now(); ts += 10_000) {
    for (const route of ['metrics', 'health']) await backend.post('shop', route, JSON.stringify(SAMPLES[route](ts)));
  }
  await timeTools(backend, `${count(events)} events stored`, '50 ms');
  // A diagnosis first judges what has arrived since the last sweep, which is up to 15 s of traffic.
  const sendTraffic = async (call) => {
    for (let second = 0; second <= call; second++) {
      await sleep(1000);
      await backend.post('shop', 'logs', stream({ maxEvents: 100 }).body);
    }
  };
  await timeTools(backend, 'at 100 events a second', '50 ms', sendTraffic);

  const waits = [];
  let searchMs;
  // Too short for the filters, so that every block is unpacked.
  const searching = millisecondsOf(() => search('14d', 'zq')).then((ms) => {
    searchMs = ms;
  });
  const postSome = () => backend.post('shop', 'logs', stream({ maxEvents: 10 }).body);
  while (searchMs === undefined) waits.push(await millisecondsOf(postSome).finally(() => sleep(20)));
  await searching;
  report(`A small batch during a search of all events (${count(searchMs)} ms)`, latency(waits), 'no stall');

  const measured = new AbortController();
  const flood = ingest(backend, 'shop', stream, Infinity, { until: measured.signal });
  await timeTools(backend, 'during full-rate ingest', '250 ms').finally(() => measured.abort());
  await flood;
  if (events > recent) await ingestTraces(events / 10);
  report('Peak memory', `${backend.peakMegabytes()} MB`);
});
