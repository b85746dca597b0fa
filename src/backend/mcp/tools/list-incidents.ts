import { formatCount, formatDuration, plural } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { DAY_MS, type TimeRange } from '../../../common/time.js';
import { readKnownIncidents } from '../../diagnosis/findings.js';
import type { Finding } from '../../diagnosis/types.js';
import { requireServer } from '../../http/known-server.js';
import type { Incident } from '../../incidents/incident.js';
import { isDown } from '../../incidents/ranking.js';
import type { Server } from '../../store/schema.js';
import { listServers } from '../../store/servers.js';
import { UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { describeRange } from '../text/times.js';
import { describeFinding, describeTimes, evidenceOf } from '../text/wording.js';
import { parseRange, rangeArguments, serverName } from './arguments.js';
import { defineTool, type Tool } from './tool.js';

export const listIncidents: Tool = defineTool({
  name: 'list_incidents',
  title: 'List incidents',
  description:
    'Lists what happened in a range, on one server or all: each outage, crash, error, deploy and unseen stretch with its ' +
    'start, its length, and whether it was alerted or muted. Over a day or more it adds uptime. ' +
    'Use it for "what happened last night?" or "how was the week?". For what is wrong now, use diagnose_server.',
  input: {
    serverName: serverName.optional().describe('As list_servers gives it. Default: all servers'),
    ...rangeArguments,
  },
  async answer(args, { context, now }) {
    const range = parseRange(args, now);
    const only = args.serverName ? await requireServer(context, args.serverName) : undefined;
    const servers = only ? [only] : await listServers(context.store);
    const { incidents, describe } = await readKnownIncidents(context, range, { server: only });
    const names = new Map(servers.map(({ id, name }) => [id, name]));
    const incidentsOf = groupBy(incidents, ({ serverId }) => serverId);

    const counting = incidents.filter(({ severity }) => severity !== 'info');
    const noted = incidents.filter(({ severity }) => severity === 'info');
    const tally = `${plural(counting.length, 'incident')}, ${formatCount(counting.filter(({ end }) => end === null).length)} still open; ${formatCount(noted.length)} more only noted.`;
    const busiestFirst = servers.toSorted(
      (a, b) => (incidentsOf.get(b.id)?.length ?? 0) - (incidentsOf.get(a.id)?.length ?? 0),
    );
    const uptimes =
      range.until - range.since >= DAY_MS
        ? busiestFirst.map((server) => renderUptime(server, incidentsOf.get(server.id) ?? [], range))
        : [];
    const summary = takeWithin(uptimes, 3000);

    // If not all fit, keep critical incidents first, then warnings, then the rest; the latest first within each.
    const wanted = [
      ...counting.filter(({ severity }) => severity === 'critical').reverse(),
      ...counting.filter(({ severity }) => severity === 'warning').reverse(),
      ...noted.reverse(),
    ].slice(0, 200);
    const blocks = wanted.map((incident) =>
      renderIncident(describe(incident), only ? '' : `${names.get(incident.serverId)}: `, now),
    );
    const shown = takeWithin(blocks, LIST_BUDGET - lines(...summary).length)
      .map((block, index) => ({ block, start: wanted[index]?.start ?? 0 }))
      .sort((a, b) => a.start - b.start);
    return paragraphs(
      lines(
        `# Incidents of ${only?.name ?? 'all servers'}`,
        describeRange(range),
        only?.lastContactAt === null ? 'No data has ever arrived from this server, so its state is unknown.' : tally,
      ),
      summary.length > 0 &&
        lines(
          '## Uptime',
          ...summary,
          summary.length < uptimes.length && `${plural(uptimes.length - summary.length, 'more server')} cut for size.`,
        ),
      shown.length > 0 && lines('## In order of start', ...shown.map(({ block }) => block)),
      shown.length < incidents.length &&
        `${formatCount(incidents.length - shown.length)} more cut for size. Narrow since and until.`,
      shown.length > 0 && UNTRUSTED_NOTICE,
    );
  },
});

function renderIncident(finding: Finding, where: string, now: number): string {
  const { id, severity, end, alert, muted, groupId } = finding;
  const facts = [
    end === null && 'open',
    muted && 'muted',
    alert === 'sent' ? 'alerted' : alert ? 'alerted with its cause' : severity !== 'info' && 'not alerted',
  ];
  const state = facts.filter(Boolean).join(', ');
  const text = `- ${where}[${severity}] ${describeFinding(finding)}. ${describeTimes(finding, now)} Incident ${id}${groupId ? `, group ${groupId}` : ''}${state && `: ${state}`}.`;
  return withEvidence(text, evidenceOf(finding).slice(0, 2), 160);
}

/** Time without data counts as neither up nor down. */
function renderUptime(
  { name, watchedSince, lastHealthAt }: Server,
  incidents: Incident[],
  { since, until }: TimeRange,
): string {
  const from = Math.max(since, watchedSince ?? until);
  /** Incidents are oldest first, and may overlap. */
  const timeIn = (matches: (incident: Incident) => boolean): number => {
    let [total, reached] = [0, from];
    for (const { start, end } of incidents.filter(matches)) {
      const to = Math.min(end ?? until, until);
      total += Math.max(0, to - Math.max(start, reached));
      reached = Math.max(reached, to);
    }
    return total;
  };
  const isBlind = ({ kind }: Incident): boolean => kind === 'silent' || kind === 'probe-stale';
  const unseenMs = timeIn(isBlind);
  const downMs = timeIn((incident) => isDown(incident) || isBlind(incident)) - unseenMs;
  const seenMs = until - from - unseenMs;
  if (seenMs <= 0) return `- ${name}: unseen throughout.`;
  const parts = [
    `${Math.floor(10_000 * (1 - downMs / seenMs)) / 100}% up in the ${formatDuration(seenMs)} seen${lastHealthAt === null ? ', with no health probe' : ''}`,
    downMs > 0 && `down for ${formatDuration(downMs)} in ${plural(incidents.filter(isDown).length, 'outage')}`,
    unseenMs > 0 && `unseen for ${formatDuration(unseenMs)}`,
    plural(incidents.filter(({ severity }) => severity !== 'info').length, 'incident'),
  ];
  return `- ${name}: ${parts.filter(Boolean).join('; ')}.`;
}
