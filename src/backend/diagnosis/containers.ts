import type { BackendContext } from '../context.js';
import { findPatient, type Patient } from './patient.js';
import { SILENCE_MS } from './thresholds.js';
import type { ContainerReport } from './types.js';

/** Null when the latest heartbeat listed none, as it does with no Docker socket configured. */
export async function containerReport(context: BackendContext, serverName: string): Promise<ContainerReport | null> {
  return containersOf(await findPatient(context, serverName));
}

export function containersOf({ server, now, heartbeat, clockSkewMs }: Patient): ContainerReport | null {
  if (!heartbeat?.containers || server.heartbeatAt === null) return null;
  return {
    reportedAt: server.heartbeatAt,
    stale: now - server.heartbeatAt > SILENCE_MS,
    containers: heartbeat.containers.map((container) => ({
      ...container,
      startedAt: container.startedAt && container.startedAt - clockSkewMs,
      finishedAt: container.finishedAt && container.finishedAt - clockSkewMs,
    })),
  };
}
