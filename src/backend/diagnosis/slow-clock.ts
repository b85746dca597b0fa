import { floorTo, MINUTE_MS } from '../../common/time.js';
import { readNewestTimes } from '../store/evidence/usage.js';
import type { Server, Times } from '../store/schema.js';
import type { Store } from '../store/store.js';
import { significantSkew, ZONES_MS } from './clock.js';

// Ingest corrects the skew that a heartbeat shows, and times in the future. What is left is a clock or zone that is
// behind with no heartbeat to say so. That looks just like a backlog, so it is decided here, where no row changes.

export interface ClockFindings {
  /** The server's clock minus the backend's. */
  clockSkewMs: number;
  /** How much later than stored its samples and checks, and its logs, really happened. */
  sampleShiftMs: number;
  logShiftMs: number;
}

export async function inspectClock(store: Store, server: Server): Promise<ClockFindings> {
  const times =
    server.heartbeatAt === null
      ? await readNewestTimes(store, server.id, server.lastHealthAt === null ? 'metrics' : 'healthChecks')
      : [];
  const sampleShiftMs = steadyDelay(times);
  const ahead = times[0] ? significantSkew(times[0].ts - times[0].at) : 0;
  const sharesSlowClock = sampleShiftMs > 0 && logDelay(server) > sampleShiftMs - MINUTE_MS;
  return {
    clockSkewMs: significantSkew(server.clockSkewMs) || ahead - sampleShiftMs,
    sampleShiftMs,
    logShiftMs: sharesSlowClock ? floorTo(sampleShiftMs, MINUTE_MS) : logZoneBehind(server),
  };
}

type NewestLog = Pick<Server, 'newestLogAt' | 'newestLogReceivedAt'>;

/** The whole time zone by which the newest log line was dated before its arrival, or 0. */
export function logZoneBehind(server: NewestLog): number {
  return wholeZone(logDelay(server));
}

function logDelay({ newestLogAt, newestLogReceivedAt }: NewestLog): number {
  return (newestLogReceivedAt ?? 0) - (newestLogAt ?? 0);
}

/** A backlog arrives faster than it was written; a slow clock keeps its distance. */
function steadyDelay(times: Times[]): number {
  const [newest] = times;
  const oldest = times.at(-1);
  if (!newest || !oldest) return 0;
  const delay = newest.receivedAt - newest.at;
  const arrivalSpan = newest.receivedAt - oldest.receivedAt;
  const steady = arrivalSpan >= 2000 && Math.abs(newest.at - oldest.at - arrivalSpan) < arrivalSpan / 10;
  return wholeZone(delay) || (steady ? significantSkew(delay) : 0);
}

function wholeZone(delayMs: number): number {
  return ZONES_MS.find((zone) => delayMs > zone - MINUTE_MS && delayMs < zone + 5 * MINUTE_MS) ?? 0;
}
