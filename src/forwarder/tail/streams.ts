import { randomBytes } from 'node:crypto';
import { startingAt } from '../records/checkpoint.js';
import type { Ledger } from '../state/ledger.js';
import { OpenFiles } from './open-files.js';
import type { LogFile } from './scan.js';
import { STREAM_KEY_PREFIX, type StoredStream, Stream, type StreamEntry } from './stream.js';

export type NewStream = Pick<StreamEntry, 'role' | 'fingerprint' | 'trailer' | 'copyOf'> & {
  offset?: number;
  order?: number;
};

/** Every stream in the ledger. */
export class Streams {
  /** The streams that have begun since this was last emptied. */
  added: Stream[] = [];
  readonly openFiles = new OpenFiles();
  readonly #ledger: Ledger;
  readonly #all = new Set<Stream>();
  readonly #byLog = new Map<string, Set<Stream>>();
  /** By log. A new generation takes over what was learned about the log's times from this one. */
  readonly #lastFollowed = new Map<string, Stream>();
  #lastOrder = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    for (const { marks, ...entry } of ledger.list<StoredStream>(STREAM_KEY_PREFIX)) {
      this.#load({ ...entry, fingerprint: marks });
    }
  }

  nextOrder(): number {
    return ++this.#lastOrder;
  }

  list(): Stream[] {
    return [...this.#all];
  }

  has(log: string): boolean {
    return this.#byLog.has(log);
  }

  /** The streams of these logs. */
  of(logs: string[]): Stream[] {
    return [...new Set(logs)].flatMap((log) => [...(this.#byLog.get(log) ?? [])]);
  }

  /** Makes `file` the stream's owner, or notes its new name. */
  move(stream: Stream, file: LogFile): void {
    const changesLog = stream.entry.log !== file.log;
    if (changesLog) this.#unindex(stream);
    stream.moveTo(file);
    if (changesLog) this.#index(stream);
  }

  add(file: LogFile, { offset = 0, order = this.nextOrder(), ...identity }: NewStream): Stream {
    const stream = this.#load({
      ...identity,
      id: randomBytes(9).toString('base64url'),
      order,
      source: file.source.path,
      log: file.log,
      path: file.path,
      isLive: false,
      committed: startingAt(offset, this.#lastFollowed.get(file.log)?.entry.committed),
      cuts: [],
    });
    stream.moveTo(file);
    if (offset === 0) stream.markActive();
    this.added.push(stream);
    return stream;
  }

  remove(stream: Stream): void {
    stream.close();
    this.#all.delete(stream);
    this.#unindex(stream);
    this.#ledger.delete(STREAM_KEY_PREFIX + stream.entry.id);
  }

  #load(entry: StreamEntry): Stream {
    const stream = new Stream(entry, this.#ledger, this.openFiles);
    this.#all.add(stream);
    this.#index(stream);
    this.#lastOrder = Math.max(this.#lastOrder, entry.order);
    return stream;
  }

  #index(stream: Stream): void {
    const { log } = stream.entry;
    this.#byLog.set(log, (this.#byLog.get(log) ?? new Set<Stream>()).add(stream));
    if (stream.isFollowed) this.#lastFollowed.set(log, stream);
  }

  #unindex(stream: Stream): void {
    const { log } = stream.entry;
    const group = this.#byLog.get(log);
    if (group?.delete(stream) && group.size === 0) this.#byLog.delete(log);
    if (this.#lastFollowed.get(log) !== stream) return;
    const previous = this.of([log]).findLast((other) => other.isFollowed);
    if (previous) this.#lastFollowed.set(log, previous);
    else this.#lastFollowed.delete(log);
  }
}
