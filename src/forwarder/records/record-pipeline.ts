import { detached } from '../../log-text/byte-text.js';
import type { Masker } from '../../log-text/masking/masker.js';
import type { Checkpoint, RecordState } from './checkpoint.js';
import { type Channel, type Fragment, unwrap } from './container-lines.js';
import type { EventBatch } from './event-batch.js';
import { EventWriter } from './event-writer.js';
import { append, dropMiddle, type Line } from './line.js';
import { cleanLine, isUtf16, trimLine } from './line-cleaner.js';
import { LineFramer } from './line-framer.js';
import { damagedText, HOLE_SKIPPED, type Notice, UTF_16_REFUSED } from './notices.js';
import type { OpenRecord } from './record-boundaries.js';
import { RecordClock } from './record-clock.js';
import { RecordJoiner } from './record-joiner.js';
import type { RecordSettings } from './settings.js';

export type { Notice, RecordSettings };

/** A channel that is quiet while another is busy ends its record as a timer would, but by what the file says. */
const RECORD_QUIET_MS = 600;
const LINE_QUIET_MS = 5000;
const QUIET_BYTES = 1024 * 1024;

interface Lane {
  channel: Channel;
  joiner: RecordJoiner;
  /** A container's line whose last fragment is still to come. */
  unfinished: Line | undefined;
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
  readonly #lanes: Lane[] = [];
  readonly #told: string[] = [];
  #content: RecordState['content'];
  #wrapper: Fragment['wrapper'] | undefined;
  /** Of the call in progress. */
  #batch!: EventBatch;

  constructor(options: PipelineOptions) {
    const { offset, state } = options.from;
    this.#options = options;
    this.#framer = new LineFramer(offset);
    this.#clock = new RecordClock(options.settings.timezone, state, (notice) => this.#notify(notice));
    this.#writer = new EventWriter(options, this.#clock, state.inKey ?? []);
    this.#encoding = options.settings.encoding ?? 'utf-8';
    this.#content = state.content;
  }

  /** The offset of the next byte to push. */
  get position(): number {
    return this.#framer.position;
  }

  /** Whether `flushRecord` would end a record. It waits for an unfinished line that is visibly the record's next. */
  get holdsRecord(): boolean {
    return this.#lanes.some(({ joiner }) => joiner.open) && !/^[ \t]/.test(this.#framer.unfinishedText);
  }

  /** Whether a line, or a container's line in fragments, still lacks its end. */
  get holdsLine(): boolean {
    return this.#framer.lineStart < this.position || this.#lanes.some(({ unfinished }) => unfinished);
  }

