// npm run bench:rules -- [--events 20000] [--rounds 100] [--seed N] [--postgres URL]
// One backend takes the same logs by turns for a server with no rules and for one with 50.
// The turns are short, so that whatever else the machine does falls on both alike.
import { randomInt } from 'node:crypto';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { rounded } from './support/statistics.js';

const { events, rounds, seed, postgres } = readOptions({
  events: 20_000,
  rounds: 100,
  seed: randomInt(2 ** 31),
  postgres: undefined,
});

const BATCH_BYTES = 768 * 1024;

// Their words are the log's own, which makes the most near misses. The last three phrases and the last pattern do match.
const SUBJECTS = ['order', 'checkout', 'shipment', 'basket', 'warehouse', 'payment'];
const RULES = [
  ...SUBJECTS.flatMap((subject) =>
    ['cancelled', 'timed out', 'was refused', 'queue is full', 'retry limit'].map((what) => ({
      text: `${subject} ${what}`,
    })),
  ),
  ...['panic', 'OOM', 'deadlock', 'refund issued', 'backup finished'].map((text) => ({ text })),
  ...['did not answer', 'RefundSync', 'in 899 ms'].map((text) => ({ text, count: 3 })),
  ...SUBJECTS.map((subject) => ({ pattern: `${subject} \\d+ (?:failed|was lost) after \\d+ tries` })),
  { pattern: '(?i)connection (?:refused|reset)' },
  { pattern: '(?i)out of memory|heap space' },
  { pattern: 'status[= ]5\\d\\d\\b' },
  { pattern: 'refund of \\d{4,}' },
  { pattern: 'disk \\S+ is 9\\d% full' },
  { pattern: '\\w+Exception: .*gateway' },
];

/** CPU-seconds. */
async function ingest(backend, name, stream) {
  const before = backend.cpuSeconds();
  for (let sent = 0; sent < events; ) {
    const batch = stream({ maxEvents: events - sent, maxBytes: BATCH_BYTES });
    await backend.post(name, 'logs', batch.body);
    sent += batch.count;
  }
  return backend.cpuSeconds() - before;
}

console.log(`Seed ${seed}, on ${postgres ? 'PostgreSQL' : 'SQLite'}`);
const records = makeRecords({ seed, events: 100_000 });
await withBackend({ serverNames: ['plain', 'ruled'], postgresUrl: postgres }, async (backend) => {
  for (const [index, rule] of RULES.entries()) {
    const response = await fetch(`${backend.url}/api/rules`, {
      method: 'POST',
      headers: { authorization: `Bearer ${backend.adminToken}` },
      body: JSON.stringify({ name: `rule-${index}`, servers: ['ruled'], ...rule }),
    });
    if (!response.ok) throw new Error(await response.text());
  }
  const streams = { plain: logStream(records), ruled: logStream(records) };
  const seconds = { plain: 0, ruled: 0 };
  // The first rounds only warm up.
  for (let round = -4; round <= rounds; round++) {
    for (const name of round % 2 ? ['plain', 'ruled'] : ['ruled', 'plain']) {
      const used = await ingest(backend, name, streams[name]);
      if (round > 0) seconds[name] += used;
    }
  }
  const rate = (name) => `${Math.round((events * rounds) / seconds[name]).toLocaleString('en')} events per CPU-second`;
  console.log(`No rules   ${rate('plain')}`);
  console.log(`${RULES.length} rules   ${rate('ruled')}`);
  console.log(`Cost       ${rounded(100 * (seconds.ruled / seconds.plain - 1))}% more CPU; the target is at most 15%`);
});
