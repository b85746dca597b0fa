import { detached, fromByteText } from '../../log-text/byte-text.js';
import { levelOfWord } from '../../log-text/level.js';
import { type Reading, readLine, readLogfmt, readText } from '../../log-text/read-line.js';
import { continueTrace, isFrame } from '../../log-text/trace-rules.js';
import { compilePattern } from '../../log-text/user-pattern.js';
import { append, type Line } from './line.js';
import { joinLine, type OpenRecord, traceOf } from './record-boundaries.js';
import type { RecordClock } from './record-clock.js';
import type { RecordSettings } from './settings.js';

/** `web-1  | ` from docker compose, `0|api  | ` from PM2. */
const TAG = /^(?:([a-z][\w.-]{0,62})|\d{1,3}\|[\w.-]{1,40}) +\|(?: |$)/;
const BLANK = /^[ \t]*$/;
/** java.util.logging writes the time and the method on one line, and the level and message on the next. */
const METHOD_HEADER = /^ [\w$.]+\.[\w$]+ [\w$<>]+$/;
const MOST_BLANK_LINES = 100;
const SAYS_NOTHING: Reading = { syntax: 'text', stamp: undefined, level: undefined };

function tagOf(text: string): string {
  const match = TAG.exec(text);
  return match && !levelOfWord(match[1] ?? '') ? match[0] : '';
}

/** Joins one channel's lines into records. */
export class RecordJoiner {
  open: OpenRecord | undefined;
  readonly #settings: RecordSettings;
  readonly #clock: RecordClock;
  readonly #onRecord: (record: OpenRecord) => void;
  readonly #read: (line: string) => Reading;

  constructor(settings: RecordSettings, clock: RecordClock, onRecord: (record: OpenRecord) => void) {
    this.#settings = settings;
    this.#clock = clock;
    this.#onRecord = onRecord;
    this.#read = settings.format === 'text' ? readText : settings.format === 'logfmt' ? readLogfmt : readLine;
  }

  add(line: Line): void {
    const tag = tagOf(line.text);
    const body = tag ? line.text.slice(tag.length) : line.text;
    const record = this.open;
    const indented = !(body.charCodeAt(0) > 32);
    if (indented && BLANK.test(body)) {
      if (record && record.blankLines < MOST_BLANK_LINES) record.blankLines++;
      return;
    }
    const reading = indented && isFrame(body) ? SAYS_NOTHING : this.#read(body);
    if (record && this.#joins(record, line, tag, reading)) {
      if (!record.level && METHOD_HEADER.test(record.text.slice(record.reading.stamp?.end, 400)))
        record.level = reading.level;
      append(record, '\n'.repeat(record.blankLines + 1) + line.text, line.dropped);
      record.blankLines = 0;
      record.end = line.end;
      record.receivedAt = line.receivedAt;
      return;
    }
    this.flush();
    this.open = {
      text: line.text,
      dropped: line.dropped,
      start: line.start,
      end: line.end,
      receivedAt: line.receivedAt,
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

  flush(): void {
    const record = this.open;
    this.open = undefined;
    if (record) this.#onRecord(record);
  }

  /** Lets go of the chunk that the open record was cut from. */
  detach(): void {
    const record = this.open;
    if (!record) return;
    record.text = detached(record.text);
    record.head = detached(record.head);
    record.tag = detached(record.tag);
  }

  #joins(record: OpenRecord, { text }: Line, tag: string, reading: Reading): boolean {
    const { format, recordStart } = this.#settings;
    const body = tag ? text.slice(tag.length) : text;
    if (recordStart !== undefined) {
      if (compilePattern(recordStart).test(fromByteText(text))) return false;
      record.trace = continueTrace(traceOf(record), body) ?? record.trace;
      return true;
    }
    if (format === 'lines' || tag !== record.tag) return false;
    const trace = joinLine(record, body, reading);
    record.trace = trace ?? record.trace;
    return trace !== undefined;
  }
}
