import { formatDuration, formatTimes, plural } from '../../common/format.js';
import { isoTime } from '../../common/time.js';
import { groupOf, type Incident, isSameTrouble, severityRank } from '../incidents/incident.js';
import type { ServerNotice } from './notice.js';

const MAX_LINES = 6;

function about(incident: Incident): Omit<ServerNotice, 'phase' | 'detail'> {
  const { id: incidentId, serverId, kind, summary: headline, start: since, evidence } = incident;
  const severity = incident.severity === 'critical' ? 'critical' : 'warning';
  return { serverId, incidentId, kind, severity, headline, evidence, since, group: groupOf(incident) };
}

const sentences = (...parts: (string | false | undefined)[]): string => parts.filter(Boolean).join(' ');

function often({ count, kind }: Incident): string {
  if (count === undefined || kind === 'restart') return '';
  return `${formatTimes(count).replace('once', 'Once')}.`;
}

function list(incidents: Incident[], describe: (incident: Incident) => string): string {
  const more = incidents.length > MAX_LINES ? [`…and ${incidents.length - MAX_LINES} more`] : [];
  return [...incidents.slice(0, MAX_LINES).map((incident) => `- ${describe(incident)}`), ...more].join('\n');
}

const withEvidence = ({ summary, evidence: [line] }: Incident): string =>
  line ? `${summary}: ${line.slice(0, 100)}` : summary;

interface Circumstances {
  /** Those that began with it. */
  others?: Incident[];
  nameOf?: (incident: Incident) => string;
  deploy?: Incident;
  relapses?: number;
  /** What has ended while this goes on. */
  ended?: Incident;
}

export function announce(
  phase: 'start' | 'update',
  lead: Incident,
  { others = [], nameOf, deploy, relapses, ended }: Circumstances,
): ServerNotice {
  const where = (other: Incident): string => (other.serverId === lead.serverId ? '' : `${nameOf?.(other)}: `);
  const detail = sentences(
    ended && `${ended.recovery}, but this goes on.`,
    often(lead),
    !!relapses && phase === 'start' && `It has come back ${formatTimes(relapses)} within half an hour.`,
    deploy && `It began just after a deploy: ${deploy.evidence[0]}.`,
    lead.kind === 'silent' && 'On the machine, run: server-doctor-forwarder status',
  );
  const worstFirst = others.toSorted((a, b) => severityRank(b) - severityRank(a));
  const together = others.length > 0 && `With it:\n${list(worstFirst, (other) => where(other) + withEvidence(other))}`;
  return {
    ...about(lead),
    ...(worstFirst[0]?.severity === 'critical' && { severity: 'critical' }),
    phase,
    detail: [detail, together].filter(Boolean).join('\n'),
    quiet: ended !== undefined && lead.alert === 'sent',
  };
}

export function announceRepeat(incident: Incident, told: Incident, now: number): ServerNotice {
  const more = told.id === incident.id && (incident.count ?? 0) - (told.count ?? 0);
  const detail = sentences(
    `Still going on, for ${formatDuration(now - incident.start)} now.`,
    !!more && `${plural(more, 'more time')} since the last alert.`,
    often(incident).replace(/\.$/, ' in all.'),
  );
  return { ...about(incident), phase: 'repeat', detail };
}

/** Nothing for an outage of single events, which have no end to speak of. */
export function announceEnd(
  told: Incident,
  members: Incident[],
  now: number,
  nameOf: (incident: Incident) => string,
): ServerNotice | undefined {
  const alike = members.filter((member) => isSameTrouble(told, member));
  const isTelling = ({ serverId, recovery, alert, kind }: Incident): boolean =>
    serverId === told.serverId && !!recovery && (alert === 'sent' || kind === 'down');
  const lead = alike.findLast(({ recovery }) => recovery) ?? members.find(isTelling);
  if (alike.length === 0 && !lead) {
    // A backlog has filled the silence, or a threshold was raised.
    const headline = (told.kind === 'silent' && told.recovery) || `No longer counts: ${told.summary}`;
    return { ...about(told), phase: 'recovery', headline, detail: '', evidence: [], until: now, quiet: true };
  }
  if (!lead?.recovery) return undefined;
  const affected = [...new Set(members.filter(({ serverId }) => serverId !== told.serverId).map(nameOf))];
  const spells = alike.length > 0 ? alike : [lead];
  const lastedMs = spells.reduce((total, { start, end }) => total + (end ?? now) - start, 0);
  const lasted = `It lasted ${formatDuration(Math.max(lastedMs, 1000))}${spells.length > 1 ? ` in all, over ${spells.length} outages` : ''}.`;
  return {
    ...about(lead),
    phase: 'recovery',
    headline: lead.recovery,
    detail: sentences(lasted, often(lead), affected.length > 0 && `It also affected ${affected.join(', ')}.`),
    since: Math.min(...spells.map(({ start }) => start)),
    until: lead.end ?? now,
    evidence: lead.kind === 'down' ? [`probe: ${lead.subject}`] : lead.evidence.slice(0, 1),
    quiet: lead.kind === 'errors',
  };
}

/** `incidents` are ranked. */
export function announcePast(incidents: Incident[]): ServerNotice {
  const [lead] = incidents as [Incident];
  const describe = (incident: Incident): string =>
    sentences(
      `${withEvidence(incident)}, for ${formatDuration(Math.max(1000, (incident.end ?? incident.lastAt) - incident.start))} from ${isoTime(incident.start)}`,
      incident.count !== undefined && `(${formatTimes(incident.count)})`,
    );
  return {
    ...about(lead),
    phase: 'past',
    headline: 'There was trouble earlier, which is over',
    detail: list(incidents, describe),
    since: Math.min(...incidents.map(({ start }) => start)),
    until: Math.max(...incidents.map(({ end, lastAt }) => end ?? lastAt)),
  };
}
