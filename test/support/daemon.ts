import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import type { Heartbeat, LogEvent } from '../../src/protocol/wire.js';
import { startCli } from './cli.js';
import { serve } from './http.js';
import { text } from './rig.js';
import { scratchFolder } from './scratch.js';

/** A folder with an empty app.log and a forwarder.yml that points the real executable at a sink. */
export async function setUpDaemon(settings: object = {}) {
  const sink = { answer: 200 as number | 'hang' };
  const events = new Map<string | undefined, string>();
  const heartbeats: Heartbeat[] = [];
  const url = await serve(async (request, response) => {
    const body = await json(request).catch(() => undefined);
    if (sink.answer === 'hang' || !body) return;
    if (request.url?.endsWith('/heartbeat')) heartbeats.push(body as Heartbeat);
    else if (sink.answer === 200) for (const { eventId, message } of body as LogEvent[]) events.set(eventId, message);
    response.writeHead(sink.answer).end();
  });
  const config = {
    server: 'shop-api',
    backend: { url, token: '${TOKEN}' },
    stateDir: 'state',
    metrics: { enabled: false },
  };
  const folder = scratchFolder({
    'app.log': '',
    'forwarder.yml': JSON.stringify({ ...config, logs: [{ path: 'app.log' }], ...settings }),
  });
  const env = { TOKEN: 'a-token' };
  const launch = () => startCli([], { cwd: folder, env });
  return {
    folder,
    env,
    sink,
    heartbeats,
    launch,
    path: (name: string) => join(folder, name),
    stored: () => [...events.values()],
    append: (records: string[]) => appendFileSync(join(folder, 'app.log'), text(records)),
    /** Resolves after the first heartbeat, which follows the first look at the files. */
    async start() {
      const launchedAt = Date.now();
      const forwarder = launch();
      await expect.poll(() => heartbeats.some(({ startedAt }) => startedAt >= launchedAt)).toBe(true);
      return forwarder;
    },
  };
}
