import { closeSync, fstatSync } from 'node:fs';
import { basename } from 'node:path';
import { crc32 } from 'node:zlib';
import { isGzip, peekGzip, readTrailer, surveyGzip } from '../gzip-file.js';
import { type Content, HEAD_BYTES, hasHead, holds, type Marks, plainContent, takeMarks } from '../marks.js';
import { openFile } from '../open-files.js';
import type { LogFile } from '../scan.js';
import type { Stream } from '../stream.js';

/** What one look into a file showed. */
export interface Sighting {
  file: LogFile;
  marks: Marks;
  trailer?: string;
  /** The streams whose every known byte is in this file. */
  continues: Stream[];
  /** The streams whose head it shares, as far as it goes. */
  beginsLike: Stream[];
}

/** Undefined if it cannot be told yet what the file is, or if it is only of interest to `orphans` and fits none. */
export async function lookInto(
  file: LogFile,
  orphans: Stream[],
  onlyForOrphans: boolean,
  signal: AbortSignal,
): Promise<Sighting | undefined> {
  const fd = openFile(file.path, file.inode);
  try {
    const isPacked = isGzip(fd);
    const head = isPacked ? peekGzip(fd) : plainContent(fd);
    const alike = orphans.filter(({ entry }) => hasHead(head, entry.marks));
    if (onlyForOrphans && alike.length === 0 && file.size >= HEAD_BYTES) return undefined;
    const trailer = isPacked ? readTrailer(fd) : undefined;
    const ends = alike.map(({ entry }) => entry.marks.length);
    const { content, length }: { content: Content; length: number } = isPacked
      ? await surveyGzip(fd, ends, signal)
      : { content: head, length: fstatSync(fd).size };
    const marks = takeMarks(content, length);
    const isGzipToBe = !isPacked && length < 2 && file.path.endsWith('.gz');
    if (!marks || isGzipToBe || (isPacked && readTrailer(fd) !== trailer)) return undefined;
    return {
      file,
      marks,
      trailer,
      continues: alike.filter(({ entry }) => holds(content, entry.marks)),
      beginsLike: orphans.filter((stream) =>
        length < HEAD_BYTES
          ? stream.head && crc32(stream.head.subarray(0, length)) === marks.head
          : alike.includes(stream),
      ),
    };
  } finally {
    closeSync(fd);
  }
}

/** The longest first. Between equals, the one that is most likely the original. */
export function byLength(a: Sighting, b: Sighting): number {
  return (
    b.marks.length - a.marks.length ||
    Number(b.file.standing === 'live') - Number(a.file.standing === 'live') ||
    a.file.path.length - b.file.path.length
  );
}

/** The oldest first. Times may tie, and then app.log.2 is older than app.log.1, but a later date is newer. */
export function byAge({ file: a }: Sighting, { file: b }: Sighting): number {
  const counter = ({ path }: LogFile): number => Number(/^\D*(\d{1,3})\D*$/.exec(basename(path))?.[1] ?? 0);
  return (
    Number(a.standing === 'live') - Number(b.standing === 'live') ||
    a.modifiedAt - b.modifiedAt ||
    counter(b) - counter(a) ||
    a.path.length - b.path.length ||
    Number(a.path > b.path) - Number(a.path < b.path)
  );
}
