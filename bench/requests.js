// What reading requests costs ingest, how fast they are reported, and what a million distinct paths leave behind.
//   npm run bench:requests -- --requests 10000000 --routes 50 --hours 24

import { withBackend } from './support/backend-process.js';
import { logStream } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { median, millisecondsOf, rounded } from './support/statistics.js';
import { randomSource } from './support/workloads.js';

const options = readOptions({ requests: 10_000_000, routes: 50, hours: 24, paths: 1_000_000, seed: 1, postgres: '' });
const { next, below } = randomSource(options.seed);
const BATCH = 4000;
const AGENT = 'Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0 Safari/537.36';

const word = (number) => number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
const record = (line) => ({ level: 'INFO', json: JSON.stringify(line) });

function nginx(path, status) {
  const seconds = (Math.exp(2 * (next() + next() + next())) / 1000).toFixed(3);
  const client = `10.2.${below(256)}.${below(256)}`;
  return `${client} - - [02/Jan/2027:09:15:00 +0000] "GET ${path} HTTP/1.1" ${status} ${below(20_000)} "-" "${AGENT}" ${seconds}`;
}

const LINES = Array.from({ length: 50_000 }, () => {
  const route = Math.floor(options.routes * next() ** 2);
  return nginx(`/api/${word(route)}${route % 2 ? `/${below(1e6)}` : ''}?page=${below(50)}`, below(50) ? 200 : 404);
});

async function send(backend, name, stream, count, timeOf) {
  for (let sent = 0; sent < count; sent += BATCH) {
    await backend.post(name, 'logs', stream({ maxEvents: Math.min(BATCH, count - sent), timeOf }).body);
  }
}

/** Against the same lines, changed so that they are no requests. Short turns cancel out a machine's changing speed. */
async function ingestCost(backend) {
  const streams = {
    requests: logStream(LINES.map(record)),
    control: logStream(LINES.map((line) => record(line.replace('"GET', '"get').replace(/" \d(\d\d) /, '" 6$1 ')))),
  };
  const [turns, lines] = [125, 20_000];
  const microseconds = { requests: 0, control: 0 };
  for (let turn = 0; turn < turns; turn++) {
    for (const [name, stream] of Object.entries(streams)) {
      const before = backend.cpuSeconds();
      await send(backend, name, stream, lines);
      microseconds[name] += (1e6 * (backend.cpuSeconds() - before)) / (turns * lines);
    }
  }
  const { requests, control } = microseconds;
  console.log(
    `Ingest: ${rounded(requests)} µs of CPU a request, ${rounded(control)} µs a line that is none: ` +
      `${Math.round(100 * (requests / control - 1))}% more`,
  );
}

async function timeReports(backend, serverName) {
  for (const since of ['1h', '2h', '6h', '10h', '24h', '7d']) {
    const times = [];
    for (let call = 0; call < 11; call++)
      times.push(await millisecondsOf(() => backend.tool('get_requests', { serverName, since })));
    console.log(`  get_requests since ${since}: ${rounded(median(times))} ms`);
  }
}

const run = (serverNames, use) => withBackend({ serverNames, postgresUrl: options.postgres || undefined }, use);

await run(['requests', 'control'], ingestCost);

await run(['web'], async (backend) => {
  const stepMs = (options.hours * 3_600_000) / options.requests;
  const start = Date.now() - options.hours * 3_600_000;
  let sent = 0;
  await send(backend, 'web', logStream(LINES.map(record)), options.requests, () => Math.round(start + stepMs * sent++));
  console.log(
    `${options.requests} requests to ${options.routes} routes in ${options.hours} h, peak ${backend.peakMegabytes()} MB`,
  );
  await timeReports(backend, 'web');
});

await run(['web'], async (backend) => {
  for (let sent = 0; sent < options.paths; sent += BATCH) {
    const lines = Array.from({ length: BATCH }, (_, index) => nginx(`/${word(sent + index)}`, index % 2 ? 404 : 200));
    await send(backend, 'web', logStream(lines.map(record)), BATCH);
  }
  const headers = { authorization: `Bearer ${backend.adminToken}` };
  const { routes, sources } = await (await fetch(`${backend.url}/api/servers/web/requests`, { headers })).json();
  console.log(`${sources[0].count} distinct paths: ${routes.length} routes, peak ${backend.peakMegabytes()} MB`);
  await timeReports(backend, 'web');
});
