import type { Masker } from '../../log-text/masking/masker.js';
import { ChannelReader } from './channel-reader.js';
import type { Checkpoint, RecordState } from './checkpoint.js';
import { type Fragment, type StdStream, unwrap } from './container-lines.js';
import { type CutValue, findCutValue, maskRestOfValue } from './cut-value.js';
import type { EventBatch } from './event-batch.js';
import { EventWriter } from './event-writer.js';
import type { Line } from './line.js';
import { isUtf16, trimLine } from './line-cleaner.js';
import { LineFramer } from './line-framer.js';
import { HOLE_SKIPPED, type ReadWarning, UTF_16_REFUSED } from './notices.js';
import type { OpenRecord } from './record-boundaries.js';
import { RecordClock } from './record-clock.js';
import { RecordJoiner } from './record-joiner.js';
import type { RecordSettings } from './settings.js';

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
  onNotice?: (notice: ReadWarning) => void;
  /** Sees each record as it was before masking, for `preview` and `check`. */
  onRecord?: (record: OpenRecord, wrapper: Fragment['wrapper'] | undefined) => void;
  now?: () => number;
}

/**
 * Turns one stream's bytes into events. It has no timers and does no I/O. From the same checkpoint, the same bytes
 * with the same flushes at the same `position` give the same events and ids, however the bytes are cut into chunks.
 */
export class RecordPipeline {
  readonly #options: PipelineOptions;
  readonly #framer: LineFramer;
  readonly #clock: RecordClock;
  readonly #writer: EventWriter;
  readonly #encoding: string;
  readonly #readers: ChannelReader[] = [];
  readonly #told: string[] = [];
  readonly #resumeAt: RecordState['resumeAt'];
  /** Set while the file has shown no container's wrapper. */
  #onlyJoiner: RecordJoiner | undefined;
  #content: RecordState['content'];
  #wrapper: Fragment['wrapper'] | undefined;
  #cutValue: CutValue | undefined;
  /** Of the call in progress. */
  #batch!: EventBatch;

  constructor(options: PipelineOptions) {
    const { offset, state } = options.from;
    this.#options = options;
    this.#encoding = options.settings.encoding ?? 'utf-8';
    this.#framer = new LineFramer(offset, this.#encoding);
    this.#clock = new RecordClock(options.settings.timezone, state, (notice) => this.#notify(notice));
    this.#writer = new EventWriter(options, this.#clock, state.inKey ?? []);
    this.#resumeAt = state.resumeAt;
    this.#content = state.content;
    this.#cutValue = state.cutValue;
  }

  /** The offset of the next byte to push. */
  get position(): number {
    return this.#framer.position;
  }

  /** Whether `flushRecord` would end a record. It waits for an unfinished line that is visibly the record's next. */
  get holdsRecord(): boolean {
    return this.#readers.some(({ joiner }) => joiner.open) && !/^[ \t]/.test(this.#framer.unfinishedText);
  }

  /** Whether a line, or a container's line in fragments, still lacks its end. */
  get holdsLine(): boolean {
    return this.#framer.lineStart < this.position || this.#readers.some(({ unfinished }) => unfinished);
  }

