import { type BigIntStats, statSync } from 'node:fs';

/** File times come from a clock that ticks only every few milliseconds. */
export const FILE_CLOCK_MS = 50;

/** Changes with any write. Undefined while the last write is so recent that the next could get the same time. */
export type Stamp = string | undefined;

export const MISSING: Stamp = 'missing';

export function inodeOf({ dev, ino }: BigIntStats): string {
  return `${dev}:${ino}`;
}

export function deviceOf(inode: string | undefined): string | undefined {
  return inode?.split(':')[0];
}

export function stampOf({ size, mtimeNs, ctimeNs, ctimeMs }: BigIntStats): Stamp {
  return Math.abs(Date.now() - Number(ctimeMs)) > FILE_CLOCK_MS ? `${size} ${mtimeNs} ${ctimeNs}` : undefined;
}

/** What is at `path` now. Whatever is missing has one and the same stamp, and so has whatever cannot be reached. */
export function stampAt(path: string): { inode?: string; stamp: Stamp } {
  try {
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats ? { inode: inodeOf(stats), stamp: stampOf(stats) } : { stamp: MISSING };
  } catch {
    return { stamp: 'unreachable' };
  }
}
