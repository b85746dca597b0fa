import { setTimeout as sleep } from 'node:timers/promises';
import { Gauge } from 'prom-client';
import { errorMessage } from '../../common/errors.js';
import { formatBytes } from '../../common/format.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { isDiskFull } from '../store/availability.js';
import { RunRecorder } from '../store/clock.js';
import { takeLease } from '../store/leases.js';
import { measure } from '../store/size.js';
import { createThrottle } from '../throttle.js';
import { Pruner } from './pruner.js';

/** Short, since ingest at full rate adds tens of megabytes a second. PostgreSQL's row counts lag by seconds. */
const ROUND_MS = { sqlite: 1000, postgres: 5000 };
const AGE_ROUND_MS = 10 * MINUTE_MS;
const LEASE_MS = 30_000;
const WARN_EVERY_MS = HOUR_MS;

export interface Retention {
  /** Waits for a round that begins after this call. */
  runNow(): Promise<void>;
  stop(): Promise<void>;
}

/** Keeps the store within its age, its size and its disk until stopped, on whichever replica holds the lease. */
export function startRetention(context: BackendContext): Retention {
  const { store, options, log, now, replicaId, telemetry, reserve, troubles } = context;
  const size = new Gauge({
    name: 'server_doctor_store_bytes',
    help: 'Size of the stored data, as --max-size counts it.',
    registers: [telemetry],
  });
  const stopping = new AbortController();
  const leaseLost = new Error('another replica holds the lease');
  const isDue = createThrottle(() => performance.now());
  const ageRoundMs = Math.min(AGE_ROUND_MS, options.retentionMs / 10);
  const runs = new RunRecorder(store.db, ageRoundMs / 10);

  // SQLite has one backend, which must not wait out the lease of its own last run.
  let hasLease = store.dialect === 'sqlite';
  async function checkpoint(): Promise<void> {
    stopping.signal.throwIfAborted();
    if (store.dialect === 'postgres' && isDue('lease', LEASE_MS / 3)) {
      hasLease = await takeLease(store, { name: 'retention', holder: replicaId, durationMs: LEASE_MS });
    }
    if (hasLease) return;
    await runs.endRun();
    throw leaseLost;
  }
  const pruner = new Pruner(context, checkpoint);

  async function watchDisk(): Promise<void> {
    if (!reserve) return;
    await reserve.settle(store).catch((error: unknown) => {
      if (!isDiskFull(error)) throw error;
      troubles.noteRefusedWrite();
    });
    troubles.set('disk', reserve.isFull);
  }

  async function pruneByAge(): Promise<void> {
    await checkpoint();
    await runs.tick(now());
    await pruner.pruneRemovedServers();
    if (isDue('age', ageRoundMs)) await pruner.pruneByAge();
  }

  async function pruneBySize(): Promise<void> {
    size.set((await measure(store)).usedBytes);
    await checkpoint();
    const limit = await pruner.pruneBySize();
    if (limit !== undefined && isDue('size warning', WARN_EVERY_MS)) {
      const remedy = limit < options.maxSizeBytes ? 'free some room on the disk' : 'raise --max-size';
      log.warn(`Deleting the oldest data early, to stay under ${formatBytes(limit)}. To keep it, ${remedy}.`);
    }
  }

  /** A step that fails does not keep the next from running, which may be the one that makes room for it. */
  async function round(): Promise<void> {
    for (const step of [watchDisk, pruneByAge, pruneBySize, () => troubles.record(store, now())]) {
      if (stopping.signal.aborted) return;
      await step().catch((error: unknown) => {
        if (error === leaseLost || stopping.signal.aborted || !isDue('failure warning', WARN_EVERY_MS)) return;
        log.warn(`Could not delete old data (${errorMessage(error)}). It will be tried again.`);
      });
    }
  }

  let current = Promise.resolve();
  let next: Promise<void> | undefined;
  function runNow(): Promise<void> {
    next ??= current.then(() => {
      next = undefined;
      current = round();
      return current;
    });
    return next;
  }

  const finished = (async (): Promise<void> => {
    while (!stopping.signal.aborted) {
      await runNow();
      await sleep(ROUND_MS[store.dialect], undefined, { signal: stopping.signal }).catch(() => {});
    }
  })();

  return {
    runNow,
    async stop(): Promise<void> {
      stopping.abort();
      await Promise.all([finished, runNow()]);
      // Unsaved time only puts deletion off.
      await runs.endRun().catch(() => {});
    },
  };
}
