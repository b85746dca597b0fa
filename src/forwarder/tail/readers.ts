import { createMasker, type Masker } from '../../log-text/masking/masker.js';
import type { LogSource } from '../config/config.js';
import type { ForwarderContext } from '../context.js';
import type { Outlet } from '../inputs/batcher.js';
import type { Checkpoint } from '../records/checkpoint.js';
import type { ReadWarning } from '../records/notices.js';
import { RecordPipeline } from '../records/record-pipeline.js';
import { describeReadError, isMissing } from './folders.js';
import type { Stream } from './stream.js';
import { StreamReader, TURN_BYTES } from './stream-reader.js';

/** A live file normally waits for its older generations. If they exceed either limit, it is read alongside them. */
const MAX_GENERATIONS_AHEAD = 8;
const MAX_BYTES_AHEAD = 8 * 1024 * 1024;

/** Gives each stream with something to read its turn, and ends records in files that have gone quiet. */
export class Readers {
  readonly #context: ForwarderContext;
  readonly #outlet: Outlet;
  readonly #requestScan: () => void;
  readonly #masker: Masker;
  readonly #readers = new Map<Stream, StreamReader>();
  readonly #unread = new Set<Stream>();
  /** Read to their end, with a record or a line that waits for quiet. */
  readonly #holding = new Set<Stream>();
  /** The rest of this round, the last first. A stream that gets something to read starts a new round. */
  #turns: Stream[] = [];
  /** Each kind of notice is logged once for each source, however many files its glob matches over time. */
  readonly #noticed = new Set<string>();

  constructor(context: ForwarderContext, outlet: Outlet, requestScan: () => void) {
    this.#context = context;
    this.#outlet = outlet;
    this.#requestScan = requestScan;
    this.#masker = createMasker(context.config.masking);
  }

  get hasUnread(): boolean {
    return this.#unread.size > 0;
  }

