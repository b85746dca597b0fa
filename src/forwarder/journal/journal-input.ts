import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import { MINUTE_MS } from '../../common/time.js';
import type { JournalSource } from '../config/config.js';
import type { EntryReader } from '../inputs/entry-reader.js';
import { EntryReaders } from '../inputs/entry-readers.js';
import type { Input, InputContext, StreamStatus } from '../inputs/input.js';
import { ExportDecoder, type JournalFields, timeOf } from './export-format.js';
import { EntryParser, selectionOf } from './journal-entry.js';
import { inspectJournal, startJournalctl } from './journalctl.js';

const MIN_RETRY_MS = 500;
const MAX_RETRY_MS = 10_000;
/** A journalctl that is held back passes over what is vacuumed meanwhile, without a word. A new one notices. */
const MAX_HELD_MS = 10_000;
/** A journalctl that has printed nothing for this long has reached the end. */
const CAUGHT_UP_MS = MINUTE_MS;

/** After the entry with this cursor. With none, at the first entry from `time` on. */
interface JournalPosition {
  cursor?: string;
  time: number;
}

/** Follows one `journal` entry of the config through a journalctl of its own. */
export class JournalInput implements Input {
  readonly ready: Promise<void>;
  readonly #context: InputContext;
  readonly #source: JournalSource;
  readonly #label: string;
  readonly #key: string;
  readonly #readers: EntryReaders;
  readonly #reader: EntryReader<JournalPosition>;
  readonly #parser: EntryParser;
  readonly #stopping = new AbortController();
  #isFollowing = false;

  constructor(context: InputContext, source: JournalSource) {
    const { journals } = context.config;
    const { journal, journalDirectory = '' } = source;
    const earlier = journals.slice(0, journals.indexOf(source));
    this.#context = context;
    this.#source = source;
    this.#label = `journal: ${journal}${journalDirectory && ` in ${journalDirectory}`}`;
    // The same glob may come twice, with other exclusions.
    const repeats = earlier.filter(
      (other) => other.journal === journal && other.journalDirectory === source.journalDirectory,
    );
    this.#key = `journal ${journal} ${journalDirectory} ${repeats.length}`;
    this.#readers = new EntryReaders(context);
    this.#reader = this.#readers.open(this.#key, source, { time: this.#readers.startTimeOf(this.#key, source) });
    this.#parser = new EntryParser(
      source,
      earlier.filter((other) => other.journalDirectory === source.journalDirectory),
    );
    this.ready = new Promise((resolve) => void this.#run(resolve));
  }

  get dueAt(): number {
    return this.#readers.dueAt;
  }

  async poll(): Promise<void> {
    this.#readers.poll();
  }

  status(): StreamStatus[] {
    const { name, journal, journalDirectory: origin = 'the system journal' } = this.#source;
    return this.#isFollowing
      ? [{ source: name ?? `journal:${journal}`, origin, lastEntryAt: this.#reader.lastEntryAt }]
      : [];
  }

  interrupt(): void {
    this.#stopping.abort();
  }

  async stop(): Promise<void> {
    this.#readers.close();
  }

  async #run(onReady: () => void): Promise<void> {
    const { problems } = this.#context;
    const { signal } = this.#stopping;
    let retryMs = MIN_RETRY_MS;
    while (!signal.aborted) {
      try {
        const { oldestAt, problem } = await inspectJournal(this.#source, signal);
        // A quiet unit whose old entries were vacuumed is no mistake in the config.
        if (problem && (problem.isPermission || !this.#reader.position.cursor))
          problems.raise('logs', this.#label, problem.message);
        else problems.clear('logs', this.#label);
        if (oldestAt) this.#countVacuumed(oldestAt);
        onReady();
        await this.#follow(problem?.isPermission !== true);
        retryMs = MIN_RETRY_MS;
      } catch (error) {
        if (!signal.aborted) problems.raise('logs', this.#label, errorMessage(error));
        retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
      }
      onReady();
      await sleep(retryMs, undefined, { signal }).catch(() => {});
    }
  }

  /** The cursor's own entry may go with nothing lost, as long as the journal reaches back to when we last saw its end. */
  #countVacuumed(oldestAt: number): void {
    const { ledger, losses } = this.#context;
    const { cursor, time } = this.#reader.position;
    if (!cursor || oldestAt <= Math.max(time + 1, ledger.get<number>(`seen-until ${this.#key}`) ?? 0)) return;
    ledger.set(`seen-until ${this.#key}`, oldestAt);
    const warning = `${this.#label}: journald deleted entries that may not have been read. Raise SystemMaxUse in journald.conf`;
    losses.count('journal-vacuumed', 0, warning);
  }

  async #follow(seesAll: boolean): Promise<void> {
    const { ledger, problems } = this.#context;
    const { cursor, time } = this.#reader.position;
    // Not --after-cursor, which with a filter can drop an entry. With neither argument it reads only this boot.
    const from = cursor ? `--cursor=${cursor}` : `--since=@${Math.max(time / 1000, 1)}`;
    const child = new AbortController();
    const end = (): void => child.abort();
    this.#stopping.signal.throwIfAborted();
    this.#stopping.signal.addEventListener('abort', end);
    const args = ['--follow', '--no-tail', '--quiet', from, ...selectionOf(this.#source)];
    const { output, exited } = startJournalctl(this.#source, args, child.signal);
    let idleSince = performance.now();
    const timer = setInterval(() => {
      if (performance.now() - idleSince >= CAUGHT_UP_MS) ledger.set(`seen-until ${this.#key}`, Date.now());
      ledger.save();
    }, CAUGHT_UP_MS);
    this.#isFollowing = true;
    try {
      const decoder = new ExportDecoder();
      let anchor = cursor;
      for await (const chunk of output as AsyncIterable<Buffer>) {
        const arrivedAt = performance.now();
        idleSince = Number.POSITIVE_INFINITY;
        await this.#readers.inTurn(chunk.length, () => {
          anchor = this.#addEntries(decoder.push(chunk), anchor);
        });
        if (seesAll && this.#reader.lastEntryAt) problems.clear('logs', this.#label);
        idleSince = performance.now();
        if (idleSince - arrivedAt > MAX_HELD_MS) return;
      }
      await exited;
    } finally {
      this.#isFollowing = false;
      this.#stopping.signal.removeEventListener('abort', end);
      clearInterval(timer);
      end();
    }
  }

  /** `anchor` is the cursor that the first entry should have. Returns it if no entry has come yet. */
  #addEntries(entries: Iterable<JournalFields>, anchor: string | undefined): string | undefined {
    const reader = this.#reader;
    const batch = reader.beginTurn();
    let expected = anchor;
    for (const fields of entries) {
      const isAnchor = fields.__CURSOR === expected;
      if (expected && !isAnchor) reader.restartAt(reader.position);
      expected = undefined;
      if (isAnchor) continue;
      const entry = this.#parser.parse(fields);
      if (entry?.isSuppression && !reader.isReplaying) {
        const warning = `${entry.source}: journald's rate limit dropped lines. Raise LogRateLimitBurst in the unit`;
        this.#context.losses.count('journal-suppressed', 0, warning);
      }
      reader.add(entry, { cursor: fields.__CURSOR, time: timeOf(fields) }, batch);
    }
    return expected;
  }
}
