import { createMasker, type Masker } from '../../log-text/masking/masker.js';
import type { SourceSettings } from '../config/config.js';
import { EntryReader } from './entry-reader.js';
import type { InputContext } from './input.js';

/** A chunk below this is no backlog, so it waits a moment for the rest of its burst. */
const BACKLOG_BYTES = 16 * 1024;
const BURST_MS = 5;

/** The readers of one input whose logs arrive on sockets or pipes. Each chunk waits for its turn in a poll. */
export class EntryReaders {
  readonly #context: InputContext;
  readonly #masker: Masker;
  readonly #readers = new Set<EntryReader<unknown>>();
  readonly #waiting: (() => void)[] = [];
  #isClosed = false;

  constructor(context: InputContext) {
    this.#context = context;
    this.#masker = createMasker(context.config.masking);
  }

  get dueAt(): number {
    if (!this.#context.batcher.hasRoom) return Number.POSITIVE_INFINITY;
    let dueAt = this.#waiting.length > 0 ? 0 : Number.POSITIVE_INFINITY;
    for (const { quietAt } of this.#readers) dueAt = Math.min(dueAt, quietAt);
    return dueAt;
  }

  /** Resumes the reader that the ledger has under `key`, or begins one at `start`. */
  open<Position>(key: string, settings: SourceSettings, start: Position): EntryReader<Position> {
    const reader = new EntryReader(this.#context, this.#masker, key, settings, start);
    this.#readers.add(reader);
    return reader;
  }

  remove(reader: EntryReader<unknown>): void {
    reader.remove();
    this.#readers.delete(reader);
  }

  /** The time from which an entry of the config reads the logs that it finds at its first ever start. */
  startTimeOf(name: string, { startAt }: SourceSettings): number {
    const { ledger } = this.#context;
    const key = `start-time ${name}`;
    if (ledger.get(key) === undefined) {
      ledger.set(key, startAt === 'end' && ledger.found !== 'lost' ? Date.now() : 0);
      ledger.save({ sync: true });
    }
    return ledger.get(key) as number;
  }

  /** Runs `write` once the batch has room. Until then its caller reads nothing more, which holds back the sender. */
  inTurn(bytes: number, write: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) return resolve();
      this.#waiting.push(() => {
        try {
          resolve(write());
        } catch (error) {
          reject(error);
        }
      });
      if (this.#context.batcher.hasRoom) this.#context.wake(bytes < BACKLOG_BYTES ? performance.now() + BURST_MS : 0);
    });
  }

  poll(): void {
    const { batcher } = this.#context;
    while (batcher.hasRoom && this.#waiting.length > 0) this.#waiting.shift()?.();
    if (!batcher.hasRoom) return;
    for (const reader of this.#readers) if (performance.now() >= reader.quietAt) reader.flushQuiet();
  }

  /** Writes what has arrived, with room or without. An open record stays uncommitted, and is read again whole. */
  close(): void {
    this.#isClosed = true;
    for (const write of this.#waiting.splice(0)) write();
  }
}
