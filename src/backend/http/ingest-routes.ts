import type { HttpBindings } from '@hono/node-server';
import { type Context, Hono } from 'hono';
import { formatCount, plural } from '../../common/format.js';
import { MINUTE_MS } from '../../common/time.js';
import { DISCORD_WEBHOOK_FORM, parseDiscordWebhook } from '../../protocol/discord-webhook.js';
import { MAX_BODY_BYTES } from '../../protocol/limits.js';
import { CLOCK_HEADER, type IngestRoute, RECEIPT_HEADER, WEBHOOK_HEADER } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { FairQueue } from '../ingest/fair-queue.js';
import { readSkew } from '../ingest/fields.js';
import { ingestHeartbeat } from '../ingest/heartbeat.js';
import { ingestLogs } from '../ingest/logs.js';
import type { IngestRequest } from '../ingest/request.js';
import { ingestHealth, ingestMetrics } from '../ingest/samples.js';
import { isDiskFull } from '../store/availability.js';
import type { Arrival } from '../store/ingest/arrival.js';
import { ApiError } from './api-error.js';
import { type IngestEnv, requireIngestToken } from './ingest-auth.js';
import { createIngestTelemetry } from './ingest-telemetry.js';
import { decodeJson } from './read-json.js';
import { createReceiptCheck, issueReceipt } from './receipts.js';
import { readIngestBody } from './request-body.js';

type Env = IngestEnv & { Bindings: HttpBindings };

/** Each event and each minute can add rows of counts, which cost far more than their text. */
const MAX_EVENTS = 40_000;
const MAX_MINUTES = 10_000;

export function ingestRoutes(context: BackendContext): Hono<Env> {
  const { store, log } = context;
  const queue = new FairQueue({
    // SQLite commits them together, and readers wait meanwhile. PostgreSQL gives each a connection: half of the pool.
    ...(store.dialect === 'sqlite'
      ? { concurrency: 64, workingBytes: MAX_BODY_BYTES / 8 }
      : { concurrency: 8, workingBytes: 2 * MAX_BODY_BYTES }),
    totalBytes: 8 * MAX_BODY_BYTES,
    bytesPerSender: 3 * MAX_BODY_BYTES,
    reservedBytes: 256 * 1024,
  });
  const { durations, events } = createIngestTelemetry(context, queue);
  const checkReceipt = createReceiptCheck(context);
  const routes = new Hono<Env>();

  function route<T>(
    name: IngestRoute,
    ingest: (into: typeof store, request: IngestRequest) => Promise<T>,
    answer: (c: Context<Env>, result: T) => Response = (c) => c.text('ok'),
  ): void {
    routes.post(
      `/api/servers/:name/ingest/${name}`,
      async (c, next) => {
        const stopTimer = durations.startTimer();
        c.header('Accept-Encoding', 'gzip');
        await next();
        stopTimer({ route: name, status: c.res.status });
      },
      requireIngestToken(context),
      async (c) => {
        const server = c.get('server');
        await checkReceipt(server, c.req.header(RECEIPT_HEADER));
        // Older forwarders omit the header on health checks, so its absence clears the webhook only on a heartbeat.
        const webhook = readWebhook(c.req.header(WEBHOOK_HEADER) ?? (name === 'heartbeat' ? '' : undefined));
        const request = {
          serverId: server.id,
          clockSkewMs: readSkew(c.req.header(CLOCK_HEADER), server, context.now()),
          webhook,
        };
        // `receivedAt` is normally taken when the request leaves the queue, so that times rise with commits. A
        // heartbeat is stamped on arrival, or its time in the queue would look like clock skew.
        const heardAt = name === 'heartbeat' ? context.now() : undefined;
        // Each route queues apart, so a server's log backlog never holds up its own health checks.
        const result = await queue.submit(
          `${server.id} ${name}`,
          (hold) => readIngestBody(c.env.incoming, hold),
          (bytes) =>
            withRoom(context, () =>
              ingest(store, { ...request, receivedAt: heardAt ?? context.now(), body: readBody(bytes) }),
            ),
        );
        if (webhook?.webhookIgnored && !server.webhookIgnored) {
          log.warn(`Ignoring the webhook that ${server.name} sends: it must have the form ${DISCORD_WEBHOOK_FORM}`);
        }
        return answer(c, result);
      },
    );
  }

  route('logs', ingestLogs, (c, { accepted, repeated }) => {
    events.inc({ outcome: 'stored' }, accepted);
    events.inc({ outcome: 'repeated' }, repeated);
    const message = `Stored ${plural(accepted, 'event')}${repeated > 0 ? `, skipped ${plural(repeated, 'repeat')}` : ''}.`;
    c.header(RECEIPT_HEADER, issueReceipt(c.get('server'), accepted, context.now()));
    return c.json({ serverName: c.get('server').name, acceptedCount: accepted, message });
  });
  route('metrics', ingestMetrics);
  route('health', ingestHealth);
  route('heartbeat', ingestHeartbeat);
  return routes;
}

async function withRoom<T>({ makeRoom }: BackendContext, write: () => Promise<T>): Promise<T> {
  try {
    return await write();
  } catch (error) {
    if (!isDiskFull(error)) throw error;
    await makeRoom();
    return write();
  }
}

function readBody(bytes: Buffer): unknown {
  const body = decodeJson(bytes);
  if (!Array.isArray(body) || body.length <= MAX_MINUTES) return body;
  const minuteOf = (event?: { ts?: unknown }): number =>
    typeof event?.ts === 'number' ? Math.floor(event.ts / MINUTE_MS) : 0;
  if (body.length <= MAX_EVENTS && new Set(body.map(minuteOf)).size <= MAX_MINUTES) return body;
  throw new ApiError(
    413,
    `Send at most ${formatCount(MAX_EVENTS)} events at a time, from at most ${formatCount(MAX_MINUTES)} different minutes.`,
  );
}

function readWebhook(header: string | undefined): Arrival['webhook'] {
  if (header === undefined) return undefined;
  if (parseDiscordWebhook(header)) return { webhook: header, webhookIgnored: 0 };
  return { webhook: null, webhookIgnored: header ? 1 : 0 };
}
