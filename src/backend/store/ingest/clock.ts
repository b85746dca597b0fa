import { HOUR_MS } from '../../../common/time.js';
import { SKEW_TOLERANCE_MS } from '../../../protocol/limits.js';

// The one place where a time is corrected: on arrival, for each source. Nothing shifts on reading.

/** What is known of one source's clock, beyond the skew that its forwarder states. */
export interface SourceClock {
  /** Added to its times: a wrong time zone, or the skew of a sender that states none. */
  offsetMs?: number;
  /** How late its newest line was, and when. A backlog catches up, but a wrong clock keeps its distance. */
  lag?: { ms: number; at: number };
}

/** How far the zones in use are from UTC, either way. */
const ZONES_MS = [1, 2, 3, 3.5, 4, 4.5, 5, 5.5, 5.75, 6, 6.5, 7, 8, 9, 9.5, 10, 10.5, 11, 12, 13, 14].map(
  (hours) => hours * HOUR_MS,
);

/** Between UTC-12 and UTC+14. */
const MAX_ZONE_GAP_MS = 26 * HOUR_MS;

/** A stated skew below this is time in transit. */
const MIN_SKEW_MS = 5000;

/** How long a lag must hold, and how much it may waver meanwhile. */
const STEADY = { ms: 2000, share: 0.25 };

export function significantSkew(skewMs = 0): number {
  return Math.abs(skewMs) > MIN_SKEW_MS ? skewMs : 0;
}

/**
 * Sets `at` for what one source sent in one request, and returns what is now known of its clock. A time in the future
 * is certainly wrong, and moves at once. One in the past may just be late: it moves only once the source has kept the
 * same distance for a while, and, unless `anyOffset`, only by a whole time zone.
 */
export function placeInTime(
  items: { ts: number; at: number }[],
  known: SourceClock,
  { receivedAt, clockSkewMs, anyOffset = false }: { receivedAt: number; clockSkewMs?: number; anyOffset?: boolean },
): SourceClock {
  const skewMs = significantSkew(clockSkewMs);
  const isFresh = (time: number): boolean => Math.abs(receivedAt - time) <= SKEW_TOLERANCE_MS;
  let [newest, hasFresh] = [-Infinity, false];
  for (const { ts } of items) {
    const time = ts - skewMs;
    if (isFresh(time)) hasFresh = true;
    // A lone wild date must not push the others into the distant past.
    else if (time > newest && (anyOffset || time - receivedAt <= MAX_ZONE_GAP_MS)) newest = time;
  }
  // Docker dates a line that has no time of its own, so right and wrong times can be mixed in one source.
  const lagMs = receivedAt - newest;
  const isOff = newest > -Infinity && (!hasFresh || lagMs < 0 || known.offsetMs !== undefined);
  const clock = isOff ? learn(known, lagMs, receivedAt, anyOffset) : hasFresh ? {} : known;

  const { offsetMs = 0 } = clock;
  for (const item of items) {
    const time = item.ts - skewMs;
    const moves = offsetMs !== 0 && !isFresh(time) && (offsetMs > 0 || time > receivedAt || lagMs > 0);
    item.at = Math.min(moves ? time + offsetMs : time, receivedAt);
  }
  return clock;
}

function learn(known: SourceClock, lagMs: number, now: number, anyOffset: boolean): SourceClock {
  const { offsetMs, lag } = known;
  if (lagMs < (offsetMs ?? 0) - SKEW_TOLERANCE_MS) {
    if (lagMs > 0) return { lag: { ms: lagMs, at: now } };
    // Fresh lines are ahead by just their zone. Those that waited are ahead by less, and most zones are whole hours.
    const aheadMs = anyOffset || -lagMs < HOUR_MS - SKEW_TOLERANCE_MS ? -lagMs : zoneNear(-lagMs);
    return { offsetMs: -(aheadMs ?? Math.ceil(-lagMs / HOUR_MS) * HOUR_MS) };
  }
  if (offsetMs !== undefined && lagMs - offsetMs <= SKEW_TOLERANCE_MS) return { offsetMs };
  const guessMs = zoneNear(lagMs) ?? (anyOffset ? lagMs : undefined);
  if (guessMs === undefined) return { offsetMs };
  const waitedMs = now - (lag?.at ?? now);
  const wavers =
    !lag || Math.abs(lagMs - lag.ms) > Math.min(Math.max(waitedMs, STEADY.ms) * STEADY.share, SKEW_TOLERANCE_MS);
  if (wavers) return { offsetMs, lag: { ms: lagMs, at: now } };
  return waitedMs < STEADY.ms ? known : { offsetMs: guessMs };
}

function zoneNear(ms: number): number | undefined {
  return ZONES_MS.find((zone) => Math.abs(zone - ms) <= SKEW_TOLERANCE_MS);
}
