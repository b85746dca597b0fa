import type { Masker } from '../../log-text/masking/masker.js';
import type { Level } from '../../protocol/wire.js';
import type { LogSource } from '../config/config.js';
import type { Checkpoint } from './checkpoint.js';
import type { EventBatch } from './event-batch.js';

export type RecordSettings = Partial<
  Pick<LogSource, 'format' | 'minLevel' | 'defaultLevel' | 'timezone' | 'encoding' | 'recordStart'>
>;

export interface Notice {
  /** `refused` lasts as long as the stream, which then gives no events. The others are news. */
  kind: 'refused' | 'zone' | 'hole' | 'encoding';
  /** The cause and the fix, without the path and without log text. */
  message: string;
}

export interface PipelineOptions {
  /** Starts every event's id: at most 16 letters, digits, dashes or underscores. */
  streamId: string;
  /** The events' `source`: the log's name before any rotation. */
  path: string;
  settings: RecordSettings;
  /** One serves every pipeline. */
  masker: Masker;
  from: Checkpoint;
  /** Each notice comes at most once per pipeline. */
  onNotice?: (notice: Notice) => void;
  now?: () => number;
}

/**
 * Turns one stream's bytes into events. It has no timers and does no I/O. From the same checkpoint, the same bytes
 * with the same flushes at the same `position` give the same events and ids, however the bytes are cut into chunks.
 */
export class RecordPipeline {
  readonly #options: PipelineOptions;
  #start: number;
  #record = '';
  #line = '';

  constructor(options: PipelineOptions) {
    this.#options = options;
    this.#start = options.from.offset;
  }

  /** The offset of the next byte to push. */
  get position(): number {
    return this.#start + this.#record.length + this.#line.length;
  }

  /** Whether `flushRecord` would write an event. */
  get holdsRecord(): boolean {
    return this.#record !== '';
  }

  /** Whether a line, or a container's line in fragments, still lacks its end. */
  get holdsLine(): boolean {
    return this.#line !== '';
  }

  /**
   * Takes the next bytes, of any size, and keeps no reference to `chunk`. `fresh` says that they were written
   * within the last few seconds, so that their times can be compared with the clock.
   */
  push(chunk: Buffer, batch: EventBatch, _fresh = false): void {
    const lines = (this.#line + chunk.toString('latin1')).split('\n');
    this.#line = lines.pop() ?? '';
    for (const line of lines) this.#join(`${line}\n`, batch);
  }

  /** Ends the open record, after a short quiet. An unfinished line stays. */
  flushRecord(batch: EventBatch): void {
    const { streamId, path, masker, now = Date.now } = this.#options;
    const message = masker.mask(Buffer.from(this.#record, 'latin1').toString().trimEnd());
    const level = (/\b(?:DEBUG|INFO|WARN|ERROR)\b/.exec(message)?.[0] ?? 'INFO') as Level;
    const eventId = `${streamId}-${this.#start.toString(16).padStart(12, '0')}-${this.#record.length.toString(16)}`;
    if (message) batch.add({ ts: now(), level, message, eventId, source: path });
    this.#start += this.#record.length;
    this.#record = '';
  }

  /** Ends the unfinished line too, after a long quiet or at the stream's end. The checkpoint is then at `position`. */
  flushAll(batch: EventBatch): void {
    if (this.#line) this.#join(this.#line, batch);
    this.#line = '';
    this.flushRecord(batch);
  }

  checkpoint(): Checkpoint {
    return { offset: this.#start, state: this.#options.from.state };
  }

  #join(line: string, batch: EventBatch): void {
    if (!/^(?:\s|Caused by|[\w.]+(?:Exception|Error))/.test(line)) this.flushRecord(batch);
    this.#record += line;
  }
}
