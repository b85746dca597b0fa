import { formatDuration } from '../common/format.js';
import { sum } from '../common/numbers.js';
import { VERSION } from '../common/package-info.js';
import type { Heartbeat, Problem } from '../protocol/wire.js';
import type { ForwarderContext } from './context.js';
import type { Delivery } from './delivery/delivery.js';
import type { StreamStatus } from './inputs/input.js';
import type { Inputs } from './inputs/inputs.js';
import type { StatusReport } from './state/status-report.js';

const STUCK_AFTER_MS = 60_000;
const MAX_REPORTED_PROBLEMS = 50;

/** What a running forwarder reports on: to the backend in its heartbeat, and to `status`. */
export interface Parts {
  context: ForwarderContext;
  delivery: Delivery;
  inputs: Inputs;
  startedAt: number;
}

export interface ForwarderStatus extends StatusReport {
  /** Absent in the answer of an earlier release that is still running. */
  streams?: StreamStatus[];
}

export function describeHeartbeat({ context, delivery, inputs, startedAt }: Parts): Heartbeat {
  const followed = inputs.status();
  const containers = inputs.docker?.list();
  return {
    ts: Date.now(),
    version: VERSION,
    startedAt,
    files: followed.length,
    lagBytes: sum(followed.map((each) => ('path' in each ? each.size - each.position : 0))),
    spoolBytes: delivery.spoolBytes,
    losses: context.losses.list(),
    problems: listProblems(context),
    containers,
    sendsLifecycle: containers && true,
    allowActions: containers && context.config.allowActions,
  };
}

export function reportStatus({ context, delivery, inputs, startedAt }: Parts): ForwarderStatus {
  const followed = inputs.status();
  const { config, losses } = context;
  const waitedMs = performance.now() - (delivery.logs.waitingSince ?? Number.POSITIVE_INFINITY);
  return {
    pid: process.pid,
    version: VERSION,
    server: config.server,
    backendUrl: config.backend.url,
    startedAt,
    stuck: waitedMs > STUCK_AFTER_MS ? `logs have waited ${formatDuration(waitedMs)} for the backend` : null,
    lastDeliveryAt: delivery.link.lastDeliveryAt ?? null,
    files: followed.filter((each) => 'path' in each),
    streams: followed.filter((each) => 'origin' in each),
    spoolBytes: delivery.spoolBytes,
    spoolMaxBytes: config.spoolMaxBytes,
    losses: losses.list(),
    problems: listProblems(context),
    refusedFile: delivery.refused.pathIfAny ?? null,
  };
}

/** A glob can match thousands of unreadable files, so those come last. */
function listProblems({ problems }: ForwarderContext): Problem[] {
  const rank = ({ kind }: Problem): number => Number(kind === 'logs');
  return problems
    .list()
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_REPORTED_PROBLEMS);
}
