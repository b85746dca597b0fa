import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import type { Heartbeat, LogEvent, MetricSample } from '../../src/protocol/wire.js';
import { runCli, startCli } from './cli.js';
import { serve } from './http.js';
import { scratchFolder } from './scratch.js';

/** The real executable with these settings, and a backend that keeps all it is sent. Like ours, it stores an id once. */
export async function setUpForwarder(settings: object, env: Record<string, string | undefined> = {}) {
  const stored = new Map<string | undefined, LogEvent>();
  const heartbeats: Heartbeat[] = [];
  const samples: MetricSample['data'][] = [];
  const sink = { status: 200, resent: 0 };
  const url = await serve(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    const route = body && sink.status === 200 ? request.url?.split('/').at(-1) : undefined;
    if (route === 'heartbeat') heartbeats.push(body as Heartbeat);
    if (route === 'metrics') samples.push((body as MetricSample).data);
    for (const event of route === 'logs' ? (body as LogEvent[]) : []) {
      if (stored.has(event.eventId)) sink.resent++;
      else stored.set(event.eventId, event);
    }
    response.writeHead(sink.status).end('{"acceptedCount":0}');
  });
  const config = {
    server: 'shop',
    backend: { url, token: 'a-token' },
    stateDir: 'state',
    metrics: { enabled: false },
    batch: { flushInterval: '50ms' },
    ...settings,
  };
  const options = { cwd: scratchFolder({ 'forwarder.yml': JSON.stringify(config) }), env };
  const events = (source?: string) => [...stored.values()].filter((event) => !source || event.source === source);
  const launch = () => startCli([], options);
  return {
    sink,
    stored,
    heartbeats,
    samples,
    launch,
    path: (name: string) => join(options.cwd, name),
    cli: (...args: string[]) => runCli(args, options),
    status: async () => JSON.parse((await runCli(['status', '--json'], options)).stdout),
    /** The events that are not lifecycle facts. */
    events: (source?: string) => events(source).filter(({ lifecycle }) => !lifecycle),
    messages: (source?: string) => events(source).flatMap(({ message, lifecycle }) => (lifecycle ? [] : message)),
    factEvents: (source?: string) => events(source).filter(({ lifecycle }) => lifecycle),
    facts: (source?: string) => events(source).flatMap(({ lifecycle }) => lifecycle ?? []),
    /** Resolves after the first heartbeat, which follows the first look at every input. */
    async start() {
      const launchedAt = Date.now();
      const daemon = launch();
      await expect
        .poll(() => heartbeats.some(({ startedAt }) => startedAt >= launchedAt) || daemon.output())
        .toBe(true);
      return daemon;
    },
  };
}

/** How `lines` differ from holding each of `expected` once. */
export function tally(lines: string[], expected: string[]) {
  const counts = new Map<string, number>();
  for (const line of expected) counts.set(line, (counts.get(line) ?? 0) - 1);
  for (const line of lines) counts.set(line, (counts.get(line) ?? 0) + 1);
  const total = (sign: number) => [...counts.values()].reduce((sum, count) => sum + Math.max(count * sign, 0), 0);
  return { lost: total(-1), repeated: total(1) };
}
