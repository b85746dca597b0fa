// VICTORIA_LOGS=/path/to/victoria-logs npm run bench:store -- [--events 3000000] [--shape large|fleet] [--servers 50]
//   [--batch 100] [--rate 100] [--seed N] [--postgres URL]
// Both sides get the same events at the same time, and then answer the same questions in turn, over HTTP.
// `large` is one server's backlog. `fleet` is `servers` that each send `batch` events at a time. The default is both.
// The events are dated as if each server logged `rate` a second, and sent as fast as they are taken.
// With --postgres, CPU and memory leave out the database's own processes.
import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { withBackend } from './support/backend-process.js';
import { eventIds } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { shopLog } from './support/shop-logs.js';
import { median, millisecondsOf, rounded } from './support/statistics.js';
import { withVictoriaLogs } from './support/victoria-logs.js';

const defaults = {
  events: 3_000_000,
  shape: '',
  servers: 50,
  batch: 100,
  rate: 100,
  seed: randomInt(2 ** 31),
  postgres: '',
};
const { events, shape, servers, batch, rate, seed, postgres } = readOptions(defaults);

/** `large` is about the 768 KB that our forwarder sends at a time. */
const SHAPES = { large: { servers: 1, batch: 2600, senders: 2 }, fleet: { servers, batch, senders: 16 } };
const SOURCE = '/var/log/shop/app.log';
const QUESTIONS = 21;
const PAGE = 50;

const ours = (backend) => ({
  ...backend,
  name: 'Server Doctor',
  async send(server, batch) {
    const sent = batch.map(({ ts, level, message, eventId }) => ({ ts, level, message, eventId, source: SOURCE }));
    const { acceptedCount } = JSON.parse(await backend.post(server, 'logs', JSON.stringify(sent)));
    if (acceptedCount !== batch.length) throw new Error(`Stored ${acceptedCount} of ${batch.length} events.`);
  },
  async find({ word, part }) {
    const url = `${backend.url}/api/logs?${new URLSearchParams({ q: word ?? part, since: '7d', limit: PAGE })}`;
    const reply = await request(url, { headers: { authorization: `Bearer ${backend.adminToken}` } });
    return (await reply.body.json()).events.map(({ message }) => message);
  },
});

const theirs = (victoria) => ({
  ...victoria,
  name: 'VictoriaLogs',
  send(server, batch) {
    const lines = batch.map(({ ts, level, message }) =>
      JSON.stringify({ _time: ts, _msg: message, level, server, source: SOURCE }),
    );
    return victoria.call('/insert/jsonline?_stream_fields=server,source', lines.join('\n'));
  },
  flush: () => victoria.call('/internal/force_flush'),
  /** Its fastest form of each question. With a limit, it gives the newest. */
  async find({ word, part }) {
    const query = `_time:7d ${word ? `"${word}"` : `*${part}*`}`;
    const text = await victoria.call(`/select/logsql/query?${new URLSearchParams({ query, limit: PAGE })}`);
    return text.split('\n').flatMap((line) => (line ? JSON.parse(line)._msg : []));
  },
});

/** Returns the size of the text, and some request ids from all over it. */
async function sendAll(sides, { names, batch, senders }) {
  const streams = names.map((name, index) => ({ name, next: shopLog(seed + index * 7919), idOf: eventIds() }));
  const stepMs = 1000 / (rate * names.length);
  const start = Date.now() - events * stepMs;
  const requestIds = [];
  let [made, batches, textBytes] = [0, 0, 0];
  const sender = async () => {
    while (made < events) {
      const { name, next, idOf } = streams[batches++ % streams.length];
      const part = Array.from({ length: Math.min(batch, events - made) }, () => {
        const event = next(Math.floor(start + made * stepMs));
        const bytes = Buffer.byteLength(event.message) + 1;
        event.eventId = idOf(bytes);
        textBytes += bytes;
        if (made++ >= ((requestIds.length + 0.5) * events) / (2 * QUESTIONS)) requestIds.push(event.requestId);
        return event;
      });
      await Promise.all(sides.map((side) => side.send(name, part)));
    }
  };
  await Promise.all(Array.from({ length: senders }, sender));
  return { textBytes, requestIds };
}

/** Sealing and merging go on after the last answer, and count as part of ingest. */
async function settle(sides) {
  await Promise.all(sides.map((side) => side.flush?.()));
  await sleep(11_000);
  for (let busy = true; busy; ) {
    const before = sides.map((side) => side.cpuSeconds());
    await sleep(2000);
    busy = sides.some((side, index) => side.cpuSeconds() - before[index] > 0.1);
  }
}

