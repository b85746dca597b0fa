// npm run bench:interfaces -- [--scale 1] [--seed N] [--postgres URL]
// Times routes, tools, commands and pages. Scale 1 is 5 servers with 200,000 events in all, 3 channels and 5 rules.
import { execFile } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { promisify } from 'node:util';
import { launchChromium } from '../test/support/chromium.js';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords, SAMPLES } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { EXECUTABLE } from './support/our-forwarder.js';
import { timeToDraw } from './support/pages.js';
import { median, millisecondsOf, rounded } from './support/statistics.js';

const { scale, seed, postgres } = readOptions({ scale: 1, seed: randomInt(2 ** 31), postgres: undefined });
const serverNames = Array.from({ length: 5 * scale }, (_, index) => `web-${index}`);
const [SERVER] = serverNames;
const SPAN_MS = 50 * 60_000;
const RUNS = 5;

const CONTAINER = {
  ...{ name: 'api', image: 'api:1', state: 'running', health: null, actions: 'allowed' },
  ...{ restarts: 0, oomKilled: false, exitCode: null, startedAt: null, finishedAt: null },
};

function accessLines(start, count) {
  return Array.from({ length: count }, (_, index) => ({
    ts: start + Math.floor((index / count) * SPAN_MS),
    level: 'INFO',
    source: 'access.log',
    message: `10.0.0.1 - - [02/Jan/2027:09:00:00 +0000] "GET /${'abcdefghij'[index % 10]}x/${index} HTTP/1.1" 200 12 "-" "curl/8" 0.0${10 + (index % 70)}`,
  }));
}

/** The first server gets half of the events, so that one server's pages grow with the scale too. */
async function fill({ post, tool }, api, receiverUrl) {
  for (let index = 0; index < 3 * scale; index++)
    await api('POST', '/api/channels', { kind: 'webhook', url: `${receiverUrl}/${index}` });
  for (let index = 0; index < 5 * scale; index++)
    await api('POST', '/api/rules', { name: `rule-${index}`, text: `refund ${index} issued` });
  const records = makeRecords({ seed, events: 100_000, errors: 0.01 });
  const start = Date.now() - SPAN_MS;
  for (const name of serverNames) {
    const events = name === SERVER ? 80_000 * scale : Math.floor((100_000 * scale) / (serverNames.length - 1));
    const nextBatch = logStream(records, randomInt(records.length));
    let sent = 0;
    const timeOf = () => start + Math.floor((sent++ / events) * SPAN_MS);
    while (sent < events)
      await post(name, 'logs', nextBatch({ maxEvents: Math.min(4000, events - sent), timeOf }).body);
    for (let ts = start; ts < Date.now(); ts += 50_000)
      for (const route of ['metrics', 'health']) await post(name, route, JSON.stringify(SAMPLES[route](ts)));
    await post(name, 'heartbeat', JSON.stringify({ ...SAMPLES.heartbeat(Date.now()), containers: [CONTAINER] }));
    await tool('control_container', { serverName: name, container: 'api', action: 'restart', reason: 'A benchmark' });
  }
  const requests = accessLines(start, 20_000 * scale);
  while (requests.length > 0) await post(SERVER, 'logs', JSON.stringify(requests.splice(0, 4000)));
  await tool('diagnose_server', { serverName: SERVER });
}

async function listCalls(backend, api, browser) {
  const { url, adminToken, tool } = backend;
  const own = `/api/servers/${SERVER}`;
  const [event] = (await api('GET', `${own}/logs?limit=1`)).events;
  const [channel] = (await api('GET', '/api/channels')).channels;
  const env = { SERVER_DOCTOR_URL: url, SERVER_DOCTOR_TOKEN: adminToken };
  const route = (method, path, body) => [`${method} ${path}`, () => api(method, path, body)];
  const call = (name, args) => [`${name} ${Object.keys(args)}`, () => tool(name, args)];
  const command = (line) => [
    line,
    () => promisify(execFile)(process.execPath, [EXECUTABLE, ...line.split(' ')], { env }),
  ];
  const page = (path, selector) => [
    `page /${path}`,
    async () => (await timeToDraw(browser, backend, path, [selector])).ms,
  ];
  return [
    ...[`${own}/incidents`, `${own}/requests`, `${own}/alerts`, '/api/overview'].map((path) => route('GET', path)),
    ...[
      'q=order',
      'q=nowhere',
      'not=INFO',
      'pattern=user%20[0-9]%2B',
      `around=${event.id}&serverName=${SERVER}`,
      'source=access.log',
    ].map((query) => route('GET', `/api/logs?${query}`)),
    ...['channels', 'rules', 'mutes', 'tokens', 'actions'].map((name) => route('GET', `/api/${name}`)),
    route('POST', `/api/channels/${channel.id}/test`),
    route('POST', '/api/rules/preview', { text: 'order' }),
    route('POST', '/api/rules/preview', { pattern: 'refund [0-9]+' }),
    route('PUT', `${own}/alerts/mutes/all`, { forMs: 1000 }),
    route('POST', '/oauth/register', { client_name: 'A benchmark', redirect_uris: ['https://client.test/back'] }),
    call('list_servers', {}),
    call('list_incidents', {}),
    call('search_logs', { query: 'order' }),
    ...['diagnose_server', 'list_incidents', 'get_requests', 'list_containers'].map((name) =>
      call(name, { serverName: SERVER }),
    ),
    call('control_container', { serverName: SERVER, container: 'api', action: 'restart', reason: 'A benchmark' }),
    ...['channel list', 'rule list', 'rule add x --text order --dry-run', 'action list'].map(command),
    command(`alerts mute ${SERVER} all --for 1s`),
    page('', '.server-row'),
    page(`servers/${SERVER}`, '.route-row'),
    page('logs?q=order', '.log-event'),
    page('actions', '.item'),
    ...['channels', 'rules', 'servers', 'tokens'].map((name) => page(`settings/${name}`, '.item')),
  ];
}

console.log(`Scale ${scale}, seed ${seed}`);
const receiver = createServer((post, reply) => post.resume().on('end', () => reply.end())).listen(0, '127.0.0.1');
await once(receiver, 'listening');
const browser = await launchChromium();
await withBackend({ serverNames, postgresUrl: postgres }, async (backend) => {
  const api = async (method, path, body) => {
    const headers = { authorization: `Bearer ${backend.adminToken}`, 'content-type': 'application/json' };
    const reply = await fetch(backend.url + path, { method, headers, body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`${path} answered ${reply.status}: ${await reply.text()}`);
    return reply.json();
  };
  await fill(backend, api, `http://127.0.0.1:${receiver.address().port}`);
  for (const [name, action] of await listCalls(backend, api, browser)) {
    const times = [];
    for (let run = 0; run < RUNS; run++)
      times.push(name.startsWith('page') ? await action() : await millisecondsOf(action));
    console.log(`${name.padEnd(56)} median ${rounded(median(times))} ms, worst ${rounded(Math.max(...times))} ms`);
  }
}).finally(() => Promise.all([browser.close(), receiver.close()]));
