import { realpath, stat, statfs } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { DiskUsage } from '../../protocol/wire.js';

/** The root file system and those that hold the given logs, each once. A log may be a glob, or not exist yet. */
export async function readDisks(logPaths: string[]): Promise<DiskUsage[]> {
  const disks = new Map<bigint, DiskUsage>();
  for (const path of [resolve('/'), ...logPaths]) {
    try {
      const existing = await nearestExisting(path);
      const device = await deviceOf(existing);
      if (disks.has(device)) continue;
      const { bsize, blocks, bfree, bavail } = await statfs(existing);
      const usedBytes = (blocks - bfree) * bsize;
      if (blocks === 0) continue;
      disks.set(device, { mount: await mountOf(existing, device), usedBytes, totalBytes: usedBytes + bavail * bsize });
    } catch {
      // A path that cannot be looked at is reported as a problem with its logs.
    }
  }
  return [...disks.values()];
}

function nearestExisting(path: string): Promise<string> {
  return realpath(path).catch((error: unknown) =>
    dirname(path) === path ? Promise.reject(error) : nearestExisting(dirname(path)),
  );
}

async function deviceOf(path: string): Promise<bigint> {
  return (await stat(path, { bigint: true })).dev;
}

async function mountOf(path: string, device: bigint): Promise<string> {
  const parent = dirname(path);
  return parent !== path && (await deviceOf(parent)) === device ? mountOf(parent, device) : path;
}
