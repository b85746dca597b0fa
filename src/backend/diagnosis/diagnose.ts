import type { BackendContext } from '../context.js';
import { openRunbooks } from '../knowledge/runbooks.js';
import { type Evidence, gatherEvidence } from './evidence.js';
import type { Clue } from './findings/clue.js';
import { findClues } from './findings/index.js';
import { findGaps } from './gaps.js';
import { findPatient } from './patient.js';
import type { Diagnosis, Finding, RunbookPassage, TimelineEntry, TimeRange } from './types.js';
import { judge } from './verdict.js';

const MAX_TIMELINE_ENTRIES = 12;
const MAX_PASSAGES = 2;

/** States facts and their order, and invents no cause. An unknown name is an ApiError that lists the known ones. */
export async function diagnose(context: BackendContext, serverName: string, range: TimeRange): Promise<Diagnosis> {
  const evidence = await gatherEvidence(await findPatient(context, serverName), range);
  const clues = findClues(evidence);
  const gaps = findGaps(evidence);
  return {
    serverName: evidence.patient.server.name,
    range: evidence.range,
    ...judge(evidence, clues, gaps),
    findings: clues.map(toFinding),
    groups: evidence.groups,
    timeline: toTimeline(clues, evidence),
    gaps,
    runbooks: await matchRunbooks(context, clues),
    probes: evidence.probes.map(({ state }) => state),
    resources: evidence.resources.map(({ usage }) => usage),
    logs: evidence.logs,
    forwarder: evidence.forwarder,
  };
}

function toFinding({ kind, severity, at, endedAt, summary, evidence, groupId }: Clue): Finding {
  return { kind, severity, at, endedAt, summary, evidence, groupId };
}

/** When there is too much, the entries of the less telling findings go. */
function toTimeline(clues: Clue[], { isCurrent, forwarder }: Evidence): TimelineEntry[] {
  const { silent, lastContactAt } = forwarder;
  const silence =
    isCurrent && silent && lastContactAt ? [{ at: lastContactAt, summary: 'The forwarder is last heard' }] : [];
  return [...silence, ...clues.flatMap(({ timeline }) => timeline)]
    .slice(0, MAX_TIMELINE_ENTRIES)
    .sort((a, b) => a.at - b.at);
}

async function matchRunbooks(context: BackendContext, clues: Clue[]): Promise<RunbookPassage[]> {
  const serious = clues.filter(({ severity }) => severity !== 'info').slice(0, 3);
  const runbooks = serious.length > 0 ? await openRunbooks(context) : undefined;
  const passages = serious.flatMap(({ keywords }) => runbooks?.closestMatch(keywords) ?? []);
  return [...new Map(passages.map((passage) => [passage.text, passage])).values()].slice(0, MAX_PASSAGES);
}
