import { formatDuration, plural } from '../../../common/format.js';
import { sum } from '../../../common/numbers.js';
import { MINUTE_MS } from '../../../common/time.js';
import type { CheckRow } from '../../store/evidence/health.js';
import type { LifecycleRow } from '../../store/evidence/logs.js';
import type { Evidence } from '../evidence.js';
import type { ProbeHistory, Run } from '../probes.js';
import type { Severity, TimelineEntry } from '../types.js';
import { times } from '../wording.js';
import { type Clue, Standing } from './clue.js';

/** Three separate failures within this are flapping. */
const FLAP_WINDOW_MS = 30 * MINUTE_MS;

/** An outage this short after a clean shutdown is a deployment. */
const DEPLOYMENT_MS = 3 * MINUTE_MS;

export function healthClues({ state, runs }: ProbeHistory, { patient, lifecycle, range }: Evidence): Clue[] {
  const failures = runs.filter(({ last }) => last.outcome === 'failed' && last.at >= range.since);
  const current = runs.at(-1) as Run;
  const latest = failures.at(-1);
  const clue = (severity: Severity, summary: string, about: Run[]): Clue[] => {
    const [{ first } = current] = about;
    const { last, endedAt } = about.at(-1) ?? current;
    const evidence = [...new Set([last, first].map(describeCheck))];
    return [
      {
        ...{ kind: 'health', severity, summary, evidence, standing: Standing.outage },
        at: about.length === 1 && endedAt === null ? state.statusSince : first.at,
        endedAt: endedAt ?? (state.stale ? last.at : null),
        timeline:
          about.length > 2 ? [{ at: first.at, summary: 'Health checks begin to fail' }] : about.flatMap(toTimeline),
        // With no reply the message is the forwarder's own, and "connection refused" fits any dependency's runbook.
        keywords: `health check down 헬스 체크 ${last.httpStatus === 0 ? '' : last.message}`,
      },
    ];
  };

  if (state.starting && !state.stale) {
    return clue('warning', 'The app is still starting: its health check has not passed yet', [current]);
  }
  if (!latest) return [];
  const unplanned = failures.filter((run) => !isDeployment(run, lifecycle));
  const earlier = failures.length > 1 ? `, after failing ${times(failures.length - 1)} earlier` : '';
  if (state.down) {
    const duration = formatDuration(Math.max(range.until - state.statusSince, 1000));
    return clue(
      'critical',
      `Health check ${state.status} for ${duration} (${state.streak} checks in a row)${earlier}`,
      [latest],
    );
  }
  if (
    unplanned.some(({ first }, index) => first.at - (unplanned[index - 2]?.first.at ?? -Infinity) <= FLAP_WINDOW_MS)
  ) {
    const failed = plural(sum(unplanned.map(({ checks }) => checks)), 'failed check');
    const now = state.stale ? '' : `; it is ${state.status} now`;
    return clue(
      'warning',
      `Health check is flapping: it went down ${times(unplanned.length)} (${failed})${now}`,
      unplanned,
    );
  }
  if (latest === current) {
    const summary = state.stale
      ? `Health check was ${state.status} when last heard of`
      : `The latest health check is ${state.status} (${latest.checks} of the ${patient.thresholds.healthFailures} in a row that count as down)`;
    return clue('warning', summary + earlier, [latest]);
  }
  const outages = unplanned.filter(({ checks }) => checks >= patient.thresholds.healthFailures);
  if (outages.length > 0)
    return clue('warning', `Health check was down for ${durationOf(outages)}, and has recovered`, outages);
  return unplanned.length > 0
    ? clue('info', `Health check failed briefly, ${times(unplanned.length)}, and has recovered`, unplanned)
    : clue(
        'info',
        `Health check was down for ${durationOf(failures)} after a clean shutdown, and has recovered`,
        failures,
      );
}

function isDeployment({ first, endedAt }: Run, lifecycle: LifecycleRow[]): boolean {
  const isShort = endedAt !== null && endedAt - first.at <= DEPLOYMENT_MS;
  // A container also stops when it crashes, so only the app's own word counts.
  return (
    isShort &&
    lifecycle.some(({ kind, subject, at }) => kind === 'stop' && !subject && Math.abs(first.at - at) <= MINUTE_MS)
  );
}

function durationOf(runs: Run[]): string {
  return formatDuration(sum(runs.map(({ first, last, endedAt }) => (endedAt ?? last.at) - first.at)));
}

/** Untrusted. */
function describeCheck({ name, status, httpStatus, message }: CheckRow): string {
  const reply = httpStatus === 0 ? 'no reply' : `HTTP ${httpStatus}`;
  return `${name}: ${status}, ${message.includes(reply) ? message : [reply, message].filter(Boolean).join(': ')}`;
}

function toTimeline({ first, endedAt }: Run): TimelineEntry[] {
  const failing = { at: first.at, summary: 'Health check fails' };
  return endedAt === null ? [failing] : [failing, { at: endedAt, summary: 'Health check passes again' }];
}
