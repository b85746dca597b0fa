import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { inodeOf } from './stamp.js';

/** Leaves room for sockets and the spool under `ulimit -n 256`. */
const MAX_OPEN_FILES = 128;

/** Throws ENOENT also when `path` now names another file. */
export function openFile(path: string, inode: string | undefined): number {
  // Without O_NONBLOCK, a FIFO put in the file's place would block the whole process.
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  if (inodeOf(fstatSync(fd, { bigint: true })) === inode) return fd;
  closeSync(fd);
  throw Object.assign(new Error(`${path} was replaced`), { code: 'ENOENT' });
}

export interface FileHolder {
  /** Whether it could not simply open its file again. */
  readonly needsDescriptor: boolean;
  close(): void;
}

/** An open file can still be read after it is deleted, so the most recently used ones stay open. */
export class OpenFiles {
  readonly #byLastUse = new Set<FileHolder>();

  use(holder: FileHolder): void {
    this.#byLastUse.delete(holder);
    this.#byLastUse.add(holder);
    for (const other of this.#byLastUse) {
      if (this.#byLastUse.size <= MAX_OPEN_FILES) break;
      if (other !== holder && !other.needsDescriptor) other.close();
    }
  }

  forget(holder: FileHolder): void {
    this.#byLastUse.delete(holder);
  }
}
