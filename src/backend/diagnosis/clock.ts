/** Less than this is ordinary drift, or time in transit. */
const SKEW_TOLERANCE_MS = 30_000;

export function significantSkew(skewMs: number): number {
  return Math.abs(skewMs) > SKEW_TOLERANCE_MS ? skewMs : 0;
}

/**
 * Moves the times of one request onto the backend's clock, given how far ahead the sender's clock is known to be.
 * What is still in the future comes from a wrong time zone: it moves back as one, so that it keeps its spacing.
 */
export function placeInTime(times: number[], receivedAt: number, clockSkewMs: number): number[] {
  const skew = significantSkew(clockSkewMs);
  const excess = times.reduce((newest, time) => Math.max(newest, time), 0) - skew - receivedAt;
  return times.map((time) => {
    const at = time - skew;
    // A lone wild date must not push the others of its request into the distant past.
    if (at <= receivedAt + SKEW_TOLERANCE_MS || excess > MAX_ZONE_GAP_MS) return Math.min(at, receivedAt);
    return at - excess;
  });
}

/** Between UTC-12 and UTC+14. */
const MAX_ZONE_GAP_MS = 26 * 3_600_000;
