import { resolve } from 'node:path';
import { backUp } from '../backend/store/backup.js';
import { copyToPostgres } from '../backend/store/copy.js';
import { lockDataFolder } from '../backend/store/folder-lock.js';
import { repairDatabase } from '../backend/store/repair.js';
import { existingSqliteFile } from '../backend/store/sqlite.js';
import { errorMessage, UserError } from '../common/errors.js';
import { formatBytes, formatCount, plural } from '../common/format.js';
import { type ClientOptions, dataDirOf } from './backend-connection.js';
import { type BackendFlags, readBackendFlags } from './backend-flags.js';
import { printLine } from './output.js';

const BAR_WIDTH = 30;

export function backupCommand(file: string, options: ClientOptions): void {
  if (process.env.SERVER_DOCTOR_DATABASE_URL && !options.dataDir) {
    throw new UserError('SERVER_DOCTOR_DATABASE_URL is set, so the data is in PostgreSQL. Back it up with pg_dump.', 2);
  }
  const size = backUp(dataDirOf(options), resolve(file));
  printLine(`Wrote ${file} (${formatBytes(size)}). To restore it, put it in an empty data folder as server-doctor.db.`);
}

export async function repairCommand(options: ClientOptions): Promise<void> {
  const dataDir = dataDirOf(options);
  existingSqliteFile(dataDir);
  const unlock = lockDataFolder(dataDir, 'Stop it first: forwarders keep their data meanwhile.');
  const { rows, damaged, original } = await repairDatabase(dataDir).finally(unlock);
  const lost =
    damaged.size > 0 ? `What lay on damaged pages is gone from: ${[...damaged].join(', ')}.` : 'None was lost.';
  printLine(`Rebuilt the database with ${plural(rows, 'row')}. ${lost}`);
  printLine(`Start the backend, and delete ${original} once all is well.`);
}

export async function copyCommand(flags: BackendFlags & ClientOptions): Promise<void> {
  const { databaseUrl } = readBackendFlags(flags);
  if (!databaseUrl)
    throw new UserError('Name the PostgreSQL database with --database-url or SERVER_DOCTOR_DATABASE_URL.', 2);
  const rows = await copyToPostgres({ dataDir: dataDirOf(flags), databaseUrl }, createProgressBar()).catch((error) => {
    if (error instanceof UserError) throw error;
    throw new UserError(`\nThe copy stopped (${errorMessage(error)}). Run the same command again to go on.`);
  });
  console.log(
    `PostgreSQL has all ${plural(rows, 'row')}. Start the backend with --database-url: every token still works.`,
  );
}

/** Redrawn in place on a terminal; elsewhere a line for each tenth. */
function createProgressBar(): (copied: number, total: number) => void {
  const { isTTY } = process.stderr;
  let shownTenth = -1;
  return (copied, total) => {
    const share = copied / total;
    if (!isTTY && Math.floor(share * 10) === shownTenth) return;
    shownTenth = Math.floor(share * 10);
    const bar = '#'.repeat(Math.floor(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '-');
    const line = `[${bar}] ${Math.floor(share * 100)}%  ${formatCount(copied)} of ${formatCount(total)} rows`;
    process.stderr.write(isTTY ? `\r${line}${share === 1 ? '\n' : ''}` : `${line}\n`);
  };
}
