import { isLastWords } from '../../log-text/last-words.js';
import { messageOf, ORDINARY_LINE, type ParsedLine } from '../../log-text/read-line.js';
import {
  continueTrace,
  isFrame,
  isIndented,
  isOrdinary,
  isTraceLine,
  mentionsException,
  startsCrash,
  type TraceState,
  traceBegunBy,
} from '../../log-text/trace-rules.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import type { Level } from '../../protocol/wire.js';
import type { Line } from './line.js';

/** A record that later lines may still join. */
export interface OpenRecord extends Line {
  time: number;
  level: Level | undefined;
  /** Of its first line, which `head` holds without `tag`. */
  reading: ParsedLine;
  head: string;
  /** The prefix that docker compose or PM2 puts on each line. */
  tag: string;
  /** Unknown until a second line asks, which spares most records the trace rules. */
  trace: TraceState | undefined;
  /** Lines in a row that no trace rule knew. */
  looseLines: number;
  blankLines: number;
}

/**
 * Why only later lines can tell where a line belongs.
 * `rest of message`: it is more of an error's message if frames follow, and else a record of its own.
 * `heading`: it starts a record if frames follow, as `OutOfStock: item 5` may, and else it joins.
 * `border`: the same if a crash follows, as the JVM's first `#`.
 */
export type Ambiguity = 'rest of message' | 'heading' | 'border';

