import { HOUR_MS } from '../../common/time.js';
import { SKEW_TOLERANCE_MS } from '../../protocol/limits.js';

/** How far the zones in use are from UTC, either way. */
export const ZONES_MS: number[] = [
  1, 2, 3, 3.5, 4, 4.5, 5, 5.5, 5.75, 6, 6.5, 7, 8, 9, 9.5, 10, 10.5, 11, 12, 13, 14,
].map((hours) => hours * HOUR_MS);

export function significantSkew(skewMs: number): number {
  return Math.abs(skewMs) > SKEW_TOLERANCE_MS ? skewMs : 0;
}

/** Between UTC-12 and UTC+14. */
const MAX_ZONE_GAP_MS = 26 * HOUR_MS;

/**
 * Moves the times of one request onto the backend's clock, given how far ahead the sender's clock is known to be.
 * What is still in the future comes from a wrong time zone: it moves back as one, so that it keeps its spacing.
 */
export function placeInTime(times: number[], receivedAt: number, clockSkewMs: number): number[] {
  const skew = significantSkew(clockSkewMs);
  const excess = times.reduce((newest, time) => Math.max(newest, time), 0) - skew - receivedAt;
  const zone = zoneAhead(excess);
  return times.map((time) => {
    const at = time - skew;
    // A lone wild date must not push the others of its request into the distant past.
    const staysPut = at <= receivedAt + SKEW_TOLERANCE_MS || excess > MAX_ZONE_GAP_MS;
    return Math.min(staysPut ? at : at - zone, receivedAt);
  });
}

/** Fresh lines are ahead by just their zone. Those that waited are ahead by less, and most zones are whole hours. */
function zoneAhead(excessMs: number): number {
  if (excessMs < HOUR_MS) return excessMs;
  const isFresh = ZONES_MS.some((zone) => Math.abs(zone - excessMs) <= SKEW_TOLERANCE_MS);
  return isFresh ? excessMs : Math.ceil(excessMs / HOUR_MS) * HOUR_MS;
}
