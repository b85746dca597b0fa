import { Counter, Gauge, Histogram } from 'prom-client';
import type { BackendContext } from '../context.js';
import type { FairQueue } from '../ingest/fair-queue.js';

export function createIngestTelemetry(
  { telemetry }: BackendContext,
  queue: FairQueue,
): { durations: Histogram; events: Counter } {
  const registers = [telemetry];
  new Gauge({
    name: 'server_doctor_ingest_queue_bytes',
    help: 'Memory held by ingest requests that are not yet stored.',
    registers,
    collect() {
      this.set(queue.bytes);
    },
  });
  return {
    durations: new Histogram({
      name: 'server_doctor_ingest_duration_seconds',
      help: 'Ingest requests, from arrival to answer.',
      labelNames: ['route', 'status'],
      registers,
    }),
    events: new Counter({
      name: 'server_doctor_ingest_events_total',
      help: 'Log events received: stored, or skipped as repeated.',
      labelNames: ['outcome'],
      registers,
    }),
  };
}