  /**
   * Takes the next bytes, of any size, and keeps no reference to `chunk`. `fresh` says that they were written
   * within the last few seconds, so that their times can be compared with the clock.
   */
  push(chunk: Buffer, batch: EventBatch, fresh = false): void {
    this.#batch = batch;
    this.#clock.set((this.#options.now ?? Date.now)(), fresh);
    this.#framer.push(chunk, this.#addLine);
    for (const reader of this.#readers) reader.detach();
    if (this.#content === 'utf-16') this.#notify(UTF_16_REFUSED);
    else if (chunk.includes(0) && chunk.includes('\0\0\0\0')) this.#notify(HOLE_SKIPPED);
  }

  /** In place of `push`, for a line that Docker or journald has framed. Its offsets need only grow. */
  pushLine(line: Line, endsLine: boolean, batch: EventBatch): void {
    this.#batch = batch;
    this.#clock.set(line.receivedAt as number, false);
    this.#framer.position = line.end;
    this.#framer.lineStart = line.end;
    this.#readerOf('file').add(line, endsLine);
  }

  /** Ends the open record, after a short quiet. An unfinished line stays. */
  flushRecord(batch: EventBatch): void {
    this.#batch = batch;
    if (this.holdsRecord) for (const { joiner } of this.#readers) joiner.flush();
  }

  /** Ends the unfinished line too, after a long quiet or at the stream's end. The checkpoint is then at `position`. */
  flushAll(batch: EventBatch): void {
    this.#batch = batch;
    const { unfinishedText, lineStart } = this.#framer;
    const before = this.#cutValue?.at === lineStart ? this.#cutValue : undefined;
    const cut = unfinishedText ? findCutValue(unfinishedText, this.position, before, this.#options.masker) : before;
    this.#framer.finishLine(this.position, this.#addLine);
    this.#cutValue = cut;
    for (const reader of this.#readers) reader.finishLine();
    this.flushRecord(batch);
    if (this.#content === 'utf-16') this.#notify(UTF_16_REFUSED);
  }

  checkpoint(): Checkpoint {
    const { lineStart } = this.#framer;
    const offset = Math.min(lineStart, ...this.#readers.map((reader) => reader.heldFrom ?? lineStart));
    const { zone, dateOrder } = this.#clock;
    const { inKey } = this.#writer;
    // While one channel holds a record open, the others go on. A replay must skip what they have already given.
    const resumes = { ...this.#resumeAt };
    for (const { channel, heldFrom = lineStart } of this.#readers)
      resumes[channel] = Math.max(heldFrom, resumes[channel] ?? 0);
    const later = Object.entries(resumes).filter(([, resume]) => resume > offset);
    const cutValue = this.#cutValue && this.#cutValue.at >= offset ? this.#cutValue : undefined;
    const resumeAt = later.length > 0 ? Object.fromEntries(later) : undefined;
    return {
      offset,
      state: {
        zone,
        dateOrder,
        content: this.#content,
        inKey: inKey.length > 0 ? inKey : undefined,
        resumeAt,
        cutValue,
      },
    };
  }

  readonly #addLine = (line: Line): void => {
    if (this.#content === undefined && line.text !== '') this.#content = isUtf16(line.text) ? 'utf-16' : 'text';
    if (this.#content !== 'text') return;
    line.text = trimLine(line.window ? line.text : line.text.replace(/^\0+/, ''));
    if (this.#cutValue !== undefined && line.start === this.#cutValue.at) {
      line.text = maskRestOfValue(line.text, this.#cutValue, this.#options.masker);
      line.window = undefined;
    }
    if (this.#onlyJoiner?.addByFastPath(line)) return;

    const fragment = unwrap(line.text, this.#options.settings.format);
    const reader = this.#readerOf(fragment?.channel ?? 'file');
    if (fragment) {
      this.#wrapper = fragment.wrapper;
      line.text = fragment.text;
      line.receivedAt = fragment.receivedAt || undefined;
      line.window = undefined;
    }
    for (const other of this.#readers) if (other !== reader) other.endIfQuietAt(line);
    if (line.start >= (this.#resumeAt?.[reader.channel] ?? 0)) reader.add(line, fragment?.endsLine ?? true);
  };

  #readerOf(channel: StdStream): ChannelReader {
    for (const reader of this.#readers) if (reader.channel === channel) return reader;
    const { settings, onRecord } = this.#options;
    const joiner = new RecordJoiner(settings, this.#clock, (record) => {
      onRecord?.(record, channel === 'file' ? undefined : this.#wrapper);
      this.#writer.write(record, channel, this.#batch);
    });
    const reader = new ChannelReader(channel, joiner, this.#encoding, (notice) => this.#notify(notice));
    this.#readers.push(reader);
    // A replay may meet the channels in another order, and must flush them in the same.
    this.#readers.sort((a, b) => (a.channel < b.channel ? -1 : 1));
    this.#onlyJoiner = channel === 'file' && this.#readers.length === 1 ? joiner : undefined;
    return reader;
  }

  #notify(notice: ReadWarning): void {
    if (this.#told.includes(notice.message)) return;
    this.#told.push(notice.message);
    this.#options.onNotice?.(notice);
  }
}
