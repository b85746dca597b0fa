import { z } from 'zod';
import { UserError } from '../../../common/errors.js';
import { formatCount, formatDuration, plural } from '../../../common/format.js';
import { isoTime } from '../../../common/time.js';
import { phraseExpression } from '../../../log-text/patterns.js';
import { LEVELS } from '../../../protocol/wire.js';
import { requireServer } from '../../http/known-server.js';
import { level as levelName } from '../../ingest/fields.js';
import { DAMAGE_REMEDY } from '../../store/damage.js';
import type { StoredEvent } from '../../store/events/block.js';
import { readEvents } from '../../store/events/read.js';
import {
  CURSOR_PATTERN,
  cursorAfter,
  type LogPage,
  searchAround,
  searchLogs,
  silentServers,
} from '../../store/events/search.js';
import type { Spread } from '../../store/events/spread.js';
import { readCaveats } from '../text/caveats.js';
import { clipMiddle, oneLine, UNTRUSTED_NOTICE, untrusted, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { describeRange, shortTime } from '../text/times.js';
import { parseRange, rangeArguments, serverName } from './arguments.js';
import { defineTool, suggestCall, type Tool } from './tool.js';

const PAGE_SIZE = 50;
const AROUND_SIZE = 41;
const MIN_EVENT_LENGTH = 1200;
/** What an event takes besides its message. */
const EVENT_FRAME_LENGTH = 300;
const COUNT_MS = 15;
const MAX_SOURCES = 6;
const MAX_STEPS = 12;

const phrase = z.string().max(200).optional();

export const searchLogsTool: Tool = defineTool({
  name: 'search_logs',
  title: 'Search logs',
  description:
    'Finds log events of any level, newest first, and says since when and where they occur. Use it to follow a ' +
    'request id through all servers, or with `around` to read what was logged beside an event. ' +
    'For an overview of errors, use fetch_error_logs.',
  input: {
    serverName: serverName.optional().describe('As list_servers gives it. Default: all servers'),
    query: phrase.describe(
      'One literal phrase, found anywhere in a record, ignoring ASCII case. No regex or operators',
    ),
    not: phrase.describe('Leaves out records that hold this phrase'),
    pattern: phrase.describe('An RE2 regex; (?i) ignores case. Slower than query, and faster together with one'),
    source: z.string().max(500).optional().describe('A file, container or unit, as results name it'),
    level: levelName.optional().describe('This level and above'),
    ...rangeArguments,
    around: z.coerce
      .number()
      .int()
      .min(1)
      .optional()
      .describe("An event's id, with its serverName: gives the lines before and after it, whatever the range"),
    cursor: z
      .string()
      .refine((cursor) => !cursor || CURSOR_PATTERN.test(cursor), 'Pass it exactly as the previous page gave it')
      .optional()
      .describe('From the previous page, with its other arguments unchanged'),
  },
  async answer(args, { context, now, signal }) {
    const { store } = context;
    const { serverName: name, query, not, pattern, source, level, around } = args;
    const server = name === undefined ? undefined : await requireServer(context, name);
    const caveats = server && (await readCaveats(context, server));
    const filter = { serverIds: server && [server.id], text: query, not: not ? [not] : [], signal };
    const search = { ...filter, pattern, source, level };
    const title = `# Logs of ${name ?? 'all servers'}`;

    if (around !== undefined) {
      if (!server) throw new UserError('An id belongs to one server: pass its serverName with around.');
      const [center] = await readEvents(store, server.id, [around]);
      if (!center) throw new UserError(`${name} has no event ${around}. Retention may have deleted it.`);
      const page = await searchAround(store, center, { ...search, limit: AROUND_SIZE });
      return paragraphs(lines(title, caveats, damageNote(page)), renderAround(page.events, center), UNTRUSTED_NOTICE);
    }

    const range = parseRange(args, now);
    const page = await searchLogs(store, {
      ...search,
      ...range,
      limit: PAGE_SIZE,
      countMs: COUNT_MS,
      cursor: args.cursor || undefined,
      orArrived: !args.until,
    });
    const { events, searchedBackTo } = page;
    const names = new Map(server ? [] : [...page.servers].map(([id, each]) => [id, each.name]));
    const head = lines(
      title,
      describeRange(range),
      caveats ?? silenceNote(page, now),
      damageNote(page),
      searchedBackTo !== undefined &&
        `The pattern ran out of time: only events after ${isoTime(searchedBackTo)} were searched. A query makes it faster.`,
    );
    const spread = events.length > 1 && page.spread && describeSpread(page.spread, names, now);
    const room = LIST_BUDGET - head.length - (spread || '').length - 1500;
    const length = Math.max(MIN_EVENT_LENGTH, Math.floor(room / events.length) - EVENT_FRAME_LENGTH);
    const shown = takeWithin(
      events.map((event) => renderEvent(event, length, { query, serverName: names.get(event.serverId) })),
      room,
    );
    const cursor =
      shown.length < events.length ? cursorAfter(events[shown.length - 1] as StoredEvent) : page.nextCursor;
    const fixed = {
      since: new Date(range.since).toISOString(),
      until: args.until && new Date(range.until).toISOString(),
    };
    const next = { serverName: name, query, not, pattern, source, level, ...fixed, cursor };
    const older = cursor && `Older ones: ${suggestCall('search_logs', next)}`;
    if (events.length === 0) {
      const none = 'No log event matches. Try a shorter query or an earlier since.';
      return paragraphs(head, older ? 'No log event matches so far.' : none, older);
    }
    const precision = page.estimated ? 'About ' : searchedBackTo === undefined ? '' : 'At least ';
    return paragraphs(
      head,
      lines(
        `${precision}${plural(page.total, 'match', 'matches')}; ${formatCount(shown.length)} shown, newest first.`,
        spread,
      ),
      lines(...shown),
      events.slice(0, shown.length).some(({ message }) => message.length > length) &&
        'Long records are cut. A narrower search shows more of each, as does fetch_error_logs with the groupId.',
      older,
      UNTRUSTED_NOTICE,
    );
  },
});

function silenceNote(page: LogPage, now: number): string {
  const silent = silentServers(page, now).map(({ name }) => name);
  if (silent.length === 0) return '';
  const more = silent.length > 10 ? ` and ${formatCount(silent.length - 10)} more` : '';
  return `Silent now, so recent logs may be missing: ${silent.slice(0, 10).join(', ')}${more}.`;
}

function damageNote({ damaged }: LogPage): string {
  return damaged ? `Some events cannot be read, and were skipped: the database is damaged. ${DAMAGE_REMEDY}` : '';
}

function describeSpread(
  { firstAt, stepMs, buckets, sources }: Spread,
  names: Map<number, string>,
  now: number,
): string {
  const start = buckets[0]?.at ?? 0;
  const steps = ((buckets.at(-1)?.at ?? 0) - start) / stepMs + 1;
  const spanMs = Math.ceil(steps / MAX_STEPS) * stepMs;
  const counts = new Array<number>(Math.ceil((steps * stepMs) / spanMs)).fill(0);
  for (const { at, count } of buckets) (counts[Math.floor((at - start) / spanMs)] as number) += count;
  const places = sources
    .slice(0, MAX_SOURCES)
    .map(({ serverId, source, count }) => [formatCount(count), names.get(serverId), source].filter(Boolean).join(' '));
  return lines(
    firstAt !== undefined && `The first in this range was at ${shortTime(firstAt, now)}.`,
    counts.length > 1 && `Matches per ${formatDuration(spanMs)} from ${shortTime(start, now)}: ${counts.join(', ')}.`,
    sources.length > 1 &&
      withEvidence(sources.length > MAX_SOURCES ? `The top of ${sources.length} sources:` : 'By source:', places, 150),
  );
}

/** As many as fit, outwards from `center`. */
function renderAround(events: StoredEvent[], center: StoredEvent): string {
  const distance = (event: StoredEvent): number => Math.abs(events.indexOf(event) - events.indexOf(center));
  const render = (event: StoredEvent): string =>
    event === center
      ? renderEvent(event, 4 * MIN_EVENT_LENGTH, { note: ' (this one)' })
      : renderEvent(event, MIN_EVENT_LENGTH / 2, {});
  const nearestFirst = events.toSorted((a, b) => distance(a) - distance(b));
  const shown = new Set(nearestFirst.slice(0, takeWithin(nearestFirst.map(render), LIST_BUDGET - 1000).length));
  return lines(
    `Event ${center.seq} and the ${formatCount(shown.size - 1)} nearest to it, newest first. For more, pass an outer id as around.\n`,
    ...events.filter((event) => shown.has(event)).map(render),
  );
}

/** Each in a block of its own, so that no record can pose as another. */
function renderEvent(
  { seq, at, severity, message, source, fingerprint }: StoredEvent,
  length: number,
  { query, serverName, note = '' }: { query?: string; serverName?: string; note?: string },
): string {
  const file = source ? `[${oneLine(source.slice(source.lastIndexOf('/') + 1), 60)}] ` : '';
  const facts = [`${isoTime(at)} ${LEVELS[severity]}`, fingerprint && `group ${fingerprint}`, serverName, `id ${seq}`];
  return lines(facts.filter(Boolean).join(', ') + note, untrusted(file + clipAround(message, length, query)));
}

/** Keeps both ends, and the match if that lies between them. */
function clipAround(message: string, length: number, query: string = ''): string {
  const found = message.search(phraseExpression(query));
  const split = found + query.length + length / 8;
  if (message.length <= length || split < length / 2 || found > message.length - length / 3) {
    return clipMiddle(message, length);
  }
  const end = message.slice(split).slice(-0.25 * length);
  return `${clipMiddle(message.slice(0, split), 0.7 * length)} … ${end}`.toWellFormed();
}
