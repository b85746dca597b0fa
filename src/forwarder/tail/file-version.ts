import { type BigIntStats, statSync } from 'node:fs';

/** File times come from a clock that ticks only every few milliseconds. */
export const FILE_CLOCK_MS = 50;

/** Changes with any write. Undefined while the last write is so recent that the next could get the same time. */
export type FileVersion = string | undefined;

export const MISSING: FileVersion = 'missing';

export function inodeOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

export function deviceOf(inode: string | undefined): string | undefined {
  return inode?.split(':')[0];
}

export function versionOf({ size, mtimeNs, ctimeNs, ctimeMs }: BigIntStats): FileVersion {
  return Math.abs(Date.now() - Number(ctimeMs)) > FILE_CLOCK_MS ? `${size} ${mtimeNs} ${ctimeNs}` : undefined;
}

/** What is at `path` now. Whatever is missing has one and the same version, and so has whatever cannot be reached. */
export function versionAt(path: string): { inode?: string; version: FileVersion } {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats ? { inode: inodeOf(stats), version: versionOf(stats) } : { version: MISSING };
  } catch {
    return { version: 'unreachable' };
  }
}
