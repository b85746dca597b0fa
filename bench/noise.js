// npm run bench:noise -- [--servers 10] [--days 30] [--seed N]
// Counts the alerts of servers that are healthy but noisy, on an injected clock. Time passes in steps of 10 s while
// something happens, and of 15 min in between.
import { randomInt } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sql } from 'kysely';
import { raiseAlerts } from '../dist/backend/alerts/policy.js';
import { startBackend } from '../dist/backend/backend.js';
import { judgeDueServers } from '../dist/backend/incidents/judge.js';
import { DEFAULT_THRESHOLDS } from '../dist/backend/incidents/thresholds.js';
import { ingestLogs } from '../dist/backend/ingest/logs.js';
import { ingestHealth } from '../dist/backend/ingest/samples.js';
import { registerServer } from '../dist/backend/registration.js';
import { saveThresholds } from '../dist/backend/store/alerts/settings.js';
import { readOptions } from './support/options.js';

const { servers, days, seed } = readOptions({ servers: 10, days: 30, seed: randomInt(2 ** 31) });
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const START = Date.UTC(2027, 0, 4, 10);
const END = START + days * DAY;
const CALM_STEP = 15 * MINUTE;

let state = (seed % 2_147_483_646) + 1;
function random() {
  state = (state * 48_271) % 2_147_483_647;
  return state / 2_147_483_647;
}
const between = (least, most) => least + random() * (most - least);
const word = () => Array.from({ length: 7 }, () => String.fromCharCode(97 + random() * 26)).join('');

function* randomTimes(perDay) {
  const pause = () => (-Math.log(random()) * DAY) / perDay;
  for (let at = START + pause(); at < END; at += pause()) yield at;
}

function makeServer() {
  const events = [];
  const restarts = [];
  const log = (at, level, message, source = 'app.log') => events.push({ ts: Math.round(at), level, message, source });
  const trace = (name) =>
    `Request failed\njava.lang.IllegalStateException: ${name} is missing\n\tat com.shop.${name}.Job.run(Job.java:7)`;
  for (const at of randomTimes(300)) log(at, 'INFO', 'Cache refreshed');
  // A known error that follows the day's traffic, and one that comes every day or two.
  for (const at of randomTimes(between(200, 3000))) {
    if (random() < 0.55 + 0.45 * Math.sin((2 * Math.PI * at) / DAY)) log(at, 'ERROR', trace('mail'));
  }
  const background = events.length;
  for (const at of randomTimes(0.7)) log(at, 'ERROR', 'Webhook signature is wrong');
  for (const at of randomTimes(between(0.5, 3))) {
    const message = random() < 0.5 ? trace(word()) : `Could not ${word()} the ${word()}`;
    for (let retry = Math.floor(random() ** 3 * 3); retry >= 0; retry--) log(at + retry * 2 * SECOND, 'ERROR', message);
  }
  const [jobAt, rows] = [between(14, 19) * HOUR, between(10, 60)];
  for (let night = START + jobAt; night < END; night += DAY) {
    const at = night + between(0, 3) * MINUTE;
    for (let row = rows * between(0.7, 1.3); row > 0; row--)
      log(at + random() * MINUTE, 'ERROR', 'Feed import rejected a row');
  }
  for (const at of randomTimes(1)) {
    const until = at + between(3, 60) * SECOND;
    restarts.push({ at, until });
    log(at, 'INFO', 'Commencing graceful shutdown. Waiting for active requests to complete');
    log(until, 'INFO', 'Started ShopApplication in 9.1 seconds');
    for (let time = at + SECOND; time < until; time += between(1, 5) * SECOND) {
      log(
        time,
        'ERROR',
        '[error] 7#7: *1 connect() failed (111: Connection refused) while connecting to upstream',
        'error.log',
      );
    }
  }
  for (const at of randomTimes(2)) {
    for (let path = 0; path < 60; path++) {
      log(
        at + path * 300,
        'ERROR',
        `[error] 7#7: *1 open() "/srv/${word()}.php" failed (2: No such file or directory)`,
        'error.log',
      );
    }
  }
  const steps = new Set();
  for (let at = START; at < END; at += CALM_STEP) steps.add(at);
  for (const { ts } of events.slice(background)) {
    for (const later of [10, 20, 30, 70, 250]) steps.add(ts - (ts % (10 * SECOND)) + later * SECOND);
  }
  return { events: events.sort((a, b) => a.ts - b.ts), restarts, steps: [...steps].sort((a, b) => a - b) };
}

async function play({ events, restarts, steps }) {
  const dataDir = mkdtempSync(join(tmpdir(), 'doctor-bench-'));
  let now = START;
  // The rounds are run here, and nothing posts.
  const backend = await startBackend({ port: 0, dataDir, discordApiUrl: 'http://127.0.0.1:0' }, { now: () => now });
  await backend.alerts.stop();
  const { context } = backend;
  await sql`pragma synchronous = off`.execute(context.store.db);
  await registerServer(context, 'shop');
  await saveThresholds(context.store.db, 1, { ...DEFAULT_THRESHOLDS, silenceSeconds: CALM_STEP / SECOND });
  const webhook = { webhook: 'https://discord.com/api/webhooks/1/benchmark', webhookIgnored: 0 };
  const notices = [];
  let sent = 0;
  for (now of steps) {
    const request = (body) => ({ serverId: 1, receivedAt: now, clockSkewMs: 0, webhook, body });
    const from = sent;
    while (events[sent]?.ts <= now) sent++;
    await ingestLogs(context.store, request(events.slice(from, sent)));
    const isUp = !restarts.some(({ at, until }) => now >= at && now < until);
    await ingestHealth(context.store, request({ ts: now, intervalMs: CALM_STEP, httpStatus: isUp ? 200 : 0 }));
    await judgeDueServers(context);
    notices.push(...(await raiseAlerts(context, 0)));
  }
  await backend.stop();
  rmSync(dataDir, { recursive: true });
  return notices;
}

console.log(`${servers} servers, ${days} days, seed ${seed}`);
const all = [];
for (let server = 1; server <= servers; server++) {
  const notices = await play(makeServer());
  all.push(...notices);
  for (const { phase, since, headline, evidence = [] } of notices) {
    console.log(`  ${server}: day ${((since - START) / DAY).toFixed(2)}, ${phase}: ${headline}: ${evidence[0]}`);
  }
}
const weekly = (count) => ((7 * count) / servers / days).toFixed(2);
const alerts = all.filter(({ phase }) => phase !== 'recovery').length;
console.log(`${weekly(alerts)} alerts a server a week (at most 1), and ${weekly(all.length - alerts)} recoveries`);
