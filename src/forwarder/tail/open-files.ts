import { closeSync, constants, fstatSync, openSync, readFileSync } from 'node:fs';
import { inodeOf } from './file-version.js';

/** Of files that are read to their end and no longer written to. */
const MAX_IDLE_FILES = 128;
const MAX_OPEN_FILES = 1024;
/** Node holds about 20 descriptors itself. The rest is for sockets, the ledger and the spool. */
const RESERVED_DESCRIPTORS = 48;
const MIN_OPEN_FILES = 4;

/** Throws ENOENT also when `path` now names another file. */
export function openFile(path: string, inode: string | undefined): number {
  // Without O_NONBLOCK, a FIFO put in the file's place would block the whole process.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  if (inodeOf(fstatSync(fd, { bigint: true })) === inode) return fd;
  closeSync(fd);
  throw Object.assign(new Error(`${path} was replaced`), { code: 'ENOENT' });
}

export interface FileHolder {
  /** What closing the file would risk, from 0 for nothing. Past the limit, the lowest are closed first. */
  readonly closingRisk: number;
  close(): void;
}

/** An open file can still be read after it is deleted, so as many stay open as `ulimit -n` allows. */
export class OpenFiles {
  readonly #byLastUse = new Set<FileHolder>();
  readonly #limit = Math.max(Math.min(descriptorLimit() - RESERVED_DESCRIPTORS, MAX_OPEN_FILES), MIN_OPEN_FILES);

  use(holder: FileHolder): void {
    this.#byLastUse.delete(holder);
    // An eighth at a time, so that thousands of files do not each cost a sort.
    if (this.#byLastUse.size >= this.#limit) {
      const ranked = [...this.#byLastUse].map((other) => ({ other, risk: other.closingRisk }));
      for (const { other } of ranked.sort((a, b) => a.risk - b.risk).slice(0, Math.ceil(this.#limit / 8)))
        other.close();
    }
    this.#byLastUse.add(holder);
  }

  forget(holder: FileHolder): void {
    this.#byLastUse.delete(holder);
  }

  closeIdle(): void {
    const idle = [...this.#byLastUse].filter(({ closingRisk }) => closingRisk === 0);
    for (const holder of idle.slice(0, -MAX_IDLE_FILES)) holder.close();
  }
}

/** Node raises its soft limit to the hard one at its start. Without /proc, macOS's default of 256 is assumed. */
function descriptorLimit(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'utf8'))?.[1] ?? MAX_OPEN_FILES);
  } catch {
    return 256;
  }
}
