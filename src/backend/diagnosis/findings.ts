import { MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { groupOf, type Incident, overlaps } from '../incidents/incident.js';
import { catchUp, judgeDueServers } from '../incidents/judge.js';
import { deployBefore } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import { isMuted, type Mute, readMutes } from '../store/alerts/settings.js';
import { readOverlapping } from '../store/incidents.js';
import type { Server } from '../store/schema.js';
import type { Finding } from './types.js';

/** How long an answer about all servers waits for what has just arrived to be judged. The rest follows within a second. */
const CATCH_UP_MS = 20;

export interface KnownIncidents {
  /** Those that overlap the range, oldest first. */
  incidents: Incident[];
  mutes: Mute[];
  describe(incident: Incident): Finding;
  /** False if the detectors could not run, as on a full disk. */
  isCurrent: boolean;
}

/** Brings the incidents of one server, or of all, up to date and reads them. `counting` leaves out what is only noted. */
export async function readKnownIncidents(
  context: BackendContext,
  range: TimeRange,
  { server, counting }: { server?: Server; counting?: boolean },
): Promise<KnownIncidents> {
  const { store, now } = context;
  const judging = server ? catchUp(context, server) : judgeDueServers(context, performance.now() + CATCH_UP_MS);
  const isCurrent = await judging.then(() => true).catch(() => false);
  const since = range.since - RULES.deploy.blameMs;
  const all = await readOverlapping(store, { ...range, since }, { serverId: server?.id, counting });
  const deploys = all.filter(({ kind }) => kind === 'deploy');
  const mutes = await readMutes(store.db, now(), server?.id);
  const incidents = all.filter((incident) => overlaps(incident, range.since) && incident.memo?.trend !== 'steady');
  return { incidents, mutes, isCurrent, describe: (incident) => toFinding(incident, deploys, mutes) };
}

function toFinding(incident: Incident, deploys: Incident[], mutes: Mute[]): Finding {
  const { id, kind, subject, source, severity, start, end, summary, evidence, count, lastAt, alert, role } = incident;
  const shown = { id, kind, severity, summary, start, end, subject, source, evidence, count, lastAt };
  const own = deploys.filter(({ serverId }) => serverId === incident.serverId);
  return Object.assign(shown, {
    perMinute: groupOf(incident) ? perMinute(count ?? 0, start, lastAt) : undefined,
    groupId: groupOf(incident),
    unseen: role === 'unseen',
    muted: isMuted(incident, mutes),
    alert: alert === 'sent' || alert === 'joined' ? alert : null,
    afterDeploy: severity === 'info' ? undefined : deployBefore(incident, own)?.evidence[0],
  });
}

/** Over at least a minute, so that two errors in a second are not 120 a minute. */
export function perMinute(count: number, since: number, until: number): number {
  return count / Math.max(1, (until - since) / MINUTE_MS);
}
