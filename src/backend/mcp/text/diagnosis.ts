import { formatBytes, formatCount, formatDuration, plural } from '../../../common/format.js';
import type { Diagnosis, ErrorGroup, EvidenceGap, Finding, TimelineEntry } from '../../diagnosis/types.js';
import { describeTrend, groupEvidence, latestAmount, resourceName } from '../../diagnosis/wording.js';
import type { RangeArguments } from '../tools/arguments.js';
import { suggestCall } from '../tools/tool.js';
import { DIAGNOSIS_BUDGET, takeWithin } from './budget.js';
import { UNTRUSTED_NOTICE, withEvidence } from './fence.js';
import { lines, paragraphs } from './layout.js';
import { renderPassage } from './passage.js';
import { describeRange, isoTime, shortTime, timeAndAge } from './times.js';

/** Room for the headings and the notes on what was cut. */
const MARGIN = 350;

/** The findings get what the verdict and the caveats leave; runbooks and the background get what the findings leave. */
export function renderDiagnosis(diagnosis: Diagnosis, asked: RangeArguments, now: number): string {
  const { serverName, verdict, reason, range, findings, timeline, groups } = diagnosis;
  const head = lines(
    `# ${serverName}: ${verdict.toUpperCase()}`,
    `Verdict: ${verdict}. ${reason}`,
    describeRange(range),
  );
  if (diagnosis.forwarder.lastContactAt === null) {
    return paragraphs(head, `${suggestCall('get_setup_guide', {})} shows how to start one.`);
  }
  const more = paragraphs(lines('## More', ...furtherCalls(diagnosis, asked)), UNTRUSTED_NOTICE);
  const evidence = renderEvidence(diagnosis, now);

  let room = DIAGNOSIS_BUDGET - MARGIN - paragraphs(head, evidence, more).length;
  const take = (blocks: string[], keepBack = 0): string[] => {
    const taken = takeWithin(blocks, room - keepBack);
    room -= lines(...taken).length + 1;
    return taken;
  };

  const passages = diagnosis.runbooks.map((passage) => renderPassage(passage, 450));
  const blocks = findings.map((finding, index) => renderFinding(finding, index, now));
  const leading = take(blocks.slice(0, 2));
  const entries = timeline.map((entry) => renderEntry(entry, findings, now));
  const [order] = take(entries.length > 1 ? [lines('## Timeline', ...entries)] : []);
  const shown = leading.length < 2 ? leading : [...leading, ...take(blocks.slice(2), passages[0]?.length)];
  const runbooks = take(passages);
  const others = groups.filter(({ id }) => !findings.some(({ groupId }) => groupId === id));
  const background = take(others.slice(0, 3).map(renderBackground));
  return paragraphs(
    head,
    findings.length > 0 &&
      lines(
        verdict === 'unknown' ? '## Findings, from the data that did arrive' : '## Findings, most telling first',
        ...shown,
        shown.length < findings.length &&
          `${findings.length - shown.length} more cut for size; the calls below show them.`,
      ),
    order,
    others.length > 0 &&
      lines(
        '## Other errors and warnings',
        ...background,
        background.length < others.length &&
          `${plural(others.length - background.length, 'more group')} in fetch_error_logs.`,
      ),
    evidence,
    runbooks.length > 0 && lines('## Runbooks that match', ...runbooks),
    more,
  );
}

function renderFinding({ severity, at, summary, evidence, groupId }: Finding, index: number, now: number): string {
  const from = at === null ? '' : ` From ${timeAndAge(at, now)}.`;
  return withEvidence(`${index + 1}. [${severity}] ${summary}.${from}${groupId ? ` Group ${groupId}.` : ''}`, evidence);
}

function renderEntry({ at, summary, groupId }: TimelineEntry, findings: Finding[], now: number): string {
  const number = groupId ? findings.findIndex((finding) => finding.groupId === groupId) + 1 : 0;
  return `- ${shortTime(at, now)} ${summary}${number > 0 ? ` (finding ${number})` : ''}`;
}

function renderBackground(group: ErrorGroup): string {
  const line = `- ${describeTrend(group)}${group.muted ? ', muted' : ''}. Group ${group.id}.`;
  return withEvidence(line, groupEvidence(group).slice(0, group.level === 'ERROR' ? 2 : 1), 160);
}

function renderEvidence({ logs, probes, resources, forwarder, gaps }: Diagnosis, now: number): string {
  const { lastContactAt, heartbeat } = forwarder;
  const checks = probes
    .slice(0, 4)
    .map(({ status, latencyMs, stale }) => `${status} in ${formatDuration(latencyMs)}${stale ? ' (stale)' : ''}`);
  const [fullestDisk] = resources.filter(({ resource }) => resource === 'disk').sort((a, b) => b.latest - a.latest);
  const usage = resources
    .filter((entry) => entry.resource !== 'disk' || entry === fullestDisk)
    .map((entry) => `${resourceName(entry)} ${latestAmount(entry)}`);
  const delivery =
    heartbeat && `, following ${plural(heartbeat.files, 'file')}, lag ${formatBytes(heartbeat.lagBytes)}`;
  const notes = takeWithin(gaps.map(renderGap), 1300);
  return lines(
    '## Evidence',
    logs.total > 0 &&
      `- Logs: ${plural(logs.total, 'event')}, ${formatCount(logs.errors)} ERROR, ${formatCount(logs.warnings)} WARN.`,
    checks.length > 0 && `- Last health check: ${checks.join('; ')}.`,
    usage.length > 0 && `- Last sample: ${usage.join('; ')}.`,
    `- Forwarder: last heard ${timeAndAge(lastContactAt ?? 0, now)}${delivery ?? '; no heartbeat, so lag and losses are unseen'}.`,
    ...notes,
    notes.length < gaps.length &&
      `- ${gaps.length - notes.length} more cut; \`status\` on the server lists its problems.`,
  );
}

function renderGap({ summary, evidence }: EvidenceGap): string {
  const cut = evidence.length > 3 ? ` (3 of ${evidence.length} shown)` : '';
  return withEvidence(`- ${summary}${cut}.`, evidence.slice(0, 3), 200);
}

function furtherCalls({ serverName, findings, gaps, groups }: Diagnosis, asked: RangeArguments): string[] {
  const has = (...kinds: Finding['kind'][]): boolean => findings.some(({ kind }) => kinds.includes(kind));
  const groupId = findings.find((finding) => finding.groupId)?.groupId;
  const elsewhere = gaps.find((gap) => gap.elsewhere)?.elsewhere;
  const began = findings.find(({ severity, kind }) => severity !== 'info' && !['memory', 'disk'].includes(kind))?.at;
  const calls = [
    groupId && `The whole trace: ${suggestCall('fetch_error_logs', { serverName, groupId, ...asked })}`,
    !groupId && groups.length > 0 && `All groups: ${suggestCall('fetch_error_logs', { serverName, ...asked })}`,
    elsewhere && `The late errors: ${suggestCall('fetch_error_logs', { serverName, since: isoTime(elsewhere.since) })}`,
    began
      ? `What led up to it: ${suggestCall('search_logs', { serverName, until: isoTime(began + 1000) })}`
      : `The latest lines: ${suggestCall('search_logs', { serverName, ...asked })}`,
    has('cpu', 'memory', 'disk') && `The trend: ${suggestCall('get_metrics', { serverName, since: '24h' })}`,
    has('health', 'latency') && `Each probe: ${suggestCall('get_health_status', { serverName })}`,
    has('container') && `Containers: ${suggestCall('list_containers', { serverName })}`,
  ];
  return calls.flatMap((call) => (call ? [`- ${call}`] : []));
}
