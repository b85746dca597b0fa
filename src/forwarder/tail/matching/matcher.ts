import { errorCode } from '../../../common/errors.js';
import type { ForwarderContext } from '../../context.js';
import { EMPTY_FINGERPRINT } from '../fingerprint.js';
import type { LogFile, Scan } from '../scan.js';
import type { Streams } from '../streams.js';
import { byAge, byLength, type Candidate, inspectFile } from './candidate.js';
import { findOriginal } from './copies.js';
import { FirstStart } from './first-start.js';
import { MatchState, otherLogs } from './match-state.js';
import { NearbySearch } from './nearby.js';
import { checkOwners } from './owners.js';
import { type OnShortCopy, relocateOrphans } from './relocate.js';

/**
 * A gzip that failed to unpack is retried after this many times the attempt's duration. Otherwise a large one that is
 * still being written would be unpacked again and again.
 */
const GZIP_PAUSE_PER_COST = 10;
/** Years of gzipped logs are unpacked a few in each scan, so that the live log does not wait for them all. */
const GZIP_BYTES_PER_SCAN = 8 * 1024 * 1024;
const MIN_GZIP_COST_BYTES = 16 * 1024;

/** Decides which stream each file holds. docs/delivery.md numbers the rules. */
export class Matcher {
  readonly #streams: Streams;
  readonly #firstStart: FirstStart;
  readonly #nearby: NearbySearch;
  readonly #onShortCopy: OnShortCopy;
  readonly #aborting = new AbortController();
  /** By inode, gzips that would not unpack. They are tried again once they change. */
  readonly #brokenGzips = new Map<string, { version: string | undefined; retryAt: number }>();
  #gzipBytes = 0;

  constructor(context: ForwarderContext, streams: Streams, onShortCopy: OnShortCopy) {
    this.#streams = streams;
    this.#firstStart = new FirstStart(context, streams);
    this.#nearby = new NearbySearch(context.config, (source) => this.#firstStart.nearbySince(source));
    this.#onShortCopy = onShortCopy;
  }

