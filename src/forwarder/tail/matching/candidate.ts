import { closeSync, fstatSync } from 'node:fs';
import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import {
  beginsWith,
  type FileContent,
  type Fingerprint,
  HEAD_BYTES,
  hasHead,
  plainContent,
  takeFingerprint,
} from '../fingerprint.js';
import { inspectGzip, isGzip, peekGzip, readTrailer } from '../gzip-file.js';
import { openFile } from '../open-files.js';
import type { LogFile } from '../scan.js';
import type { Stream } from '../stream.js';

/** A file that no stream owns, and how its content compares with the streams that lack a file. */
export interface Candidate {
  file: LogFile;
  fingerprint: Fingerprint;
  trailer?: string;
  /** The streams whose every known byte is in this file. */
  continues: Stream[];
  /** The streams whose head it shares, as far as it goes. */
  beginsLike: Stream[];
}

/** Undefined if it cannot be told yet what the file is, or if it is only of interest to `orphans` and fits none. */
export async function inspectFile(
  file: LogFile,
  orphans: Stream[],
  onlyForOrphans: boolean,
  signal: AbortSignal,
): Promise<Candidate | undefined> {
  const fd = openFile(file.path, file.inode);
  try {
    const isPacked = isGzip(fd);
    const head = isPacked ? peekGzip(fd) : plainContent(fd);
    const alike = orphans.filter(({ entry }) => hasHead(head, entry.fingerprint));
    if (onlyForOrphans && alike.length === 0 && file.size >= HEAD_BYTES) return undefined;
    const trailer = isPacked ? readTrailer(fd) : undefined;
    const ends = alike.map(({ entry }) => entry.fingerprint.length);
    const { content, length }: { content: FileContent; length: number } = isPacked
      ? await inspectGzip(fd, ends, signal)
      : { content: head, length: fstatSync(fd).size };
    const fingerprint = takeFingerprint(content, length);
    const isGzipToBe = !isPacked && length < 2 && file.path.endsWith('.gz');
    if (!fingerprint || isGzipToBe || (isPacked && readTrailer(fd) !== trailer)) return undefined;
    return {
      file,
      fingerprint,
      trailer,
      continues: alike.filter(({ entry }) => beginsWith(content, entry.fingerprint)),
      beginsLike: orphans.filter((stream) =>
        length < HEAD_BYTES
          ? stream.head && crc32(stream.head.subarray(0, length)) === fingerprint.head
          : alike.includes(stream),
      ),
    };
  } finally {
    closeSync(fd);
  }
}

/** The longest first. Between equals, the one that is most likely the original. */
export function byLength(a: Candidate, b: Candidate): number {
  return (
    b.fingerprint.length - a.fingerprint.length ||
    Number(b.file.kind === 'live') - Number(a.file.kind === 'live') ||
    a.file.path.length - b.file.path.length
  );
}

/** The oldest first. Times may tie, and then app.log.2 is older than app.log.1, but a later date is newer. */
export function byAge({ file: a }: Candidate, { file: b }: Candidate): number {
  const counter = ({ path }: LogFile): number => Number(/^\D*(\d{1,3})\D*$/.exec(basename(path))?.[1] ?? 0);
  return (
    Number(a.kind === 'live') - Number(b.kind === 'live') ||
    a.modifiedAt - b.modifiedAt ||
    counter(b) - counter(a) ||
    a.path.length - b.path.length ||
    Number(a.path > b.path) - Number(a.path < b.path)
  );
}
