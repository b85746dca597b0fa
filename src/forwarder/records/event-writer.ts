import { basename } from 'node:path';
import { placed } from '../../log-text/byte-text.js';
import { KEY_ENDS } from '../../log-text/masking/known-shapes.js';
import type { Masker } from '../../log-text/masking/masker.js';
import { readLine } from '../../log-text/read-line.js';
import { LEVELS, type Level } from '../../protocol/wire.js';
import type { Channel } from './container-lines.js';
import { type EventBatch, eventSource } from './event-batch.js';
import type { Words } from './json-bytes.js';
import { dropMiddle } from './line.js';
import { endsInsideKey, maskAndCut, maskKeyBody, placeRecord } from './message.js';
import type { OpenRecord } from './record-boundaries.js';
import type { RecordClock } from './record-clock.js';
import { levelOfRecord } from './record-level.js';
import type { RecordSettings } from './settings.js';

const ERROR_LOG_NAME = /(?:^|[^a-z])(?:errors?|err|stderr)(?![a-z])/i;

export function defaultLevelOf(path: string, settings: RecordSettings): Level {
  return settings.defaultLevel ?? (ERROR_LOG_NAME.test(basename(path)) ? 'WARN' : 'INFO');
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
  inKey: Channel[];
  readonly #masker: Masker;
  readonly #clock: RecordClock;
  readonly #source: Words;
  readonly #defaultLevel: Level;
  readonly #minRank: number;

  constructor({ streamId, path, settings, masker }: WriterOptions, clock: RecordClock, inKey: Channel[]) {
    this.inKey = inKey;
    this.#masker = masker;
    this.#clock = clock;
    this.#source = eventSource(settings.name ?? path, streamId);
    this.#defaultLevel = defaultLevelOf(path, settings);
    this.#minRank = LEVELS.indexOf(settings.minLevel ?? 'TRACE');
  }

  write(record: OpenRecord, channel: Channel, batch: EventBatch): void {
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

  #continueKey(record: OpenRecord, channel: Channel): void {
    const masked = maskKeyBody(record.text);
    const ended = KEY_ENDS.test(masked) || (masked === record.text && !/Proc-Type:|DEK-Info:/.test(masked));
    if (ended) this.inKey = this.inKey.filter((each) => each !== channel);
    record.text = masked;
    record.window = undefined;
  }
}
