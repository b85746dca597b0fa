import { groupBy } from '../../common/group-by.js';
import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { activeUntil, type Incident, isEffect, roleRank, severityRank } from '../incidents/incident.js';
import { deployBefore, rankAcrossServers, rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import {
  type Outage,
  readDue,
  readFlagged,
  readOutages,
  readStops,
  saveAlertStates,
  saveOutage,
  withAlertLock,
} from '../store/alerts/outages.js';
import { enqueue, readAudiences } from '../store/alerts/outbox.js';
import { incidentKey, isMuted, type Mute, readMutes, readThresholds, WHOLE_SERVER } from '../store/alerts/settings.js';
import { readIncidents } from '../store/incidents.js';
import type { Store } from '../store/store.js';
import type { Notice } from './notice.js';
import { announce, announceEnd, announcePast, announceRepeat } from './wording.js';

// The detectors say what is wrong. This file only decides whom to tell, and when.

const REPEAT_MS = { first: 10 * MINUTE_MS, longest: DAY_MS };

/** What has ended this often in this time is flapping: its next end is told only once it has held. */
const FLAPPING = { relapses: 4, withinMs: 30 * MINUTE_MS, steadyMs: 10 * MINUTE_MS };

/** After this many messages about a server's errors in this time, they leave once a minute. */
const STORM = { messages: 3, withinMs: 10 * MINUTE_MS };

/** How long after a cause its effects may begin: on its own server, and on another. */
const EFFECT_MS = { same: 10 * MINUTE_MS, other: 2 * MINUTE_MS };

/** How soon an incident that is held back or muted is looked at again. */
const RETRY_MS = 2000;

interface Recipient {
  name: string;
  /** Equal for servers whose alerts go to the same places. */
  audience: string;
  alertsFrom: number;
}

/** One round of decisions, in one transaction. */
interface Round {
  store: Store;
  now: number;
  servers: Map<number, Recipient>;
  mutes: Mute[];
  outages: Outage[];
  notices: { serverId: number; notice: Notice }[];
}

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

function isSilenced({ mutes }: Round, incident: Incident): boolean {
  return (
    isMuted(incident, mutes) ||
    mutes.some(({ serverId, fingerprint }) => serverId === incident.serverId && fingerprint === WHOLE_SERVER)
  );
}

async function mustWait(round: Round, incident: Incident, stops: Incident[], listeningSince: number): Promise<boolean> {
  const { store, now, outages } = round;
  const { kind, serverId, start, role, severity, count } = incident;
  if (isSilenced(round, incident)) return true;
  // While the backend was away, no forwarder could be heard.
  if (kind === 'silent') return now - listeningSince < (await readThresholds(store.db, serverId)).silenceSeconds * 1000;

  const isInRestart = stops.some((stop) => {
    const isOwn = stop.serverId === serverId;
    const follows =
      isEffect(incident) || (isOwn && (kind === 'down' || (role === 'error' && stop.source === incident.source)));
    if (!stop.memo?.isRestart || !follows || start < stop.start - 5000) return false;
    if (stop.end === null) return true;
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

/** Whether `effect` is what one would expect to follow from `cause`. */
function explains({ servers }: Round, cause: Incident, effect: Incident): boolean {
  const afterMs = effect.start - (cause.worsenedAt ?? cause.start);
  if (cause.role === 'unseen' || effect.role === 'unseen' || afterMs < -MINUTE_MS) return false;
  if (
    activeUntil(cause) < effect.start - 30_000 ||
    ['rule', 'certificate'].some((kind) => [cause.kind, effect.kind].includes(kind))
  )
    return false;
  if (cause.serverId !== effect.serverId) {
    const isShared = servers.get(cause.serverId)?.audience === servers.get(effect.serverId)?.audience;
    const leads = !isEffect(cause) || (cause.role !== 'symptom' && afterMs >= 0) || Math.abs(afterMs) <= 15_000;
    return isShared && isEffect(effect) && leads && afterMs <= EFFECT_MS.other && cause.kind !== 'disk';
  }
  if (afterMs > EFFECT_MS.same && !(cause.severity === 'critical' && isEffect(effect))) return false;
  if (effect.role === 'pressure')
    return cause.role === 'pressure' && cause.kind !== effect.kind && Math.abs(afterMs) <= MINUTE_MS;
  if (cause.role === 'pressure' && cause.kind === 'disk') return false;
  if (cause.role !== effect.role) return roleRank(cause) < roleRank(effect);
  // Two probes or disks are two things, but one bug logs several errors, and one OOM kill shows in several ways.
  return (
    effect.role === 'echo' ||
    ((cause.kind !== effect.kind || (effect.kind === 'errors' && cause.alert === 'sent')) &&
      Math.abs(afterMs) <= 30_000)
  );
}

/** Puts each incident in the outage that it belongs to, and announces what is new or notably worse. Returns those outages. */
async function tellOutages(round: Round, fresh: Incident[]): Promise<Set<Outage>> {
  const { store, now, servers, outages } = round;
  const nameOf = ({ serverId }: Incident): string => servers.get(serverId)?.name ?? '';
  const isOneServer = fresh.every(({ serverId }) => serverId === fresh[0]?.serverId);
  const news = new Map<Outage, Incident[]>();
  const changed = new Set<Outage>();

  for (const incident of isOneServer ? rankIncidents(fresh) : rankAcrossServers(fresh, nameOf).flat()) {
    const open = outages.filter(({ endedAt }) => endedAt === null);
    const voices = ({ members }: Outage): Incident[] =>
      members.filter((member) => member.id !== incident.id && !isSilenced(round, member)).slice(0, 50);
    const isLike = ({ told: { lead } }: Outage): boolean =>
      lead.serverId === incident.serverId && incidentKey(lead) === incidentKey(incident);
    const caused = open.find((outage) => voices(outage).some((member) => explains(round, member, incident)));
    const known =
      open.find(({ id }) => id === incident.outageId) ??
      open.find((outage) => isLike(outage) && outage.told.relapses >= FLAPPING.relapses);
    let outage =
      known ??
      caused ??
      open.find((other) => voices(other).some((member) => member.end === null && explains(round, incident, member)));

    const isOld =
      incident.start < (servers.get(incident.serverId)?.alertsFrom ?? 0) &&
      incident.kind !== 'silent' &&
      !incident.outageId;
    const isNotable =
      !outage ||
      severityRank(incident) > severityRank(outage.told.lead) ||
      (known ? (incident.worsenedAt ?? 0) > known.told.at : !caused) ||
      news.has(outage);
    if (!outage) {
      // What was going on before an upgrade is no news, and is repeated only daily.
      const told = { lead: leadOf(incident), at: now, repeats: isOld ? 9 : 0, relapses: outages.filter(isLike).length };
      outage = { id: 0, dueAt: now, endedAt: null, told, members: [] };
      outage.id = await saveOutage(store.db, outage);
      outages.push(outage);
    }
    const isSent = isNotable && !isOld;
    if (isSent) news.set(outage, [...(news.get(outage) ?? []), incident]);
    Object.assign(incident, {
      outageId: outage.id,
      alertAt: null,
      alert: isSent || incident.alert === 'sent' ? 'sent' : 'joined',
    });
    outage.members = [...outage.members.filter(({ id }) => id !== incident.id), incident];
    changed.add(outage);
  }

  for (const [outage, [lead, ...others]] of news) {
    if (!lead) continue;
    const isStart = outage.told.lead.id === lead.id && outage.told.at === now;
    const deploy = deployBefore(lead, await readIncidents(store, lead.serverId, lead.start - RULES.deploy.blameMs));
    const notice = announce(isStart ? 'start' : 'update', lead, {
      others,
      deploy,
      relapses: outage.told.relapses,
      nameOf,
    });
    round.notices.push({ serverId: lead.serverId, notice });
    const worst = [lead, ...others].reduce((a, b) => (severityRank(b) > severityRank(a) ? b : a));
    const isWorse = isStart || severityRank(worst) >= severityRank(outage.told.lead);
    outage.told = { ...outage.told, at: now, lead: isWorse ? leadOf(worst) : outage.told.lead };
  }
  return changed;
}

function leadOf({
  id,
  serverId,
  kind,
  subject,
  severity,
  summary,
  start,
  count,
  recovery,
}: Incident): Outage['told']['lead'] {
  return { id, serverId, kind, subject, severity, summary, start, count, recovery };
}

/** Tells an outage's end, that a part of it goes on, or that it still lasts; and sets when to look again. */
async function followUp(round: Round, outage: Outage): Promise<void> {
  const { now } = round;
  const { told, members } = outage;
  const tell = (notice: Notice | undefined, { serverId }: Pick<Incident, 'serverId'>): void => {
    if (notice) round.notices.push({ serverId, notice });
  };
  const open = rankIncidents(members.filter((member) => member.end === null && member.severity !== 'info'));
  const lead = members.find(({ id }) => id === told.lead.id);
  const loudest =
    open.find((member) => member === lead && !isSilenced(round, member)) ??
    open.find((member) => !isSilenced(round, member));
  const repeatAt = (): number =>
    Math.min(outage.told.at, now) + Math.min(REPEAT_MS.first * 3 ** outage.told.repeats, REPEAT_MS.longest);

  if (open.length === 0) {
    const endedAt = Math.max(0, ...members.map(({ end, lastAt }) => end ?? lastAt));
    outage.dueAt = told.relapses >= FLAPPING.relapses ? endedAt + FLAPPING.steadyMs : now;
    if (outage.dueAt <= now) {
      Object.assign(outage, { dueAt: null, endedAt: now });
      const wasTold = members.length === 0 || members.some(({ alert, kind }) => alert === 'sent' || kind !== 'errors');
      const heard = members.filter((member) => !isSilenced(round, member));
      if (wasTold && (heard.length > 0 || members.length === 0)) tell(announceEnd(told.lead, heard, now), told.lead);
    }
  } else if (!loudest) outage.dueAt = now + 15_000;
  else {
    const leadEndedAt =
      lead && !open.includes(lead) && !open.some((member) => incidentKey(member) === incidentKey(lead))
        ? (lead.end ?? lead.lastAt)
        : undefined;
    // Effects take a moment to die down. One that outlasts its cause is a trouble of its own.
    const outlasts =
      leadEndedAt !== undefined &&
      lead?.recovery &&
      open.find((member) => Math.min(activeUntil(member), now) > leadEndedAt + 2 * MINUTE_MS);
    if (outlasts) {
      tell(announce('update', outlasts, { ended: lead }), outlasts);
      outage.told = { ...told, lead: leadOf(outlasts), at: now };
    } else if (now >= repeatAt() && Math.min(activeUntil(loudest), now) > told.at) {
      tell(announceRepeat(loudest, told.lead, now), loudest);
      outage.told = { ...told, lead: leadOf(loudest), at: now, repeats: told.repeats + 1 };
    }
    outage.dueAt = Math.max(now + 5000, leadEndedAt === undefined ? repeatAt() : 0);
  }
  await saveOutage(round.store.db, outage);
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
