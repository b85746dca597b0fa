import { chmodSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, errorMessage, UserError } from '../common/errors.js';
import { defaultStateFolder } from '../common/user-folders.js';
import { isDiskFull } from './store/availability.js';

/** What a backend leaves in its data folder for clients on the same machine. */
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
    // A folder that holds other things is not ours to close. Each of our files is private by itself.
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
  // Unchanged, it needs no room, so a backend can start on a full disk and prune.
  if (readDataFile(dataDir, name) === text) return;
  try {
    writeFileSync(join(dataDir, name), `${text}\n`, { mode: 0o600 });
  } catch (error) {
    // The URL only saves local commands a variable, which is no reason to stay down.
    if (name === 'url' && isDiskFull(error)) return;
    throw unusableFolder(dataDir, error);
  }
}

/** So that no client sends the admin token to whatever takes the port next. */
export function removeUrlFile(dataDir: string, url: string): void {
  if (readDataFile(dataDir, 'url') === url) rmSync(join(dataDir, 'url'));
}

export function unusableFolder(dataDir: string, cause: unknown): UserError {
  const remedy = isDiskFull(cause) ? 'Free some space on its disk' : 'Run as its owner';
  return new UserError(
    `Cannot use the data folder ${dataDir} (${errorMessage(cause)}). ${remedy}, or choose another with --data-dir.`,
  );
}
