import { messageOf, type Reading } from '../../log-text/read-line.js';
import { continueTrace, isFrame, startsCrash, type Trace, traceBegunBy } from '../../log-text/trace-rules.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import type { Level } from '../../protocol/wire.js';
import type { Line } from './line.js';

/** A record that later lines may still join. */
export interface OpenRecord extends Line {
  time: number;
  level: Level | undefined;
  /** Of its first line, which `head` holds without `tag`. */
  reading: Reading;
  head: string;
  /** The prefix that docker compose or PM2 puts on each line. */
  tag: string;
  /** Unknown until a second line asks, which spares most records the trace rules. */
  trace: Trace | undefined;
  /** Lines in a row that no trace rule knew. */
  looseLines: number;
  blankLines: number;
}

/** An exception's message, or the source that Node quotes, is taken on trust for this long. */
const MOST_LOOSE_LINES: Partial<Record<Trace, number>> = { message: 40, crash: 3 };
/** Levels as uvicorn and Python's default logger write them. */
const UNTIMED_HEADER = /^[A-Z]{4,8}:(?: {3,}[^ ]|[\w.]+:[^ ])/;
const ANNOUNCES_TRACE = /error|exception|fail|retry|trace|caught|[:{[]$/i;

export function traceOf(record: OpenRecord): Trace {
  record.trace ??= traceBegunBy(messageOf(record.head, record.reading));
  return record.trace;
}

function isSevere(level: Level | undefined): boolean {
  return level === 'ERROR' || level === 'WARN';
}

/** Under Python's `ERROR:` header, the message and the exception's may both run on. */
function mostLooseLines(record: OpenRecord, trace: Trace, { level }: Reading): number {
  const runsOn = !level && record.level === 'ERROR' && UNTIMED_HEADER.test(record.head);
  return MOST_LOOSE_LINES[runsOn ? 'message' : trace] ?? 0;
}

/** For a line with a time of its own: only a trace whose every line was given a time goes on. */
function joinTimedLine(record: OpenRecord, line: string, reading: Reading): Trace | undefined {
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
  return message === '' ? trace : continueTrace(trace, message);
}

function joinUntimedLine(record: OpenRecord, whole: string, reading: Reading): Trace | undefined {
  const trace = traceOf(record);
  const line = messageOf(whole, { stamp: undefined });
  if (line === '') return trace;
  const ownHeader = reading.syntax === 'access' || UNTIMED_HEADER.test(line);
  const continued = ownHeader && !/^(?:\t| [ \t])/.test(line) ? undefined : continueTrace(trace, line);
  if (continued) {
    record.looseLines = 0;
    return continued;
  }
  if (ownHeader || startsCrash(line)) return undefined;

  const begun = traceBegunBy(line);
  if (record.reading.stamp && record.reading.syntax === 'text') {
    // An uncaught error must not hide in the calm record that happens to precede it.
    const uncaught = (begun === 'python' || begun === 'named') && record.level === 'INFO' && record.looseLines === 0;
    if (uncaught && trace === 'none' && !ANNOUNCES_TRACE.test(record.head)) return undefined;
    // Nor may an app that has stopped writing times lose its lines in the middle of one endless record.
    if (!isSevere(record.level) && trace === 'none' && record.text.length + line.length >= MAX_MESSAGE_BYTES)
      return undefined;
  } else if (begun !== 'none' && trace === 'none') {
    const announced = record.level ? isSevere(record.level) : ANNOUNCES_TRACE.test(record.head) && begun === 'python';
    if (!announced) return undefined;
  } else if (
    begun !== 'none' ||
    record.looseLines >= mostLooseLines(record, trace, reading) ||
    (reading.level && reading.level !== 'ERROR')
  ) {
    return undefined;
  }
  record.looseLines++;
  return begun === 'none' ? trace : begun;
}

/**
 * The record's trace once `line` has joined it, or nothing if the line starts a record. A record that starts with a
 * time runs up to the next time; any other takes what the trace rules allow.
 */
export function joinLine(record: OpenRecord, line: string, reading: Reading): Trace | undefined {
  if (record.reading.syntax === 'json') return undefined;
  if (!reading.stamp) return joinUntimedLine(record, line, reading);
  // The usual case, decided first for speed: a header with its time and its level.
  if (reading.level && record.trace !== 'python' && line.charCodeAt(0) > 32) return undefined;
  // A JSON payload may have a time of its own, but no level.
  if (reading.syntax === 'json' && !reading.level) return joinUntimedLine(record, line, reading);
  return joinTimedLine(record, line, reading);
}
