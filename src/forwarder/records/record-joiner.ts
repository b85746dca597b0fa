import { fromByteText } from '../../log-text/byte-text.js';
import { type ParsedLine, readBareRequest, readLine, readLogfmt, readText, tagOf } from '../../log-text/read-line.js';
import { continueTrace, isTraceLine, type TraceState } from '../../log-text/trace-rules.js';
import { compilePattern } from '../../log-text/user-pattern.js';
import { HeaderMemo } from './header-memo.js';
import { append, type Line, takeWhile } from './line.js';
import {
  type Ambiguity,
  isAmbiguous,
  joinLine,
  type OpenRecord,
  resolveAmbiguity,
  traceOf,
} from './record-boundaries.js';
import type { RecordClock } from './record-clock.js';
import type { RecordSettings } from './settings.js';

/** java.util.logging writes the time and the method on one line, and the level and message on the next. */
const METHOD_HEADER = /^ (?:[\w$.]+\.[\w$]+(?: [\w$<>]+)?|[A-Z][\w$]* [\w$<>]+)$/;
const MOST_BLANK_LINES = 100;
const MOST_HELD_LINES = 40;
const NO_HEADER: ParsedLine = { syntax: 'text', stamp: undefined, level: undefined, headerLength: 0 };
const TAB = 9;
const SPACE = 32;

/** What the rules look at: no tag, and no spaces at the end. */
function bodyOf(text: string, tag: string): string {
  let end = text.length;
  while (end > tag.length && text.charCodeAt(end - 1) <= SPACE) end--;
  return text.slice(tag.length, end);
}

function isBlank({ text }: Line): boolean {
  return bodyOf(text, tagOf(text)) === '';
}

function isTabbed(text: string, at: number): boolean {
  return at + 1 < text.length && text.charCodeAt(at) === TAB && text.charCodeAt(at + 1) > SPACE;
}

function extend(record: OpenRecord, line: Line): void {
  append(record, (record.blankLines > 0 ? '\n'.repeat(record.blankLines + 1) : '\n') + line.text, line.dropped);
  record.blankLines = 0;
  record.end = line.end;
  record.receivedAt = line.receivedAt;
  if (line.window !== record.window) record.window = undefined;
}

/** Joins one channel's lines into records. */
export class RecordJoiner {
  open: OpenRecord | undefined;
  /** Lines after the open record that may or may not belong to it. */
  held: Line[] = [];
  #ambiguity: Ambiguity | undefined;
  readonly #settings: RecordSettings;
  readonly #clock: RecordClock;
  readonly #onRecord: (record: OpenRecord) => void;
  readonly #read: (line: string) => ParsedLine;
  readonly #joinsFreely: boolean;
  readonly #memo = new HeaderMemo();

  constructor(settings: RecordSettings, clock: RecordClock, onRecord: (record: OpenRecord) => void) {
    this.#settings = settings;
    this.#joinsFreely = settings.format !== 'lines' && settings.recordStart === undefined;
    this.#clock = clock;
    this.#onRecord = onRecord;
    this.#read = settings.format === 'text' ? readText : settings.format === 'logfmt' ? readLogfmt : readLine;
  }

  /** The latest line that is in no event yet, blank lines aside. */
  get last(): Line | undefined {
    return this.held.findLast((line) => !isBlank(line)) ?? this.open;
  }

  add(line: Line): void {
    const record = this.open;
    const { text } = line;
    if (record && this.#isNextFrame(line)) {
      extend(record, line);
      return;
    }
    const tag = tagOf(text);
    const body = bodyOf(text, tag);
    if (body === '' && this.#ambiguity) {
      this.#hold(line);
      return;
    }
    if (body === '') {
      if (record && record.blankLines < MOST_BLANK_LINES) record.blankLines++;
      return;
    }
    const reading = isTraceLine(body) ? NO_HEADER : this.#read(body);
    if (!tag) this.#memo.remember(line, body, reading);
    this.#addRead(line, tag, body, reading);
  }

