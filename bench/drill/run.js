// One run of the drill, inside the namespaces that bench/drill.js made.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { withBackend } from '../support/backend-process.js';
import { randomSource } from '../support/workloads.js';
import { HARMLESS, TROUBLES } from './events.js';
import { ENDS_WITHIN_MS, leadingFinding, openIncidents, printScores, serverOrder } from './score.js';
import { SERVERS, startStack } from './stack.js';
import { startTraffic } from './traffic.js';

const OVERLAPS = 3;
const options = JSON.parse(process.argv[2]);
const note = (title, text = '') =>
  appendFileSync('transcript.txt', `\n===== ${new Date().toISOString()} ${title}\n${text}\n`);

/** Each step is one event, or two troubles of which the second begins before the first is fixed. */
function plan(random) {
  const wanted = ({ name, needsIdleMachine }) =>
    options.only ? options.only.split(',').includes(name) : !(needsIdleMachine && options.busy);
  const events = [...TROUBLES, ...HARMLESS].filter(wanted).map((event) => [random.next(), event]);
  const waiting = events.sort((a, b) => a[0] - b[0]).map(([, event]) => event);
  const areApart = (one, other) =>
    one.harms &&
    other.harms?.every((service) => !one.harms.includes(service)) &&
    !other.servers.some((name) => one.servers.includes(name));
  const steps = [];
  while (waiting.length > 0) {
    const event = waiting.shift();
    const partner =
      steps.filter((step) => step.length > 1).length < OVERLAPS
        ? waiting.findIndex((other) => areApart(event, other))
        : -1;
    steps.push(partner < 0 ? [event] : [event, ...waiting.splice(partner, 1)]);
  }
  return steps;
}

async function receiveAlerts({ url, adminToken }) {
  const messages = [];
  const receiver = createServer(async (request, reply) => {
    const { alerts } = await json(request);
    messages.push({ at: Date.now(), alerts });
    note('message', alerts.map(({ phase, serverName, headline }) => `${phase} ${serverName}: ${headline}`).join('\n'));
    reply.end();
  }).listen(0, '127.0.0.1');
  await once(receiver, 'listening');
  const admin = async (method, path, body) => {
    const headers = { authorization: `Bearer ${adminToken}`, 'content-type': 'application/json' };
    const reply = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    if (!reply.ok) throw new Error(`${path} answered ${reply.status}: ${await reply.text()}`);
  };
  await admin('POST', '/api/channels', { kind: 'webhook', url: `http://127.0.0.1:${receiver.address().port}/` });
  if (options.busy) await admin('PATCH', '/api/servers/app/alerts/thresholds', { cpuPercent: 100 });
  return messages;
}

/** As someone who was paged would: which server, and then what is wrong with it. */
async function ask({ tool }, trouble, alsoBroken) {
  const list = await tool('list_servers', {});
  const order = serverOrder(list);
  const serverName = order.find((name) => trouble.servers.includes(name));
  const diagnosis = await tool('diagnose_server', { serverName });
  note(`asked about ${trouble.name}`, `${list}\n\n${diagnosis}`);
  return {
    first: order[0],
    rightServer: [...trouble.servers, ...alsoBroken].includes(order[0]),
    leadsWithCause: trouble.cause.test(leadingFinding(diagnosis)),
    diagnosisLength: diagnosis.length,
  };
}

/** When each incident was first and last seen open. */
function watchIncidents({ tool }) {
  const incidents = new Map();
  setInterval(async () => {
    for (const id of openIncidents(await tool('list_incidents', { since: '1m' }))) {
      incidents.set(id, { id, firstSeenAt: Date.now(), ...incidents.get(id), lastSeenAt: Date.now() });
    }
  }, 5000);
  return incidents;
}

execFileSync('ip', ['link', 'set', 'lo', 'up']);
await withBackend({ serverNames: SERVERS }, async (backend) => {
  const random = randomSource(Math.imul(options.seed, 0x9e3779b1));
  const steps = plan(random);
  const messages = await receiveAlerts(backend);
  const stack = { ...(await startStack(backend.url)), random, traffic: startTraffic(randomSource(options.seed)) };
  const incidents = watchIncidents(backend);
  const results = [{ event: { name: 'warm-up' }, startedAt: Date.now() }];
  await sleep(options.warmup * 1000);

  for (const step of steps) {
    const fixes = [];
    for (const event of step) {
      const result = { event, startedAt: Date.now(), overlaps: event !== step[0] };
      results.push(result);
      console.error(`${new Date().toISOString()} ${event.name}`);
      note(`started ${event.name}`);
      const [fix] = await Promise.all([event.start(stack), sleep((event.cause ? options.hold : 30) * 1000)]);
      if (!event.cause) continue;
      fixes.push([fix, result]);
      Object.assign(result, await ask(backend, event, result.overlaps ? step[0].servers : []));
    }
    for (const [fix, result] of fixes) {
      await fix();
      result.fixedAt = Date.now();
      note(`fixed ${result.event.name}`);
    }
    await sleep(options.gap * 1000);
  }

  const isOpen = ({ lastSeenAt }) => Date.now() - lastSeenAt < 10_000;
  const deadline = Date.now() + ENDS_WITHIN_MS;
  while ([...incidents.values()].some(isOpen) && Date.now() < deadline) await sleep(1000);
  note('the end', await backend.tool('list_incidents', {}));
  printScores(results, messages, [...incidents.values()]);
});
process.exit();
