import { groupOf, type Incident, incidentKey } from '../../incidents/incident.js';
import { DEFAULT_THRESHOLDS, type Thresholds } from '../../incidents/thresholds.js';
import type { Database } from '../schema.js';
import { selectRows } from '../sql-helpers.js';
import type { Db, Store } from '../store.js';

export async function readThresholds(store: Store, serverId: number): Promise<Thresholds> {
  const text = 'select thresholds from alert_settings where server_id = ?';
  const [row] = await selectRows<{ thresholds: string }>(store, text, [serverId]);
  return { ...DEFAULT_THRESHOLDS, ...JSON.parse(row?.thresholds ?? '{}') };
}

export async function saveThresholds(db: Db, serverId: number, given: Thresholds): Promise<void> {
  const changed = Object.entries(given).filter(
    ([name, value]) => value !== DEFAULT_THRESHOLDS[name as keyof Thresholds],
  );
  const thresholds = JSON.stringify(Object.fromEntries(changed));
  await db
    .insertInto('alertSettings')
    .values({ serverId, thresholds })
    .onConflict((conflict) => conflict.column('serverId').doUpdateSet({ thresholds }))
    .execute();
}

export type Mute = Database['alertMutes'];

/** The target of a mute that holds back all of a server's alerts. Its incidents still count. */
export const WHOLE_SERVER = 'all';

/** Those in force: of one server, or of all. */
export function readMutes(db: Db, now: number, serverId?: number): Promise<Mute[]> {
  const mutes = db
    .selectFrom('alertMutes')
    .selectAll()
    .where((eb) => eb('until', 'is', null).or('until', '>', now));
  return (serverId === undefined ? mutes : mutes.where('serverId', '=', serverId)).execute();
}

/** By itself or by its group. */
export function isMuted(incident: Incident, mutes: Mute[]): boolean {
  return mutes.some(
    ({ serverId, fingerprint: target, incidentKey: key }) =>
      serverId === incident.serverId &&
      (target === groupOf(incident) || target === String(incident.id) || key === incidentKey(incident)),
  );
}

export async function saveMute(db: Db, mute: Mute): Promise<void> {
  await db
    .insertInto('alertMutes')
    .values(mute)
    .onConflict((conflict) => conflict.columns(['serverId', 'fingerprint']).doUpdateSet(mute))
    .execute();
}

export async function deleteMutes(db: Db, serverId: number, target: string, key = ''): Promise<void> {
  await db
    .deleteFrom('alertMutes')
    .where('serverId', '=', serverId)
    .where((eb) => eb('fingerprint', '=', target).or('incidentKey', '=', key))
    .execute();
}
