import type { Kysely } from 'kysely';
import { type AlertThresholds, DEFAULT_ALERT_THRESHOLDS } from '../../alerts/thresholds.js';
import type { Database } from '../schema.js';

export interface AlertSettings {
  thresholds: AlertThresholds;
  /** Fingerprints, each with the time at which its mute ends, if it does. */
  muted: Map<string, number | null>;
}

/** Returns a look-up, so that many servers cost two queries. */
export async function readSettingsOf(
  db: Kysely<Database>,
  serverIds: number[],
  now: number,
): Promise<(serverId: number) => AlertSettings> {
  const changed = await db.selectFrom('alertSettings').selectAll().where('serverId', 'in', serverIds).execute();
  const mutes = await db.selectFrom('alertMutes').selectAll().where('serverId', 'in', serverIds).execute();
  return (serverId) => ({
    thresholds: {
      ...DEFAULT_ALERT_THRESHOLDS,
      ...JSON.parse(changed.find((row) => row.serverId === serverId)?.thresholds ?? '{}'),
    },
    muted: new Map(
      mutes
        .filter((mute) => mute.serverId === serverId && (mute.until === null || mute.until > now))
        .map((mute) => [mute.fingerprint, mute.until]),
    ),
  });
}

export async function readAlertSettings(db: Kysely<Database>, serverId: number, now: number): Promise<AlertSettings> {
  return (await readSettingsOf(db, [serverId], now))(serverId);
}

export async function readThresholds(db: Kysely<Database>, serverId: number): Promise<AlertThresholds> {
  const row = await db
    .selectFrom('alertSettings')
    .select('thresholds')
    .where('serverId', '=', serverId)
    .executeTakeFirst();
  return { ...DEFAULT_ALERT_THRESHOLDS, ...JSON.parse(row?.thresholds ?? '{}') };
}

export async function saveThresholds(db: Kysely<Database>, serverId: number, given: AlertThresholds): Promise<void> {
  const changed = Object.entries(given).filter(
    ([name, value]) => value !== DEFAULT_ALERT_THRESHOLDS[name as keyof AlertThresholds],
  );
  const thresholds = JSON.stringify(Object.fromEntries(changed));
  await db
    .insertInto('alertSettings')
    .values({ serverId, thresholds })
    .onConflict((conflict) => conflict.column('serverId').doUpdateSet({ thresholds }))
    .execute();
}

export async function muteGroup(db: Kysely<Database>, mute: Database['alertMutes']): Promise<void> {
  await db
    .insertInto('alertMutes')
    .values(mute)
    .onConflict((conflict) => conflict.columns(['serverId', 'fingerprint']).doUpdateSet({ until: mute.until }))
    .execute();
}

export async function unmuteGroup(db: Kysely<Database>, serverId: number, fingerprint: string): Promise<void> {
  await db.deleteFrom('alertMutes').where('serverId', '=', serverId).where('fingerprint', '=', fingerprint).execute();
}
