import { randomBytes } from 'node:crypto';
import { startingAt } from '../records/checkpoint.js';
import type { Ledger } from '../state/ledger.js';
import { OpenFiles } from './open-files.js';
import type { LogFile } from './scan.js';
import { STREAM_KEY_PREFIX, Stream, type StreamEntry } from './stream.js';

export type NewStream = Pick<StreamEntry, 'role' | 'marks' | 'trailer' | 'copyOf'> & {
  offset?: number;
  order?: number;
};

/** Every stream in the ledger. */
export class Streams {
  /** Whether a stream has begun since this was last reset. */
  hasNew = false;
  readonly #ledger: Ledger;
  readonly #openFiles = new OpenFiles();
  readonly #all = new Set<Stream>();
  readonly #byLog = new Map<string, Set<Stream>>();
  #lastOrder = 0;

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
    for (const entry of ledger.list<StreamEntry>(STREAM_KEY_PREFIX)) this.#load(entry);
  }

  nextOrder(): number {
    return ++this.#lastOrder;
  }

  list(): Stream[] {
    return [...this.#all];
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
      committed: startingAt(offset, this.of([file.log]).findLast((other) => other.isFollowed)?.entry.committed),
      cuts: [],
    });
    stream.moveTo(file);
    this.hasNew = true;
    return stream;
  }

  remove(stream: Stream): void {
    stream.close();
    this.#all.delete(stream);
    this.#unindex(stream);
    this.#ledger.delete(STREAM_KEY_PREFIX + stream.entry.id);
  }

  #load(entry: StreamEntry): Stream {
    const stream = new Stream(entry, this.#ledger, this.#openFiles);
    this.#all.add(stream);
    this.#index(stream);
    this.#lastOrder = Math.max(this.#lastOrder, entry.order);
    return stream;
  }

  #index(stream: Stream): void {
    const { log } = stream.entry;
    this.#byLog.set(log, (this.#byLog.get(log) ?? new Set<Stream>()).add(stream));
  }

  #unindex(stream: Stream): void {
    const group = this.#byLog.get(stream.entry.log);
    if (group?.delete(stream) && group.size === 0) this.#byLog.delete(stream.entry.log);
  }
}
