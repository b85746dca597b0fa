import { launchChromium } from '../test/support/chromium.js';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords, SAMPLES } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { timeToDraw } from './support/pages.js';
import { median, rounded } from './support/statistics.js';

const SERVER = 'shop-api';
const SPAN_MS = 50 * 60_000;
const TARGET_MS = 1000;

const flags = readOptions({ events: 1_000_000, runs: 5, seed: 1, postgres: undefined });
const { events } = flags;

async function fill({ post }) {
  const start = Date.now() - SPAN_MS;
  const nextBatch = logStream(makeRecords({ seed: flags.seed, events: 100_000, errors: 0.01 }));
  let sent = 0;
  const timeOf = () => start + Math.floor((sent++ / events) * SPAN_MS);
  while (sent < events)
    await post(SERVER, 'logs', nextBatch({ maxEvents: Math.min(4000, events - sent), timeOf }).body);
  for (let ts = start; ts < Date.now(); ts += 10_000) {
    for (const route of ['metrics', 'health']) await post(SERVER, route, JSON.stringify(SAMPLES[route](ts)));
  }
  await post(SERVER, 'heartbeat', JSON.stringify(SAMPLES.heartbeat(Date.now())));
}

await withBackend({ serverNames: [SERVER], postgresUrl: flags.postgres }, async (backend) => {
  await fill(backend);
  const headers = { authorization: `Bearer ${backend.adminToken}` };
  const { diagnosis, groupCount } = await (
    await fetch(`${backend.url}/api/servers/${SERVER}/overview`, { headers })
  ).json();
  if (diagnosis.logs.total !== events) throw new Error(`The page counts ${diagnosis.logs.total} of ${events} events.`);
  console.log(`${events} events in ${groupCount} groups`);

  const overview = ['.verdict', '.charts > :last-child canvas', '.group-row'];
  const views = {
    'server page': [`servers/${SERVER}`, overview],
    'server page, 7 days': [`servers/${SERVER}?since=7d`, overview],
    'alert link': [`servers/${SERVER}?group=${diagnosis.groups[0].id}`, [...overview, '.trace-line']],
    logs: [`servers/${SERVER}/logs`, ['.log-event']],
    'list of servers': ['', ['.server-row']],
  };
  const browser = await launchChromium();
  const table = {};
  try {
    for (const [name, [path, selectors]] of Object.entries(views)) {
      const runs = [];
      for (let run = 0; run < flags.runs; run++) runs.push(await timeToDraw(browser, backend, path, selectors));
      const times = runs.map(({ ms }) => ms);
      table[name] = {
        'median ms': rounded(median(times)),
        'slowest ms': rounded(Math.max(...times)),
        'waiting for the API, ms': rounded(median(runs.map(({ backendMs }) => backendMs))),
        'target ms': TARGET_MS,
      };
    }
  } finally {
    await browser.close();
  }
  console.table(table);
});
