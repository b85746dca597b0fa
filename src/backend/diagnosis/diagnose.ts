import { MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import type { Incident } from '../incidents/incident.js';
import { rankIncidents } from '../incidents/ranking.js';
import { matchRunbooks } from '../knowledge/runbooks.js';
import { durationNotes } from '../requests/duration-advice.js';
import { findRequestId } from '../requests/wording.js';
import { isMuted } from '../store/alerts/settings.js';
import { readGroupSamples, readGroups } from '../store/evidence/groups.js';
import { readPresence } from '../store/evidence/health.js';
import { readLogTotals } from '../store/evidence/logs.js';
import type { Server } from '../store/schema.js';
import { perMinute, readKnownIncidents } from './findings.js';
import { describeGroups } from './groups.js';
import { findNotes } from './notes.js';
import { forwarderState, readProbes, readResources } from './state.js';
import type { Diagnosis, ErrorGroup, Finding, Question } from './types.js';
import { judge } from './verdict.js';

/** Reads the stored incidents and the counts of the range. It judges nothing itself, and invents no cause. */
export async function diagnose(context: BackendContext, server: Server, question: Question): Promise<Diagnosis> {
  const { store } = context;
  const { since, until, isPast } = question;
  const range = { since, until };
  const known = await readKnownIncidents(context, range, { server });
  const { incidents, mutes, describe, isCurrent } = known;
  const [presence] = await readPresence(store, range, server.id);
  const { verdict, reason } = judge({ server, question, incidents, mutes, presence, isCurrent });

  const arrived = await readGroups(store, server.id, { lastReceivedAt: since });
  const groups = await describeGroups(store, server, range, known, arrived);
  const toFindings = (some: Incident[]): Finding[] =>
    [false, true]
      .flatMap((muted) => rankIncidents(some.filter((incident) => isMuted(incident, mutes) === muted)))
      .map((incident) => cutToRange(describe(incident), range, groups));
  const findings = toFindings(incidents.filter(({ end }) => isPast || end === null));
  const earlier = toFindings(incidents.filter(({ end }) => !isPast && end !== null));

  const resources = await readResources(store, server, { since: until - 15 * MINUTE_MS, until }, 15);
  const facts = {
    range,
    isPast,
    groups,
    logs: await readLogTotals(store, server.id, range),
    probes: (await readProbes(store, server, until, incidents)).map(({ state }) => state),
    resources: resources.map(({ usage }) => usage),
    forwarder: forwarderState(server, !isPast && findings.some(({ kind }) => kind === 'silent')),
  };
  const serious = [...findings, ...earlier].filter(({ severity, muted }) => severity !== 'info' && !muted);
  const groupId = serious.find((finding) => finding.groupId)?.groupId;
  const [sample] = groupId ? await readGroupSamples(store, server.id, groupId, range) : [];
  return {
    ...facts,
    serverName: server.name,
    verdict,
    reason,
    findings,
    earlier,
    hasProbe: server.lastHealthAt !== null,
    notes: [...findNotes(server, facts, arrived), ...(await durationNotes(store, server.id, range))],
    runbooks: await matchRunbooks(context, serious.slice(0, 3)),
    requestId: sample && findRequestId(sample.message),
  };
}

/** An error that began before the range, or goes on after it, counts only its occurrences within it. */
function cutToRange(finding: Finding, { since, until }: TimeRange, groups: ErrorGroup[]): Finding {
  const { groupId, start, lastAt } = finding;
  if (!groupId || (start >= since && lastAt <= until)) return finding;
  const count = Math.min(finding.count ?? 0, groups.find(({ id }) => id === groupId)?.count ?? 0);
  return { ...finding, count, perMinute: perMinute(count, Math.max(start, since), Math.min(lastAt, until)) };
}
