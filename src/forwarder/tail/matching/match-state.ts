import { basename } from 'node:path';
import { describeReadError, isMissing } from '../folders.js';
import { isNamedAfter, shapeOf } from '../rotated-names.js';
import type { LogFile, Scan } from '../scan.js';
import type { Stream, StreamEntry } from '../stream.js';
import type { NewStream, Streams } from '../streams.js';

/** A log's streams, arranged so that judging one more file costs the same among thousands as among a few. */
export interface LogIndex {
  orphans: Stream[];
  byHead: Map<number, Stream[]>;
  live: Stream[];
  /** Followed, rotated and not gzipped; the newest last. */
  plain: Stream[];
  /** Of the names that the log has been seen to move to. */
  shapes: Set<string>;
}

/** What the steps of matching one scan's files to streams find out and pass on. */
export class MatchState {
  readonly scan: Scan;
  readonly streams: Streams;
  /** By inode. */
  readonly owners = new Map<string, Stream>();
  /** Streams whose inode was found in this scan to hold other content, and what that says about them. */
  readonly overwritten = new Map<Stream, StreamEntry['ended']>();
  /** Logs with a stream whose file could not be checked, so that a copy of it might pass for a new generation. */
  readonly uncheckedLogs = new Set<string>();
  /** Logs with a file that cannot be judged yet, and that may still turn out to hold a stream. */
  readonly waitingLogs = new Set<string>();
  /** Whether files were left for the next scan only to keep this one short. */
  hasPostponed = false;
  readonly #indexes = new Map<string, LogIndex>();

  constructor(scan: Scan, streams: Streams) {
    this.scan = scan;
    this.streams = streams;
  }

  /** Makes `file` the stream's owner, or notes its new name. */
  assign(stream: Stream, file: LogFile): void {
    // A file that was searched for on behalf of several logs belongs to the one whose stream it holds.
    if (file.nearby) Object.assign(file, file.nearby.get(stream.entry.log)?.name);
    for (const log of [stream.entry.log, file.log]) this.#indexes.delete(log);
    this.owners.set(file.inode, stream);
    this.streams.move(stream, file);
  }

  add(file: LogFile, content: NewStream): Stream {
    const stream = this.streams.add(file, content);
    const index = this.#indexes.get(file.log);
    if (index) addToIndex(index, stream);
    return stream;
  }

  indexOf(log: string): LogIndex {
    let index = this.#indexes.get(log);
    if (!index) {
      index = { orphans: [], byHead: new Map(), live: [], plain: [], shapes: new Set() };
      for (const stream of this.streams.of([log])) addToIndex(index, stream);
      this.#indexes.set(log, index);
    }
    return index;
  }

  /** The streams without a file that `file` could hold. */
  orphansFor({ log, relatedLogs }: LogFile): Stream[] {
    return [...new Set([log, ...relatedLogs])].flatMap((each) => this.indexOf(each).orphans);
  }

  /**
   * A name such as app-2.log or old/app.log.1 is a generation only if its log has been seen to move to a name of that
   * shape. A nearby file that passes is given to that log.
   */
  mayBeGeneration(file: LogFile): boolean {
    if (file.nearby) {
      const [, found] =
        [...file.nearby].find(
          ([log, { shape, isNew, followsEmptyLog }]) =>
            isNew && (followsEmptyLog || this.indexOf(log).shapes.has(shape)),
        ) ?? [];
      if (!this.owners.has(file.inode)) Object.assign(file, found?.name);
      return found !== undefined;
    }
    if (file.kind !== 'maybe') return true;
    const shape = shapeOf(basename(file.path));
    return [file.log, ...file.relatedLogs].some((log) => this.indexOf(log).shapes.has(shape));
  }

  /** Opens the stream's file now, in case it is deleted before its turn to be read. */
  open(stream: Stream): void {
    try {
      stream.refresh();
    } catch (error) {
      this.report(stream.entry.path, error);
    }
  }

  /** `orphans` are those that a half-written gzip may turn out to hold, though its name does not make it a generation. */
  waitFor(file: LogFile, orphans: Stream[] = []): void {
    if (this.mayBeGeneration(file)) for (const log of [file.log, ...file.relatedLogs]) this.waitingLogs.add(log);
    for (const { entry } of orphans) if (isNamedAfter(basename(file.path), entry.log)) this.waitingLogs.add(entry.log);
  }

  /** A file that vanishes between two calls is no problem: the next scan finds where it went. */
  report(path: string, error: unknown): void {
    if (!isMissing(error)) this.scan.problems.set(path, describeReadError(error));
  }
}

/** Whether it is looking for a file. No file could be recognised as a stream that is still empty. */
export function isOrphan(stream: Stream): boolean {
  return stream.entry.fingerprint.length > 0 && (!stream.hasOwner || (stream.isDetached && stream.isDeleted));
}

export function otherLogs({ log, relatedLogs }: LogFile): string[] {
  return relatedLogs.filter((other) => other !== log);
}

function addToIndex(index: LogIndex, stream: Stream): void {
  const { fingerprint, isLive, trailer, goneAt, target, path, nearbyShape, copyOf } = stream.entry;
  if (isOrphan(stream)) index.orphans.push(stream);
  const alike = index.byHead.get(fingerprint.head) ?? [];
  index.byHead.set(fingerprint.head, alike);
  alike.push(stream);
  // A copy is where the log went if the original has since been deleted or truncated.
  if (nearbyShape && index.orphans.some(({ entry }) => entry.id === copyOf)) index.shapes.add(nearbyShape);
  if (!stream.isFollowed) return;
  if (!trailer) index[isLive ? 'live' : 'plain'].push(stream);
  if (!isLive || (goneAt && target)) index.shapes.add(nearbyShape ?? shapeOf(basename(path)));
}
