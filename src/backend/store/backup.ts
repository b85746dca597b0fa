import { closeSync, existsSync, fsyncSync, openSync, renameSync, rmSync, statSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { errorMessage, UserError } from '../../common/errors.js';
import { existingSqliteFile } from './sqlite.js';

/** Writes the database as it is at one moment, while a backend goes on writing to it. Returns the backup's size. */
export function backUp(dataDir: string, file: string): number {
  const source = existingSqliteFile(dataDir);
  if (existsSync(file)) throw new UserError(`${file} already exists. Name a new file for the backup.`, 2);
  // Under another name until it is whole, so that an interrupted backup cannot pass for one.
  const partial = `${file}.${process.pid}.partial`;
  try {
    const descriptor = openSync(partial, 'wx', 0o600);
    const database = new DatabaseSync(source, { timeout: 5000 });
    try {
      database.prepare('vacuum into ?').run(partial);
      fsyncSync(descriptor);
    } finally {
      database.close();
      closeSync(descriptor);
    }
    renameSync(partial, file);
    return statSync(file).size;
  } catch (error) {
    rmSync(partial, { force: true });
    throw new UserError(`Cannot write the backup ${file} (${errorMessage(error)}).`);
  }
}
