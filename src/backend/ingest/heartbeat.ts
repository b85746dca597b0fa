import { z } from 'zod';
import type { Heartbeat } from '../../protocol/wire.js';
import { placeInTime } from '../diagnosis/clock.js';
import { lifecycleOfContainers } from '../diagnosis/lifecycle.js';
import { validate } from '../http/read-json.js';
import { storeHeartbeat } from '../store/ingest/samples.js';
import type { Store } from '../store/store.js';
import { amount, list, text, time } from './fields.js';
import type { IngestRequest } from './request.js';

const problem = z.object({
  kind: z.enum(['logs', 'metrics', 'containers', 'state', 'delivery']),
  source: text(500),
  message: text(1000),
});

const container = z.object({
  name: text(200),
  image: text(300),
  state: text(50),
  health: text(50).nullable().default(null),
  restarts: amount.default(0),
  oomKilled: z.boolean().default(false),
  exitCode: z.number().nullable().default(null),
  startedAt: time.nullable().default(null),
  finishedAt: time.nullable().default(null),
});

/** Also an allowlist: what it does not name is not stored, and so cannot reach an LLM. */
const heartbeatSchema: z.ZodType<Heartbeat> = z.object({
  ts: time,
  version: text(50),
  startedAt: time,
  files: amount,
  lagBytes: amount,
  spoolBytes: amount,
  losses: list(z.object({ reason: text(300), count: amount, bytes: amount, lastAt: time }), 50),
  problems: list(problem, 50),
  containers: list(container, 500).optional(),
});

export async function ingestHeartbeat(store: Store, request: IngestRequest): Promise<void> {
  const { serverId, receivedAt } = request;
  const heartbeat = validate(heartbeatSchema, request.body);
  const lifecycle = lifecycleOfContainers(heartbeat.containers).map((mark) => {
    const [at = receivedAt] = placeInTime([mark.ts], receivedAt, heartbeat.ts - receivedAt);
    return { ...mark, serverId, at, receivedAt };
  });
  await storeHeartbeat(store, request, heartbeat, lifecycle);
}
