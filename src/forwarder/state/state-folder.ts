import { closeSync, copyFileSync, fsyncSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, errorMessage } from '../../common/errors.js';

export const PRIVATE_FILE = 0o600;

export function makeFolder(folder: string): void {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** Makes a new or renamed file's name survive a power cut. */
export function syncFolder(folder: string): void {
  // Windows cannot open a folder.
  if (process.platform === 'win32') return;
  const fd = openSync(folder, 'r');
  try {
    fsyncSync(fd);
  } finally {
    closeSync(fd);
  }
}

/** Keeps the latest damaged file of each kind for a person to look at, if the disk allows. */
export function setAside(file: string, as: string): void {
  try {
    copyFileSync(file, as);
  } catch {
    // It is missing, or there is no room.
  }
}

export function describeWriteError(error: unknown): string {
  const code = errorCode(error);
  return code === 'ENOSPC' || code === 'EDQUOT'
    ? `the disk is full (${code}); free some space or move stateDir`
    : `cannot write here (${code ?? errorMessage(error)}); set stateDir to a folder that this user can write`;
}

/** Creates the folder and writes to it. Returns the cause and the fix if that fails. */
export function testStateFolder(folder: string): string | undefined {
  const probe = join(folder, `write-test-${process.pid}`);
  try {
    makeFolder(folder);
    try {
      writeFileSync(probe, 'test', { mode: PRIVATE_FILE });
    } finally {
      rmSync(probe, { force: true });
    }
    return undefined;
  } catch (error) {
    return describeWriteError(error);
  }
}
