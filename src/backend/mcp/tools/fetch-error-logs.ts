import { z } from 'zod';
import { UserError } from '../../../common/errors.js';
import { formatCount, formatDuration, plural } from '../../../common/format.js';
import type { TimeRange } from '../../../common/time.js';
import { isoTime } from '../../../common/time.js';
import { diagnose } from '../../diagnosis/diagnose.js';
import { errorGroupDetail } from '../../diagnosis/groups.js';
import type { ErrorGroup, ErrorGroupDetail, Question } from '../../diagnosis/types.js';
import { requireServer } from '../../http/known-server.js';
import { groupEvidence } from '../../incidents/detectors/errors.js';
import { readGroupSamples } from '../../store/evidence/groups.js';
import type { Server } from '../../store/schema.js';
import { readCaveats } from '../text/caveats.js';
import { clipMiddle, UNTRUSTED_NOTICE, untrusted, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { describeRange, timeAndAge } from '../text/times.js';
import { describeGroup, describeTimes } from '../text/wording.js';
import { parseQuestion, type RangeArguments, rangeArguments, repeatRange, serverName } from './arguments.js';
import { defineTool, suggestCall, type Tool, type ToolCall } from './tool.js';

export const fetchErrorLogs: Tool = defineTool({
  name: 'fetch_error_logs',
  title: 'Fetch error groups',
  description:
    "Lists a server's errors and warnings, grouped by bug, with counts and trend: new and spiking ones first. " +
    'With groupId, gives one group in full, with its whole stack trace. ' +
    'Use it after diagnose_server to read a trace, or to see the groups that the diagnosis left out.',
  input: {
    serverName,
    ...rangeArguments,
    groupId: z.string().trim().max(64).optional().describe('From diagnose_server or from this list'),
  },
  async answer(args, call) {
    const range = parseQuestion(args, call.now);
    const server = await requireServer(call.context, args.serverName);
    if (!args.groupId) return listGroups(server, range, repeatRange(args, range), call);
    const group = await errorGroupDetail(call.context, server, args.groupId.toLowerCase(), range);
    if (!group)
      throw new UserError(`${server.name} has no error group with this id. Its list of groups gives the ids.`);
    return renderDetail(server.name, group, range, call.now);
  },
});

async function listGroups(
  server: Server,
  range: Question,
  asked: RangeArguments,
  { context, now }: ToolCall,
): Promise<string> {
  const { name } = server;
  const { groups, logs, findings, earlier, notes } = await diagnose(context, server, range);
  const head = lines(
    `# Errors and warnings of ${name}`,
    describeRange(range),
    await readCaveats(context, server),
    ...[...findings, ...earlier]
      .filter(({ unseen }) => unseen)
      .slice(0, 5)
      .map((gap) => `${gap.summary}. ${describeTimes(gap, now)}`),
    ...notes.map(({ summary, elsewhere }) => elsewhere && `${summary}. See since ${isoTime(elsewhere.since)}.`),
  );
  const [first] = groups;
  if (!first) {
    const none = `No errors or warnings among ${plural(logs.total, 'log event')}.`;
    return paragraphs(
      head,
      logs.total > 0 ? none : 'No log events at all in this range, which does not show that all is well.',
    );
  }

  const blocks = groups.slice(0, 100).map((group, index) => `${index + 1}. ${renderGroup(group, now)}`);
  const shown = takeWithin(blocks, LIST_BUDGET - head.length);
  // The caller usually wants the first group's trace, so include it if there is room and save a second call.
  const [sample] = await readGroupSamples(context.store, server.id, first.id, range);
  const room = Math.min(LIST_BUDGET - paragraphs(head, ...shown).length, 6000);
  const cut = groups.length - shown.length;
  return paragraphs(
    head,
    `${plural(groups.length, 'group')}, most telling first, with ${formatCount(logs.errors)} ERROR and ${formatCount(logs.warnings)} WARN events.`,
    lines(...shown),
    cut > 0 &&
      `${plural(cut, 'more group')} cut for size. Narrow since and until, or use search_logs with a level and a query.`,
    sample && room > 1000 && lines('## The latest record of group 1', untrusted(clipMiddle(sample.message, room))),
    `One group in full: ${suggestCall('fetch_error_logs', { serverName: name, groupId: first.id, ...asked })}`,
    UNTRUSTED_NOTICE,
  );
}

function renderGroup(group: ErrorGroup, now: number, extra: string[] = []): string {
  const { id, level, count, muted, firstSeen, lastSeen } = group;
  const trend = count > 0 ? describeGroup(group) : 'None in this range';
  const seen = `First seen ${timeAndAge(firstSeen, now)}, last ${timeAndAge(lastSeen, now)}.`;
  return withEvidence(`Group ${id}, ${level}${muted ? ', muted' : ''}. ${trend}. ${seen}`, [
    ...groupEvidence(group),
    ...extra,
  ]);
}

function renderDetail(name: string, group: ErrorGroupDetail, range: TimeRange, now: number): string {
  const { series, source, samples, totalCount } = group;
  const head = lines(
    `# One error group of ${name}`,
    describeRange(range),
    renderGroup(group, now, source ? [`source: ${source}`] : []),
    `${plural(totalCount, 'occurrence')} in all. In each ${formatDuration(series.stepMs)} from ${isoTime(series.start)}: ${series.values.join(' ')}`,
  );
  const room = LIST_BUDGET - head.length;
  const records = samples.map(({ at, message }, index) =>
    // The traces of one group are alike, so only the first is worth its full length.
    lines(`## Record of ${timeAndAge(at, now)}`, untrusted(clipMiddle(message, index === 0 ? room - 200 : 800))),
  );
  return paragraphs(
    head,
    ...takeWithin(records, room),
    samples.some(({ message }, index) => index === 0 && message.length > room - 200) &&
      `The dashboard and GET /api/servers/${name}/logs?group=${group.id} give the record uncut.`,
    UNTRUSTED_NOTICE,
  );
}
