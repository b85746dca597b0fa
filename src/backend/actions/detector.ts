import { SKEW_TOLERANCE_MS } from '../../protocol/limits.js';
import type { Detector } from '../incidents/detector.js';
import { type Detection, overlaps } from '../incidents/incident.js';
import type { Action } from '../store/action-table.js';
import { readStartedActions } from '../store/actions.js';
import { PAST_TENSE } from './view.js';

/** Turns each started action into an incident, so that later detectors and the alerts know that a stop was intended. */
export const actions: Detector<Action[]> = {
  kinds: ['action'],
  topics: ['actions'],
  isContext: true,
  read: (store, { server, since, until }) => readStartedActions(store, server.id, since, until),
  detect: (started) => started.map(toIncident),
};

function toIncident(taken: Action): Detection {
  const { id, container, source, action, state, expiresAt, proposedBy, decidedBy, reason, message } = taken;
  const start = taken.startedAt ?? 0;
  const outcomes: Partial<Record<Action['state'], string>> = { running: 'is under way', failed: 'failed' };
  return {
    kind: 'action',
    subject: id,
    source,
    severity: 'info',
    role: 'stopped',
    start,
    lastAt: start,
    end: state === 'running' ? null : (taken.finishedAt ?? Math.max(start, expiresAt)),
    dueAt: expiresAt,
    summary:
      state === 'succeeded'
        ? `A container was ${PAST_TENSE[action]} by an approved action`
        : `An approved ${action} of a container ${outcomes[state] ?? 'has an unknown outcome'}`,
    evidence: [
      `${container}: proposed by ${proposedBy}, approved by ${decidedBy}`,
      ...(message ? [message] : []),
      `reason: ${reason}`,
    ],
    // With `isApproved`, the outage that follows is expected, and its alert is held back.
    memo: state === 'failed' ? {} : { action, isApproved: action !== 'start' },
  };
}

/** The approved stop or restart that was under way at about `time`. With a `source`, only that container's. */
export function findApproved(incidents: Detection[], time: number, source?: string): Detection | undefined {
  return incidents
    .filter(({ kind, memo }) => kind === 'action' && memo?.isApproved)
    .filter((action) => source === undefined || action.source === source)
    .filter((action) => overlaps(action, time - SKEW_TOLERANCE_MS, time + SKEW_TOLERANCE_MS))
    .sort((a, b) => Math.abs(a.start - time) - Math.abs(b.start - time))[0];
}
