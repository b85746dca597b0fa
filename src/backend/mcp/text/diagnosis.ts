import { clip, formatBytes, formatCount, formatDuration, plural } from '../../../common/format.js';
import { isoTime } from '../../../common/time.js';
import type { Diagnosis, ErrorGroup, Finding, Note } from '../../diagnosis/types.js';
import { groupEvidence } from '../../incidents/detectors/errors.js';
import { resourceName } from '../../incidents/detectors/usage.js';
import type { RangeArguments } from '../tools/arguments.js';
import { suggestCall } from '../tools/tool.js';
import { renderPassage, UNTRUSTED_NOTICE, withEvidence } from './fence.js';
import { DIAGNOSIS_BUDGET, lines, paragraphs, takeWithin } from './layout.js';
import { describeRange, shortTime, timeAndAge } from './times.js';
import { describeFinding, describeGroup, describeTimes, evidenceOf, latestAmount } from './wording.js';

const MAX_FINDINGS = 8;
const MAX_EARLIER = 6;
const MAX_TIMELINE_ENTRIES = 12;

/** Room for the headings and the notes on what was cut. */
const MARGIN = 500;

/**
 * Renders within `DIAGNOSIS_BUDGET`. The verdict and the evidence always appear. Findings get the room that is left,
 * then runbooks, then the other error groups.
 */
