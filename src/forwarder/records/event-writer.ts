import { basename } from 'node:path';
import { byteTable, placed } from '../../log-text/byte-text.js';
import { levelOfStatus } from '../../log-text/level.js';
import { KEY_ENDS } from '../../log-text/masking/known-shapes.js';
import type { Masker } from '../../log-text/masking/masker.js';
import { messageOf, ORDINARY_LINE, readLine } from '../../log-text/read-line.js';
import { readOutcome } from '../../log-text/request.js';
import { statusOfFields } from '../../log-text/request-fields.js';
import { levelOfTrace } from '../../log-text/trace-rules.js';
import { LEVELS, type Level } from '../../protocol/wire.js';
import type { StdStream } from './container-lines.js';
import { type EventBatch, eventSource } from './event-batch.js';
import type { Words } from './json-bytes.js';
import { dropMiddle, intactWindow } from './line.js';
import { endsInsideKey, maskAndCut, maskKeyBody, placeRecord } from './message.js';
import { type OpenRecord, traceOf } from './record-boundaries.js';
import type { RecordClock } from './record-clock.js';
import type { RecordSettings } from './settings.js';

const ERROR_LOG_NAME = /(?:^|[^a-z])(?:errors?|err|stderr)(?![a-z])/i;

export function defaultLevelOf(path: string, settings: RecordSettings): Level {
  return settings.defaultLevel ?? (ERROR_LOG_NAME.test(basename(path)) ? 'WARN' : 'INFO');
}

const DIGIT = byteTable(/\d/);
const BEFORE_STATUS = byteTable(/[^\w./-]/);
const AFTER_STATUS = byteTable(/[^\w.]/);
/** From the start of a number. The group is its key, if it is a whole JSON value. */
const KEY_OF_VALUE = /(?<="([\w@.-]{1,40})": ?"?)\d+[",}]/y;

/** A duration or a size in the 500s is common, and reading a record to find that out is slow. */
function isOtherFigure(text: string, at: number): boolean {
  if (text.startsWith(' ms', at + 3) && AFTER_STATUS[text.charCodeAt(at + 6) & 255]) return true;
  KEY_OF_VALUE.lastIndex = at;
  const key = KEY_OF_VALUE.exec(text)?.[1];
  return key !== undefined && statusOfFields({ [key]: 500 }) === 0;
}

/**
 * Where a number from 500 to 599 next stands between two other characters, or the text's end. Tables spare it the
 * branches that digits make unpredictable: a pattern takes twice as long.
 */
function find5xx(text: string, from: number): number {
  const has = (table: Uint8Array, at: number): number => table[text.charCodeAt(at) & 255] as number;
  for (let at = text.indexOf('5', from + 1); at >= 0 && at + 3 < text.length; at = text.indexOf('5', at + 1)) {
    const isAlone = has(BEFORE_STATUS, at - 1) & has(DIGIT, at + 1) & has(DIGIT, at + 2) & has(AFTER_STATUS, at + 3);
    if (isAlone && !isOtherFigure(text, at)) return at;
  }
  return text.length;
}

/** Every INFO record is asked, so one search serves all those of a window up to its next find. */
function mayHave5xx(record: OpenRecord): boolean {
  const { head, tag } = record;
  const window = intactWindow(record);
  if (!window) return find5xx(`${head}\n`, 0) < head.length;
  const start = record.start - window.offset;
  if (window.next5xx < start) window.next5xx = find5xx(window.text, start);
  return window.next5xx < start + tag.length + head.length;
}

/** The level that a finished record shows. A request that failed is an error, also where it was logged at INFO. */
function levelOfRecord(record: OpenRecord): Level | undefined {
  const { level, head, reading } = record;
  if (reading === ORDINARY_LINE && !level && traceOf(record) === 'none') return undefined;
  if (!level) return levelOfTrace(messageOf(head, reading), traceOf(record));
  const mayHaveFailed = level === 'INFO' && reading.syntax !== 'access' && mayHave5xx(record);
  return mayHaveFailed ? levelOfStatus(readOutcome(head)?.status ?? 0) : level;
}

interface WriterOptions {
  streamId: string;
  path: string;
  settings: RecordSettings;
  masker: Masker;
}

/** Settles a finished record's level, masks it and writes it to a batch. */
export class EventWriter {
  /** Channels whose last record ended inside a private key block. */
  inKey: StdStream[];
  readonly #masker: Masker;
  readonly #clock: RecordClock;
  readonly #source: Words;
  readonly #defaultLevel: Level;
  readonly #minRank: number;

  constructor({ streamId, path, settings, masker }: WriterOptions, clock: RecordClock, inKey: StdStream[]) {
    this.inKey = inKey;
    this.#masker = masker;
    this.#clock = clock;
    this.#source = eventSource(settings.name ?? path, streamId);
    this.#defaultLevel = defaultLevelOf(path, settings);
    this.#minRank = LEVELS.indexOf(settings.minLevel ?? 'TRACE');
  }

  write(record: OpenRecord, channel: StdStream, batch: EventBatch): void {
    if (record.head.length === 1 && record.head === '{') this.#readIndentedJson(record);
    const level = levelOfRecord(record) ?? record.fallbackLevel ?? this.#defaultLevel;
    if (this.inKey.length > 0 && this.inKey.includes(channel)) this.#continueKey(record, channel);
    dropMiddle(record);
    const whole = placeRecord(record);
    const changed = maskAndCut(record, whole, this.#masker);
    if (changed !== undefined && endsInsideKey(record.text)) this.inKey = [...new Set([...this.inKey, channel])];
    if (this.#minRank > 0 && LEVELS.indexOf(level) < this.#minRank) return;
    const message = changed === undefined ? whole : placed(changed);
    batch.add(record.time, level, message, this.#source, record.start, record.end - record.start);
  }

  #readIndentedJson(record: OpenRecord): void {
    const { stamp, level } = readLine(record.text);
    record.level = level;
    if (stamp) record.time = this.#clock.timeOf(stamp, record.receivedAt);
  }

  #continueKey(record: OpenRecord, channel: StdStream): void {
    const masked = maskKeyBody(record.text);
    const ended = KEY_ENDS.test(masked) || (masked === record.text && !/Proc-Type:|DEK-Info:/.test(masked));
    if (ended) this.inKey = this.inKey.filter((each) => each !== channel);
    record.text = masked;
    record.window = undefined;
  }
}
