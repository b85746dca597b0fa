import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { type Consumer, HEALTH_STATUSES, METRIC_SCOPES, type MetricScope } from '../../protocol/wire.js';
import { validate } from '../http/read-json.js';
import { storeHealthCheck, storeMetrics } from '../store/ingest/samples.js';
import type { MetricsTable, Times } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { amount, eventId, list, sampleTime, text, time } from './fields.js';
import type { IngestRequest } from './request.js';

/** Actuator says "unknown" with a negative number or "NaN", and the earlier forwarder passes both on. */
function figure(value: z.ZodNumber = z.number()): z.ZodType<number | null> {
  const isUnknown = (given: unknown): boolean => given === undefined || given === 'NaN' || Number(given) < 0;
  return z.preprocess((given) => (isUnknown(given) ? null : given), value.nullable()).default(null);
}

const usage = z.object({
  // A little over 1 comes from rounding. Far over it is a percentage, which would read as a saturated CPU.
  cpuUsage: figure(z.number().max(2, 'must be from 0 to 1')),
  memoryUsed: figure(),
  memoryMax: figure(),
  memoryPercent: figure(),
});

const consumers = (most: number): z.ZodType<Consumer[] | undefined> =>
  list(
    z.object({
      name: text(200),
      cpuUsage: figure(),
      memoryUsed: amount,
      memoryMax: amount.optional().catch(undefined),
    }),
    most,
  )
    .optional()
    .catch(undefined);

const metricSample = z.object({
  ts: sampleTime,
  eventId,
  data: usage
    .extend({
      scope: z.enum(METRIC_SCOPES).nullish(),
      host: usage.nullish(),
      disks: list(z.object({ mount: text(200), usedBytes: amount, totalBytes: amount }), 50).nullish(),
      processes: consumers(20),
      containers: consumers(100),
    })
    .refine(
      (data) => data.cpuUsage !== null || data.memoryUsed !== null || data.host || data.disks,
      'must have cpuUsage or memoryUsed',
    ),
});

const healthCheck = z.object({
  ts: sampleTime,
  eventId,
  status: z.unknown().optional(),
  latencyMs: amount.nullish(),
  httpStatus: amount.nullish(),
  message: text(2000).nullish(),
  name: text(200).nullish(),
  intervalMs: amount.nullish(),
  starting: z.boolean().nullish(),
  certificateExpiresAt: time.nullish(),
});

function rowFor(
  { serverId, receivedAt }: IngestRequest,
  sample: { ts: number; eventId?: string | null },
): Times & { serverId: number; eventId: string } {
  return { serverId, eventId: sample.eventId || randomUUID(), ts: sample.ts, at: sample.ts, receivedAt };
}

export async function ingestMetrics(store: Store, request: IngestRequest): Promise<void> {
  const { data, ...sample } = validate(metricSample, request.body);
  const row = rowFor(request, sample);
  const { processes, containers } = data;
  const scoped = (scope: MetricScope, figures: z.infer<typeof usage>): MetricsTable => {
    const { cpuUsage, memoryUsed, memoryMax, memoryPercent } = figures;
    const computed = memoryMax && memoryUsed !== null ? (100 * memoryUsed) / memoryMax : null;
    return {
      ...row,
      scope,
      cpuUsage: cpuUsage === null ? null : Math.min(cpuUsage, 1),
      memoryUsed,
      memoryMax: memoryMax || null,
      // The earlier forwarder sends 0 when the maximum is unknown.
      memoryPercent: memoryPercent || computed,
      consumers: figures === data && (processes || containers) ? JSON.stringify({ processes, containers }) : null,
    };
  };
  // Only the earlier forwarder names no scope, and it reads Actuator.
  const scopes = [scoped(data.scope ?? 'jvm', data), ...(data.host ? [scoped('host', data.host)] : [])];
  await storeMetrics(store, request, scopes, data.disks?.map((disk) => ({ ...row, ...disk })) ?? []);
}

export async function ingestHealth(store: Store, request: IngestRequest): Promise<void> {
  const check = validate(healthCheck, request.body);
  // The earlier forwarder passes on whatever the app said, such as "ok", true or null.
  const said = typeof check.status === 'string' ? check.status.toUpperCase() : undefined;
  await storeHealthCheck(store, request, {
    ...rowFor(request, check),
    name: check.name || 'health',
    status: HEALTH_STATUSES.find((status) => status === said) ?? (check.httpStatus === 200 ? 'UP' : 'DOWN'),
    latencyMs: check.latencyMs ?? 0,
    httpStatus: check.httpStatus ?? 0,
    message: check.message ?? '',
    intervalMs: check.intervalMs ?? null,
    starting: check.starting ? 1 : 0,
    certificateExpiresAt: check.certificateExpiresAt ?? null,
  });
}
