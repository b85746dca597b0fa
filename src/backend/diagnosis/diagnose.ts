import { MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { groupOf, type Incident, overlaps } from '../incidents/incident.js';
import { catchUp } from '../incidents/judge.js';
import { rankIncidents } from '../incidents/ranking.js';
import { RULES } from '../incidents/rules.js';
import { openRunbooks } from '../knowledge/runbooks.js';
import { durationNotes } from '../requests/duration-advice.js';
import { isMuted, type Mute, readMutes } from '../store/alerts/settings.js';
import { readGroupSamples, readGroups } from '../store/evidence/groups.js';
import { readPresence } from '../store/evidence/health.js';
import { readLogTotals } from '../store/evidence/logs.js';
import { readOverlapping } from '../store/incidents.js';
import type { Server } from '../store/schema.js';
import { NOT_JUDGED } from './fleet.js';
import { describeGroups } from './groups.js';
import { findNotes } from './notes.js';
import { forwarderState, readProbes, readResources } from './state.js';
import type { Diagnosis, Finding, Question, RunbookPassage, TimeRange } from './types.js';
import { judge, toFinding } from './verdict.js';

interface Known {
  /** Those that overlap the range, oldest first. */
  incidents: Incident[];
  mutes: Mute[];
  describe(incident: Incident): Finding;
  /** False if the detectors could not run, as on a full disk. */
  isCurrent: boolean;
}

export async function readKnownIncidents(context: BackendContext, server: Server, range: TimeRange): Promise<Known> {
  const { store, now } = context;
  const isCurrent = await catchUp(context, server).then(
    () => true,
    () => false,
  );
  const all = await readOverlapping(
    store,
    { ...range, since: range.since - RULES.deploy.blameMs },
    { serverId: server.id },
  );
  const deploys = all.filter(({ kind }) => kind === 'deploy');
  const mutes = await readMutes(store.db, now(), server.id);
  const incidents = all.filter((incident) => overlaps(incident, range.since) && incident.memo?.trend !== 'steady');
  return { incidents, mutes, isCurrent, describe: (incident) => toFinding(incident, deploys, mutes) };
}

/** Reads the stored incidents and the counts of the range. It judges nothing itself, and invents no cause. */
export async function diagnose(context: BackendContext, server: Server, question: Question): Promise<Diagnosis> {
  const { store } = context;
  const { since, until, isPast } = question;
  const range = { since, until };
  const { incidents, mutes, describe, isCurrent } = await readKnownIncidents(context, server, range);
  const [presence] = await readPresence(store, range, server.id);
  const judged = judge({ server, question, incidents, mutes, presence });
  const { verdict, reason } = judged.verdict === 'healthy' && !isCurrent ? NOT_JUDGED : judged;

  const arrived = await readGroups(store, server.id, { arrivedSince: since });
  const groups = await describeGroups({ store, server, range, incidents, mutes }, arrived);
  const countOf = new Map(groups.map(({ id, count }) => [id, count]));
  const toFindings = (some: Incident[]): Finding[] => {
    const [heard, muted] = [false, true].map((wanted) =>
      rankIncidents(some.filter((incident) => isMuted(incident, mutes) === wanted)),
    );
    return [...(heard ?? []), ...(muted ?? [])].map((incident) => {
      const isCut = groupOf(incident) && (incident.start < since || incident.lastAt > until);
      if (!isCut) return describe(incident);
      const count = Math.min(incident.count ?? 0, countOf.get(incident.subject) ?? 0);
      const spanMs = Math.min(incident.lastAt, until) - Math.max(incident.start, since);
      return { ...describe(incident), count, perMinute: count / Math.max(1, spanMs / MINUTE_MS) };
    });
  };
  const findings = toFindings(incidents.filter(({ end }) => isPast || end === null));
  const earlier = toFindings(incidents.filter(({ end }) => !isPast && end !== null));

  const facts = {
    range,
    isPast,
    groups,
    logs: await readLogTotals(store, server.id, range),
    probes: (await readProbes(store, server, until, incidents)).map(({ state }) => state),
    resources: (await readResources(store, server, { since: until - 15 * MINUTE_MS, until }, 15)).map(
      ({ usage }) => usage,
    ),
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
    requestId: sample && REQUEST_ID.exec(sample.message.slice(0, 4000))?.[1],
  };
}

/** Only plain characters, since the id goes into a suggested call outside any fence. */
const REQUEST_ID =
  /(?:\b(?:x[-_])?(?:req(?:uest)?|trace|correlation)[-_. ]?id\\?"?[=:] ?\\?"?|"req":\{"id":"|\[(?:[\w.-]+,)?(?=[\da-f-]{32}))((?=[\w-]*\d)[\w-]{6,64})(?![\w-])/i;

/** What a runbook about each kind would say. */
const KEYWORDS: Record<string, string> = {
  down: 'health check down 헬스 체크',
  latency: 'slow latency response 지연 응답',
  cpu: 'high CPU load usage 사용률 부하',
  memory: 'memory leak heap OOM 메모리 누수',
  disk: 'disk full space 디스크 용량',
  'oom-kill': 'OOM kill out of memory 메모리',
  restart: 'container restart crash loop 컨테이너 재시작',
  surge: 'traffic surge spike 트래픽',
};

async function matchRunbooks(context: BackendContext, findings: Finding[]): Promise<RunbookPassage[]> {
  const runbooks = findings.length > 0 ? await openRunbooks(context) : undefined;
  const passages = findings.flatMap(({ kind, subject, summary, evidence }) => {
    // With no reply the words are the forwarder's own, and "connection refused" fits any dependency's runbook.
    const words = evidence.filter((line) => !line.includes('no reply') && !line.startsWith('at ')).join(' ');
    const keywords = KEYWORDS[kind === 'growth' ? (subject.split(' ')[0] ?? '') : kind];
    return (
      runbooks?.closestMatch(kind === 'errors' ? words : `${keywords ?? summary} ${kind === 'down' ? words : ''}`) ?? []
    );
  });
  return [...new Map(passages.map((passage) => [passage.text, passage])).values()].slice(0, 2);
}
