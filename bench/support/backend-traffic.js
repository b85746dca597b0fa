// What a forwarder would post, made from the forwarder benchmark's Spring Boot log.
import { randomBytes, randomUUID } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { generate, WORKLOADS } from './workloads.js';

const PARTS = ['Cart', 'Coupon', 'Invoice', 'Refund', 'Stock'];
const STEPS = ['Audit', 'Export', 'Import', 'Lookup', 'Sync'];

/** Records as `{level, json}`, with secrets unmasked. Warnings and errors are spread over a few hundred groups. */
export function makeRecords({ seed, events, errors }) {
  const folder = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  generate({ ...WORKLOADS.spring, errors }, folder, { seed, events });
  const log = readFileSync(join(folder, 'app-0.log'), 'utf8');
  rmSync(folder, { recursive: true });
  return log.split(/\n(?=\d{4}-)/).map((record, index) => {
    const level = record.slice(25, 30).trim();
    const name = PARTS[index % 5] + STEPS[Math.floor(index / 5) % 5];
    const message = level === 'INFO' ? record : record.replace(' : ', ` : ${name} `).replaceAll('PaymentService', name);
    return { level, json: Buffer.from(JSON.stringify(message)).toString('latin1') };
  });
}

/** Returns a function that makes the id of a file's next record, given its length in bytes. */
export function eventIds() {
  const streamId = randomBytes(9).toString('base64url');
  let offset = 0;
  return (length) => {
    const digits = length.toString(16);
    const id = `${streamId}-${offset.toString(16).padStart(12, '0')}-${digits.length % 2 ? 0 : ''}${digits}`;
    offset += length;
    return id;
  };
}

/** Returns a function that makes the next request body of a stream, going round `records`. */
export function logStream(records, start = 0) {
  const idOf = eventIds();
  let index = start;
  return ({ maxEvents, maxBytes = Infinity, timeOf = Date.now }) => {
    const events = [];
    for (let size = 0; events.length < maxEvents && size < maxBytes; index++) {
      const { level, json } = records[index % records.length];
      const eventId = idOf(json.length);
      events.push(
        `{"ts":${timeOf()},"level":"${level}","message":${json},"eventId":"${eventId}","source":"/var/log/shop/app.log"}`,
      );
      size += events.at(-1).length;
    }
    return { count: events.length, body: Buffer.from(`[${events.join()}]`, 'latin1') };
  };
}

export const SAMPLES = {
  metrics: (ts) => ({
    ts,
    eventId: randomUUID(),
    data: {
      scope: 'host',
      cpuUsage: 0.2 + 0.1 * Math.sin(ts / 1e6),
      memoryUsed: 2e9,
      memoryMax: 8e9,
      memoryPercent: 25,
      disks: [{ mount: '/', usedBytes: 2e10, totalBytes: 8e10 }],
    },
  }),
  health: (ts) => ({
    ts,
    eventId: randomUUID(),
    name: 'app',
    status: 'UP',
    latencyMs: 4,
    httpStatus: 200,
    message: '',
  }),
  heartbeat: (ts) => ({
    ts,
    version: '0',
    startedAt: 0,
    files: 1,
    lagBytes: 0,
    spoolBytes: 0,
    losses: [],
    problems: [],
  }),
};
