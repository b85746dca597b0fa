import { groupBy } from '../../common/group-by.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { Heartbeat } from '../../protocol/wire.js';
import type { BackendContext } from '../context.js';
import { activeUntil, canAlert, type Incident, isEffect, isLate } from '../incidents/incident.js';
import { rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import {
  readAlertedServers,
  readDue,
  readFlagged,
  readOutages,
  readStops,
  saveAlertStates,
  withAlertLock,
} from '../store/alerts/outages.js';
import { readMutes, readThresholds } from '../store/alerts/settings.js';
import { enqueue, readAudiences } from '../store/channels/outbox.js';
import type { Notice } from './notice.js';
import { FLAPPING, followUp, isSilenced, type Round, tellOutages } from './outages.js';
import { announcePast } from './wording.js';

// The detectors say what is wrong. This file only decides whom to tell, and when.

/** Rate limit: after this many error alerts for one server in this time, further ones go at most once a minute. */
const STORM = { messages: 3, withinMs: 10 * MINUTE_MS };

/** How soon an incident that is held back or muted is looked at again. */
const RETRY_MS = 2000;

/** After a reconnection, alerts on old data wait up to `longestMs` while a batch arrives every `batchMs`. */
const BACKLOG = { longestMs: 10 * MINUTE_MS, batchMs: 15_000 };

/** Turns changed incidents into notices in the outbox. The backend has run without a break since `listeningSince`. */
export async function raiseAlerts(context: BackendContext, listeningSince: number): Promise<Notice[]> {
  const due = await readDue(context.store, context.now());
  if (due.serverIds.length === 0 && !due.outages) return [];
  const audienceOf = await readAudiences(context.store.db);
  const rows = await readAlertedServers(context.store.db);
  const servers = new Map(rows.map((row) => [row.id, { ...row, audience: audienceOf(row) }]));
  // Skip servers with no channel or webhook. Their incidents stay queued, so a channel added mid-outage is told.
  const serverIds = due.serverIds.filter((id) => servers.get(id)?.audience);
  if (serverIds.length === 0 && !due.outages) return [];

  return withAlertLock(context.store, serverIds, async (store) => {
    const now = context.now();
    const outages = await readOutages(store, now - FLAPPING.withinMs);
    const round: Round = { store, now, servers, outages, mutes: await readMutes(store.db, now), notices: [] };
    const flagged = await readFlagged(store, serverIds);

    const changed = await tellOutages(round, await takeReady(round, flagged, listeningSince));
    tellPast(round, flagged);
    for (const outage of outages.filter(({ endedAt }) => endedAt === null)) {
      const isDue = (outage.dueAt ?? now) <= now && !isCatchingUp(round, outage.told.lead);
      if (isDue || changed.has(outage)) await followUp(round, outage);
    }

    await saveAlertStates(store.db, flagged);
    for (const [serverId, own] of groupBy(round.notices, ({ serverId }) => serverId))
      await enqueue(store.db, serverId, own, now);
    return round.notices;
  });
}

/** Returns the open incidents to alert on now. It postpones the others, or dequeues those that can no longer alert. */
async function takeReady(round: Round, flagged: Incident[], listeningSince: number): Promise<Incident[]> {
  const { store, now } = round;
  const stops = await readStops(store, now - RULES.stopped.restartMs);
  const ready: Incident[] = [];
  for (const incident of flagged.filter(({ alertAt }) => (alertAt ?? 0) <= now)) {
    const { kind, serverId, end, outageId, alert } = incident;
    if (isLate(incident, now) && isCatchingUp(round, incident)) incident.alertAt = now + RETRY_MS;
    if (end !== null || (incident.alertAt ?? 0) > now) continue;
    // A silence proves nothing until the backend itself has been up for the whole silence threshold.
    const isUnproven =
      kind === 'silent' && now - listeningSince < (await readThresholds(store, serverId)).silenceSeconds * 1000;
    const mustWait =
      isUnproven ||
      isSilenced(round, incident) ||
      stops.some((stop) => followsRestart(round, incident, stop)) ||
      isInStorm(round, incident);
    if (!canAlert(incident)) Object.assign(incident, { alertAt: null, alert: outageId ? alert : null });
    else if (mustWait) Object.assign(incident, { alertAt: now + RETRY_MS, alert: outageId ? alert : 'held' });
    else ready.push(incident);
  }
  return ready;
}

/** Until the rest of its server's backlog is in, an incident may yet turn out longer, shorter or not over. */
function isCatchingUp({ servers, now }: Round, { serverId }: Incident): boolean {
  const { heartbeat, contactSince, lastLogAt } = servers.get(serverId) ?? {};
  const isArriving = now - (contactSince ?? 0) < BACKLOG.longestMs && now - (lastLogAt ?? 0) < BACKLOG.batchMs;
  return isArriving && !!heartbeat && (JSON.parse(heartbeat) as Heartbeat).spoolBytes > 0;
}

/** Whether a clean shutdown or an approved action explains the incident, and the service may still come back in time. */
function followsRestart({ now, servers }: Round, incident: Incident, stop: Incident): boolean {
  const { kind, serverId, start, role, count } = incident;
  const isOwn = stop.serverId === serverId;
  const follows =
    isEffect(incident) || (isOwn && (kind === 'down' || (role === 'error' && stop.source === incident.source)));
  if (!follows || start < stop.start - 5000) return false;
  // An approved stop may last for days, so other servers wait only for the action itself.
  const isApproved =
    stop.memo?.isApproved && start <= stop.start + RULES.action.effectsMs && (isOwn || stop.kind === 'action');
  // Nothing shows that another server's probe depends on this service, so that outage is always told.
  const isNear = isOwn || (kind !== 'down' && servers.get(stop.serverId)?.audience === servers.get(serverId)?.audience);
  if (!isApproved && !(stop.memo?.isRestart && isNear)) return false;
  if (stop.end === null) return true;

  const lastSeenAt = Math.min(activeUntil(incident), now);
  if (isApproved && role !== 'error') return lastSeenAt < stop.end + RULES.action.effectsMs;
  if (count !== undefined) return lastSeenAt < stop.end + (role === 'error' ? 0 : RULES.errors.blipMs);
  // An app logs its first line before it can answer a probe, so allow for its start-up time.
  const bootedAt = isOwn && kind === 'down' ? stop.start + RULES.stopped.graceMs.app : 0;
  return lastSeenAt < Math.max(stop.end + 30_000, bootedAt);
}

function isInStorm({ now, outages }: Round, { kind, severity, serverId }: Incident): boolean {
  if (kind !== 'errors' || severity === 'critical') return false;
  const told = outages
    .map(({ told }) => told)
    .filter(({ lead, at }) => lead.serverId === serverId && lead.kind === kind && now - at < STORM.withinMs);
  return told.length >= STORM.messages && told.some(({ at }) => now - at < MINUTE_MS);
}

/** Incidents that were over before anyone could be told, as in a backlog, become one summary for each server. */
function tellPast(round: Round, flagged: Incident[]): void {
  const { now, servers } = round;
  const ended = flagged.filter(({ end }) => end !== null);
  for (const [serverId, own] of groupBy(ended, (incident) => incident.serverId)) {
    const times = own.map(({ alertAt }) => alertAt ?? 0);
    // More of the backlog is still arriving.
    if (Math.max(...times) > now && Math.min(...times) > now - 30_000) continue;
    const from = Math.max(now - DAY_MS, servers.get(serverId)?.alertsFrom ?? 0);
    const untold = own.filter(
      (incident) =>
        incident.alert === 'waiting' &&
        canAlert(incident) &&
        !isSilenced(round, incident) &&
        (incident.role !== 'unseen' || incident.kind === 'loss') &&
        incident.lastAt > from &&
        (incident.alertAt ?? 0) > now - 5 * MINUTE_MS,
    );
    if (untold.length > 0) round.notices.push(announcePast(rankIncidents(untold)));
    for (const incident of own) {
      incident.alertAt = null;
      if (untold.includes(incident)) incident.alert = 'sent';
      else if (incident.alert === 'waiting') incident.alert = 'held';
    }
  }
}
