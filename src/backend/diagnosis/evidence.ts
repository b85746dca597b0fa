import { setImmediate as yieldToIo } from 'node:timers/promises';
import { sum } from '../../common/numbers.js';
import { type GroupRow, readGroups } from '../store/evidence/groups.js';
import { type CheckStep, readCheckSteps } from '../store/evidence/health.js';
import { type LifecycleRow, type LogVolume, readLifecycle, readLogVolume } from '../store/evidence/logs.js';
import { groupsInRange } from './error-groups.js';
import { forwarderState } from './forwarder-state.js';
import { MINUTE_RANGE_MS, stepFor, wholeMinutes } from './grid.js';
import type { Patient } from './patient.js';
import { type ProbeHistory, readProbes } from './probes.js';
import { type ResourceHistory, readResources } from './resources.js';
import { SILENCE_MS } from './thresholds.js';
import type { Diagnosis, ErrorGroup, ForwarderState, TimeRange } from './types.js';

/** All that a diagnosis reads, which is rollups and samples, never the logs themselves. */
export interface Evidence {
  patient: Patient;
  range: TimeRange;
  /** Whether the range ends now, so that the forwarder's present state bears on it. */
  isCurrent: boolean;
  /** Of `volume` and `checks`. */
  stepMs: number;
  volume: LogVolume[];
  logs: Diagnosis['logs'];
  /** How long before the end of the range its first log event was. */
  historyMs: number;
  groups: ErrorGroup[];
  /** Groups that arrived in the range but are dated before it. */
  lateGroups: GroupRow[];
  lifecycle: LifecycleRow[];
  probes: ProbeHistory[];
  checks: CheckStep[];
  resources: ResourceHistory[];
  forwarder: ForwarderState;
}

export async function gatherEvidence(patient: Patient, asked: TimeRange): Promise<Evidence> {
  const { server, now } = patient;
  const isCurrent = now - asked.until < SILENCE_MS;
  const range = { since: asked.since, until: Math.min(asked.until, now) };
  const stepMs = stepFor(range, 120);
  // A read of many days takes long enough to hold up ingest, so they take turns.
  const inTurn = async <Result>(read: Promise<Result>): Promise<Result> =>
    range.until - range.since > MINUTE_RANGE_MS ? yieldToIo(await read) : read;
  const rows = await readGroups(patient.logs, range.since);
  const volume = await inTurn(readLogVolume(patient.logs, wholeMinutes(range), stepMs));
  const probes = await inTurn(readProbes(patient, range));
  const totalOf = (key: keyof Diagnosis['logs']): number => sum(volume.map((step) => step[key]));
  return {
    ...{ patient, range, isCurrent, stepMs, volume, probes },
    logs: { total: totalOf('total'), warnings: totalOf('warnings'), errors: totalOf('errors') },
    historyMs: server.firstLogAt === null ? 0 : range.until - server.firstLogAt - patient.logs.shiftMs,
    groups: await inTurn(groupsInRange(patient, rows, range)),
    lateGroups: isCurrent ? rows.filter(({ lastAt }) => lastAt < range.since) : [],
    lifecycle: await readLifecycle(patient.logs, range),
    checks: await inTurn(readCheckSteps(patient.samples, range, stepMs)),
    resources: await readResources(patient, range),
    forwarder: forwarderState(patient, isCurrent ? probes.map(({ state }) => state) : []),
  };
}
