import { setImmediate as yieldToIo } from 'node:timers/promises';
import { ApiError } from '../http/api-error.js';

export interface QueueLimits {
  /** How many requests are worked on at once, and their size together. A larger one runs alone. */
  concurrency: number;
  workingBytes: number;
  /** Of all waiting requests together. */
  totalBytes: number;
  bytesPerSender: number;
  /** What each sender may hold even when the total is spent, so that loud ones cannot shut it out. */
  reservedBytes: number;
}

interface SenderQueue {
  bytes: number;
  /** Settles when its latest request is done. */
  idle: Promise<unknown>;
}

/** What a request costs besides its body. It bounds the number of small ones. */
const REQUEST_BYTES = 16 * 1024;

/** Holds requests in bounded memory and serves their senders in turn, one request each. Past a bound it answers 429. */
export class FairQueue {
  readonly #limits: QueueLimits;
  readonly #senders = new Map<string, SenderQueue>();
  readonly #waiting: { bytes: number; start(): void }[] = [];
  readonly #working = { requests: 0, bytes: 0 };
  #bytes = 0;

  constructor(limits: QueueLimits) {
    this.#limits = limits;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** `read` calls `hold` for each piece that it keeps in memory. `work` runs on the result when its turn comes. */
  async submit<Body, Result>(
    name: string,
    read: (hold: (bytes: number) => void) => Promise<Body>,
    work: (body: Body) => Promise<Result>,
  ): Promise<Result> {
    const sender = this.#senders.get(name) ?? { bytes: 0, idle: Promise.resolve() };
    this.#senders.set(name, sender);
    let held = 0;
    const hold = (bytes: number): void => {
      this.#take(sender, bytes);
      held += bytes;
    };
    try {
      hold(REQUEST_BYTES);
      const body = await read(hold);
      const result = sender.idle.then(() => this.#inTurn(held, () => work(body)));
      sender.idle = result.catch(() => {});
      return await result;
    } finally {
      this.#bytes -= held;
      sender.bytes -= held;
      if (sender.bytes === 0) this.#senders.delete(name);
    }
  }

  #take(sender: SenderQueue, bytes: number): void {
    const { totalBytes, bytesPerSender, reservedBytes } = this.#limits;
    const allowance = this.#bytes + bytes > totalBytes ? reservedBytes : bytesPerSender;
    if (sender.bytes + bytes > allowance) {
      throw new ApiError(429, 'The backend is receiving more than it can store. Send this again shortly.');
    }
    this.#bytes += bytes;
    sender.bytes += bytes;
  }

  async #inTurn<Result>(bytes: number, work: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((start) => {
      this.#waiting.push({ bytes, start });
      this.#startWaiting();
    });
    try {
      // SQLite never waits for I/O, so without this a long queue would keep readers out.
      await yieldToIo();
      return await work();
    } finally {
      this.#working.requests--;
      this.#working.bytes -= bytes;
      this.#startWaiting();
    }
  }

  #startWaiting(): void {
    const { concurrency, workingBytes } = this.#limits;
    const working = this.#working;
    for (let next = this.#waiting[0]; next; next = this.#waiting[0]) {
      if (working.requests >= concurrency || (working.requests > 0 && working.bytes + next.bytes > workingBytes))
        return;
      working.requests++;
      working.bytes += next.bytes;
      this.#waiting.shift()?.start();
    }
  }
}
