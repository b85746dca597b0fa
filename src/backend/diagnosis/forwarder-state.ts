import type { Patient } from './patient.js';
import { SILENCE_MS } from './thresholds.js';
import type { ForwarderState, ProbeState } from './types.js';

/** A forwarder that sends no heartbeat may be heard from only as often as its probes run. */
export function forwarderState({ server, now, heartbeat, clockSkewMs }: Patient, probes: ProbeState[]): ForwarderState {
  const { lastContactAt, heartbeatAt } = server;
  const isBetweenChecks = !heartbeat && probes.some(({ stale }) => !stale);
  return {
    lastContactAt,
    silent: lastContactAt === null || (now - lastContactAt > SILENCE_MS && !isBetweenChecks),
    clockSkewMs,
    heartbeat: heartbeat && {
      receivedAt: heartbeatAt ?? 0,
      version: heartbeat.version,
      startedAt: heartbeat.startedAt - clockSkewMs,
      files: heartbeat.files,
      lagBytes: heartbeat.lagBytes,
      spoolBytes: heartbeat.spoolBytes,
      losses: heartbeat.losses.map((loss) => ({ ...loss, lastAt: loss.lastAt - clockSkewMs })),
      problems: heartbeat.problems,
    },
  };
}
