import { DAY_MS } from '../../../common/time.js';
import { readThresholds } from '../alerts/settings.js';
import type { DisksTable, HealthChecksTable, MetricsTable } from '../schema.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { SAMPLES, Sources } from './sources.js';

// What is notable here only decides how soon the detectors look: their sweeps see the rest.

export function storeMetrics(
  store: Store,
  arrival: Arrival,
  scopes: MetricsTable[],
  disks: DisksTable[],
): Promise<void> {
  return commitArrival(store, arrival, async ({ db }, server) => {
    const sources = new Sources(server, arrival);
    sources.place(SAMPLES, [...scopes, ...disks]);
    const { numInsertedOrUpdatedRows } = await db
      .insertInto('metrics')
      .values(scopes)
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    if (!numInsertedOrUpdatedRows) return {};
    if (disks.length > 0) {
      await db
        .insertInto('disks')
        .values(disks)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
    const { cpuPercent, memoryPercent, diskPercent } = await readThresholds(db, server.id);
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
    return { ...sources.changes(), news, lastMetricAt: arrival.receivedAt };
  });
}

export function storeHealthCheck(store: Store, arrival: Arrival, check: HealthChecksTable): Promise<void> {
  return commitArrival(store, arrival, async ({ db }, server) => {
    const sources = new Sources(server, arrival);
    sources.place(SAMPLES, [check]);
    const { numInsertedOrUpdatedRows } = await db
      .insertInto('healthChecks')
      .values(check)
      .onConflict((conflict) => conflict.doNothing())
      .executeTakeFirstOrThrow();
    if (!numInsertedOrUpdatedRows) return {};
    // After an outage the current check arrives before the older ones, which must not replace it.
    await db
      .insertInto('probes')
      .values(check)
      .onConflict((conflict) =>
        conflict.columns(['serverId', 'name']).doUpdateSet(check).where('probes.at', '<=', check.at),
      )
      .execute();
    const { at, status, latencyMs, certificateExpiresAt } = check;
    const notable = status !== 'UP' || latencyMs >= 500 || (certificateExpiresAt ?? Infinity) - at < 15 * DAY_MS;
    const news = [
      { topic: 'checks', at, notable },
      { topic: 'contact', at },
    ];
    return { ...sources.changes(), news, lastHealthAt: arrival.receivedAt };
  });
}
