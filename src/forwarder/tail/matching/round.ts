import { basename } from 'node:path';
import { describeReadError, isMissing } from '../folders.js';
import { shapeOf } from '../rotated-names.js';
import type { LogFile, Scan } from '../scan.js';
import type { Stream } from '../stream.js';
import type { Streams } from '../streams.js';

/** What the steps of matching one scan's files to streams find out and pass on. */
export class Round {
  readonly scan: Scan;
  readonly streams: Streams;
  /** By inode. */
  readonly owners = new Map<string, Stream>();
  /** Streams whose file was found in this round to hold other content. */
  readonly overwritten = new Set<Stream>();
  /** Logs with a stream whose file could not be checked, so that a copy of it might pass for a new generation. */
  readonly uncheckedLogs = new Set<string>();
  /** Logs with a file that cannot be judged yet, and that may still turn out to hold a stream. */
  readonly waitingLogs = new Set<string>();

  constructor(scan: Scan, streams: Streams) {
    this.scan = scan;
    this.streams = streams;
  }

  relatedTo(file: LogFile): Stream[] {
    return this.streams.of([file.log, ...file.kin]);
  }

  /** A name such as app-2.log is a generation only if its log has been seen to move to a name of that shape. */
  mayBeGeneration(file: LogFile): boolean {
    if (file.standing !== 'maybe') return true;
    const shape = shapeOf(basename(file.path));
    return this.relatedTo(file).some(
      ({ isFollowed, entry }) =>
        isFollowed && (!entry.isLive || (entry.goneAt && entry.target)) && shapeOf(basename(entry.path)) === shape,
    );
  }

  /** Opens the stream's file now, in case it is deleted before its turn to be read. */
  hold(stream: Stream): void {
    try {
      stream.refresh();
    } catch (error) {
      this.complain(stream.entry.path, error);
    }
  }

  waitFor(file: LogFile): void {
    if (this.mayBeGeneration(file)) for (const log of [file.log, ...file.kin]) this.waitingLogs.add(log);
  }

  /** A file that vanishes between two calls is no problem: the next scan finds where it went. */
  complain(path: string, error: unknown): void {
    if (!isMissing(error)) this.scan.problems.set(path, describeReadError(error));
  }
}

/** Whether it is looking for a file. Nothing could be recognised as a stream that has no marks. */
export function isOrphan(stream: Stream): boolean {
  return stream.entry.marks.length > 0 && (!stream.hasOwner || (stream.isDetached && stream.isDeleted));
}

export function otherKin({ log, kin }: LogFile): string[] {
  return kin.filter((other) => other !== log);
}