/** An exception's message, or the source that Node quotes, is taken on trust for this long. */
const MOST_LOOSE_LINES: Partial<Record<TraceState, number>> = { message: 40, crash: 3 };
/** Levels as uvicorn and Python's default logger write them. */
const UNTIMED_HEADER = /^[A-Z]{4,8}:(?: {3,}[^ ]|[\w.]+:[^ ])/;
/** Elixir's header where it leaves out the time. Its records span lines as freely as timed ones. */
const BRACKETED_HEADER = /^(?:\w+=[^ ]+ )*\[[a-z]{4,9}\] /;
/** A level in a column of its own. RichHandler leaves the time blank when it has not changed. */
const LEVEL_COLUMN = /^ +(?:[A-Z]{4,7} {2}|CRITICAL )/;
/** PostgreSQL repeats its prefix before each part of one message. */
const POSTGRES_PART = /(?:^|[ :\]])(?:DETAIL|HINT|QUERY|CONTEXT|STATEMENT|LOCATION|BACKTRACE): {2}/;
const POSTGRES_MESSAGE = /(?:ERROR|FATAL|PANIC|WARNING|LOG|NOTICE|INFO|DEBUG\d?): {2}/;
/** MariaDB's slow log leaves out `# Time:` when the second has not changed. */
const SLOW_QUERY_HEADER = '# User@Host: ';
const BORDER = /^(?:#|={20,})$/;
const ANNOUNCES_TRACE =
  /(?<!\b(?:0|no) )\berrors?\b|exception\b|\bfail|\bretry|\b(?:stack ?)?trace(?:back)?\b(?![-_=.])|caught|\bunable to|\bcan(?:not|'t)|\bcould(?: not|n't)|\bignoring|[:{[]$/i;
/** A bug of the app's own. A logger may print any other exception under a calm message. */
const JVM_BUG = /^java\.lang\.(?!Exception|Throwable|Interrupted|ClassNotFound|NoSuch)/;

export function traceOf(record: OpenRecord): TraceState {
  if (record.trace) return record.trace;
  const message = record.reading === ORDINARY_LINE ? '' : messageOf(record.head, record.reading);
  record.trace = message === '' || isOrdinary(message) ? 'none' : traceBegunBy(message);
  return record.trace;
}

function isSevere(level: Level | undefined): boolean {
  return level === 'ERROR' || level === 'WARN';
}

/** Whether a record gives no reason to expect a trace, so that one after it is an error of its own. */
function expectsNoTrace({ level, head, trace, looseLines }: OpenRecord): boolean {
  return (level ? !isSevere(level) : looseLines > 0) && trace === 'none' && !ANNOUNCES_TRACE.test(head);
}

/** Whether the JVM or `printStackTrace` wrote this exception, and not the logger along with the record. */
function isUnlogged(record: OpenRecord, line: string): boolean {
  if (record.trace !== 'none' || record.level === 'ERROR') return false;
  if (line.startsWith('java.lang.OutOfMemoryError'))
    return record.level !== 'WARN' || !ANNOUNCES_TRACE.test(record.head);
  return JVM_BUG.test(line) && (record.looseLines > 0 ? record.level !== 'WARN' : expectsNoTrace(record));
}

/** Under Python's `ERROR:` header, the message and the exception's may both run on. */
function mostLooseLines(record: OpenRecord, trace: TraceState, { level }: ParsedLine): number {
  const runsOn = !level && record.level === 'ERROR' && UNTIMED_HEADER.test(record.head);
  return MOST_LOOSE_LINES[runsOn ? 'message' : trace] ?? 0;
}

/** For a line with a time of its own: only a trace whose every line was given a time goes on. */
function joinTimedLine(record: OpenRecord, line: string, reading: ParsedLine): TraceState | Ambiguity | undefined {
  if (record.reading.syntax !== 'text' || reading.syntax !== 'text') return undefined;
  const [first, next] = [record.reading.stamp, reading.stamp];
  const indented = /^(?:\t| {3})/.test(line) && !/^[ \t]/.test(record.head);
  // In a record whose header starts with a full date, a lesser time is part of the message.
  const inSentence = next && (next.start > 12 || /^[A-Za-z]+ $/.test(line.slice(0, next.start)));
  const lesser = first?.minute?.dates.length && first.start <= 1 && (inSentence || !next?.minute?.dates.length);
  if (indented || (lesser && !reading.level)) return joinUntimedLine(record, line, { ...reading, stamp: undefined });
  const message = messageOf(line, reading);
  const trace = traceOf(record);
  if (trace === 'none' && !isFrame(message)) {
    if (followsBorder(record, message)) return 'report';
    // An error's trace, or the rest of an object, follows under the same time, host and tag.
    const opensObject = /[{[]$/.test(record.head);
    if (!opensObject && record.level !== 'ERROR') return undefined;
    const tag = line.slice(next?.end, line.length - message.length);
    if (!record.head.includes(tag) || next?.minute?.minuteOfDay !== first?.minute?.minuteOfDay) return undefined;
    if (opensObject) return continueTrace(trace, message);
    const begun = traceBegunBy(message);
    return message === '' || begun === 'message' || begun === 'python' ? begun : undefined;
  }
  if (trace === 'python' && !/^(?:[ \t]|[\w.]+(?::|$))/.test(message)) return undefined;
  // These take lines of almost any shape, so they end where the times begin.
  if (!first && (trace === 'report' || trace === 'announced' || trace === 'crash')) return undefined;
  if (trace === 'report' && reading.level && !isLastWords(message)) return undefined;
  const isQuoted = trace === 'crash' && !reading.level && record.looseLines++ < mostLooseLines(record, trace, reading);
  return message === '' || isQuoted ? trace : continueTrace(trace, message);
}

function followsBorder(record: OpenRecord, line: string): boolean {
  // The last character rules out nearly every record.
  const last = record.head[record.head.length - 1];
  return (last === '#' || last === '=') && BORDER.test(messageOf(record.head, record.reading)) && isLastWords(line);
}

/** A record with a header takes every line up to the next header, except the beginning of an error that is not its own. */
function joinUnderHeader(
  record: OpenRecord,
  line: string,
  { level }: ParsedLine,
  begun: TraceState,
): TraceState | Ambiguity | undefined {
  const trace = traceOf(record);
  if (BORDER.test(line)) return 'border';
  // An app that has stopped writing times must not lose its lines in the middle of one endless record.
  if (!isSevere(record.level) && trace === 'none' && record.text.length + line.length >= MAX_MESSAGE_BYTES)
    return undefined;
  if (isUnlogged(record, line)) return undefined;
  if (expectsNoTrace(record) && begun !== 'key') {
    if (begun === 'none') return level === 'ERROR' ? undefined : 'heading';
    const isLogged = record.looseLines === 0 && (begun === 'message' || begun === 'announced');
    if (!isLogged) return undefined;
  }
  return begun === 'none' ? trace : begun;
}

/** Any other record takes a line that no trace rule knows only as part of an error's message. */
function joinWithoutHeader(
  record: OpenRecord,
  line: string,
  reading: ParsedLine,
  begun: TraceState,
): TraceState | Ambiguity | undefined {
  const trace = traceOf(record);
  if (begun !== 'none') {
    const announced = record.level ? isSevere(record.level) : ANNOUNCES_TRACE.test(record.head) && begun === 'python';
    return trace === 'none' && announced ? begun : undefined;
  }
  if (record.looseLines < mostLooseLines(record, trace, reading))
    return reading.level && reading.level !== 'ERROR' ? undefined : trace;
  const awaitsFrames = trace === 'named' || (trace === 'none' && record.level === 'ERROR');
  return awaitsFrames && record.reading.syntax === 'text' && !reading.level && !mentionsException(line)
    ? 'rest of message'
    : undefined;
}

function hasHeader({ reading, head, level }: OpenRecord, next: ParsedLine): boolean {
  if (reading.stamp) return reading.syntax === 'text';
  return head.startsWith(SLOW_QUERY_HEADER) || (level !== undefined && !next.level && BRACKETED_HEADER.test(head));
}

function joinUntimedLine(record: OpenRecord, whole: string, reading: ParsedLine): TraceState | Ambiguity | undefined {
  // These two cases are decided first, which spares most lines of a log with no headers the trace rules.
  if (
    reading === ORDINARY_LINE &&
    record.level !== 'ERROR' &&
    !hasHeader(record, reading) &&
    traceOf(record) === 'none'
  )
    return undefined;
  const line = messageOf(whole, { stamp: undefined });
  if (reading.syntax === 'access' && !isIndented(line) && !followsBorder(record, line)) return undefined;
  const trace = traceOf(record);
  if (line === '') return trace;
  const { level } = reading;
  const ownHeader =
    reading.syntax === 'access' ||
    UNTIMED_HEADER.test(line) ||
    (line.startsWith(SLOW_QUERY_HEADER) && record.text.includes('\n')) ||
    (level !== undefined &&
      (trace === 'report' ? !isLastWords(line) : BRACKETED_HEADER.test(line) && !record.reading.stamp));
  const continued = ownHeader && !isIndented(line) ? undefined : continueTrace(trace, line);
  if (continued) {
    if (continued !== 'none') record.looseLines = 0;
    return continued;
  }
  if (followsBorder(record, line)) return 'report';
  if (ownHeader || startsCrash(line)) return undefined;

  const isUnderHeader = hasHeader(record, reading);
  const joined = (isUnderHeader ? joinUnderHeader : joinWithoutHeader)(record, line, reading, traceBegunBy(line));
  // Tomcat starts the second line of a message with one space.
  if (!isUnderHeader || line[0] !== ' ') record.looseLines++;
  return joined;
}

/**
 * The record's trace once `line` has joined it, or nothing if the line starts a record. A record that starts with a
 * time runs up to the next time; any other takes what the trace rules allow.
 */
export function joinLine(record: OpenRecord, line: string, reading: ParsedLine): TraceState | Ambiguity | undefined {
  if (record.reading.syntax === 'json') return undefined;
  if (reading.level) {
    // The usual case, decided first for speed: a header with its time and its level.
    const trace = record.level ? record.trace : traceOf(record);
    const awaitsLine = trace === 'python' || trace === 'report' || trace === 'crash';
    if (reading.stamp && !awaitsLine && line.charCodeAt(0) > 32) return undefined;
    if (line[0] === ' ' && LEVEL_COLUMN.test(line)) return undefined;
  } else if (record.level && POSTGRES_PART.test(line) && POSTGRES_MESSAGE.test(record.head)) return traceOf(record);
  // The next most usual, which saves a tenth on a log of traces: an exception right under an error's header.
  const isHeader = record.trace === undefined && record.reading.headerLength > 0;
  if (isHeader && record.level === 'ERROR' && isTraceLine(line)) return traceBegunBy(line);
  // A JSON payload may have a time of its own, but no level.
  const isTimed = reading.stamp && (reading.syntax !== 'json' || reading.level);
  return (isTimed ? joinTimedLine : joinUntimedLine)(record, line, reading);
}

export function isAmbiguous(joined: TraceState | Ambiguity): joined is Ambiguity {
  return joined === 'rest of message' || joined === 'heading' || joined === 'border';
}

/**
 * Whether the held lines belong to the record before them, now that `next` has come, or the end.
 * Nothing if `next` is as ambiguous as they are.
 */
export function resolveAmbiguity(ambiguity: Ambiguity, next: string, reading: ParsedLine): boolean | undefined {
  const line = messageOf(next, { stamp: undefined });
  if (ambiguity !== 'rest of message') return !(ambiguity === 'border' ? isLastWords(line) : isFrame(line));
  if (isFrame(line)) return true;
  const isPlain = !reading.stamp && !reading.level && traceBegunBy(line) === 'none' && !mentionsException(line);
  return isPlain ? undefined : false;
}
