import { groupBy, type Some } from '../../common/group-by.js';
import { sum } from '../../common/numbers.js';
import { stepFor } from '../../common/series.js';
import { HOUR_MS, MINUTE_MS, type TimeRange } from '../../common/time.js';
import { type Incident, overlaps } from '../incidents/incident.js';
import { RULES } from '../incidents/rules.js';
import { type Check, readChecks } from '../store/evidence/health.js';
import { readUsageSteps, type UsageStep } from '../store/evidence/usage.js';
import { significantSkew } from '../store/ingest/clock.js';
import type { Server } from '../store/schema.js';
import { heartbeatOf } from '../store/servers.js';
import type { Store } from '../store/store.js';
import type { ForwarderState, ProbeState, ResourceUsage } from './types.js';

// What the probes, the resources and the forwarder last said. Nothing here judges.

export interface ProbeHistory {
  state: ProbeState;
  /** Of the hour up to `lastHeardAt`, oldest first. */
  checks: Check[];
}

/** Each probe as it stood at `time`. */
export async function readProbes(
  store: Store,
  server: Server,
  time: number,
  incidents: Incident[],
  lastHeardAt: number = time,
): Promise<ProbeHistory[]> {
  const all = await readChecks(store, server.id, { since: lastHeardAt - HOUR_MS, until: time });
  const outages = incidents.filter((incident) => incident.kind === 'down' && overlaps(incident, time, time));
  return [...groupBy(all, ({ name }) => name)].map(([name, checks]) => {
    const { status, message, httpStatus, latencyMs, at: checkedAt, intervalMs, starting } = checks.at(-1) as Check;
    const last = { name, status, message, httpStatus, latencyMs, checkedAt };
    const outage = outages.find(({ subject }) => subject === name);
    const first = checks[checks.findLastIndex((check) => (check.status === 'UP') !== (status === 'UP')) + 1];
    const state = {
      ...last,
      stale: time - checkedAt > Math.max(RULES['probe-stale'].minMs, 3 * (intervalMs ?? 0)),
      starting: status !== 'UP' && starting === 1,
      down: status !== 'UP' && outage?.severity === 'critical',
      statusSince: (status !== 'UP' && outage?.start) || (first?.at ?? checkedAt),
    };
    return { state, checks };
  });
}

/** One resource of one scope or mount. A trend never mixes them. */
export interface ResourceHistory {
  usage: ResourceUsage;
  /** Oldest first. */
  steps: UsageStep[];
}

/** The latest samples stay apart, so that "now" is a real sample and not an average. */
const UNMERGED_MS = 2 * MINUTE_MS;

export async function readResources(
  store: Store,
  server: Server,
  { since, until }: TimeRange,
  points: number,
): Promise<ResourceHistory[]> {
  const split = Math.max(since, until - UNMERGED_MS);
  const steps = [
    ...(await readUsageSteps(store, server.id, { since, until: split - 1 }, stepFor({ since, until }, points, 1000))),
    ...(await readUsageSteps(store, server.id, { since: split, until }, 1)),
  ];
  return [...groupBy(steps, ({ resource, of }) => `${resource === 'disk' ? '~' : ''}${of} ${resource}`)]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, own]) => summarize(own));
}

function summarize(all: Some<UsageStep>): ResourceHistory {
  const { resource, of, unit, value: latest, lastAt: latestAt, usedBytes, totalBytes } = all.at(-1) as UsageStep;
  const steps = all.filter((step) => step.unit === unit);
  const { peak, lastAt: peakAt } = steps.reduce((highest, step) => (step.peak > highest.peak ? step : highest));
  const average = sum(steps.map(({ value, samples }) => value * samples)) / sum(steps.map(({ samples }) => samples));
  return { steps, usage: { resource, of, unit, latest, latestAt, average, peak, peakAt, usedBytes, totalBytes } };
}

export function forwarderState(server: Server, silent: boolean): ForwarderState {
  const { lastContactAt, heartbeatAt, clockSkewMs } = server;
  const heartbeat = heartbeatOf(server);
  return {
    lastContactAt,
    silent: silent || lastContactAt === null,
    clockSkewMs: significantSkew(clockSkewMs),
    heartbeat: heartbeat && { ...heartbeat, containers: undefined, receivedAt: heartbeatAt ?? 0 },
  };
}
