import { describeDelivery } from '../channels/health.js';
import type { BackendContext } from '../context.js';
import { groupOf } from '../incidents/incident.js';
import { catchUp } from '../incidents/judge.js';
import { rankIncidents } from '../incidents/ranking.js';
import type { Thresholds } from '../incidents/thresholds.js';
import { isMuted, type Mute, readMutes, readThresholds, WHOLE_SERVER } from '../store/alerts/settings.js';
import { countWaiting } from '../store/channels/outbox.js';
import { readGroups } from '../store/evidence/groups.js';
import { findIncident, readIncidents } from '../store/incidents.js';
import type { Server } from '../store/schema.js';
import type { Store } from '../store/store.js';

export interface AlertStatus {
  serverName: string;
  /** What keeps alerts from arriving, with the fix. */
  problem: string | null;
  waiting: number;
  thresholds: Thresholds;
  /** The incidents that count. `subject` is the probe, scope, mount, source or group, and `title` an error's own words. */
  open: { id: number; kind: string; subject: string; summary: string; title: string | null; since: number }[];
  /** `group` is what is muted: a group's id, an incident's id or `all`. */
  muted: { group: string; title: string | null; until: number | null }[];
}

/** A group's id has 12 characters, and may be all digits. */
export const isIncidentId = (target: string): boolean => /^\d{1,9}$/.test(target);

export async function readAlertStatus(context: BackendContext, server: Server): Promise<AlertStatus> {
  const { store, now } = context;
  await catchUp(context, server);
  const mutes = await readMutes(store.db, now(), server.id);
  const open = (await readIncidents(store, server.id, Number.MAX_SAFE_INTEGER)).filter(
    (incident) => incident.severity !== 'info' && !isMuted(incident, mutes),
  );
  return {
    serverName: server.name,
    problem: await describeDelivery(store.db, server),
    waiting: await countWaiting(store.db, server.id),
    thresholds: await readThresholds(store, server.id),
    open: rankIncidents(open).map((incident) => {
      const { id, kind, subject, summary, start: since, evidence } = incident;
      return { id, kind, subject, summary, since, title: (groupOf(incident) && evidence[0]) || null };
    }),
    muted: await describeMutes(store, mutes),
  };
}

export async function describeMutes(store: Store, mutes: Mute[]): Promise<AlertStatus['muted']> {
  const titleOf = async ({ serverId, fingerprint: target }: Mute): Promise<string | undefined> => {
    if (target === WHOLE_SERVER) return 'every alert of this server';
    if (isIncidentId(target)) return (await findIncident(store, serverId, Number(target)))?.summary;
    return (await readGroups(store, serverId, target))[0]?.title;
  };
  const described: AlertStatus['muted'] = [];
  for (const mute of mutes)
    described.push({ group: mute.fingerprint, title: (await titleOf(mute)) ?? null, until: mute.until });
  return described;
}
