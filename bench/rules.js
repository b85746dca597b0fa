// npm run bench:rules -- [--events 200000] [--rounds 7] [--seed N] [--postgres URL]
// One backend takes the same logs by turns for a server with no rules and for one with 50.
import { randomInt } from 'node:crypto';
import { withBackend } from './support/backend-process.js';
import { logStream, makeRecords } from './support/backend-traffic.js';
import { readOptions } from './support/options.js';
import { median, rounded } from './support/statistics.js';

const { events, rounds, seed, postgres } = readOptions({
  events: 200_000,
  rounds: 7,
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
  const seconds = { plain: [], ruled: [] };
  // The first round only warms up.
  for (let round = 0; round <= rounds; round++) {
    for (const name of round % 2 ? ['plain', 'ruled'] : ['ruled', 'plain']) {
      const used = await ingest(backend, name, streams[name]);
      if (round > 0) seconds[name].push(used);
    }
  }
  const rate = (name) => `${Math.round(events / median(seconds[name])).toLocaleString('en')} events per CPU-second`;
  const costs = seconds.ruled.map((used, round) => 100 * (used / seconds.plain[round] - 1));
  console.log(`No rules   ${rate('plain')}`);
  console.log(`${RULES.length} rules   ${rate('ruled')}`);
  console.log(
    `Cost       ${rounded(median(costs))}% (${rounded(Math.min(...costs))} to ${rounded(Math.max(...costs))}); the target is at most 15%`,
  );
});
