import { formatDuration, plural } from '../../common/format.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { LEVELS } from '../../protocol/wire.js';
import type { GroupRow } from '../store/evidence/groups.js';
import { significantSkew } from './clock.js';
import type { Evidence } from './evidence.js';
import type { Patient } from './patient.js';
import type { EvidenceGap } from './types.js';

const CORRECTED = 'times here are corrected, those inside log lines are not';

export function clockGaps(evidence: Evidence): EvidenceGap[] {
  const notes = clockNotes(evidence.patient).map((summary) => ({ blocksHealthy: false, summary, evidence: [] }));
  return [...notes, ...lateArrivals(evidence)];
}

export function clockNotes({ server, clockSkewMs, logs }: Patient): string[] {
  const logSkewMs = (server.newestLogTs ?? 0) - (server.newestLogAt ?? 0) - logs.shiftMs;
  const zoneSkewMs = significantSkew(logSkewMs) && logSkewMs - clockSkewMs;
  return [
    clockSkewMs !== 0 && `The server's clock is ${describeSkew(clockSkewMs)} the backend's (clock skew); ${CORRECTED}`,
    Math.abs(zoneSkewMs) > 5 * MINUTE_MS &&
      `Log times are ${describeSkew(zoneSkewMs)} their arrival, as from a wrong time zone or clock ` +
        `(set timezone in forwarder.yml); ${CORRECTED}`,
  ].filter((note) => note !== false);
}

export function describeSkew(skewMs: number): string {
  const size = Math.abs(skewMs);
  const amount =
    size < 55 * MINUTE_MS || size > 48 * HOUR_MS ? formatDuration(size) : `${Number((size / HOUR_MS).toFixed(1))} h`;
  return `${amount} ${skewMs > 0 ? 'ahead of' : 'behind'}`;
}

/** Errors that the range would hide: a backlog, or one log among several with a wrong zone. */
function lateArrivals({ lateGroups, logs, range }: Evidence): EvidenceGap[] {
  const errors = lateGroups.filter(({ severity }) => LEVELS[severity] === 'ERROR').sort((a, b) => b.lastAt - a.lastAt);
  const live = errors.filter(arrivesAsWritten);
  const suspects = live.length > 0 ? live : logs.total === 0 ? errors : [];
  const newest = suspects[0] ?? errors[0];
  if (!newest) return [];
  const delay = formatDuration(newest.lastReceivedAt - newest.lastAt);
  return [
    {
      blocksHealthy: suspects.length > 0,
      summary:
        `${plural(errors.length, 'error group')} arrived in this range dated ${delay} earlier, and so went unrated: ` +
        (live.length > 0
          ? 'a log has a wrong time zone or clock'
          : 'old lines were sent, or a clock or time zone is behind'),
      evidence: suspects.slice(0, 3).map(({ rootCause, title }) => rootCause ?? title),
      elsewhere: { since: newest.lastAt - (range.until - range.since), until: range.until },
    },
  ];
}

/** A backlog arrives much faster than it was written. */
function arrivesAsWritten({ firstAt, lastAt, firstReceivedAt, lastReceivedAt }: GroupRow): boolean {
  const arrivalSpan = lastReceivedAt - firstReceivedAt;
  const isLate = lastReceivedAt - lastAt > 5 * MINUTE_MS;
  return isLate && arrivalSpan >= 5000 && Math.abs(lastAt - firstAt - arrivalSpan) < arrivalSpan / 5;
}
