import { z } from 'zod';
import type { Heartbeat } from '../../protocol/wire.js';
import { validate } from '../http/read-json.js';
import { storeHeartbeat } from '../store/ingest/heartbeat.js';
import type { Store } from '../store/store.js';
import { amount, list, text, time } from './fields.js';
import type { IngestRequest } from './request.js';

/** A kind from a later forwarder is shown like a problem with its own state. */
const problem = z.object({
  kind: z.enum(['logs', 'metrics', 'containers', 'state', 'delivery']).catch('state'),
  source: text(500),
  message: text(1000),
});

const container = z.object({
  name: text(200),
  source: text(500).optional(),
  service: text(200).optional(),
  actions: z.enum(['allowed', 'own']).optional().catch(undefined),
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
  sendsLifecycle: z.boolean().optional(),
  allowActions: list(text(100), 100).optional(),
});

export async function ingestHeartbeat(store: Store, request: IngestRequest): Promise<void> {
  await storeHeartbeat(store, request, validate(heartbeatSchema, request.body));
}
