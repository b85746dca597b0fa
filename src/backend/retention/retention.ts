import { setTimeout as sleep } from 'node:timers/promises';
import { Gauge } from 'prom-client';
import { errorMessage } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { takeLease } from '../store/leases.js';
import { measure } from '../store/size.js';
import { createTimetable } from '../timetable.js';
import { Pruner } from './pruner.js';

/** Short, since ingest at full rate adds tens of megabytes a second. PostgreSQL's row counts lag by seconds. */
const ROUND_MS = { sqlite: 1000, postgres: 5000 };
const AGE_ROUND_MS = 10 * MINUTE_MS;
const LEASE_MS = 30_000;
const WARN_EVERY_MS = HOUR_MS;

/** Prunes until stopped, on whichever replica holds the lease. */
export function startRetention(context: BackendContext): { stop(): Promise<void> } {
  const { store, options, log, now, replicaId, telemetry } = context;
  const size = new Gauge({
    name: 'server_doctor_store_bytes',
    help: 'Size of the stored data, as --max-size counts it.',
    registers: [telemetry],
  });
  const stopping = new AbortController();
  const leaseLost = new Error('another replica holds the lease');
  const isDue = createTimetable(now);

  let hasLease = false;
  async function checkpoint(): Promise<void> {
    stopping.signal.throwIfAborted();
    if (isDue('lease', LEASE_MS / 3)) {
      hasLease = await takeLease(store, { name: 'retention', holder: replicaId, durationMs: LEASE_MS });
    }
    if (!hasLease) throw leaseLost;
  }
  const pruner = new Pruner(context, checkpoint);

  async function round(): Promise<void> {
    size.set((await measure(store)).usedBytes);
    await checkpoint();
    await pruner.pruneRemovedServers();
    if (isDue('age', Math.min(AGE_ROUND_MS, options.retentionMs / 10))) await pruner.pruneByAge();
    const limit = await pruner.pruneBySize();
    if (limit !== undefined && isDue('size warning', WARN_EVERY_MS)) {
      const remedy = limit < options.maxSizeBytes ? 'free some room on the disk' : 'raise --max-size';
      log.warn(`Deleting the oldest data early, to stay under ${formatBytes(limit)}. To keep it, ${remedy}.`);
    }
  }

  const finished = (async (): Promise<void> => {
    while (!stopping.signal.aborted) {
      await round().catch((error: unknown) => {
        if (error === leaseLost || stopping.signal.aborted || !isDue('failure warning', WARN_EVERY_MS)) return;
        log.warn(`Could not delete old data (${errorMessage(error)}). It will be tried again.`);
      });
      await sleep(ROUND_MS[store.dialect], undefined, { signal: stopping.signal }).catch(() => {});
    }
  })();

  return {
    stop() {
      stopping.abort();
      return finished;
    },
  };
}
