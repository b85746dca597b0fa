import { dirname } from 'node:path';
import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import { RECORD_QUIET_MS } from '../records/quiet-times.js';
import type { FileStatus } from '../state/status-report.js';
import type { Batcher } from './batcher.js';
import { glance } from './glance.js';
import { Matcher } from './matching/matcher.js';
import { Readers } from './readers.js';
import { countGap, retireStreams } from './retirement.js';
import { type Scan, scanSources } from './scan.js';
import { ScanSchedule } from './scan-schedule.js';
import { SourceProblems } from './source-problems.js';
import type { Stream } from './stream.js';
import { Streams } from './streams.js';

/** A live file must have been untouched this long for its time alone to show that it is quiet. */
const LONG_QUIET_MS = 5000;

/** Owns all file state. Nothing happens between two polls, and it has no timer of its own. */
export class Tailer {
  readonly batcher: Batcher;
  readonly #context: ForwarderContext;
  readonly #streams: Streams;
  readonly #readers: Readers;
  readonly #matcher: Matcher;
  readonly #schedule = new ScanSchedule();
  /** Every file of the last scan, with the stream that is read from it, if any. */
  #byPath = new Map<string, Stream | undefined>();
  readonly #written = new Set<Stream>();
  #lastScan: Scan | undefined;
  readonly #problems: SourceProblems;

  constructor(
    context: ForwarderContext,
    delivery: Pick<Delivery, 'logs' | 'logSpool'>,
    batcher: Batcher,
    wake: () => void,
  ) {
    this.#context = context;
    this.#problems = new SourceProblems(context.problems);
    this.#streams = new Streams(context.ledger);
    this.#matcher = new Matcher(context, this.#streams, ({ entry }, bytes) =>
      countGap(context.losses, { ...entry, path: entry.log, ended: 'truncated' }, bytes),
    );
    this.batcher = batcher;
    this.#readers = new Readers(context, this.batcher, () => this.#schedule.request());
    delivery.logSpool.onDamage = (): void => {
      for (const stream of this.#streams.list()) {
        if (stream.entry.acknowledged) this.#readers.rewind(stream, stream.entry.acknowledged);
      }
      wake();
    };
    delivery.logs.onSpoolDrained = (): void => {
      for (const stream of this.#streams.list())
        if (stream.entry.acknowledged) stream.update({ acknowledged: undefined });
    };
  }

  /** When the next poll has work, if nothing wakes it before. */
  get dueAt(): number {
    const readAt = this.batcher.hasRoom ? this.#readers.dueAt : Number.POSITIVE_INFINITY;
    return Math.min(readAt, this.batcher.dueAt, this.#schedule.scanDueAt, this.#schedule.glanceDueAt);
  }

  /** Where a change could matter. */
  get folders(): string[] {
    return this.#lastScan?.listedFolders ?? [];
  }

  get hasUnread(): boolean {
    return this.#readers.hasUnread;
  }

  /** When there is next something to read, or a record to end. */
  get readDueAt(): number {
    return this.#readers.dueAt;
  }

  /** Takes note of a write to `path`, and returns whether it is of any interest. */
  noteWrite(path: string): boolean {
    const stream = this.#byPath.get(path);
    if (stream) this.#written.add(stream);
    else if (this.#byPath.has(path)) this.requestScan('unhurried');
    return this.#byPath.has(path);
  }

  requestScan(when: 'now' | 'soon' | 'unhurried' = 'soon'): void {
    if (when === 'now') this.#schedule.scanDueAt = 0;
    else this.#schedule.request({ isUnhurried: when === 'unhurried' });
  }

  async poll(): Promise<void> {
    const schedule = this.#schedule;
    const { wasAway } = schedule;
    if (performance.now() >= schedule.glanceDueAt) this.#glance();
    if (wasAway || performance.now() >= schedule.scanDueAt) await this.#scan(wasAway);
    for (const stream of this.#written)
      if (stream.hasOwner && this.#readers.refresh(stream)) this.#readers.notice(stream);
    this.#written.clear();
    await this.#readers.takeTurns();
    this.batcher.dispatch();
  }

  /** At a stop: the next start will not find these files, so nothing of theirs may wait for its end. */
  flushDeletedFiles(): void {
    for (const stream of this.#streams.list())
      if (stream.isDeleted || !stream.hasOwner) this.#readers.flushLast(stream);
  }

  files(): FileStatus[] {
    return this.#streams
      .list()
      .filter((stream) => stream.isFollowed && stream.hasOwner)
      .map(({ entry: { path, isLive, marks, committed, acknowledged = committed }, position }) => {
        const size = Math.max(marks.length, position);
        return { isLive, status: { path, position, size, lagBytes: size - acknowledged.offset } };
      })
      .filter(({ isLive, status }) => isLive || status.lagBytes > 0)
      .map(({ status }) => status);
  }

  /** Breaks off a long look into a gzip. */
  abort(): void {
    this.#matcher.abort();
  }

  close(): void {
    for (const stream of this.#streams.list()) stream.close();
  }

  #glance(): void {
    const scan = this.#lastScan;
    const schedule = this.#schedule;
    if (scan && schedule.glanceCost.measure(() => glance(scan, (path) => this.noteWrite(path)))) schedule.request();
    schedule.glanced();
  }

  async #scan(wasAway: boolean): Promise<void> {
    const { config, ledger, losses } = this.#context;
    const streams = this.#streams;
    this.#schedule.scanDueAt = Number.POSITIVE_INFINITY;
    const known = streams.list().map(({ entry }) => entry);
    const scan = this.#schedule.scanCost.measure(() => scanSources(config.logs, known, config.stateDir));
    const isFirst = this.#lastScan === undefined;
    this.#lastScan = scan;
    const waitingLogs = await this.#matcher.match(scan, wasAway);
    const isRetiring = retireStreams({
      streams,
      readers: this.#readers,
      losses,
      liveLogs: new Set([...scan.files.values()].filter(({ standing }) => standing === 'live').map((file) => file.log)),
      waitingLogs,
      isHidden: ({ entry }) =>
        scan.problems.has(dirname(entry.path)) || !config.logs.some(({ path }) => path === entry.source),
    });
    this.#takeStock(scan, wasAway);
    const hasNewProblem = this.#problems.update(scan.problems, isFirst);
    // A read that failed may work the next time with no change that a glance could see.
    const hasTrouble = [...scan.problems.keys()].some((path) => this.#byPath.has(path));
    // A new stream's id and starting offset must outlive even a power cut.
    ledger.save({ sync: streams.hasNew });
    streams.hasNew = false;
    this.#schedule.scanned(!isRetiring && waitingLogs.size === 0 && !hasNewProblem && !hasTrouble);
  }

  #takeStock({ files, problems }: Scan, wasAway: boolean): void {
    this.#byPath = new Map(
      [...files.values()].filter((file) => file.standing !== 'maybe').map(({ path }) => [path, undefined]),
    );
    for (const stream of this.#streams.list()) {
      this.#readers.notice(stream);
      if (!stream.isFollowed || !stream.hasOwner) continue;
      const { path, inode, isLive } = stream.entry;
      const file = files.get(inode as string);
      if (file) this.#byPath.set(path, stream);
      const problem = stream.refusal ?? stream.failure;
      if (problem) problems.set(path, problem);
      // What was written long before we looked need not wait for quiet again.
      if (wasAway && file && Date.now() - file.modifiedAt > (isLive ? LONG_QUIET_MS : RECORD_QUIET_MS)) {
        stream.grewAt = Math.min(stream.grewAt, performance.now() - RECORD_QUIET_MS);
      }
    }
  }
}
