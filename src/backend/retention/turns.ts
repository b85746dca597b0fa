import { setImmediate as yieldToIo } from 'node:timers/promises';

const MAX_TURN_MS = 1000;

/**
 * Returns a function to await before each step of background work, which then works for as long as it last waited.
 * With one step a turn, ingest at full rate would outrun it and fill the disk.
 */
export function createTurns(): () => Promise<void> {
  let turnEndsAt = 0;
  return async () => {
    const pausedAt = performance.now();
    if (pausedAt < turnEndsAt) return;
    await yieldToIo();
    const resumedAt = performance.now();
    turnEndsAt = resumedAt + Math.min(resumedAt - pausedAt, MAX_TURN_MS);
  };
}
