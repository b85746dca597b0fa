import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import type { Notice } from '../../../src/backend/alerts/notice.js';
import { raiseAlerts } from '../../../src/backend/alerts/policy.js';
import type { Diagnosis, Finding } from '../../../src/backend/diagnosis/types.js';
import { judgeDueServers } from '../../../src/backend/incidents/judge.js';
import { ingestHeartbeat } from '../../../src/backend/ingest/heartbeat.js';
import { ingestLogs } from '../../../src/backend/ingest/logs.js';
import { ingestHealth, ingestMetrics } from '../../../src/backend/ingest/samples.js';
import type { BackendOptions } from '../../../src/backend/options.js';
import { findServer } from '../../../src/backend/store/servers.js';
import type {
  HealthCheck,
  Heartbeat,
  Level,
  LifecycleFact,
  MetricSample,
  MetricScope,
} from '../../../src/protocol/wire.js';
import { startTestBackend } from '../../support/backend.js';
import { webhookUrl } from '../../support/discord.js';
import { connectTestClient } from '../../support/mcp.js';
import { GB, MINUTE } from '../../support/quantities.js';

export const END = Date.parse('2027-03-10T14:20:20Z');

export interface Line {
  level: Level;
  text: string;
  source?: string;
  lifecycle?: LifecycleFact;
  /** The text is the whole line, with no Spring Boot header before it. */
  bare?: boolean;
  /** Added to its time. */
  shiftMs?: number;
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
  sample?: Partial<MetricSample['data']>;
  health?: Partial<HealthCheck> | Partial<HealthCheck>[] | null;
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
  /** The length of a step in the last 70 minutes. */
  stepSeconds?: number;
  /** Send and judge every step, even where nothing changes. */
  everyStep?: boolean;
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

export type Play = (ago: number, random: () => number) => Moment;

/** A backend on a clock that only the test moves. `round` runs the detectors and the alerts, and collects the notices. */
export async function startWorld(start: number, options: Partial<BackendOptions> = {}) {
  const clock = { now: start };
  const backend = await startTestBackend({ ...options, now: () => clock.now });
  await backend.alerts.stop();
  const { context } = backend;
  const { store } = context;
  if (store.dialect === 'sqlite') await sql`pragma synchronous = off`.execute(store.db);
  const notices: (Notice & { at: number })[] = [];
  const get = async (path: string) => (await backend.api('GET', path)).body;
  const query = (args: object) => new URLSearchParams(Object.entries(args).map(([key, value]) => [key, String(value)]));

  return {
    clock,
    backend,
    notices,
    /** The notices that would make a phone ring. */
    pages: () => notices.filter(({ phase, quiet }) => phase !== 'recovery' && !quiet),
    async round() {
      await judgeDueServers(context);
      for (const notice of await raiseAlerts(context, 0)) notices.push({ ...notice, at: clock.now });
    },
    fleet: () => get('/api/overview'),
    /** Its functions call the backend's ingest code directly, which is many times faster than HTTP. */
    async add(name = 'shop-api') {
      const client = await backend.register(name);
      const serverId = (await findServer(store, name))?.id as number;
      const webhook = { webhook: webhookUrl(), webhookIgnored: 0 as const };
      let clockSkewMs: number | undefined;
      const request = (body: unknown) => ({ serverId, receivedAt: clock.now, clockSkewMs, webhook, body });
      const usual = {
        version: '0.1.0',
        startedAt: start,
        files: 1,
        lagBytes: 0,
        spoolBytes: 0,
        losses: [],
        problems: [],
      };
      return {
        client,
        serverId,
        async heartbeat(heartbeat: Partial<Heartbeat> = {}) {
          await ingestHeartbeat(store, request({ ts: clock.now, ...usual, ...heartbeat }));
          clockSkewMs = (heartbeat.ts ?? clock.now) - clock.now;
        },
        logs: (events: unknown[]) => ingestLogs(store, request(events)),
        metrics: (ts: number, data: object) => ingestMetrics(store, request({ ts, data })),
        health: (check: Partial<HealthCheck>) =>
          ingestHealth(store, request({ status: 'UP', httpStatus: 200, latencyMs: 9, ...check })),
        diagnosis: async (range = {}): Promise<Diagnosis> =>
          (await get(`/api/servers/${name}/overview?${query(range)}`)).diagnosis,
        incidents: async (range: object = { since: '30d' }): Promise<Finding[]> =>
          (await get(`/api/servers/${name}/incidents?${query(range)}`)).incidents,
      };
    },
  };
}

export type World = Awaited<ReturnType<typeof startWorld>>;
export type Actor = Awaited<ReturnType<World['add']>>;

/**
 * Plays several servers' past. A play gets the minutes left until the end. The last 70 minutes pass in half minutes, and
 * those before in tens, with a round after each step. To save time, a steady stretch is sent at most once a minute and
 * judged only every few steps, as in a large fleet.
 */
export async function stageFleet<Name extends string>(plays: Record<Name, Play>, settings: Script = {}) {
  const {
    minutes = 180,
    scope = 'host',
    clockSkewMs = 0,
    zoneSkewMs = 0,
    seed = 1,
    stepSeconds = 30,
    everyStep = false,
    ...options
  } = settings;
  const world = await startWorld(END - minutes * MINUTE, options);
  const servers = {} as Record<Name, Actor>;
  for (const name of Object.keys(plays) as Name[]) servers[name] = await world.add(name);
  const random = seededRandom(seed);

  async function act(server: Actor, moment: Moment, step: number) {
    if (moment.silent) return;
    const ts = world.clock.now + clockSkewMs;
    if (moment.heartbeat !== null) await server.heartbeat({ ts, ...moment.heartbeat });
    const dated = (moment.logs ?? BACKGROUND).flatMap(([line, perMinute]) =>
      arrivals(perMinute, step, random).map((before) => toEvent(line, ts + zoneSkewMs - before)),
    );
    await server.logs([...dated, ...(moment.once ?? []).map((line) => toEvent(line, ts + zoneSkewMs))]);
    if (moment.memory !== null) {
      const { cpu = 15 + 10 * random(), memory = 40 + 2 * random(), disk = 55 } = moment;
      const disks = [{ mount: '/var', usedBytes: disk * GB, totalBytes: 100 * GB }];
      await server.metrics(ts, {
        scope,
        cpuUsage: cpu / 100,
        memoryUsed: (memory / 25) * GB,
        memoryMax: 4 * GB,
        disks,
        ...moment.sample,
      });
    }
    for (const check of moment.health === null ? [] : [moment.health ?? {}].flat()) {
      await server.health({ ts, latencyMs: Math.round(8 + 10 * random()), intervalMs: stepSeconds * 1000, ...check });
    }
  }

  const names = Object.keys(plays) as Name[];
  const steps: number[] = [];
  for (let left = minutes * 60; left >= 0; left -= left >= 4800 ? 600 : stepSeconds) steps.push(left);
  const preview = seededRandom(seed);
  const script = steps.map((left) => names.map((name) => plays[name](left / 60, preview)));
  const changes = steps.filter(
    (_, index) =>
      everyStep ||
      script[index].some(({ once }) => once?.length) ||
      !isDeepStrictEqual(script[index], script[Math.max(0, index - 1)]),
  );

  let sentAt = minutes * 60;
  for (const left of steps) {
    // Away from both ends, and from 30 s before a change to 3 minutes after it.
    const isSteady =
      left > 60 && left < steps[0] - 60 && !changes.some((change) => left <= change + 30 && left >= change - 180);
    if (isSteady && left % 60 !== 0) continue;
    world.clock.now = END - left * 1000;
    for (const name of names) await act(servers[name], plays[name](left / 60, random), (sentAt - left) / 60);
    sentAt = left;
    if (!isSteady || left % (left < 4800 ? 300 : 1800) === 0) await world.round();
  }
  return { ...world, servers };
}

/** The same for the one server shop-api, with the real MCP client and its default diagnosis. */
export async function stage(play: Play, settings: Script = {}) {
  const { servers, ...world } = await stageFleet({ 'shop-api': play }, settings);
  const shop = servers['shop-api'];
  const mcp = await connectTestClient(world.backend.url, await world.backend.readToken());
  const tool = (name: string, args = {}) => mcp.text(name, { serverName: 'shop-api', ...args });
  const diagnose = async (args = {}) => {
    const text = await tool('diagnose_server', args);
    return { text, verdict: /^Verdict: (\w+)/m.exec(text)?.[1], findings: findingsOf(text), earlier: earlierOf(text) };
  };
  return { ...world, shop, server: shop.client, serverId: shop.serverId, mcp, tool, diagnose, ...(await diagnose()) };
}

function earlierOf(text: string) {
  return /^## Earlier.*?\n(.*?)\n\n## /ms.exec(text)?.[1]?.split(/^(?=- \[)/m) ?? [];
}

function findingsOf(text: string) {
  const section = /^## Findings.*?\n(.*?)\n\n## /ms.exec(text)?.[1];
  return section?.split(/^(?=\d+\. \[)/m) ?? [];
}

export function toEvent({ level, text, source, lifecycle, bare, shiftMs = 0 }: Line, time: number) {
  const ts = time + shiftMs;
  const message = bare ? text : `${new Date(ts).toISOString()} ${level} 7 --- [exec-1] c.s.App : ${text}`;
  return { ts, level, message, source, lifecycle };
}

/** Milliseconds before the end of a step, at random, as real errors come. */
export function arrivals(perMinute: number, minutes: number, random: () => number) {
  const times: number[] = [];
  const gap = () => -Math.log(1 - random()) / perMinute;
  for (let at = gap(); at < minutes; at += gap()) times.push(Math.round(at * MINUTE));
  return times.reverse();
}

export function seededRandom(seed: number) {
  let state = seed * 7919 + 104_729;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state / 2_147_483_647;
  };
}
