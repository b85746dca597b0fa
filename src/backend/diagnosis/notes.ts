import { formatBytes, formatDuration, plural } from '../../common/format.js';
import { HOUR_MS, MINUTE_MS } from '../../common/time.js';
import { SKEW_TOLERANCE_MS } from '../../protocol/limits.js';
import { RULES } from '../incidents/rules.js';
import type { GroupRow } from '../store/evidence/groups.js';
import { SAMPLES, type SourceState } from '../store/ingest/sources.js';
import type { Server } from '../store/schema.js';
import type { Diagnosis, Note } from './types.js';

const CORRECTED = 'times here are corrected, those inside log lines are not';

function describeSkew(aheadMs: number): string {
  const size = Math.abs(aheadMs);
  const amount =
    size < 55 * MINUTE_MS || size > 48 * HOUR_MS ? formatDuration(size) : `${Number((size / HOUR_MS).toFixed(1))} h`;
  return `${amount} ${aheadMs > 0 ? 'ahead of' : 'behind'}`;
}

/** The corrections that are being made on arrival. */
export function clockNotes({ sources, clockSkewMs }: Server): Note[] {
  const states: Record<string, SourceState> = JSON.parse(sources);
  const offsets = Object.entries(states).map(([source, { offsetMs = 0 }]) => ({ source, offsetMs }));
  const skewMs = clockSkewMs - (states[SAMPLES]?.offsetMs ?? 0);
  const skew = `The server's clock is ${describeSkew(skewMs)} the backend's (clock skew); ${CORRECTED}`;
  return [
    ...(Math.abs(skewMs) > SKEW_TOLERANCE_MS ? [{ summary: skew, evidence: [] }] : []),
    ...offsets
      .filter(({ source, offsetMs }) => source !== SAMPLES && Math.abs(offsetMs) > 5 * MINUTE_MS)
      .slice(0, 3)
      .map(({ source, offsetMs }) => ({
        summary: `Log times are ${describeSkew(-offsetMs)} their arrival, as from a wrong time zone or clock (set timezone in forwarder.yml); ${CORRECTED}`,
        evidence: source ? [source] : [],
      })),
  ];
}

type Facts = Pick<Diagnosis, 'range' | 'isPast' | 'logs' | 'groups' | 'probes' | 'resources' | 'forwarder'>;

/** `arrived` are the groups of which something arrived in the range. */
export function findNotes(server: Server, facts: Facts, arrived: GroupRow[]): Note[] {
  const { range, isPast, logs, groups, probes, resources, forwarder } = facts;
  if (server.lastContactAt === null) return [];
  const heartbeat = isPast ? null : forwarder.heartbeat;
  const problems = heartbeat?.problems.filter(({ kind }) => kind !== 'logs' && kind !== 'delivery') ?? [];
  const doubtful = probes.filter(
    ({ status, message, stale }) => status === 'UP' && message && !stale && /degraded|warn|yellow/i.test(message),
  );
  const watchedMs = range.until - (server.watchedSince ?? 0);
  const note = (summary: string | false | null, evidence: string[] = []): Note[] =>
    summary ? [{ summary, evidence }] : [];
  return [
    ...note(
      problems.length > 0 && `The forwarder reports ${plural(problems.length, 'problem')}`,
      problems.map(({ source, message }) => (message.includes(source) ? message : `${source}: ${message}`)),
    ),
    ...note(
      doubtful.length > 0 && 'A health check passes, but with a warning',
      doubtful.map(({ name, message }) => `${name}: ${message}`),
    ),
    ...(isPast ? [] : [...clockNotes(server), ...lateErrors(arrived, range)]),
    ...[
      heartbeat &&
        heartbeat.lagBytes + 8 * heartbeat.spoolBytes >= 2 ** 20 &&
        `The forwarder is behind, with ${formatBytes(heartbeat.lagBytes)} of logs unread and ${formatBytes(heartbeat.spoolBytes)} spooled`,
      server.webhookIgnored === 1 && "The forwarder's webhook is no Discord URL, and is ignored",
      server.lastLogAt === null
        ? 'No log line has ever arrived, so errors are unseen'
        : logs.total === 0 && 'No log lines in this range',
      groups.length > 0 &&
        watchedMs < RULES.errors.learningMs &&
        `Logs have been watched for only ${formatDuration(Math.max(0, watchedMs))}, too little to tell a new error from a usual one`,
      server.lastHealthAt === null
        ? 'No health probe reports, so whether the app answers is unseen'
        : probes.length === 0 && 'No health checks in the last hour of this range',
      resources.length === 0 && 'No CPU, memory or disk samples at the end of this range',
    ].flatMap((summary) => note(summary)),
  ];
}

/** Errors that the range hides: a backlog, or a log in a wrong time zone before that is certain. */
function lateErrors(arrived: GroupRow[], range: Facts['range']): Note[] {
  const late = arrived.filter(
    ({ isError, lastAt, lastReceivedAt }) => isError && lastAt < range.since && lastReceivedAt - lastAt > MINUTE_MS,
  );
  const [newest] = late.sort((a, b) => b.lastAt - a.lastAt);
  if (!newest) return [];
  const delay = formatDuration(newest.lastReceivedAt - newest.lastAt);
  const summary = `${plural(late.length, 'error group')} arrived in this range dated ${delay} earlier, and stayed there: old lines were sent, or a clock or time zone is behind`;
  const evidence = late.slice(0, 3).map(({ rootCause, title }) => rootCause ?? title);
  return [{ summary, evidence, elsewhere: { ...range, since: newest.lastAt - (range.until - range.since) } }];
}
