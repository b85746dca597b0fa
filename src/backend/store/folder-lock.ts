import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorMessage, UserError } from '../../common/errors.js';
import { createDataFolder, readDataFile, unusableFolder } from '../data-folder.js';
import { openSqlite } from './sqlite.js';

/**
 * Keeps a second backend off a SQLite data folder, where it would replace the first one's admin token and URL.
 * It is SQLite's own file lock, which the system releases when the process dies. Returns the function that releases it.
 */
export function lockDataFolder(dataDir: string, remedy: string): () => void {
  createDataFolder(dataDir);
  const file = join(dataDir, 'lock');
  try {
    writeFileSync(file, '', { flag: 'a', mode: 0o600 });
    const lock = openSqlite(file, 0);
    lock.exec('pragma journal_mode = memory; begin exclusive');
    return () => lock.close();
  } catch (error) {
    if (error instanceof UserError) throw error;
    if (!errorMessage(error).includes('locked')) throw unusableFolder(dataDir, error);
    throw new UserError(
      `The data folder ${dataDir} is already in use by the backend at ${readDataFile(dataDir, 'url') ?? 'another port'}. ${remedy}`,
    );
  }
}
