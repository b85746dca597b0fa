import { groupBy } from '../../common/group-by.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { activeUntil, type Incident, isEffect } from '../incidents/incident.js';
import { rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import {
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

/** After this many messages about a server's errors in this time, they leave once a minute. */
const STORM = { messages: 3, withinMs: 10 * MINUTE_MS };

/** How soon an incident that is held back or muted is looked at again. */
const RETRY_MS = 2000;

/** Turns changes of incidents into notices in the outbox, and returns those. Forwarders could be heard from `listeningSince`. */
export async function raiseAlerts(
  { store: outer, now: clock }: BackendContext,
  listeningSince: number,
): Promise<Notice[]> {
  const due = await readDue(outer.db, clock());
  if (due.serverIds.length === 0 && !due.outages) return [];
  const audienceOf = await readAudiences(outer.db);
  const rows = await outer.db.selectFrom('servers').select(['id', 'name', 'webhook', 'alertsFrom']).execute();
  const servers = new Map(rows.map((row) => [row.id, { ...row, audience: audienceOf(row) }]));
  // The others' incidents wait, so that a channel which is added during an outage hears of it.
  const serverIds = due.serverIds.filter((id) => servers.get(id)?.audience);
  if (serverIds.length === 0 && !due.outages) return [];

  return withAlertLock(outer, serverIds, async (store) => {
    const now = clock();
    const outages = await readOutages(store, now - FLAPPING.withinMs);
    const round: Round = { store, now, servers, outages, mutes: await readMutes(store.db, now), notices: [] };
    const flagged = await readFlagged(store.db, serverIds);
    const stops = await readStops(store.db, now - RULES.stopped.restartMs);

    const fresh: Incident[] = [];
    for (const incident of flagged.filter(({ end, alertAt }) => end === null && (alertAt ?? 0) <= now)) {
      if (!canAlert(incident))
        Object.assign(incident, { alertAt: null, alert: incident.outageId ? incident.alert : null });
      else if (await mustWait(round, incident, stops, listeningSince)) {
        Object.assign(incident, { alertAt: now + RETRY_MS, alert: incident.outageId ? incident.alert : 'held' });
      } else fresh.push(incident);
    }
    const changed = await tellOutages(round, fresh);
    tellPast(
      round,
      flagged.filter(({ end }) => end !== null),
    );
    for (const outage of outages) {
      if (outage.endedAt === null && (changed.has(outage) || (outage.dueAt ?? now) <= now))
        await followUp(round, outage);
    }
    await saveAlertStates(store.db, flagged);
    for (const [serverId, own] of groupBy(round.notices, ({ serverId }) => serverId)) {
      await enqueue(
        store.db,
        serverId,
        own.map(({ notice }) => notice),
        now,
      );
    }
    return round.notices.map(({ notice }) => notice);
  });
}

function canAlert({ severity, noAlert }: Incident): boolean {
  return severity !== 'info' && !noAlert;
}

async function mustWait(round: Round, incident: Incident, stops: Incident[], listeningSince: number): Promise<boolean> {
  const { store, now, outages, servers } = round;
  const { kind, serverId, start, role, severity, count } = incident;
  if (isSilenced(round, incident)) return true;
  // While the backend was away, no forwarder could be heard.
  if (kind === 'silent') return now - listeningSince < (await readThresholds(store.db, serverId)).silenceSeconds * 1000;

  const isInRestart = stops.some((stop) => {
    const isOwn = stop.serverId === serverId;
    const follows =
      isEffect(incident) || (isOwn && (kind === 'down' || (role === 'error' && stop.source === incident.source)));
    // A service may stay stopped for days, so only its own server's incidents wait for that long.
    const isApproved =
      stop.memo?.isApproved && start <= stop.start + RULES.action.effectsMs && (isOwn || stop.kind === 'action');
    if (!(stop.memo?.isRestart || isApproved) || !follows || start < stop.start - 5000) return false;
    // Nothing shows that another server depends on it, so that one's outage is always told.
    const isNear =
      isOwn || (kind !== 'down' && servers.get(stop.serverId)?.audience === servers.get(serverId)?.audience);
    if (!isNear && !isApproved) return false;
    if (stop.end === null) return true;
    if (isApproved && role !== 'error') return Math.min(activeUntil(incident), now) < stop.end + RULES.action.effectsMs;
    // An app answers some time after its first line.
    const bootMs = isOwn && kind === 'down' ? stop.start + RULES.stopped.graceMs.app : 0;
    const settledAt =
      count === undefined
        ? Math.max(stop.end + 30_000, bootMs)
        : stop.end + (role === 'error' ? 0 : RULES.errors.blipMs);
    return Math.min(activeUntil(incident), now) < settledAt;
  });
  if (isInRestart || kind !== 'errors' || severity === 'critical') return isInRestart;

  const told = outages
    .map(({ told }) => told)
    .filter(({ lead, at }) => lead.serverId === serverId && lead.kind === kind && now - at < STORM.withinMs);
  return told.length >= STORM.messages && told.some(({ at }) => now - at < MINUTE_MS);
}

/** Incidents that were over before anyone could be told, as in a backlog, become one summary for each server. */
function tellPast(round: Round, ended: Incident[]): void {
  const { now, servers } = round;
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
    if (untold.length > 0) round.notices.push({ serverId, notice: announcePast(rankIncidents(untold)) });
    for (const incident of own) {
      incident.alertAt = null;
      if (untold.includes(incident)) incident.alert = 'sent';
      else if (incident.alert === 'waiting') incident.alert = 'held';
    }
  }
}
