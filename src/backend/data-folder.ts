import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, errorMessage, UserError } from '../common/errors.js';
import { defaultStateFolder } from '../common/user-folders.js';
import { isDiskFull } from './store/availability.js';

/** The files by which commands on the same machine find the backend and sign in to it. */
type DataFileName = 'url' | 'admin-token';

export function defaultDataDir(): string {
  return defaultStateFolder('server-doctor-backend');
}

export function createDataFolder(dataDir: string): void {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw unusableFolder(dataDir, error);
  }
  try {
    // Make the folder private only if it is empty: it may hold other people's files. Our files are private anyway.
    if (readdirSync(dataDir).length === 0) chmodSync(dataDir, 0o700);
  } catch {
    // A mounted volume can be writable and yet belong to someone else.
  }
}

export function readDataFile(dataDir: string, name: DataFileName): string | undefined {
  try {
    return readFileSync(join(dataDir, name), 'utf8').trim() || undefined;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw unusableFolder(dataDir, error);
  }
}

export function writeDataFile(dataDir: string, name: DataFileName, text: string): void {
  // Skip a write that changes nothing, so that a backend can start on a full disk and prune.
  if (readDataFile(dataDir, name) === text) return;
  try {
    writeFileSync(join(dataDir, name), `${text}\n`, { mode: 0o600 });
  } catch (error) {
    // Without this file, local commands only need SERVER_DOCTOR_URL, so the backend starts anyway.
    if (name === 'url' && isDiskFull(error)) return;
    throw unusableFolder(dataDir, error);
  }
}

/** Called at shutdown, so that no client sends the admin token to whatever takes the port next. */
export function removeUrlFile(dataDir: string, url: string): void {
  if (readDataFile(dataDir, 'url') === url) rmSync(join(dataDir, 'url'));
}

export function unusableFolder(dataDir: string, cause: unknown): UserError {
  const remedy = isDiskFull(cause) ? 'Free some space on its disk' : 'Run as its owner';
  return new UserError(
    `Cannot use the data folder ${dataDir} (${errorMessage(cause)}). ${remedy}, or choose another with --data-dir.`,
  );
}