/** Each side's median time. Every answer is checked, and the sides must find as many. */
async function ask(sides, questions, isFound) {
  const times = sides.map(() => []);
  for (const question of questions) {
    const counts = new Set();
    for (const [index, side] of sides.entries()) {
      let found;
      times[index].push(await millisecondsOf(async () => (found = await side.find(question))));
      const text = question.word ?? question.part;
      if (found.length > 0 !== isFound || !found.every((message) => message.includes(text))) {
        throw new Error(`${side.name} answered wrongly for ${text}.`);
      }
      counts.add(found.length);
    }
    if (counts.size > 1) throw new Error(`The sides disagree about ${JSON.stringify(question)}.`);
  }
  return times.map(median);
}

async function compare(sides, traffic) {
  const cpuBefore = sides.map((side) => side.cpuSeconds());
  const { textBytes, requestIds } = await sendAll(sides, traffic);
  await settle(sides);
  const rates = sides.map((side, index) => events / (side.cpuSeconds() - cpuBefore[index]));

  const some = (make) => Array.from({ length: QUESTIONS }, (_, index) => make(index));
  const byId = some((n) => ({ word: requestIds[2 * n] }));
  const nowhere = some((n) => ({ word: `${['outofstock', 'deadlock', 'segfault'][n % 3]}${n > 2 ? n : ''}` }));
  const common = some((n) => ({ word: ['checkout', 'warehouse', 'basket'][n % 3] }));
  const byPart = some((n) => ({ part: requestIds[2 * n + 1].slice(-10, -2) }));
  const ms = (time) => `${rounded(time)} ms`;
  const searches = [
    ['One request id', await ask(sides, byId, true), ms, 1, 0.5],
    ['A word that is nowhere', await ask(sides, nowhere, false), ms, 2, 1],
    [`The newest ${PAGE} of a common word`, await ask(sides, common, true), ms, 2, 1],
    ['Part of an id (8 characters)', await ask(sides, byPart, true), ms, 0.1, 0.02],
  ];
  const memory = sides.map((side) => side.peakMegabytes());
  const disk = await Promise.all(sides.map(async (side) => (await side.stopAndMeasureDisk()) / textBytes));
  printTable(sides, [
    ["Disk, over the text's size", disk, (share) => share.toFixed(3), 1.3, 1],
    ...searches,
    ['Events per CPU-second', rates, (rate) => Math.round(rate).toLocaleString('en'), 0.65, 1, 'at least'],
    ['Peak memory', memory, (size) => `${size} MB`],
  ]);
}

function printTable(sides, rows) {
  const print = ([first, ...cells]) => console.log(first.padEnd(34), ...cells.map((cell) => cell.padStart(20)));
  print(['', ...sides.map(({ name }) => name), ...(sides.length > 1 ? ['Ours / theirs', 'Must reach', 'Goal'] : [])]);
  for (const [name, values, format, must, goal, bound = 'at most'] of rows) {
    const ratio = values[0] / values[1];
    const judge = (limit) =>
      `${bound} ${limit}: ${(bound === 'at most' ? ratio <= limit : ratio >= limit) ? 'yes' : 'NO'}`;
    print([name, ...values.map(format), ...(must && ratio ? [ratio.toPrecision(2), judge(must), judge(goal)] : [])]);
  }
}

const program = process.env.VICTORIA_LOGS;
if (shape && !SHAPES[shape]) throw new Error('--shape must be large or fleet.');
if (!program) console.log('To compare with VictoriaLogs, set VICTORIA_LOGS to its executable.');
for (const { servers, ...traffic } of shape ? [SHAPES[shape]] : Object.values(SHAPES)) {
  const names = Array.from({ length: servers }, (_, index) => `server-${index}`);
  const store = postgres ? 'PostgreSQL' : 'SQLite';
  console.log(
    `\n${events.toLocaleString('en')} events from ${servers} in batches of ${traffic.batch}, seed ${seed}, on ${store}`,
  );
  await withBackend({ serverNames: names, postgresUrl: postgres }, (backend) => {
    const run = (...others) => compare([ours(backend), ...others], { names, ...traffic });
    return program ? withVictoriaLogs(program, (victoria) => run(theirs(victoria))) : run();
  });
}
