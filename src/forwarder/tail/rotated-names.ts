import { basename, extname } from 'node:path';

/** `sure` is a name that only rotation gives: app.log.1, app-2027-01-02.log. `maybe` could be a neighbour: app-2.log. */
export type Certainty = 'sure' | 'maybe';

const PACKING = /(?:\.tmp)?(?:\.gz)?(?:\.tmp)?$/;
/** Where a log's name could end within a longer one: before a separator, or before a run of digits. */
const CUTS = /[._~-]|(?<![\d._~-])\d/g;
const NUMBERS = /^[._-]{0,2}\d[\d._:+TZ-]*$/;
const YEAR_OR_EPOCH = /(?:19|20)\d\d(?:[._-]\d\d|\d{4})|\d\d[._-](?:19|20)\d\d|\d{10}/;

/** Those of `logs`, all names in one folder, that `name` could be a rotation of, the longest first. */
export function findRotatedFrom(name: string, logs: { has(name: string): boolean }): [string, Certainty][] {
  const bare = name.replace(PACKING, '');
  const isPacked = name.endsWith('.gz');
  const extension = extname(bare);
  const relatedLogs: [string, Certainty][] = [];
  for (const { index } of bare.matchAll(CUTS)) {
    const stem = bare.slice(0, index);
    if (logs.has(stem)) {
      const suffix = bare.slice(index);
      const isCounted = suffix[0] === '.' || extname(stem) !== '' || isPacked;
      relatedLogs.unshift([stem, NUMBERS.test(suffix) && (isCounted || YEAR_OR_EPOCH.test(suffix)) ? 'sure' : 'maybe']);
    }
    if (index >= bare.length - extension.length || !extension || !logs.has(stem + extension)) continue;
    const infix = bare.slice(index, -extension.length);
    if (NUMBERS.test(infix))
      relatedLogs.unshift([stem + extension, isPacked || YEAR_OR_EPOCH.test(infix) ? 'sure' : 'maybe']);
  }
  if (bare !== name && logs.has(bare)) relatedLogs.unshift([bare, isPacked ? 'sure' : 'maybe']);
  return relatedLogs;
}

/** The same for names that differ only in their numbers, which svlogd writes in hex, and their packing. */
export function shapeOf(name: string): string {
  return name.replace(PACKING, '').replace(/[\da-f]{16,}|\d+/g, '#');
}

/** A log's name without its extension: the part that its rotated names keep. */
export function stemOf(log: string): string {
  return basename(log, extname(log));
}

export function isNamedAfter(name: string, log: string): boolean {
  return name.includes(stemOf(log));
}

/** Compressed in a way that we cannot read. */
export function isOtherArchive(name: string): boolean {
  return /\.(?:bz2|xz|zst|zip|lz4|lzma|7z|br|Z|tar|tgz|tar\.gz)$/.test(name);
}
