import { readSync } from 'node:fs';
import type { Fate } from '../delivery/log-lane.js';
import type { Contributor, Outlet } from '../inputs/batcher.js';
import type { Checkpoint } from '../records/checkpoint.js';
import type { EventBatch } from '../records/event-batch.js';
import { LINE_QUIET_MS, RECORD_QUIET_MS } from '../records/quiet-times.js';
import type { RecordPipeline } from '../records/record-pipeline.js';
import { beginsWith, plainContent } from './fingerprint.js';
import { unpack } from './gzip-file.js';
import type { Cut, Stream } from './stream.js';

export const TURN_BYTES: number = 256 * 1024;
/** Tiny lines grow fifty times in JSON, so the batch's size is checked after each slice. */
const SLICE_BYTES = 64 * 1024;
/** Unread data this small is assumed to have been written just now, like data that follows an end of file. */
const SMALL_BYTES = 16 * 1024;

/** One buffer serves every plain file, since nothing is awaited between a read and its last use. */
const buffer = Buffer.allocUnsafeSlow(TURN_BYTES);

/** Feeds one stream's bytes to its pipeline, from the committed offset on. */
export class StreamReader implements Contributor {
  readonly stream: Stream;
  /** Set once another reader has taken over, so that this one's checkpoints are no longer committed. */
  isDiscarded = false;
  lastReadAt = 0;
  readonly #outlet: Outlet;
  readonly #openPipeline: (from: Checkpoint) => RecordPipeline;
  #pipeline: RecordPipeline;
  /** The cuts of an earlier run that are still ahead. */
  readonly #replay: Cut[];
  #unpacking: AsyncGenerator<Buffer, void> | undefined;
  #wasAtEnd = false;

  constructor(stream: Stream, outlet: Outlet, openPipeline: (from: Checkpoint) => RecordPipeline) {
    this.stream = stream;
    this.#outlet = outlet;
    this.#openPipeline = openPipeline;
    this.#pipeline = openPipeline(stream.entry.committed);
    this.#replay = [...stream.entry.cuts];
    stream.position = this.#pipeline.position;
  }

  /** When a timer should end what the pipeline holds, unless the file grows first. */
  get quietAt(): number {
    const { holdsRecord, holdsLine } = this.#pipeline;
    if (!holdsRecord && !holdsLine) return Number.POSITIVE_INFINITY;
    if (this.stream.entry.trailer) return 0;
    return this.stream.grewAt + (holdsRecord ? RECORD_QUIET_MS : LINE_QUIET_MS);
  }

  get cannotReread(): boolean {
    return this.stream.isDetached || !this.stream.hasOwner;
  }

  prepareCommit(): (fate: Fate) => void {
    const checkpoint = this.#pipeline.checkpoint();
    return (fate) => {
      if (this.isDiscarded) return;
      const { committed, acknowledged, cuts } = this.stream.entry;
      this.stream.update({
        committed: checkpoint,
        acknowledged: acknowledged ?? (fate === 'spooled' ? committed : undefined),
        cuts: cuts.filter(([offset]) => offset >= checkpoint.offset),
      });
    };
  }

  /** Takes one turn. False means that the file no longer holds the stream. */
  async read(): Promise<boolean> {
    const isStillThere = this.stream.entry.trailer ? await this.#readPacked() : this.#readPlain();
    this.lastReadAt = performance.now();
    this.#wasAtEnd = this.stream.unread === 0;
    return isStillThere;
  }

  /** Ends the open record, and an unfinished line too if it has waited long enough or cannot go on. */
  flushQuiet(): void {
    const { entry, grewAt } = this.stream;
    this.#cut(entry.trailer || performance.now() >= grewAt + LINE_QUIET_MS ? 'line' : 'record');
  }

  /** For a stream whose file is gone. Half a line is sent only if that is how the file ended. */
  flushLast(): void {
    if (this.quietAt === Number.POSITIVE_INFINITY) return;
    this.#cut(this.stream.unread === 0 ? 'line' : 'record');
    if (this.stream.unread === 0) return;
    this.#pipeline = this.#openPipeline(this.#pipeline.checkpoint());
    this.stream.position = this.#pipeline.position;
    this.#replay.splice(
      0,
      Number.POSITIVE_INFINITY,
      ...this.stream.entry.cuts.filter(([at]) => at >= this.stream.position),
    );
  }

  #readPlain(): boolean {
    const { stream } = this;
    const fd = stream.open();
    const length = readSync(fd, buffer, 0, Math.min(stream.unread, TURN_BYTES), stream.position);
    // Checked after the read: if the fingerprint still matches, what was read is not from content that replaced ours.
    if (length === 0 || !beginsWith(plainContent(fd), stream.entry.fingerprint)) return false;
    for (let start = 0; start < length && this.#outlet.hasRoom; ) {
      let slice = buffer.subarray(start, Math.min(start + SLICE_BYTES, length));
      // Ending at a line break saves 3% of the CPU, since a line in two parts misses every fast path.
      if (start + slice.length < length) slice = slice.subarray(0, slice.lastIndexOf('\n') + 1 || undefined);
      this.#push(slice);
      start += slice.length;
    }
    return true;
  }

  async #readPacked(): Promise<boolean> {
    const { stream } = this;
    if (!stream.stopUnpacking) {
      if (!stream.refresh()) return false;
      const unpacking = unpack(stream.open(), stream.position);
      this.#unpacking = unpacking;
      stream.stopUnpacking = (): void => {
        stream.stopUnpacking = undefined;
        void unpacking.return();
      };
    }
    const chunk = (await this.#unpacking?.next())?.value;
    if (chunk && !this.isDiscarded) this.#push(chunk);
    if (!chunk || stream.unread === 0) stream.stopUnpacking?.();
    return chunk !== undefined;
  }

  #push(chunk: Buffer): void {
    const { stream } = this;
    const now = performance.now();
    const isFresh = (this.#wasAtEnd || stream.unread <= SMALL_BYTES) && now - stream.grewAt < RECORD_QUIET_MS;
    const batch = this.#outlet.batchFor(this, this.#pipeline.holdsRecord ? this.lastReadAt : now);
    let rest = chunk;
    for (let cut = this.#replay[0]; cut && cut[0] <= stream.position + chunk.length; cut = this.#replay[0]) {
      const before = cut[0] - this.#pipeline.position;
      this.#pipeline.push(rest.subarray(0, before), batch, false);
      this.#flush(cut[1], batch);
      rest = rest.subarray(before);
      this.#replay.shift();
    }
    if (rest.length > 0) this.#pipeline.push(rest, batch, isFresh);
    stream.position += chunk.length;
  }

  #cut(what: Cut[1]): void {
    const { stream } = this;
    const cuts = [...stream.entry.cuts, [stream.position, what] as Cut];
    stream.update({ cuts: cuts.sort(([a], [b]) => a - b) });
    this.#flush(what, this.#outlet.batchFor(this, this.lastReadAt));
  }

  #flush(what: Cut[1], batch: EventBatch): void {
    if (what === 'line') this.#pipeline.flushAll(batch);
    else this.#pipeline.flushRecord(batch);
  }
}
