import { sql } from 'kysely';
import { ingestHeartbeat } from '../../../src/backend/ingest/heartbeat.js';
import { ingestLogs } from '../../../src/backend/ingest/logs.js';
import { ingestHealth, ingestMetrics } from '../../../src/backend/ingest/samples.js';
import type { BackendOptions } from '../../../src/backend/options.js';
import { findServer } from '../../../src/backend/store/servers.js';
import type { HealthCheck, Heartbeat, Level, MetricScope } from '../../../src/protocol/wire.js';
import { startTestBackend } from '../../support/backend.js';
import { connectTestClient } from '../../support/mcp.js';
import { GB, MINUTE } from '../../support/quantities.js';

export const END = Date.parse('2027-03-10T14:20:20Z');

export interface Line {
  level: Level;
  text: string;
}

/** What the server does at one moment. Null leaves a signal out. */
export interface Moment {
  /** Lines, each with how often it is logged in a minute. */
  logs?: [Line, number][];
  /** Logged once. */
  once?: Line[];
  cpu?: number;
  memory?: number | null;
  disk?: number;
  health?: Partial<HealthCheck> | null;
  heartbeat?: Partial<Heartbeat> | null;
  silent?: boolean;
}

interface Script extends Partial<BackendOptions> {
  /** How many minutes before the end the forwarder starts. */
  minutes?: number;
  scope?: MetricScope;
  clockSkewMs?: number;
  /** Of the logs alone. */
  zoneSkewMs?: number;
  seed?: number;
}

export const info = (text: string): Line => ({ level: 'INFO', text });
export const warn = (text: string): Line => ({ level: 'WARN', text });
export const error = (text: string): Line => ({ level: 'ERROR', text });

export function exception(text: string, cause: string, frame: string): Line {
  return error(`${text}
org.springframework.web.util.NestedServletException: Request processing failed
\tat org.springframework.web.servlet.FrameworkServlet.processRequest(FrameworkServlet.java:1014)
Caused by: ${cause}
\tat ${frame}
\tat org.apache.catalina.core.StandardWrapperValve.invoke(StandardWrapperValve.java:197)`);
}

export const REQUEST = info('GET /products 200');
export const OLD_ERROR = exception(
  'Could not send a newsletter',
  'java.net.SocketException: Broken pipe',
  'com.shop.mail.Newsletter.send(Newsletter.java:52)',
);
export const NEW_ERROR = exception(
  'Checkout failed',
  'java.lang.NullPointerException: coupon is null',
  'com.shop.order.CouponService.apply(CouponService.java:88)',
);
export const BACKGROUND: [Line, number][] = [
  [REQUEST, 20],
  [OLD_ERROR, 3],
  [warn('Cache miss ratio is high'), 1],
];
export const REFUSED = { status: 'DOWN', httpStatus: 0, latencyMs: 1, message: 'connection refused' } as const;

/**
 * Plays a server's past through the backend's own ingest code on an injected clock, and connects the real MCP client.
 * `script` gets the minutes left until the end. The last 70 minutes pass in half minutes, and those before in tens.
 */
export async function stage(script: (ago: number, random: () => number) => Moment, settings: Script = {}) {
  const { minutes = 180, scope = 'host', clockSkewMs = 0, zoneSkewMs = 0, seed = 1, ...options } = settings;
  const clock = { now: END - minutes * MINUTE };
  const backend = await startTestBackend({ ...options, now: () => clock.now });
  const { store } = backend.context;
  if (store.dialect === 'sqlite') await sql`pragma synchronous = off`.execute(store.db);
  const server = await backend.register('shop-api');
  const serverId = (await findServer(store, 'shop-api'))?.id as number;
  const random = seededRandom(seed);
  let knownSkewMs = 0;

  for (let ago = minutes, step = 0; ago >= 0; step = ago >= 80 ? 10 : 0.5, ago -= step) {
    clock.now = END - ago * MINUTE;
    const moment = script(ago, random);
    if (moment.silent) continue;
    const ts = clock.now + clockSkewMs;
    const request = (body: unknown) => ({ serverId, receivedAt: clock.now, clockSkewMs: knownSkewMs, body });
    if (moment.heartbeat !== null) {
      const usual = { version: '0.1.0', startedAt: END - minutes * MINUTE, files: 1, lagBytes: 0, spoolBytes: 0 };
      await ingestHeartbeat(store, request({ ts, ...usual, losses: [], problems: [], ...moment.heartbeat }));
      knownSkewMs = clockSkewMs;
    }
    const dated = (moment.logs ?? BACKGROUND).flatMap(([line, perMinute]) =>
      arrivals(perMinute, step, random).map((before) => toEvent(line, ts + zoneSkewMs - before)),
    );
    await ingestLogs(store, request([...dated, ...(moment.once ?? []).map((line) => toEvent(line, ts + zoneSkewMs))]));
    if (moment.memory !== null) {
      const { cpu = 15 + 10 * random(), memory = 40 + 2 * random(), disk = 55 } = moment;
      const disks = [{ mount: '/var', usedBytes: disk * GB, totalBytes: 100 * GB }];
      const data = { scope, cpuUsage: cpu / 100, memoryUsed: (memory / 25) * GB, memoryMax: 4 * GB, disks };
      await ingestMetrics(store, request({ ts, data }));
    }
    if (moment.health !== null) {
      const usual = { status: 'UP', httpStatus: 200, latencyMs: Math.round(8 + 10 * random()), intervalMs: 30_000 };
      await ingestHealth(store, request({ ts, ...usual, ...moment.health }));
    }
  }

  const mcp = await connectTestClient(backend.url, await backend.readToken());
  const tool = (name: string, args = {}) => mcp.text(name, { serverName: 'shop-api', ...args });
  const diagnose = async (args = {}) => {
    const text = await tool('diagnose_server', args);
    return { text, verdict: /^Verdict: (\w+)/m.exec(text)?.[1], findings: findingsOf(text) };
  };
  return { backend, server, serverId, clock, tool, diagnose, ...(await diagnose()) };
}

function findingsOf(text: string) {
  const section = /^## Findings.*?\n(.*?)\n\n## /ms.exec(text)?.[1];
  return section?.split(/^(?=\d+\. \[)/m) ?? [];
}

function toEvent({ level, text }: Line, ts: number) {
  return { ts, level, message: `${new Date(ts).toISOString()} ${level} 7 --- [exec-1] c.s.App : ${text}` };
}

/** Milliseconds before the end of a step, at random, as real errors come. */
function arrivals(perMinute: number, minutes: number, random: () => number) {
  const times: number[] = [];
  const gap = () => -Math.log(1 - random()) / perMinute;
  for (let at = gap(); at < minutes; at += gap()) times.push(Math.round(at * MINUTE));
  return times.reverse();
}

function seededRandom(seed: number) {
  let state = seed * 7919 + 104_729;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
