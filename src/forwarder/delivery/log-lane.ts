import type { ForwarderConfig } from '../config/config.js';
import type { EventLane } from './event-lane.js';
import type { Link, Refusal } from './link.js';
import { RequestSize, splitEvents } from './request-size.js';
import type { SpoolQueue } from './spool-queue.js';
import { waitAtMost } from './wait-at-most.js';

/** How long a batch may live in memory alone while the backend is slow. */
const MAX_IN_MEMORY_MS = 2000;
/** For this long after the backend returns, batches go oldest first. Then newer ones take turns with the oldest. */
const IN_ORDER_MS = 250;
/** How many of the last spooled batches may overtake the others: those of the seconds before the backend came back. */
const MAX_RECENT_BATCHES = 8;
/** Finding one bad event among thousands takes about 13 refusals in a row. Many more suggest that all are refused. */
const REFUSALS_BEFORE_BACKOFF = 32;

export type Fate = 'acknowledged' | 'spooled';

interface Batch {
  /** The request bodies that are still to be sent. Empty while the batch is only in the spool. */
  pieces: Buffer[];
  frameId?: string;
}

/** The one batch that is only in memory: neither acknowledged nor spooled, so its positions are not committed. */
interface UncommittedBatch {
  batch: Batch;
  body: Buffer;
  onSafe: (fate: Fate) => void;
  timer: NodeJS.Timeout;
}

export interface LogLaneOptions {
  config: ForwarderConfig;
  spool: SpoolQueue;
  link: Link;
  /** Takes single events that the backend refuses. */
  held: EventLane;
  /** Lets more urgent data go first when the backend returns. */
  beforeRetry: () => Promise<void>;
  onSpoolFull: (isFull: boolean) => void;
}

/**
 * A batch's way to its acknowledgement: `deliver` takes it, `spoolNow` moves it to disk if the backend is slow or
 * away, `#choose` gives it its turn, `#sendPiece` gets it through a request at a time, and `#acknowledge` frees it.
 */
export class LogLane {
  /** Called when all that was spooled has been delivered. */
  onSpoolDrained: () => void = () => {};
  /** When the first attempt since the last success began. Undefined after a success, until the next attempt. */
  waitingSince: number | undefined;
  readonly #options: LogLaneOptions;
  readonly #size: RequestSize;
  #uncommitted: UncommittedBatch | undefined;
  /** The last few that were spooled, the newest last. */
  #recent: Batch[] = [];
  /** The head of the spool, once it has been read. */
  #oldest: Batch | undefined;
  #sending: Batch | undefined;
  #turn = 0;
  #drainingSince: number | undefined;
  /** Reused for each batch in memory. A new one each time costs 7 MB and a fifth more CPU on a backlog. */
  #buffer = Buffer.alloc(0);
  #failing = false;
  #finishing = false;
  #running: Promise<void> | undefined;

  constructor(options: LogLaneOptions) {
    this.#options = options;
    this.#size = new RequestSize(options.config.backend);
  }

  get batchBytes(): number {
    return this.#size.batchBytes;
  }

  get isReady(): boolean {
    return !this.#uncommitted;
  }

