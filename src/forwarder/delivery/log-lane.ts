import type { BatchSender } from './batch-sender.js';
import type { Link } from './link.js';
import type { SpoolQueue } from './spool-queue.js';
import { waitAtMost } from './wait-at-most.js';

/** How long a batch may live in memory alone while the backend is slow. */
const PATIENCE_MS = 2000;

export type Fate = 'acknowledged' | 'spooled';

interface Batch {
  body: Buffer;
  onSafe: (fate: Fate) => void;
  timer: NodeJS.Timeout;
  frameId?: string;
}

export interface LogLaneOptions {
  spool: SpoolQueue;
  link: Link;
  sender: BatchSender;
  /** Lets more urgent data go first when the backend returns. */
  beforeRetry: () => Promise<void>;
  onSpoolFull: (isFull: boolean) => void;
}

/** Delivers batches of log events in order: from memory while the backend keeps up, and through the spool if not. */
export class LogLane {
  /** Called when all that was spooled has been delivered. */
  onSpoolDrained: () => void = () => {};
  /** Since when the backend has owed an acknowledgement. */
  waitingSince: number | undefined;
  readonly #options: LogLaneOptions;
  /** Neither acknowledged nor spooled. */
  #unsafe: Batch | undefined;
  #sending: Batch | undefined;
  #buffer = Buffer.alloc(0);
  #failing = false;
  #finishing = false;
  #running: Promise<void> | undefined;

  constructor(options: LogLaneOptions) {
    this.#options = options;
  }

  get batchBytes(): number {
    return this.#options.sender.batchBytes;
  }

  get isReady(): boolean {
    return !this.#unsafe;
  }

  /** Copies `body`. Call it only when `isReady`. */
  deliver(body: Buffer, onSafe: (fate: Fate) => void): void {
    if (this.#buffer.length < body.length) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(body.length * 1.25));
    const timer = setTimeout(() => this.spoolNow(), PATIENCE_MS);
    this.#unsafe = { body: this.#buffer.subarray(0, body.copy(this.#buffer)), onSafe, timer };
    const isStalled = performance.now() - (this.waitingSince ?? Number.POSITIVE_INFINITY) >= PATIENCE_MS;
    this.start();
    if (this.#failing || isStalled) this.spoolNow();
  }

  /** Moves the batch in memory to the spool. If that cannot be, it stays, and reading waits for it. */
  spoolNow(): void {
    const batch = this.#unsafe;
    if (!batch) return;
    batch.frameId = this.#options.spool.append(batch.body);
    this.#options.onSpoolFull(!batch.frameId && !this.#options.spool.isEmpty);
    if (!batch.frameId) {
      batch.timer.refresh();
      return;
    }
    // The request under way still reads from this buffer.
    if (batch === this.#sending) this.#buffer = Buffer.alloc(0);
    this.#release(batch, 'spooled');
  }

  start(): void {
    if (!this.#running && this.#hasWork()) this.#running = this.#run();
  }

  /** Lets the request under way end, since breaking it off would mean sending it again. */
  async finish(withinMs: number): Promise<void> {
    this.#finishing = true;
    if (!this.#failing) await waitAtMost(withinMs, this.#running);
  }

  /** Once the link is closed. A batch that is still unsafe was never committed, so the next start reads it again. */
  async close(): Promise<void> {
    await this.#running;
    clearTimeout(this.#unsafe?.timer);
  }

  #hasWork(): boolean {
    return !this.#finishing && (this.#unsafe !== undefined || !this.#options.spool.isEmpty);
  }

  async #run(): Promise<void> {
    while (await this.#sendOldest()) {
      if (!this.#hasWork()) break;
    }
    this.#running = undefined;
  }

  async #sendOldest(): Promise<boolean> {
    const { spool, link, sender, beforeRetry, onSpoolFull } = this.#options;
    const frame = spool.peek();
    const batch = frame ? undefined : this.#unsafe;
    const body = frame?.body ?? batch?.body;
    if (!body) return true;
    const pieces = sender.divide(body);
    this.#sending = batch;
    this.waitingSince = performance.now();
    return link.persist('logs', 'logs', async (isRetry) => {
      if (isRetry) await beforeRetry();
      try {
        await sender.send(pieces);
      } catch (error) {
        this.#failing = true;
        this.spoolNow();
        throw error;
      }
      // Recorded within the attempt, because p-retry rejects even a success if the link closes meanwhile.
      this.#failing = false;
      this.#sending = undefined;
      this.waitingSince = undefined;
      const frameId = frame?.id ?? batch?.frameId;
      if (frameId) spool.settle(frameId);
      if (frameId && spool.isEmpty) {
        this.onSpoolDrained();
        onSpoolFull(false);
      }
      if (batch && !frameId) this.#release(batch, 'acknowledged');
    });
  }

  #release(batch: Batch, fate: Fate): void {
    clearTimeout(batch.timer);
    this.#unsafe = undefined;
    batch.onSafe(fate);
  }
}
