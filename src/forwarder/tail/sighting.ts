import { closeSync, fstatSync } from 'node:fs';
import { isGzip, peekGzip, readTrailer, surveyGzip } from './gzip-file.js';
import { type Content, HEAD_BYTES, hasHead, holds, type Marks, plainContent, takeMarks } from './marks.js';
import { openFile } from './open-files.js';
import type { LogFile } from './scan.js';
import type { Stream } from './stream.js';

/** What one look into a file showed. */
export interface Sighting {
  file: LogFile;
  marks: Marks;
  trailer?: string;
  /** The streams whose every known byte is in this file. */
  continues: Stream[];
  /** The streams whose whole head it shares. */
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
    if (onlyForOrphans && alike.length === 0) return undefined;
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
      beginsLike: alike.filter(({ entry }) => entry.marks.length >= HEAD_BYTES),
    };
  } finally {
    closeSync(fd);
  }
}
