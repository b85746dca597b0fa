import { setTimeout as sleep, setImmediate as yieldToIo } from 'node:timers/promises';

const MAX_TURN_MS = 1000;

/** Two jobs that each match the other's turn would both grow to the longest. */
const MAX_RESTED_TURN_MS = 100;

/**
 * Returns a function to await before each step of background work, which then works for as long as others last made it
 * wait. With one step a turn, ingest at full rate would outrun it and fill the disk. Work that `rests` also sleeps for
 * as long as it has worked, or a search, whose turns are short, would crawl beside it.
 */
export function createTurns({ rests = false }: { rests?: boolean } = {}): () => Promise<void> {
  let resumedAt = performance.now();
  let turnMs = 0;
  return async () => {
    const pausedAt = performance.now();
    if (pausedAt < resumedAt + turnMs) return;
    const restMs = rests ? Math.min(pausedAt - resumedAt, MAX_TURN_MS) : 0;
    await (rests ? sleep(restMs) : yieldToIo());
    resumedAt = performance.now();
    turnMs = Math.min(resumedAt - pausedAt - restMs, rests ? MAX_RESTED_TURN_MS : MAX_TURN_MS);
  };
}
