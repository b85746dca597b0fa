import { DAY_MS, MINUTE_MS } from '../../common/time.js';
import { findUpstream } from '../../log-text/grouping/details.js';
import { activeUntil, type Incident, isEffect, isSameTrouble, roleRank, severityRank } from '../incidents/incident.js';
import { deployBefore, onsetOf, rankAcrossServers, rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import { type AlertedServer, type LastMessage, type Outage, saveOutage } from '../store/alerts/outages.js';
import { isMuted, type Mute, WHOLE_SERVER } from '../store/alerts/settings.js';
import { readIncidents } from '../store/incidents.js';
import type { Store } from '../store/store.js';
import type { ServerNotice } from './notice.js';
import { announce, announceEnd, announceRepeat } from './wording.js';

// An outage is a cause and its effects. It gets one message, its notable updates, and one recovery.

const REPEAT_MS = { first: 10 * MINUTE_MS, longest: DAY_MS };

/** An outage that has ended this often within `withinMs` is flapping. Its next recovery must hold for `steadyMs`. */
export const FLAPPING = { relapses: 4, withinMs: 30 * MINUTE_MS, steadyMs: 10 * MINUTE_MS };

/** How long after a cause began its effects may begin: on its own server, and on another. */
const EFFECT_MS = { same: 10 * MINUTE_MS, other: 2 * MINUTE_MS };

const SPREAD_MS = 30_000;

/** How long effects may go on after their cause: errors, and states, which take longer to be seen to end. */
const AFTERMATH_MS = { events: 30_000, states: 2 * MINUTE_MS };

/** In a flood of errors, only this many of an outage's incidents are tried as causes. */
const MAX_CAUSES = 50;

/** One round of decisions, in one transaction. */
export interface Round {
  store: Store;
  now: number;
  /** `audience` is equal for servers whose alerts go to the same places. */
  servers: Map<number, AlertedServer & { audience: string }>;
  mutes: Mute[];
  outages: Outage[];
  notices: ServerNotice[];
}

export function isSilenced({ mutes }: Round, incident: Incident): boolean {
  const isWhole = ({ serverId, fingerprint }: Mute): boolean =>
    serverId === incident.serverId && fingerprint === WHOLE_SERVER;
  return isMuted(incident, mutes) || mutes.some(isWhole);
}

const standsAlone = ({ role, kind }: Incident): boolean =>
  role === 'unseen' || kind === 'rule' || kind === 'certificate';

/** Whether `effect` is what one would expect to follow from `cause`. */
function explains({ servers }: Round, cause: Incident, effect: Incident): boolean {
  const afterMs = effect.start - onsetOf(cause);
  const quietMs = effect.start - activeUntil(cause);
  if (standsAlone(cause) || standsAlone(effect) || afterMs < -MINUTE_MS) return false;
  // A request may time out after its cause is over, but a state such as stopped traffic does not begin then.
  const areStates = cause.count === undefined && effect.count === undefined;
  if (quietMs > (areStates ? 5000 : cause.severity === 'critical' ? 30_000 : 15_000)) return false;
  // A disk that is only nearly full breaks nothing.
  if (cause.kind === 'disk' && cause.role === 'pressure') return false;

  if (cause.serverId !== effect.serverId) {
    if (servers.get(cause.serverId)?.audience !== servers.get(effect.serverId)?.audience) return false;
    // Two servers whose probes fail are both named, unless something worse explains them.
    const isSideBySide = isEffect(cause) && (effect.kind === 'down' ? cause.role === 'symptom' : afterMs < -15_000);
    return isEffect(effect) && !isSideBySide && afterMs <= EFFECT_MS.other;
  }
  // A failure that begins long after the cause is unrelated, unless it is an effect of the app being down.
  if (afterMs > EFFECT_MS.same && !(cause.kind === 'down' && effect.kind === 'errors' && isEffect(effect)))
    return false;
  if (cause.role !== effect.role) return effect.role !== 'pressure' && roleRank(cause) < roleRank(effect);
  if (isEffect(effect) && (effect.kind === 'errors' || cause.kind !== effect.kind)) return true;
  // Two probes or disks are two things, but one bug logs several errors, and one OOM kill shows in several ways.
  // Two traces are two bugs, unless they begin in the same moment.
  const withinMs = cause.memo?.hasTrace && effect.memo?.hasTrace ? 2000 : 30_000;
  return (
    Math.abs(afterMs) <= withinMs && (cause.kind !== effect.kind || (cause.kind === 'errors' && cause.alert === 'sent'))
  );
}

/** The outage that an incident belongs to, and whether it tells the reader of that outage anything new. */
function findOutage(round: Round, incident: Incident): { outage: Outage; isNotable: boolean } | undefined {
  const open = round.outages.filter(({ endedAt }) => endedAt === null);
  const isWorse = ({ told }: Outage): boolean => severityRank(incident) > severityRank(told.lead);
  const known = open.find(
    (outage) =>
      outage.id === incident.outageId ||
      (isSameTrouble(outage.told.lead, incident) && outage.told.relapses >= FLAPPING.relapses),
  );
  if (known) return { outage: known, isNotable: isWorse(known) || (incident.worsenedAt ?? 0) > known.told.at };

  const having = (matches: (member: Incident) => boolean): Outage | undefined =>
    open.findLast(({ members }) =>
      members
        .filter((member) => activeUntil(member) >= incident.start - MINUTE_MS)
        .slice(0, MAX_CAUSES)
        .some((member) => !isSilenced(round, member) && matches(member)),
    );
  const ofCause = having((member) => explains(round, member, incident));
  if (ofCause) return { outage: ofCause, isNotable: isWorse(ofCause) || hasSpread(ofCause, incident) };
  const ofEffect = having((member) => member.end === null && explains(round, incident, member));
  return ofEffect && { outage: ofEffect, isNotable: true };
}

/** An effect that begins well after the last message may have another cause. */
function hasSpread({ members }: Outage, incident: Incident): boolean {
  const told = members.filter(({ alert }) => alert === 'sent');
  if (told.some((member) => incident.start - onsetOf(member) <= SPREAD_MS)) return false;
  if (incident.kind === 'errors' && incident.role !== 'starved') return isRefusedByAnother(incident, members);
  // A stopped service explains any symptom.
  return told.every(({ role }) => role !== 'stopped');
}

/** Whether a service refuses connections, and nothing in the outage so far says that this one is gone. */
function isRefusedByAnother(incident: Incident, members: Incident[]): boolean {
  const upstreamOf = ({ evidence }: Incident): string | undefined => findUpstream(evidence.join('\n'))?.key;
  const upstream = upstreamOf(incident);
  if (!upstream || !incident.evidence.some((line) => /refused/i.test(line))) return false;
  const errors = members.filter(({ kind }) => kind === 'errors').slice(0, MAX_CAUSES);
  const known = errors.flatMap((member) => upstreamOf(member) || []);
  if (known.length === 0) return members.every(({ role }) => role !== 'stopped' && role !== 'crashed');
  // The key of an IP address is its port alone, so it may be any host with that port.
  return !known.some((key) => key.endsWith(upstream) || upstream.endsWith(key));
}

const nameIn =
  ({ servers }: Round) =>
  ({ serverId }: Incident): string =>
    servers.get(serverId)?.name ?? '';

/** Puts each incident in its outage, and announces what is new or notably worse. Returns the outages that changed. */
export async function tellOutages(round: Round, fresh: Incident[]): Promise<Set<Outage>> {
  const { store, now, servers, outages } = round;
  const isOneServer = fresh.every(({ serverId }) => serverId === fresh[0]?.serverId);
  const news = new Map<Outage, Incident[]>();
  const [changed, started] = [new Set<Outage>(), new Set<Outage>()];

  for (const incident of isOneServer ? rankIncidents(fresh) : rankAcrossServers(fresh, nameIn(round)).flat()) {
    // An incident from before the database's upgrade is not announced, and is repeated only daily.
    const alertsFrom = servers.get(incident.serverId)?.alertsFrom ?? 0;
    const isOld = incident.start < alertsFrom && incident.kind !== 'silent' && !incident.outageId;
    let { outage, isNotable = true } = findOutage(round, incident) ?? {};
    if (!outage) {
      const relapses = outages.filter((earlier) => isSameTrouble(earlier.told.lead, incident)).length;
      // Nine repeats put the reminder interval at its maximum, a day.
      const told = { lead: incident, at: now, repeats: isOld ? 9 : 0, relapses };
      outage = { id: 0, dueAt: now, endedAt: null, told, members: [] };
      outage.id = await saveOutage(store.db, outage);
      outages.push(outage);
      started.add(outage);
    }
    const isSent = (isNotable || news.has(outage)) && !isOld;
    if (isSent && !news.get(outage)?.push(incident)) news.set(outage, [incident]);
    const alert = isSent || incident.alert === 'sent' ? 'sent' : 'joined';
    Object.assign(incident, { outageId: outage.id, alertAt: null, alert });
    outage.members = [...outage.members.filter(({ id }) => id !== incident.id), incident];
    changed.add(outage);
  }

  for (const [outage, incidents] of news) {
    const [lead, ...others] = incidents as [Incident, ...Incident[]];
    const { told } = outage;
    const deploy = deployBefore(lead, await readIncidents(store, lead.serverId, lead.start - RULES.deploy.blameMs));
    const circumstances = { others, deploy, relapses: told.relapses, nameOf: nameIn(round) };
    round.notices.push(announce(started.has(outage) ? 'start' : 'update', lead, circumstances));
    const worst = incidents.reduce((a, b) => (severityRank(b) > severityRank(a) ? b : a));
    outage.told = { ...told, at: now, lead: severityRank(worst) >= severityRank(told.lead) ? worst : told.lead };
  }
  return changed;
}

/** Announces an outage's recovery, an effect that outlasts its cause, or a reminder, and sets its next `dueAt`. */
export async function followUp(round: Round, outage: Outage): Promise<void> {
  const { now } = round;
  const { told, members } = outage;
  const heard = members.filter((member) => !isSilenced(round, member));
  const isOpen = ({ end, severity }: Incident): boolean => end === null && severity !== 'info';

  if (members.some(isOpen))
    outage.dueAt = Math.max(now + 5000, tellOngoing(round, outage, rankIncidents(heard.filter(isOpen))));
  else {
    const endedAt = members.reduce((last, { end, lastAt }) => Math.max(last, end ?? lastAt), 0);
    outage.dueAt = told.relapses >= FLAPPING.relapses ? endedAt + FLAPPING.steadyMs : now;
    if (outage.dueAt <= now) {
      Object.assign(outage, { dueAt: null, endedAt: now });
      // An error from before an upgrade was never announced.
      const wasTold = members.length === 0 || heard.some(({ alert, kind }) => alert === 'sent' || kind !== 'errors');
      const notice = wasTold && announceEnd(told.lead, heard, now, nameIn(round));
      if (notice) round.notices.push(notice);
    }
  }
  await saveOutage(round.store.db, outage);
}

/** `open` are ranked, and not muted. Returns when there may next be something to tell. */
function tellOngoing({ now, notices }: Round, outage: Outage, open: Incident[]): number {
  const { told, members } = outage;
  const lead = members.find(({ id }) => id === told.lead.id);
  const loudest = open.find((member) => member === lead) ?? open[0];
  if (!loudest) return now + 15_000;
  const repeatAt = ({ at, repeats }: LastMessage): number =>
    Math.min(at, now) + Math.min(REPEAT_MS.first * 3 ** repeats, REPEAT_MS.longest);

  // An effect that goes on after its cause has ended may be a separate problem, so it is announced by itself.
  const alike = members.filter((member) => isSameTrouble(told.lead, member));
  const leadUntil = alike.length > 0 ? Math.max(...alike.map(activeUntil)) : Infinity;
  const hasEnded = alike.every(({ end }) => end !== null);
  const others = open.filter((member) => !alike.includes(member));
  const outlasting = others.slice(0, MAX_CAUSES).find((member) => {
    // A proxy's errors also wait for the probe that fails behind it.
    const causes = members.filter((other) => !isEffect(other) && roleRank(other) < roleRank(member));
    const causeUntil = Math.max(leadUntil, ...causes.slice(0, MAX_CAUSES).map(activeUntil));
    const aftermathMs = AFTERMATH_MS[member.count === undefined ? 'states' : 'events'];
    const isNews = member.alert === 'joined' || (hasEnded && lead?.recovery !== undefined);
    // One that is flagged is held for a restart, which may explain it.
    return isNews && member.alertAt === null && Math.min(activeUntil(member), now) > causeUntil + aftermathMs;
  });
  const isTold = others.some((member) => member.alert === 'sent' && activeUntil(member) > now - AFTERMATH_MS.events);
  if (outlasting && (hasEnded || !isTold)) {
    const ended = hasEnded && lead?.recovery ? lead : undefined;
    notices.push(announce('update', outlasting, { ended }));
    outage.told = { ...told, lead: outlasting, at: now };
  } else if (now >= repeatAt(told) && Math.min(activeUntil(loudest), now) > told.at) {
    notices.push(announceRepeat(loudest, told.lead, now));
    outage.told = { ...told, lead: loudest, at: now, repeats: told.repeats + 1 };
  }
  const mayOutlastAt = others.length > 0 ? Math.max(now, leadUntil + AFTERMATH_MS.events) : Infinity;
  return Math.min(repeatAt(outage.told), mayOutlastAt);
}
