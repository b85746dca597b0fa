import { HOUR_MS } from '../../common/time.js';
import type { Heartbeat } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { requireServer } from '../http/known-server.js';
import { type AlertSettings, readAlertSettings } from '../store/alerts/settings.js';
import type { EvidenceScope } from '../store/evidence/scope.js';
import type { Server } from '../store/schema.js';
import { inspectClock } from './slow-clock.js';

/** A server, with all that is needed to read its evidence. The verdict honours its alert settings. */
export interface Patient extends AlertSettings {
  server: Server;
  now: number;
  heartbeat: Heartbeat | null;
  /** The server's clock minus the backend's; 0 when they agree. */
  clockSkewMs: number;
  logs: EvidenceScope;
  /** Metrics and health checks. */
  samples: EvidenceScope;
}

/** An unknown name is an ApiError that lists the known ones. */
export async function findPatient(context: BackendContext, serverName: string): Promise<Patient> {
  return toPatient(context, await requireServer(context, serverName));
}

export async function toPatient({ store, now }: BackendContext, server: Server): Promise<Patient> {
  const { clockSkewMs, logShiftMs, sampleShiftMs } = await inspectClock(store, server);
  // Else the problems of a forwarder that was replaced by one without heartbeats would last for ever.
  const sendsHeartbeats = (server.lastContactAt ?? 0) - (server.heartbeatAt ?? 0) < HOUR_MS;
  return {
    server,
    now: now(),
    heartbeat: sendsHeartbeats ? JSON.parse(server.heartbeat ?? 'null') : null,
    clockSkewMs,
    logs: { store, serverId: server.id, shiftMs: logShiftMs },
    samples: { store, serverId: server.id, shiftMs: sampleShiftMs },
    ...(await readAlertSettings(store.db, server.id, now())),
  };
}
