import { z } from 'zod';
import { formatCount, plural } from '../../../common/format.js';
import { MAX_TOTAL } from '../../../protocol/limits.js';
import { findPatient } from '../../diagnosis/patient.js';
import { level as levelName } from '../../ingest/fields.js';
import { CURSOR_PATTERN, cursorAfter, type StoredEvent, searchLogs } from '../../store/log-search.js';
import { LIST_BUDGET, takeWithin } from '../text/budget.js';
import { caveats } from '../text/caveats.js';
import { clipMiddle, oneLine, UNTRUSTED_NOTICE, untrusted } from '../text/fence.js';
import { lines, paragraphs } from '../text/layout.js';
import { describeRange, isoTime } from '../text/times.js';
import { parseRange, rangeArguments, serverName } from './arguments.js';
import { defineTool, suggestCall, type Tool } from './tool.js';

const PAGE_SIZE = 50;
const MIN_EVENT_LENGTH = 1200;

export const searchLogsTool: Tool = defineTool({
  name: 'search_logs',
  title: 'Search logs',
  description:
    "Finds a server's log events of any level, newest first. Use it to follow a request id, user or word, " +
    'or with only `until` to read what was logged just before an incident. For an overview of errors, use fetch_error_logs.',
  input: {
    serverName,
    query: z
      .string()
      .max(200)
      .optional()
      .describe('One literal phrase, found anywhere in a record in any case. No regex or operators'),
    level: levelName.optional().describe('This level and above'),
    ...rangeArguments,
    cursor: z
      .string()
      .refine((cursor) => !cursor || CURSOR_PATTERN.test(cursor), 'Pass it exactly as the previous page gave it')
      .optional()
      .describe('From the previous page, with its other arguments unchanged'),
  },
  async answer(args, { context, now, signal }) {
    const { serverName: name, query, level } = args;
    const range = parseRange(args, now);
    const patient = await findPatient(context, name);
    const { events, total, nextCursor } = await searchLogs(patient.logs, {
      ...{ ...range, text: query, level, signal, limit: PAGE_SIZE },
      cursor: args.cursor || undefined,
      orArrived: !args.until,
    });
    const head = lines(`# Logs of ${name}`, describeRange(range), caveats(patient));
    if (events.length === 0) return paragraphs(head, 'No log event matches. Try a shorter query or an earlier since.');

    const room = LIST_BUDGET - head.length - 1000;
    const length = Math.max(MIN_EVENT_LENGTH, Math.floor(room / events.length) - 300);
    const shown = takeWithin(
      events.map((event) => renderEvent(event, length)),
      room,
    );
    const cursor =
      shown.length < events.length ? cursorAfter(patient.logs, events[shown.length - 1] as StoredEvent) : nextCursor;
    const fixed = {
      since: new Date(range.since).toISOString(),
      until: args.until && new Date(range.until).toISOString(),
    };
    return paragraphs(
      head,
      `${total >= MAX_TOTAL ? 'At least ' : ''}${plural(total, 'match', 'matches')}; ${formatCount(shown.length)} shown, newest first.`,
      lines(...shown),
      events.slice(0, shown.length).some(({ message }) => message.length > length) &&
        'Long records are cut. A narrower search shows more of each, as does fetch_error_logs with the groupId.',
      cursor && `Older ones: ${suggestCall('search_logs', { serverName: name, query, level, ...fixed, cursor })}`,
      UNTRUSTED_NOTICE,
    );
  },
});

/** Each in a block of its own, so that no record can pose as another. */
function renderEvent({ at, level, message, source, group }: StoredEvent, length: number): string {
  const file = source ? `[${oneLine(source.slice(source.lastIndexOf('/') + 1), 60)}] ` : '';
  return lines(
    `${isoTime(at)} ${level}${group ? `, group ${group}` : ''}`,
    untrusted(file + clipMiddle(message, length)),
  );
}