export function renderDiagnosis(diagnosis: Diagnosis, asked: RangeArguments, now: number): string {
  const { serverName, verdict, reason, range, isPast, findings, earlier, groups } = diagnosis;
  const head = lines(
    `# ${serverName}: ${verdict.toUpperCase()}`,
    `Verdict: ${verdict}. ${reason}`,
    describeRange(range),
  );
  if (diagnosis.forwarder.lastContactAt === null) {
    return paragraphs(head, `${suggestCall('get_setup_guide', {})} shows how to start one.`);
  }
  const more = paragraphs(lines('## More', ...suggestedCalls(diagnosis, asked)), UNTRUSTED_NOTICE);
  const evidence = renderEvidence(diagnosis, now);

  let room = DIAGNOSIS_BUDGET - MARGIN - paragraphs(head, evidence, more).length;
  const take = (blocks: string[], reserved = 0): string[] => {
    const taken = takeWithin(blocks, room - reserved);
    room -= lines(...taken).length + 1;
    return taken;
  };

  const passages = diagnosis.runbooks.map((passage) => renderPassage(passage, 450));
  const blocks = findings.slice(0, MAX_FINDINGS).map((finding, index) => renderFinding(finding, `${index + 1}.`, now));
  const ended = earlier.slice(0, MAX_EARLIER).map((finding) => renderFinding(finding, '-', now, 160));
  const leading = take(blocks.slice(0, 2));
  const [timeline] = take(renderTimeline(diagnosis, now));
  const reserved = (passages[0]?.length ?? 0) + (ended[0]?.length ?? 0);
  const shown = leading.length < 2 ? leading : [...leading, ...take(blocks.slice(2), reserved)];
  const past = take(ended, passages[0]?.length);
  const runbooks = take(passages);
  const findingGroups = new Set([...findings, ...earlier].map(({ groupId }) => groupId));
  const others = groups.filter(({ id }) => !findingGroups.has(id));
  const background = take(others.slice(0, 3).map(renderBackground));
  const cut = (count: number): string | false =>
    count > 0 && `${formatCount(count)} more cut for size; list_incidents has all.`;
  const heading = isPast ? 'Findings in this range, cause first' : 'Findings that are open, cause first';
  return paragraphs(
    head,
    findings.length > 0 && lines(`## ${heading}`, ...shown, cut(findings.length - shown.length)),
    earlier.length > 0 && lines('## Earlier, and over now', ...past, cut(earlier.length - past.length)),
    timeline,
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

function renderFinding(finding: Finding, bullet: string, now: number, lineLength?: number): string {
  const { severity, muted, groupId, afterDeploy } = finding;
  const text = [
    `${bullet} [${severity}${muted ? ', muted' : ''}] ${describeFinding(finding)}.`,
    describeTimes(finding, now),
    afterDeploy && 'It began just after a deploy.',
    groupId && `Group ${groupId}.`,
  ];
  return withEvidence(text.filter(Boolean).join(' '), evidenceOf(finding), lineLength);
}

/** Incidents by start time. If there are too many, open significant ones are kept first, then ended ones. */
function renderTimeline({ findings, earlier }: Diagnosis, now: number): string[] {
  const all = [...findings, ...earlier];
  const isSignificant = ({ severity, kind }: Finding): boolean =>
    severity !== 'info' || kind === 'deploy' || kind === 'action';
  const byStart = (some: Finding[]): Finding[] => some.toSorted((a, b) => a.start - b.start);
  const kept = [
    ...byStart(findings.filter(isSignificant)),
    ...earlier.filter(isSignificant),
    ...all.filter((finding) => !isSignificant(finding)),
  ];
  const entries = byStart(kept.slice(0, MAX_TIMELINE_ENTRIES)).map((finding) => {
    const { start, end, summary, groupId } = finding;
    const number = findings.indexOf(finding) + 1;
    const which = number > 0 && number <= MAX_FINDINGS ? ` (finding ${number})` : groupId ? ` (group ${groupId})` : '';
    return `- ${shortTime(start, now)} ${clip(summary, 70)}${which}${end !== null && end > start ? `, until ${shortTime(end, now)}` : ''}`;
  });
  const cut =
    all.length > entries.length && `${formatCount(all.length - entries.length)} more cut; list_incidents has all.`;
  return entries.length > 1 ? [lines('## Timeline', ...entries, cut)] : [];
}

function renderBackground(group: ErrorGroup): string {
  const line = `- ${describeGroup(group)}${group.muted ? ', muted' : ''}. Group ${group.id}.`;
  return withEvidence(line, groupEvidence(group).slice(0, group.level === 'ERROR' ? 2 : 1), 160);
}

function renderEvidence({ isPast, logs, probes, resources, forwarder, notes: all }: Diagnosis, now: number): string {
  const { lastContactAt, heartbeat } = forwarder;
  const checks = probes
    .toSorted((a, b) => +(a.status === 'UP') - +(b.status === 'UP'))
    .map(
      ({ name, status, latencyMs, stale }) =>
        `${clip(name, 80)}: ${status} in ${formatDuration(latencyMs)}${stale ? ' (stale)' : ''}`,
    );
  const [fullestDisk] = resources.filter(({ resource }) => resource === 'disk').sort((a, b) => b.latest - a.latest);
  const usage = resources
    .filter((entry) => entry.resource !== 'disk' || entry === fullestDisk)
    .map((entry) => `${resourceName(entry)} ${latestAmount(entry)}`);
  const delivery =
    heartbeat && `, following ${plural(heartbeat.files, 'source')}, lag ${formatBytes(heartbeat.lagBytes)}`;
  const notes = takeWithin(all.map(renderNote), 1300);
  return lines(
    '## Evidence',
    logs.total > 0 &&
      `- Logs: ${plural(logs.total, 'event')}, ${formatCount(logs.errors)} ERROR, ${formatCount(logs.warnings)} WARN.`,
    checks.length > 0 &&
      withEvidence(
        `- Last health ${checks.length > 1 ? 'checks' : 'check'}${checks.length > 6 ? ` (6 of ${checks.length})` : ''}:`,
        checks.slice(0, 6),
      ),
    usage.length > 0 && `- Last sample: ${usage.join('; ')}.`,
    !isPast &&
      `- Forwarder: last heard ${timeAndAge(lastContactAt ?? 0, now)}${delivery ?? '; no heartbeat, so lag and losses are unseen'}.`,
    ...notes,
    notes.length < all.length &&
      `- ${all.length - notes.length} more cut; \`status\` on the server lists its problems.`,
  );
}

function renderNote({ summary, evidence }: Note): string {
  const cut = evidence.length > 3 ? ` (3 of ${evidence.length} shown)` : '';
  return withEvidence(`- ${summary}${cut}.`, evidence.slice(0, 3), 200);
}

function suggestedCalls(diagnosis: Diagnosis, asked: RangeArguments): string[] {
  const { serverName, notes, groups, requestId } = diagnosis;
  const findings = [...diagnosis.findings, ...diagnosis.earlier].filter(({ severity }) => severity !== 'info');
  const has = (...kinds: string[]): boolean => findings.some(({ kind }) => kinds.includes(kind));
  const groupId = findings.find((finding) => finding.groupId)?.groupId;
  const elsewhere = notes.find((note) => note.elsewhere)?.elsewhere;
  const began = findings.find(({ kind }) => !['memory', 'disk', 'growth'].includes(kind))?.start;
  const calls = [
    groupId && `The whole trace: ${suggestCall('fetch_error_logs', { serverName, groupId, ...asked })}`,
    !groupId && groups.length > 0 && `All groups: ${suggestCall('fetch_error_logs', { serverName, ...asked })}`,
    requestId && `That request on every server: ${suggestCall('search_logs', { query: requestId, ...asked })}`,
    elsewhere && `The late errors: ${suggestCall('fetch_error_logs', { serverName, since: isoTime(elsewhere.since) })}`,
    began
      ? `What led up to it: ${suggestCall('search_logs', { serverName, until: isoTime(began + 1000) })}`
      : `The latest lines: ${suggestCall('search_logs', { serverName, ...asked })}`,
    has('cpu', 'memory', 'disk', 'growth') && `The trend: ${suggestCall('get_metrics', { serverName, since: '24h' })}`,
    has('failing-requests', 'slow-requests', 'refused-requests', 'traffic-stopped') &&
      `Each route: ${suggestCall('get_requests', { serverName, ...asked })}`,
    has('down', 'flapping', 'latency') && `Each probe: ${suggestCall('get_health_status', { serverName })}`,
    findings.some(({ source }) => source?.startsWith('container:')) &&
      `Containers: ${suggestCall('list_containers', { serverName })}`,
  ];
  return calls.flatMap((call) => (call ? [`- ${call}`] : []));
}