  /** When there is next something to do, given room in the batch. */
  get dueAt(): number {
    if (this.hasUnread) return 0;
    let dueAt = Number.POSITIVE_INFINITY;
    for (const stream of this.#holding) dueAt = Math.min(dueAt, this.#quietAt(stream));
    return dueAt;
  }

  /** Puts the stream in `#unread`, `#holding` or neither, by whether its fingerprint is ahead of its position. */
  requeue(stream: Stream): void {
    const isReadable = stream.hasOwner && stream.source !== undefined;
    if (!isReadable || stream.unread === 0) this.#unread.delete(stream);
    else if (this.#unread.size < this.#unread.add(stream).size) this.#turns = [];
    if (isReadable && stream.unread === 0 && Number.isFinite(this.#quietAt(stream))) this.#holding.add(stream);
    else this.#holding.delete(stream);
  }

  /** Checks whether the file has grown. Returns false if it cannot be read or no longer holds the stream. */
  refresh(stream: Stream): boolean {
    try {
      if (stream.refresh()) return true;
      this.#giveUp(stream);
    } catch (error) {
      this.#giveUp(stream, error);
    }
    return false;
  }

  async takeTurns(): Promise<void> {
    for (const stream of this.#holding) this.#flushIfQuiet(stream);
    if (this.#turns.length === 0) this.#turns = this.#planRound().reverse();
    while (this.#outlet.hasRoom) {
      const stream = this.#turns.pop();
      if (!stream) return;
      if (this.#unread.has(stream)) await this.#read(stream);
    }
  }

  /** Sends what was read of a stream whose file is gone. */
  flushLast(stream: Stream): void {
    this.#readers.get(stream)?.flushLast();
  }

  /** Frees a reader that holds nothing. Returns whether the stream is now without one. */
  release(stream: Stream): boolean {
    const reader = this.#readers.get(stream);
    if (reader && stream.entry.committed.offset >= stream.position) this.#readers.delete(stream);
    return !this.#readers.has(stream);
  }

  /** Reads again from `checkpoint`. */
  rewind(stream: Stream, checkpoint: Checkpoint): void {
    const reader = this.#readers.get(stream);
    if (reader) reader.isDiscarded = true;
    this.#readers.delete(stream);
    stream.stopUnpacking?.();
    stream.position = checkpoint.offset;
    stream.update({ committed: checkpoint, acknowledged: undefined });
    this.requeue(stream);
  }

  /** The oldest unread generation of each log. Files with a few new lines go before those with a backlog. */
  #planRound(): Stream[] {
    const queues = new Map<string, { oldest: Stream; live?: Stream; count: number; bytes: number }>();
    for (const stream of this.#unread) {
      const { log, order, isLive } = stream.entry;
      const queue = queues.get(log) ?? { oldest: stream, count: 0, bytes: 0 };
      queues.set(log, queue);
      if (order < queue.oldest.entry.order) queue.oldest = stream;
      if (isLive) queue.live = stream;
      else {
        queue.count++;
        queue.bytes += stream.unread;
      }
    }
    const streams = [...queues.values()].flatMap(({ oldest, live, count, bytes }) =>
      live && (count > MAX_GENERATIONS_AHEAD || bytes > MAX_BYTES_AHEAD) ? [live, oldest] : [oldest],
    );
    // One gzip at a time, since each keeps buffers and a descriptor until its end.
    const gzip = streams.find((stream) => stream.stopUnpacking) ?? streams.find(({ entry }) => entry.trailer);
    const hasBacklog = (stream: Stream): number => Number(stream.unread > TURN_BYTES);
    const lastTurn = (stream: Stream): number => this.#readers.get(stream)?.lastReadAt ?? 0;
    return streams
      .filter((stream) => !stream.entry.trailer || stream === gzip)
      .sort((a, b) => hasBacklog(a) - hasBacklog(b) || lastTurn(a) - lastTurn(b));
  }

  async #read(stream: Stream): Promise<void> {
    try {
      if (await this.#readerOf(stream).read()) {
        stream.failure = undefined;
        this.requeue(stream);
        // At once, so that a finished generation's last record goes before the next generation.
        this.#flushIfQuiet(stream);
      } else this.#giveUp(stream);
    } catch (error) {
      this.#giveUp(stream, error);
    }
  }

  #quietAt(stream: Stream): number {
    return this.#readers.get(stream)?.quietAt ?? Number.POSITIVE_INFINITY;
  }

  #flushIfQuiet(stream: Stream): void {
    const isQuiet = (): boolean => stream.unread === 0 && performance.now() >= this.#quietAt(stream);
    // Check the file again before ending a record: it may have grown while we were busy with other files.
    if (!this.#outlet.hasRoom || !isQuiet() || !this.refresh(stream)) return;
    if (isQuiet()) this.#readers.get(stream)?.flushQuiet();
    this.requeue(stream);
  }

  /** Leaves the stream alone until a scan has found out what became of its file. */
  #giveUp(stream: Stream, error?: unknown): void {
    const hadFailed = stream.failure !== undefined;
    this.#unread.delete(stream);
    this.#holding.delete(stream);
    stream.version = undefined;
    stream.stopUnpacking?.();
    if (error && !isMissing(error)) stream.failure = describeReadError(error);
    // A failure that lasts is tried again at the pace of scans, not as fast as it can fail.
    if (!stream.failure || !hadFailed) this.#requestScan();
  }

  #readerOf(stream: Stream): StreamReader {
    const reader =
      this.#readers.get(stream) ?? new StreamReader(stream, this.#outlet, (from) => this.#openPipeline(stream, from));
    this.#readers.set(stream, reader);
    return reader;
  }

  #openPipeline(stream: Stream, from: Checkpoint): RecordPipeline {
    const { id: streamId, log: path, source } = stream.entry;
    const onNotice = ({ kind, message }: ReadWarning): void => {
      if (kind === 'refused') stream.refusal = message;
      else if (!this.#noticed.has(`${kind} ${source}`)) this.#context.log.info(`${path}: ${message}`);
      this.#noticed.add(`${kind} ${source}`);
    };
    return new RecordPipeline({
      streamId,
      path,
      settings: stream.source as LogSource,
      masker: this.#masker,
      from,
      onNotice,
    });
  }
}