  /** Copies `events`, and calls `onSafe` once they are acknowledged or spooled. Call it only when `isReady`. */
  deliver(events: Buffer, onSafe: (fate: Fate) => void): void {
    if (this.#buffer.length < events.length) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(events.length * 1.25));
    const body = this.#buffer.subarray(0, events.copy(this.#buffer));
    const timer = setTimeout(() => this.spoolNow(), MAX_IN_MEMORY_MS);
    this.#uncommitted = { batch: { pieces: this.#divide(body) }, body, onSafe, timer };
    const isStalled = performance.now() - (this.waitingSince ?? Number.POSITIVE_INFINITY) >= MAX_IN_MEMORY_MS;
    this.start();
    if (this.#failing || isStalled) this.spoolNow();
  }

  /**
   * Moves the batch in memory to the spool. If the spool cannot take it, it stays in memory, and reading stops once the
   * next batch is full.
   */
  spoolNow(): void {
    if (!this.#uncommitted) return;
    const { spool, onSpoolFull } = this.#options;
    const { batch, body, timer } = this.#uncommitted;
    const isFirst = spool.isEmpty;
    batch.frameId = spool.append(body);
    onSpoolFull(!batch.frameId && !isFirst);
    if (!batch.frameId) {
      timer.refresh();
      return;
    }
    // A request under way still reads from the buffer, so the next batch needs another.
    if (batch === this.#sending) this.#buffer = Buffer.alloc(0);
    else batch.pieces = [];
    if (isFirst && batch === this.#sending) this.#oldest = batch;
    this.#recent = [...this.#recent, batch].slice(-MAX_RECENT_BATCHES);
    this.#release('spooled');
  }

  start(): void {
    if (!this.#running && this.#hasWork()) this.#running = this.#run();
  }

  /** Lets the batch under way end, since breaking it off would mean sending it again. */
  async finish(withinMs: number): Promise<void> {
    this.#finishing = true;
    if (!this.#failing) await waitAtMost(withinMs, this.#running);
  }

  /**
   * Call it after the link is closed. A batch that is still in memory was never committed, so the next start rereads it.
   */
  async close(): Promise<void> {
    await this.#running;
    clearTimeout(this.#uncommitted?.timer);
  }

  #hasWork(): boolean {
    if (this.#finishing) return this.#sending !== undefined;
    return this.#uncommitted !== undefined || !this.#options.spool.isEmpty;
  }

  async #run(): Promise<void> {
    while (await this.#options.link.retry('logs', 'logs', (isRetry) => this.#attempt(isRetry))) {
      if (!this.#hasWork()) break;
    }
    this.#running = undefined;
  }

  async #attempt(isRetry: boolean): Promise<void> {
    if (isRetry) await this.#options.beforeRetry();
    const batch = this.#choose();
    this.#sending = batch;
    this.waitingSince ??= performance.now();
    try {
      if (batch) await this.#sendPiece(batch.pieces);
    } catch (error) {
      this.#failing = true;
      this.#drainingSince = undefined;
      this.spoolNow();
      throw error;
    }
    // Recorded within the attempt, because p-retry rejects even a success if the link closes meanwhile.
    this.#failing = false;
    this.waitingSince = undefined;
    if (batch?.pieces.length === 0) this.#acknowledge(batch);
    this.#drainingSince = this.#options.spool.isEmpty ? undefined : (this.#drainingSince ?? performance.now());
  }

  /**
   * The batch to send next: the oldest, except that during a long backlog it takes turns with the newest, so that
   * current events still arrive.
   */
  #choose(): Batch | undefined {
    const { spool } = this.#options;
    if (performance.now() - (this.#drainingSince ?? Number.POSITIVE_INFINITY) >= IN_ORDER_MS) {
      const turns = [this.#uncommitted?.batch, this.#recent.at(-1)].filter((batch) => batch !== undefined);
      const newer = turns[this.#turn];
      this.#turn = newer ? this.#turn + 1 : 0;
      if (newer?.frameId && newer.pieces.length === 0) newer.pieces = this.#divide(spool.read(newer.frameId));
      if (newer?.pieces.length) return newer;
      // A frame that cannot be read is reported when it reaches the head of the spool.
      this.#recent = this.#recent.filter((other) => other !== newer);
    }
    const frame = this.#oldest ? undefined : spool.peek();
    if (frame) {
      this.#oldest = this.#recent.find(({ frameId }) => frameId === frame.id) ?? { pieces: [], frameId: frame.id };
      if (this.#oldest.pieces.length === 0) this.#oldest.pieces = this.#divide(frame.body);
    }
    return this.#oldest ?? this.#uncommitted?.batch;
  }

  #divide(body: Buffer | undefined): Buffer[] {
    const { maxEvents } = this.#options.config.batch;
    if (!body) return [];
    return maxEvents ? splitEvents(body, maxEvents) : [body];
  }

  /** Gets one request accepted and takes it from `pieces`. What is too large or refused is halved, down to one event. */
  async #sendPiece(pieces: Buffer[]): Promise<void> {
    const { link, held } = this.#options;
    let refusals = 0;
    for (let piece = pieces[0]; piece; piece = pieces[0]) {
      let halves = this.#size.allows(piece.length) ? [piece] : splitEvents(piece);
      if (halves.length === 1) {
        const refusal = await this.#request(piece);
        if (!refusal) return void pieces.shift();
        halves = splitEvents(piece);
        const isOneEvent = halves.length === 1;
        if (++refusals > REFUSALS_BEFORE_BACKOFF || (isOneEvent && held.isFull)) throw new Error(refusal.message);
        if (isOneEvent) held.add({ body: halves.pop() as Buffer, refusedAt: link.accepted('logs') });
      }
      pieces.splice(0, 1, ...halves);
    }
  }

  async #request(body: Buffer): Promise<Refusal | undefined> {
    const size = this.#size;
    const startedAt = performance.now();
    try {
      const refusal = await this.#options.link.send('logs', body, size.timeoutFor(body.length));
      if (!refusal) size.noteAccepted(body.length, performance.now() - startedAt);
      else if (refusal.status === 413) size.noteTooLarge(body.length);
      return refusal;
    } catch (error) {
      size.noteFailed(body.length, performance.now() - startedAt);
      throw error;
    }
  }

  #acknowledge(batch: Batch): void {
    const { spool, onSpoolFull } = this.#options;
    this.#sending = undefined;
    if (!batch.frameId) {
      this.#release('acknowledged');
      return;
    }
    spool.settle(batch.frameId);
    this.#recent = spool.isEmpty ? [] : this.#recent.filter((other) => other !== batch);
    if (batch === this.#oldest) this.#oldest = undefined;
    if (!spool.isEmpty) return;
    this.onSpoolDrained();
    onSpoolFull(false);
  }

  #release(fate: Fate): void {
    const { timer, onSafe } = this.#uncommitted as UncommittedBatch;
    clearTimeout(timer);
    this.#uncommitted = undefined;
    onSafe(fate);
  }
}
