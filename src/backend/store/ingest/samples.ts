import type { Compilable } from 'kysely';
import { DAY_MS } from '../../../common/time.js';
import { readThresholds } from '../alerts/settings.js';
import type { DisksTable, HealthChecksTable, MetricsTable } from '../schema.js';
import { createUpsert, latest } from '../sql-helpers.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { SAMPLES, Sources } from './sources.js';

// What is notable here only decides how soon the detectors look: their sweeps see the rest.

const addMetrics = createUpsert('metrics');
const addDisks = createUpsert('disks');
const addChecks = createUpsert('healthChecks');

const CHECK = [
  ...['eventId', 'ts', 'at', 'receivedAt', 'status', 'latencyMs', 'httpStatus', 'message'],
  ...['intervalMs', 'starting', 'certificateExpiresAt'],
];
/** After an outage the current check arrives before the older ones, which must not replace it. */
const updateProbes = createUpsert(
  'probes',
  ['serverId', 'name'],
  Object.fromEntries(CHECK.map((name) => [name, latest])),
  'probes.at <= excluded.at',
);

/** Returns false for a repeat, which adds no row. */
async function insertNew({ db }: Store, [write]: Compilable[]): Promise<boolean> {
  return !!write && !!(await db.executeQuery(write)).numAffectedRows;
}

export function storeMetrics(
  outer: Store,
  arrival: Arrival,
  scopes: MetricsTable[],
  disks: DisksTable[],
): Promise<void> {
  return commitArrival(outer, arrival, async (store, server) => {
    const sources = new Sources(server, arrival);
    sources.place(SAMPLES, [...scopes, ...disks]);
    if (!(await insertNew(store, addMetrics(store, scopes)))) return {};
    const { cpuPercent, memoryPercent, diskPercent } = await readThresholds(store, server.id);
    const notable =
      scopes.some((row) => 100 * (row.cpuUsage ?? 0) > cpuPercent || (row.memoryPercent ?? 0) > memoryPercent) ||
      scopes.some(({ consumers }) => consumers?.includes('"memoryMax"')) ||
      disks.some(({ usedBytes, totalBytes }) => 100 * usedBytes > diskPercent * totalBytes);
    const at = scopes[0]?.at ?? arrival.receivedAt;
    const news = [
      { topic: 'usage', at, notable },
      { topic: 'usage-history', at },
      { topic: 'contact', at },
    ];
    return { ...sources.changes(), writes: addDisks(store, disks), news, lastMetricAt: arrival.receivedAt };
  });
}

export function storeHealthCheck(outer: Store, arrival: Arrival, check: HealthChecksTable): Promise<void> {
  return commitArrival(outer, arrival, async (store, server) => {
    const sources = new Sources(server, arrival);
    sources.place(SAMPLES, [check]);
    if (!(await insertNew(store, addChecks(store, [check])))) return {};
    const { at, status, latencyMs, certificateExpiresAt } = check;
    const notable = status !== 'UP' || latencyMs >= 500 || (certificateExpiresAt ?? Infinity) - at < 15 * DAY_MS;
    const news = [
      { topic: 'checks', at, notable },
      { topic: 'contact', at },
    ];
    return { ...sources.changes(), writes: updateProbes(store, [check]), news, lastHealthAt: arrival.receivedAt };
  });
}
