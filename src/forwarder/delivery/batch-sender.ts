import { isLoopbackHost } from '../../common/urls.js';
import type { ForwarderConfig } from '../config/config.js';
import type { EventLane } from './event-lane.js';
import type { Link } from './link.js';

/** Finding one bad event among thousands takes about 13 refusals in a row. Many more suggest that all are refused. */
const REFUSALS_BEFORE_BACKOFF = 64;
/** One huge event says nothing about the usual request. */
const MIN_LEARNED_LIMIT = 32 * 1024;

/** With the last slice on top, a batch of ordinary lines stays under nginx's default limit of 1 MB. */
const BATCH_BYTES = 768 * 1024;
/** With no network in between, fewer requests save a twentieth of the CPU. */
const LOOPBACK_BATCH_BYTES = 1664 * 1024;

/** Gets one batch accepted, halving it where it is refused. A single refused event goes to the `held` lane. */
export class BatchSender {
  readonly #link: Link;
  readonly #held: EventLane;
  readonly #maxEvents: number | undefined;
  readonly #batchBytes: number;
  #tooLarge = Number.POSITIVE_INFINITY;

  constructor(link: Link, held: EventLane, { backend, batch }: ForwarderConfig) {
    this.#link = link;
    this.#held = held;
    this.#maxEvents = batch.maxEvents;
    this.#batchBytes = isLoopbackHost(new URL(backend.url).hostname) ? LOOPBACK_BATCH_BYTES : BATCH_BYTES;
  }

  /** The size at which a batch is full. */
  get batchBytes(): number {
    return Math.min(this.#batchBytes, this.#tooLarge / 2);
  }

  /** The request bodies that carry `body`. */
  divide(body: Buffer): Buffer[] {
    return this.#maxEvents ? split(body, this.#maxEvents) : [body];
  }

  /** Takes from `pieces` what gets through, so that a call after a rejection goes on from there. */
  async send(pieces: Buffer[]): Promise<void> {
    let refusals = 0;
    for (let piece = pieces[0]; piece; piece = pieces[0]) {
      let halves = piece.length >= this.#tooLarge ? split(piece) : [piece];
      if (halves.length === 1) {
        const refusal = await this.#link.send('logs', piece);
        refusals = refusal ? refusals + 1 : 0;
        halves = refusal ? split(piece) : [];
        if (refusal?.status === 413)
          this.#tooLarge = Math.min(this.#tooLarge, Math.max(piece.length, MIN_LEARNED_LIMIT));
        if (refusal && (refusals > REFUSALS_BEFORE_BACKOFF || (halves.length === 1 && this.#held.isFull))) {
          throw new Error(refusal.message);
        }
        if (halves.length === 1)
          this.#held.add({ body: halves.pop() as Buffer, refusedAt: this.#link.accepted('logs') });
      }
      pieces.splice(0, 1, ...halves);
    }
  }
}

/** Into bodies of at most `size` events; by default into two. */
function split(body: Buffer, size?: number): Buffer[] {
  const events = JSON.parse(body.toString()) as unknown[];
  const step = size ?? Math.ceil(events.length / 2);
  return Array.from({ length: Math.ceil(events.length / step) }, (_, index) =>
    Buffer.from(JSON.stringify(events.slice(index * step, (index + 1) * step))),
  );
}
