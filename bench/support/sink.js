import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { FIRST_TIME, SECRET, STEP_MS } from './workloads.js';

/** A loopback server that counts the events posted to any path that ends in /logs, and checks each of them. */
export async function startSink(expected) {
  const seen = new Uint8Array(expected.events);
  const tally = { events: 0, errors: 0, frames: 0, repeated: 0, strays: 0, unmasked: 0, wrongTime: 0 };
  let finish;
  const complete = new Promise((resolve) => {
    finish = resolve;
  });

  function count({ ts, level, message, stack = '' }) {
    const text = message + stack;
    const index = Number(/orders?[ /](\d+)/.exec(text)?.[1]);
    if (!(index < seen.length)) return tally.strays++;
    if (seen[index]++) return tally.repeated++;
    tally.events++;
    if (text.includes(SECRET)) tally.unmasked++;
    // An access log has whole seconds.
    if (!(Math.abs(Number(ts) - (FIRST_TIME + index * STEP_MS)) < 1000)) tally.wrongTime++;
    if (level === 'ERROR') tally.errors++;
    if (level === 'ERROR') tally.frames += text.match(/\.java:\d+\)/g)?.length ?? 0;
  }

  const server = createServer(async (request, response) => {
    const body = await buffer(request).catch(() => undefined);
    response.end('{}');
    if (body && request.url.endsWith('/logs')) JSON.parse(body).forEach(count);
    if (tally.events === expected.events) finish();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');

  return {
    port: server.address().port,
    complete,
    received: () => tally.events,
    /** Each way in which what arrived differs from what was written. */
    faults: () =>
      Object.entries(tally)
        .filter(([name, value]) => value !== (expected[name] ?? 0))
        .map(([name, value]) => `${name} ${value}, expected ${expected[name] ?? 0}`),
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}
