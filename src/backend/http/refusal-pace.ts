const INTERVAL_MS = 1000;
const FREE_REFUSALS = 10;
/** Under the 10 s for which an assistant waits, should its own token expire during someone's guessing. */
const MAX_WAIT_MS = 5000;

/**
 * Returns a function that counts a wrong token, and says how long its refusal must wait: after a burst, they leave one
 * a second. One count serves all callers, since behind a proxy they share an address and a valid token never waits.
 */
export function createRefusalPace(clock: () => number = () => performance.now()): () => number {
  let nextAt = -Infinity;
  return () => {
    const now = clock();
    const earliest = now - FREE_REFUSALS * INTERVAL_MS;
    nextAt = Math.min(Math.max(nextAt, earliest) + INTERVAL_MS, now + MAX_WAIT_MS);
    return Math.max(0, nextAt - now);
  };
}