  /**
   * Takes the next bytes, of any size, and keeps no reference to `chunk`. `fresh` says that they were written
   * within the last few seconds, so that their times can be compared with the clock.
   */
  push(chunk: Buffer, batch: EventBatch, fresh = false): void {
    this.#batch = batch;
    this.#clock.set((this.#options.now ?? Date.now)(), fresh);
    this.#framer.push(chunk, this.#addLine);
    for (const { joiner, unfinished } of this.#lanes) {
      joiner.detach();
      if (unfinished) unfinished.text = detached(unfinished.text);
    }
    if (this.#content === 'utf-16') this.#notify(UTF_16_REFUSED);
    else if (chunk.includes(0) && chunk.includes('\0\0\0\0')) this.#notify(HOLE_SKIPPED);
  }

  /** Ends the open record, after a short quiet. An unfinished line stays. */
  flushRecord(batch: EventBatch): void {
    this.#batch = batch;
    if (this.holdsRecord) for (const { joiner } of this.#lanes) joiner.flush();
  }

  /** Ends the unfinished line too, after a long quiet or at the stream's end. The checkpoint is then at `position`. */
  flushAll(batch: EventBatch): void {
    this.#batch = batch;
    this.#framer.finishLine(this.position, this.#addLine);
    for (const lane of this.#lanes) this.#finishFragments(lane);
    this.flushRecord(batch);
    if (this.#content === 'utf-16') this.#notify(UTF_16_REFUSED);
  }

  checkpoint(): Checkpoint {
    const { lineStart } = this.#framer;
    const startOf = (lane: Lane | undefined): number => (lane?.joiner.open ?? lane?.unfinished)?.start ?? lineStart;
    const offset = Math.min(lineStart, ...this.#lanes.map(startOf));
    const { zone, dateOrder } = this.#clock;
    const { inKey } = this.#writer;
    const state: RecordState = { zone, dateOrder, content: this.#content, inKey: inKey.length > 0 ? inKey : undefined };

    // While one channel holds a record open, the others go on. A replay must skip what they have already given.
    const earlier = this.#options.from.state.resumeAt ?? {};
    for (const channel of new Set([
      ...this.#lanes.map((lane) => lane.channel),
      ...(Object.keys(earlier) as Channel[]),
    ])) {
      const resume = Math.max(startOf(this.#lanes.find((lane) => lane.channel === channel)), earlier[channel] ?? 0);
      if (resume > offset) state.resumeAt = { ...state.resumeAt, [channel]: resume };
    }
    return { offset, state };
  }

  readonly #addLine = (line: Line, plain: boolean): void => {
    if (this.#content === undefined && line.text !== '') this.#content = isUtf16(line.text) ? 'utf-16' : 'text';
    if (this.#content !== 'text') return;
    line.text = trimLine(plain ? line.text : line.text.replace(/^\0+/, ''));
    const fragment = unwrap(line.text, this.#options.settings.format);
    const lane = this.#laneOf(fragment?.channel ?? 'file');
    if (fragment) {
      this.#wrapper = fragment.wrapper;
      line.text = fragment.text;
      line.receivedAt = fragment.receivedAt || undefined;
    }
    if (this.#lanes.length > 1) this.#endQuietLanes(line, lane);
    if (line.start < (this.#options.from.state.resumeAt?.[lane.channel] ?? 0)) return;

    if (lane.unfinished) {
      append(lane.unfinished, line.text, line.dropped);
      lane.unfinished.end = line.end;
    } else if (fragment && !fragment.endsLine) lane.unfinished = line;
    else this.#join(lane, line, plain && !fragment);
    if (fragment?.endsLine) this.#finishFragments(lane);
  };

  #join(lane: Lane, line: Line, plain: boolean): void {
    if (!plain || this.#encoding !== 'utf-8') {
      // A line that lost its middle is damaged at the seam, through no fault of its own.
      const onDamage = (): void => void (line.dropped || this.#notify(damagedText(this.#encoding)));
      line.text = trimLine(cleanLine(line.text, this.#encoding, onDamage));
    }
    lane.joiner.add(line);
  }

  #finishFragments(lane: Lane): void {
    const line = lane.unfinished;
    if (!line) return;
    lane.unfinished = undefined;
    dropMiddle(line);
    this.#join(lane, line, false);
  }

  #endQuietLanes({ start, receivedAt }: Line, busy: Lane): void {
    for (const lane of this.#lanes) {
      const last = lane.unfinished ?? lane.joiner.open;
      if (lane === busy || !last) continue;
      const quietMs = receivedAt && last.receivedAt ? receivedAt - last.receivedAt : 0;
      if (quietMs <= (lane.unfinished ? LINE_QUIET_MS : RECORD_QUIET_MS) && start - last.end <= QUIET_BYTES) continue;
      this.#finishFragments(lane);
      lane.joiner.flush();
    }
  }

  #laneOf(channel: Channel): Lane {
    for (const lane of this.#lanes) if (lane.channel === channel) return lane;
    const joiner = new RecordJoiner(this.#options.settings, this.#clock, (record) => {
      this.#options.onRecord?.(record, channel === 'file' ? undefined : this.#wrapper);
      this.#writer.write(record, channel, this.#batch);
    });
    const lane = { channel, joiner, unfinished: undefined };
    this.#lanes.push(lane);
    // A replay may meet the channels in another order, and must flush them in the same.
    this.#lanes.sort((a, b) => (a.channel < b.channel ? -1 : 1));
    return lane;
  }

  #notify(notice: Notice): void {
    if (this.#told.includes(notice.message)) return;
    this.#told.push(notice.message);
    this.#options.onNotice?.(notice);
  }
}
