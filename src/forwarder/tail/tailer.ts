import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import type { Batcher } from '../inputs/batcher.js';
import { RECORD_QUIET_MS } from '../records/quiet-times.js';
import type { FileStatus } from '../state/status-report.js';
import { versionAt } from './file-version.js';
import { Matcher } from './matching/matcher.js';
import { MissedFiles } from './missed-files.js';
import { Readers } from './readers.js';
import { countLoss, retireStreams } from './retirement.js';
import { type Scan, scanSources } from './scan.js';
import { ScanSchedule } from './scan-schedule.js';
import type { Stream } from './stream.js';
import { Streams } from './streams.js';

/** After a start or a pause, a live file counts as quiet at once only if its mtime is at least this old. */
const LONG_QUIET_MS = 5000;
/** A problem is reported only once it has lasted this long, since a log is briefly missing during a rotation. */
const CONFIRM_PROBLEM_MS = 1000;

/**
 * Follows log files, and holds all their state. It has no timer: all work happens in `poll`, which checks known files,
 * scans and matches when due, reads what has grown, and dispatches the batch.
 */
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
  readonly #missed: MissedFiles;
  /** When each problem of the last scan was first found, by path. */
  #problemsSince = new Map<string, number>();

  constructor(
    context: ForwarderContext,
    delivery: Pick<Delivery, 'logs' | 'logSpool'>,
    batcher: Batcher,
    wake: () => void,
  ) {
    this.#context = context;
    this.#missed = new MissedFiles(context);
    this.#streams = new Streams(context.ledger);
    this.#matcher = new Matcher(context, this.#streams, ({ entry }, bytes) =>
      countLoss(context.losses, { ...entry, path: entry.log, ended: 'truncated' }, bytes),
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
    return Math.min(readAt, this.batcher.dueAt, this.#schedule.scanDueAt, this.#schedule.statDueAt);
  }

  /** The folders to watch: those that the last scan listed. */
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
    // If the file is not open and is deleted before we open it, this event is the only evidence of the loss.
    this.#missed.noteWrite(path, stream?.isOpen);
    if (stream && !stream.isOpen) stream.grewWhileClosed = true;
    return this.#queueRead(path);
  }

  requestScan(when: 'now' | 'soon' | 'unhurried' = 'soon'): void {
    if (when === 'now') this.#schedule.scanDueAt = 0;
    else this.#schedule.request({ isUnhurried: when === 'unhurried' });
  }

  async poll(): Promise<void> {
    const schedule = this.#schedule;
    const { wasAway } = schedule;
    if (performance.now() >= schedule.statDueAt) this.#statKnownFiles();
    if (wasAway || performance.now() >= schedule.scanDueAt) await this.#scan(wasAway);
    for (const stream of this.#written)
      if (stream.hasOwner && this.#readers.refresh(stream)) this.#readers.requeue(stream);
    this.#written.clear();
    await this.#readers.takeTurns();
    this.batcher.dispatch();
  }

  /** Called at a stop. Flushes the unfinished records of deleted files, since the next start cannot read them again. */
  flushDeletedFiles(): void {
    for (const stream of this.#streams.list())
      if (stream.isDeleted || !stream.hasOwner) this.#readers.flushLast(stream);
  }

  files(): FileStatus[] {
    return this.#streams
      .list()
      .filter((stream) => stream.isFollowed && stream.hasOwner)
      .map(({ entry: { path, isLive, fingerprint, committed, acknowledged = committed }, position }) => {
        const size = Math.max(fingerprint.length, position);
        return { isLive, status: { path, position, size, lagBytes: size - acknowledged.offset } };
      })
      .filter(({ isLive, status }) => isLive || status.lagBytes > 0)
      .map(({ status }) => status);
  }

  /** Breaks off the unpacking of a large gzip. */
  abort(): void {
    this.#matcher.abort();
  }

  close(): void {
    for (const stream of this.#streams.list()) stream.close();
  }

  #queueRead(path: string): boolean {
    const stream = this.#byPath.get(path);
    if (stream) this.#written.add(stream);
    else if (this.#byPath.has(path)) this.requestScan('unhurried');
    return this.#byPath.has(path);
  }

  /** One stat for each folder and file of the last scan, for mounts that send no events. */
  #statKnownFiles(): void {
    const scan = this.#lastScan;
    const schedule = this.#schedule;
    if (scan && schedule.statCost.measure(() => haveNamesChanged(scan, (path) => this.#queueRead(path))))
      schedule.request();
    schedule.statted();
  }

  /** Lists the files, matches them to streams, retires the streams that are done with, and saves the result. */
  async #scan(wasAway: boolean): Promise<void> {
    const { config, ledger, losses } = this.#context;
    const streams = this.#streams;
    const schedule = this.#schedule;
    const isFirst = this.#lastScan === undefined;
    schedule.scanDueAt = Number.POSITIVE_INFINITY;

    const known = streams.list().map(({ entry }) => entry);
    const scan = schedule.scanCost.measure(() => scanSources(config.logs, known, config.stateDir));
    this.#lastScan = scan;
    const { waitingLogs, hasPostponed } = await this.#matcher.match(scan, wasAway);
    this.#missed.count(streams.list(), streams.added);
    const isRetiring = retireStreams({
      streams,
      readers: this.#readers,
      losses,
      sources: config.logs,
      scan,
      waitingLogs,
      isBlocked: !this.batcher.hasRoom,
    });
    this.#indexByPath(scan);
    this.#queueUnread(scan, wasAway);
    const hasNewProblem = this.#reportProblems(scan.problems, isFirst);
    // A new source's or stream's starting point must outlive even a power cut.
    ledger.save({ sync: isFirst || streams.added.length > 0 });
    streams.added = [];

    // Keep scanning often after a failed read: it may work next time, with no change that a stat would show.
    const hasFailedRead = [...scan.problems.keys()].some((path) => this.#byPath.has(path));
    schedule.scanned(!isRetiring && waitingLogs.size === 0 && !hasNewProblem && !hasFailedRead);
    if (hasPostponed) schedule.request({ isUnhurried: true });
  }

  #indexByPath({ files, problems }: Scan): void {
    this.#byPath = new Map();
    for (const file of files.values()) {
      if (file.kind !== 'maybe' && file.kind !== 'nearby') this.#byPath.set(file.path, undefined);
      // It may be gone before it can be opened.
      if (file.kind === 'live' && file.size > 0 && !this.#streams.has(file.log)) this.#missed.noteWrite(file.path);
    }
    for (const stream of this.#streams.list()) {
      const { path, inode } = stream.entry;
      if (!stream.isFollowed || inode === undefined) continue;
      if (files.has(inode)) this.#byPath.set(path, stream);
      const problem = stream.refusal ?? stream.failure;
      if (problem) problems.set(path, problem);
    }
  }

  #queueUnread({ files }: Scan, wasAway: boolean): void {
    for (const stream of this.#streams.list()) {
      this.#readers.requeue(stream);
      const { inode = '', isLive } = stream.entry;
      const file = wasAway ? files.get(inode) : undefined;
      // The file was already quiet before we started or resumed, so end its last record without waiting again.
      if (file && Date.now() - file.modifiedAt > (isLive ? LONG_QUIET_MS : RECORD_QUIET_MS)) {
        stream.grewAt = Math.min(stream.grewAt, performance.now() - RECORD_QUIET_MS);
      }
    }
  }

  /** Raises the problems that have lasted `CONFIRM_PROBLEM_MS`. Returns whether any is still too new to raise. */
  #reportProblems(found: Map<string, string>, atOnce: boolean): boolean {
    const { problems } = this.#context;
    const now = performance.now();
    const before = this.#problemsSince;
    this.#problemsSince = new Map();
    let isPending = false;
    for (const path of before.keys()) if (!found.has(path)) problems.clear('logs', path);
    for (const [path, message] of found) {
      const since = before.get(path) ?? (atOnce ? Number.NEGATIVE_INFINITY : now);
      this.#problemsSince.set(path, since);
      if (now >= since + CONFIRM_PROBLEM_MS) problems.raise('logs', path, message);
      else isPending = true;
    }
    return isPending;
  }
}

/** Whether a new scan is needed. Calls `onWrite` for each file that has only changed. */
function haveNamesChanged({ folders, files }: Scan, onWrite: (path: string) => void): boolean {
  for (const [folder, version] of folders) if (!version || versionAt(folder).version !== version) return true;
  for (const file of files.values()) {
    // By the log's own name, since any link on the way may have been swapped.
    const { inode, version } = versionAt(file.kind === 'live' ? file.log : file.path);
    if (inode !== file.inode) return true;
    if (!version || version !== file.version) onWrite(file.path);
    file.version = version;
  }
  return false;
}
