import type { Fate, LogLane } from '../delivery/log-lane.js';
import { EventBatch } from '../records/event-batch.js';
import type { Ledger } from '../state/ledger.js';

/** Whatever writes events to a batch. */
export interface Contributor {
  /** Its events could not be read again, so they go to the spool without waiting for the backend. */
  readonly cannotReread: boolean;
  /** Captures its position after all that it has written, and returns a function that commits that position. */
  prepareCommit(): (fate: Fate) => void;
}

/** Where readers put events. */
export interface Outlet {
  readonly hasRoom: boolean;
  /** The batch to write to. `readAt` is when the oldest of the bytes concerned was read. */
  batchFor(reader: Contributor, readAt: number): EventBatch;
}

/**
 * Fills one batch while the lane delivers the previous one. Commits the readers' positions once a batch is safe, which
 * means acknowledged or written to the spool.
 */
export class Batcher implements Outlet {
  readonly #lane: LogLane;
  readonly #ledger: Ledger;
  readonly #waitMs: number;
  readonly #onSafe: () => void;
  readonly #batch = new EventBatch();
  readonly #contributors = new Set<Contributor>();
  #oldestReadAt = Number.POSITIVE_INFINITY;
  /** The first batch skips the flush interval, so a new user sees at once that it works. */
  #isFirst = true;
  /** The contributors to the batch that the lane has. */
  #handedOver: Contributor[] = [];

  constructor(lane: LogLane, ledger: Ledger, waitMs: number, onSafe: () => void) {
    this.#lane = lane;
    this.#ledger = ledger;
    this.#waitMs = waitMs;
    this.#onSafe = onSafe;
  }

  get hasRoom(): boolean {
    return this.#batch.byteLength < this.#lane.batchBytes;
  }

  get isIdle(): boolean {
    return this.#contributors.size === 0 && this.#lane.isReady;
  }

  /** When `dispatch` will have work, short of the lane calling back. */
  get dueAt(): number {
    if (this.#contributors.size === 0 || !this.#lane.isReady) return Number.POSITIVE_INFINITY;
    return !this.hasRoom || (this.#isFirst && this.#batch.count > 0) ? 0 : this.#oldestReadAt + this.#waitMs;
  }

  batchFor(reader: Contributor, readAt: number): EventBatch {
    this.#contributors.add(reader);
    this.#oldestReadAt = Math.min(this.#oldestReadAt, readAt);
    return this.#batch;
  }

  /** Hands the batch to the lane if it is due and the lane is free. `force` skips the flush interval. */
  dispatch(force = false): void {
    const cannotReread = [...this.#contributors].some((reader) => reader.cannotReread);
    if (cannotReread || this.#handedOver.some((reader) => reader.cannotReread)) this.#spoolHandedOver();
    const isDue = force || cannotReread || performance.now() >= this.dueAt;
    if (!isDue || this.#contributors.size === 0 || !this.#lane.isReady) return;

    const commits = [...this.#contributors].map((reader) => reader.prepareCommit());
    const commitAll = (fate: Fate): void => {
      for (const commit of commits) commit(fate);
      this.#handedOver = [];
      this.#ledger.save();
      this.#onSafe();
    };
    this.#handedOver = [...this.#contributors];
    this.#contributors.clear();
    this.#oldestReadAt = Number.POSITIVE_INFINITY;
    if (this.#batch.count === 0) {
      commitAll('acknowledged');
      return;
    }
    // Save the fingerprints and cuts before sending, so that a replay after a crash gives the same event ids.
    this.#ledger.save();
    this.#lane.deliver(this.#batch.body(), commitAll);
    this.#batch.clear();
    this.#isFirst = false;
    if (cannotReread) this.#spoolHandedOver();
  }

  /** Spools the batch that the lane holds, without waiting for the backend. */
  #spoolHandedOver(): void {
    if (this.#handedOver.length === 0) return;
    this.#handedOver = [];
    this.#lane.spoolNow();
  }
}
