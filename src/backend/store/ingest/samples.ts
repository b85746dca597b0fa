import type { Heartbeat } from '../../../protocol/wire.js';
import type { DisksTable, HealthChecksTable, LifecycleTable, MetricsTable } from '../schema.js';
import type { Store } from '../store.js';
import { type Arrival, commitArrival } from './arrival.js';
import { storeLifecycle } from './logs.js';

export function storeMetrics(
  store: Store,
  arrival: Arrival,
  scopes: MetricsTable[],
  disks: DisksTable[],
): Promise<void> {
  return commitArrival(store, arrival, async ({ db }) => {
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
    return { lastMetricAt: arrival.receivedAt };
  });
}

export function storeHealthCheck(store: Store, arrival: Arrival, check: HealthChecksTable): Promise<void> {
  return commitArrival(store, arrival, async ({ db }) => {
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
    return { lastHealthAt: arrival.receivedAt };
  });
}

export function storeHeartbeat(
  outer: Store,
  arrival: Arrival,
  heartbeat: Heartbeat,
  lifecycle: LifecycleTable[],
): Promise<void> {
  return commitArrival(outer, arrival, async (store) => {
    await storeLifecycle(store, lifecycle);
    const heartbeatAt = arrival.receivedAt;
    return { heartbeat: JSON.stringify(heartbeat), heartbeatAt, clockSkewMs: heartbeat.ts - heartbeatAt };
  });
}