  /** Adds the line only if it is one more frame, with those after it, has a header seen lately, or is a bare request. */
  addByFastPath(line: Line): boolean {
    // Any other line must first be decoded and rid of colour codes.
    if (!line.window) return false;
    if (this.open && this.#isNextFrame(line)) {
      takeWhile(line, isTabbed);
      extend(this.open, line);
      return true;
    }
    const body = bodyOf(line.text, '');
    const reading = this.#memo.recall(line, body) ?? this.#readIfBareRequest(body);
    if (reading) this.#addRead(line, '', body, reading);
    return reading !== undefined;
  }

  flush(): void {
    while (this.#ambiguity) this.#settle(this.#ambiguity !== 'rest of message');
    this.#close();
  }

  #close(): void {
    const record = this.open;
    this.open = undefined;
    if (record) this.#onRecord(record);
  }

  #hold(line: Line): void {
    if (this.held.push(line) === MOST_HELD_LINES) this.#settle(this.#ambiguity !== 'rest of message');
  }

  /** Lines that start a record are added anew, exactly as a replay from the first of them would add them. */
  #settle(belongToOpen: boolean): void {
    const { open, held } = this;
    this.held = [];
    this.#ambiguity = undefined;
    if (!belongToOpen) this.#close();
    for (const line of held) {
      if (open && belongToOpen && !isBlank(line)) extend(open, line);
      else this.add(line);
    }
  }

  /** Most lines of a trace are settled by their first two characters. */
  #isNextFrame({ text }: Line): boolean {
    return (
      this.open?.trace === 'frames' &&
      isTabbed(text, 0) &&
      this.#joinsFreely &&
      this.open.tag === '' &&
      !this.#ambiguity
    );
  }

  /** Saves a tenth on the log of Next.js. A log that has times is not asked. */
  #readIfBareRequest(body: string): ParsedLine | undefined {
    return this.open && !this.open.reading.stamp && this.#read === readLine ? readBareRequest(body) : undefined;
  }

  #addRead(line: Line, tag: string, body: string, reading: ParsedLine): void {
    const record = this.open;
    if (record && this.#ambiguity) {
      const belong =
        tag === record.tag ? resolveAmbiguity(this.#ambiguity, body, reading) : this.#ambiguity !== 'rest of message';
      if (belong === undefined) this.#hold(line);
      else {
        this.#settle(belong);
        this.add(line);
      }
      return;
    }
    const joined = record && this.#join(record, line.text, tag, body, reading);
    if (record && joined) {
      if (isAmbiguous(joined)) {
        this.#ambiguity = joined;
        this.#hold(line);
        return;
      }
      record.trace = joined;
      if (!record.level && METHOD_HEADER.test(record.head.slice(record.reading.stamp?.end)))
        record.level = reading.level;
      extend(record, line);
      return;
    }
    if (record) this.#onRecord(record);
    this.open = {
      text: line.text,
      dropped: line.dropped,
      start: line.start,
      end: line.end,
      receivedAt: line.receivedAt,
      fallbackLevel: line.fallbackLevel,
      window: line.window,
      time: this.#clock.timeOf(reading.stamp, line.receivedAt),
      level: reading.level,
      reading,
      head: body,
      tag,
      trace: undefined,
      looseLines: 0,
      blankLines: 0,
    };
  }

  #join(
    record: OpenRecord,
    text: string,
    tag: string,
    body: string,
    reading: ParsedLine,
  ): TraceState | Ambiguity | undefined {
    const { recordStart } = this.#settings;
    if (recordStart === undefined)
      return this.#joinsFreely && tag === record.tag ? joinLine(record, body, reading) : undefined;
    if (compilePattern(recordStart).test(fromByteText(text))) return undefined;
    return continueTrace(traceOf(record), body) ?? traceOf(record);
  }
}
