import { once } from 'node:events';
import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { createServer } from 'node:http';
import { FIRST_TIME, SECRET, STEP_MS } from './workloads.js';

const TIME_KEY = Buffer.from('"ts":');

/** Each way in which the events of `bodies` differ from those that were written. */
function faultsIn(bodies, expected) {
  const seen = new Uint8Array(expected.events);
  const tally = { events: 0, errors: 0, frames: 0, repeated: 0, strays: 0, unmasked: 0, wrongTime: 0 };
  function count(event) {
    const { ts, level, message, stack = '' } = event;
    if (JSON.stringify(event).includes(SECRET)) tally.unmasked++;
    if (level === 'ERROR') tally.errors++;
    if (!expected.numbered) return tally.events++;
    const text = message + stack;
    const index = Number(/orders?[ /](\d+)/.exec(text)?.[1]);
    if (!(index < seen.length)) return tally.strays++;
    if (seen[index]++) return tally.repeated++;
    tally.events++;
    // An access log has whole seconds.
    if (!(Math.abs(Number(ts) - (FIRST_TIME + index * STEP_MS)) < 1000)) tally.wrongTime++;
    if (level === 'ERROR') tally.frames += text.match(/\.java:\d+\)/g)?.length ?? 0;
  }
  for (const body of bodies) JSON.parse(body).forEach(count);
  return Object.entries(tally)
    .filter(([name, value]) => value !== (expected[name] ?? 0))
    .map(([name, value]) => `${name} ${value}, expected ${expected[name] ?? 0}`);
}

/**
 * A loopback server that counts the events posted to any path that ends in /logs. It keeps the bodies in the file at
 * `path` and checks them afterwards, so that checking takes nothing from the side being measured.
 */
export async function startSink(expected, path) {
  const file = openSync(path, 'w+');
  const lengths = [];
  let received = 0;
  let lastRequestAt = 0;
  let finish;
  const complete = new Promise((resolve) => {
    finish = resolve;
  });

  const server = createServer((request, response) => {
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      response.end('{}');
      lastRequestAt = performance.now();
      if (!request.url.endsWith('/logs')) return;
      const body = Buffer.concat(chunks);
      lengths.push(writeSync(file, body));
      for (let at = body.indexOf(TIME_KEY); at >= 0; at = body.indexOf(TIME_KEY, at + 1)) received++;
      if (received >= expected.events) finish();
    });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  function* bodies() {
    let position = 0;
    for (const length of lengths) {
      const body = Buffer.allocUnsafe(length);
      position += readSync(file, body, 0, length, position);
      yield body;
    }
  }

  return {
    port: server.address().port,
    complete,
    received: () => received,
    lastRequestAt: () => lastRequestAt,
    faults: () => faultsIn(bodies(), expected),
    close() {
      server.closeAllConnections();
      server.close(() => closeSync(file));
    },
  };
}
