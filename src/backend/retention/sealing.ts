import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import { HOUR_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { isUnavailable } from '../store/availability.js';
import { isDamage } from '../store/damage.js';
import { readServerLogs } from '../store/events/catalog.js';
import { BLOCK_EVENTS, listUnsealed, sealRows, type UnsealedRows, vacuumRows } from '../store/events/write.js';
import { createThrottle } from '../throttle.js';
import { createTurns } from './turns.js';

const ROUND_MS = 1000;

/** Fewer rows than fill a block are sealed once their server goes quiet, and any number once they have waited long. */
const QUIET = { rows: 500, ms: 10_000 };
const MAX_WAIT_MS = HOUR_MS;

/** PostgreSQL's own vacuum comes once a minute at most. Until then, sealed rows take room and every search reads them. */
const VACUUM = { afterBlocks: 5, everyMs: 10_000 };

const waiting = ({ firstSeq, lastSeq }: UnsealedRows): number => lastSeq - firstSeq + 1;

/**
 * Turns rows into blocks until stopped, which also converts the database of an earlier release. Every replica runs it:
 * each step takes the server's lock, and finds its rows anew.
 */
export function startSealing({ store, log, now }: BackendContext): { stop(): Promise<void> } {
  const stopping = new AbortController();
  const isDue = createThrottle(() => performance.now());
  const oldestRows = new Map<number, { seq: number; noticedAt: number }>();
  /** Their rows stay as they are until the database is repaired. */
  const damaged = new Set<number>();
  let blocksSinceVacuum = 0;

  function isReady(rows: UnsealedRows): boolean {
    const { serverId, firstSeq, lastLogAt } = rows;
    if (damaged.has(serverId) || waiting(rows) <= 0) return false;
    const known = oldestRows.get(serverId);
    const oldest = known?.seq === firstSeq ? known : { seq: firstSeq, noticedAt: performance.now() };
    oldestRows.set(serverId, oldest);
    const enough = now() - lastLogAt > QUIET.ms ? QUIET.rows : BLOCK_EVENTS;
    return waiting(rows) >= enough || performance.now() - oldest.noticedAt > MAX_WAIT_MS;
  }

  async function round(): Promise<void> {
    let ready = (await listUnsealed(store)).filter(isReady);
    // On PostgreSQL a step mostly waits, and with rests as well, sealing would fall behind a busy fleet.
    const takeTurns = createTurns({ rests: store.dialect === 'sqlite' });
    while (ready.length > 0 && !stopping.signal.aborted) {
      // Servers share pages, and the one with most rows frees most.
      const rows = ready.reduce((most, other) => (waiting(other) > waiting(most) ? other : most));
      try {
        rows.firstSeq = (await sealRows(store, rows)) ?? Infinity;
        blocksSinceVacuum++;
      } catch (error) {
        if (!isDamage(error)) throw error;
        damaged.add(rows.serverId);
      }
      if (!isReady(rows)) ready = ready.filter((other) => other !== rows);
      if (ready.length > 0) await takeTurns();
    }
    // So that no search has to load many blocks' filters first.
    await readServerLogs(store);
    if (store.dialect === 'postgres' && blocksSinceVacuum >= VACUUM.afterBlocks && isDue('vacuum', VACUUM.everyMs)) {
      blocksSinceVacuum = 0;
      await vacuumRows(store);
    }
  }

  const finished = (async (): Promise<void> => {
    while (!stopping.signal.aborted) {
      await round().catch((error: unknown) => {
        // Those two are reported where they matter more.
        if (isUnavailable(error) || isDamage(error) || !isDue('failure warning', HOUR_MS)) return;
        log.warn(`Could not compress events (${errorMessage(error)}). It will be tried again.`);
      });
      await sleep(ROUND_MS, undefined, { signal: stopping.signal }).catch(() => {});
    }
  })();

  return {
    stop(): Promise<void> {
      stopping.abort();
      return finished;
    },
  };
}