  /**
   * Finds a file for each known stream, and makes new streams of the other files. `wasAway` means that the forwarder
   * has just started or was paused, so files may have come and gone unseen.
   */
  async match(scan: Scan, wasAway: boolean): Promise<Pick<MatchState, 'waitingLogs' | 'hasPostponed'>> {
    const state = new MatchState(scan, this.#streams);
    this.#gzipBytes = 0;
    this.#nearby.addFiles(state, wasAway);
    checkOwners(state, wasAway);
    this.#nearby.addFilesFor(state, [...state.overwritten.keys()]);

    // Rule 1 is done. Inspect the files that no stream owns, and give each stream without a file its match (rule 2).
    const files = [...scan.files.values()];
    const unknown = files.filter(({ inode }) => !state.owners.has(inode));
    const copies = files.filter(({ inode }) => state.owners.get(inode)?.entry.role === 'copy');
    const recent = this.#firstStart.setOldFilesApart(unknown, scan.hasUnreadableFolder);
    const doubtful = recent.filter((file) => !state.mayBeGeneration(file));
    const candidates = new Set(await this.#inspectAll(state, [...recent, ...copies]));
    relocateOrphans(state, candidates, this.#onShortCopy);

    // Where a stream was found shows how its log rotates, so other files of that shape are generations too.
    const inspected = new Set([...candidates].map(({ file }) => file));
    const proven = doubtful.filter(
      (file) => !inspected.has(file) && !state.owners.has(file.inode) && state.mayBeGeneration(file),
    );
    // What is left is a copy (rule 3) or a new stream (rule 4).
    enterNewFiles(state, [...candidates, ...(await this.#inspectAll(state, proven))]);

    for (const [stream, ended] of state.overwritten) {
      if (!stream.hasOwner && stream.entry.fingerprint.length > 0) stream.update({ ended });
    }
    for (const inode of this.#brokenGzips.keys()) if (!scan.files.has(inode)) this.#brokenGzips.delete(inode);
    this.#nearby.waitingLogs = state.waitingLogs;
    return state;
  }

  /** Breaks off the unpacking of a large gzip, which then waits for the next start. */
  abort(): void {
    this.#aborting.abort();
  }

  async #inspectAll(state: MatchState, files: LogFile[]): Promise<Candidate[]> {
    const candidates: Candidate[] = [];
    const rotatedLogs = new Set(
      files.flatMap((file) => (file.kind === 'live' ? file.relatedLogs : [file.log, ...file.relatedLogs])),
    );
    for (const file of files.toSorted((a, b) => a.modifiedAt - b.modifiedAt)) {
      const candidate = file.size > 0 ? await this.#inspect(state, file) : enterEmptyFile(state, file);
      if (!candidate) continue;
      // A new log with nothing to be compared with is opened now, since a short-lived one may not outlast the scan.
      const isAlone = file.relatedLogs.length === 0 && !rotatedLogs.has(file.log) && !this.#streams.has(file.log);
      if (isAlone) enterNewFiles(state, [candidate]);
      else candidates.push(candidate);
    }
    return candidates;
  }

  /** Undefined if the file is of no interest, or cannot be judged yet. */
  async #inspect(state: MatchState, file: LogFile): Promise<Candidate | undefined> {
    const isCopy = state.owners.has(file.inode);
    const orphans = state.orphansFor(file).filter((stream) => stream.isFollowed || !isCopy);
    const mayBeNew = !isCopy && state.mayBeGeneration(file);
    if (!mayBeNew && orphans.length === 0) return undefined;

    const broken = this.#brokenGzips.get(file.inode);
    const startedAt = performance.now();
    const isStillBroken = broken && (startedAt < broken.retryAt || (file.version && broken.version === file.version));
    if (isStillBroken || (orphans.length === 0 && this.#postpones(state, file))) {
      state.waitFor(file, isStillBroken ? orphans : []);
      return undefined;
    }
    try {
      const candidate = await inspectFile(file, orphans, !mayBeNew, this.#aborting.signal);
      if (!candidate && mayBeNew) state.waitFor(file);
      // A nearby file that resembles no lost stream is unrelated, so it gets no ledger entry.
      const isLike = candidate && candidate.continues.length + candidate.beginsLike.length > 0;
      return file.nearby && !mayBeNew && !isCopy && !isLike ? undefined : candidate;
    } catch (error) {
      const isHalfWritten = errorCode(error)?.startsWith('Z_');
      state.waitFor(file, isHalfWritten ? orphans : []);
      if (isHalfWritten) {
        const retryAt = performance.now() + GZIP_PAUSE_PER_COST * (performance.now() - startedAt);
        this.#brokenGzips.set(file.inode, { version: file.version, retryAt });
      } else if (mayBeNew && !this.#aborting.signal.aborted) state.report(file.path, error);
      return undefined;
    }
  }

  #postpones(state: MatchState, { path, size }: LogFile): boolean {
    if (!path.endsWith('.gz')) return false;
    const isOverBudget = this.#gzipBytes >= GZIP_BYTES_PER_SCAN;
    this.#gzipBytes += Math.max(size, MIN_GZIP_COST_BYTES);
    state.hasPostponed ||= isOverBudget;
    return isOverBudget;
  }
}

/** An empty log is opened at once, so that lines written just before it is deleted or moved can still be read. */
function enterEmptyFile(state: MatchState, file: LogFile): undefined {
  if (file.kind === 'live' && otherLogs(file).length === 0) {
    state.open(state.add(file, { role: 'followed', fingerprint: EMPTY_FINGERPRINT }));
  } else if (file.path.endsWith('.gz')) state.waitFor(file);
}

/** Rule 4: any file that is no copy is a new stream, read from its start. */
function enterNewFiles(state: MatchState, candidates: Candidate[]): void {
  const { streams } = state;
  const unowned = candidates
    .filter(({ file }) => !state.owners.has(file.inode))
    .sort(byAge)
    .map((candidate) => ({ ...candidate, order: streams.nextOrder() }));
  // The longest first, so that an original is there before its copies.
  for (const candidate of unowned.sort(byLength)) {
    const { file, fingerprint, trailer, order } = candidate;
    const content = { fingerprint, trailer };
    try {
      const original = findOriginal(state, candidate)?.entry;
      if (original?.role === 'history' || (trailer && fingerprint.length === 0)) {
        state.add(file, { role: 'history', ...content });
      } else if (original) state.add(file, { role: 'copy', copyOf: original.copyOf ?? original.id, ...content });
      else if (state.mayBeGeneration(file)) state.open(state.add(file, { role: 'followed', order, ...content }));
    } catch {
      state.waitFor(file);
    }
  }
  // A live file that was still empty when it was entered may have been copied and truncated since, so it goes last.
  for (const stream of streams.of(unowned.map(({ file }) => file.log))) {
    const { inode = '', isLive } = stream.entry;
    if (state.owners.has(inode) && isLive && stream.position === 0) stream.update({ order: streams.nextOrder() });
  }
}
