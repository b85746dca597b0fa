import { type Dirent, existsSync, readdirSync, realpathSync } from 'node:fs';
import { errorCode, errorMessage } from '../../common/errors.js';
import { type FileVersion, MISSING, versionAt } from './file-version.js';

/** One look at the file system, which lists and resolves each folder once. */
export class Folders {
  /** The cause and the fix, by path. */
  readonly problems = new Map<string, string>();
  readonly versions = new Map<string, FileVersion>();
  readonly #listings = new Map<string, Map<string, Dirent> | undefined>();
  readonly #realPaths = new Map<string, string>();

  /** The real path of each folder that was listed. */
  get listed(): string[] {
    return [...this.#listings].filter(([, listing]) => listing).map(([folder]) => folder);
  }

  get hasUnreadable(): boolean {
    return [...this.#listings].some(([folder, listing]) => !listing && this.problems.has(folder));
  }

  /** Undefined if it is missing or unreadable. */
  list(folder: string): Map<string, Dirent> | undefined {
    const real = this.realPath(folder);
    if (!this.#listings.has(real)) this.#listings.set(real, this.#read(real));
    return this.#listings.get(real);
  }

  /** A path that does not resolve is returned as it is. */
  realPath(path: string): string {
    let real = this.#realPaths.get(path);
    if (real === undefined) {
      try {
        // Deleted job folders are asked for in every scan, and an exception costs more than a second call.
        real = existsSync(path) ? realpathSync.native(path) : path;
      } catch {
        real = path;
      }
      this.#realPaths.set(path, real).set(real, real);
    }
    return real;
  }

  #read(folder: string): Map<string, Dirent> | undefined {
    const { version } = versionAt(folder);
    this.versions.set(folder, version);
    if (version === MISSING) return undefined;
    try {
      return new Map(readdirSync(folder, { withFileTypes: true }).map((entry) => [entry.name, entry]));
    } catch (error) {
      if (!isMissing(error)) this.problems.set(folder, describeReadError(error, 'folder'));
      return undefined;
    }
  }
}

export function isMissing(error: unknown): boolean {
  return errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR';
}

export function describeReadError(error: unknown, what: 'file' | 'folder' = 'file'): string {
  const code = errorCode(error);
  if (code === 'EACCES' || code === 'EPERM') {
    return `permission denied (${code}); let uid ${process.getuid?.()} read this ${what}, for instance through its group`;
  }
  if (code === 'EMFILE' || code === 'ENFILE') return `too many open files (${code}); raise ulimit -n`;
  if (code === 'ELOOP') return 'the symbolic link is a loop (ELOOP); point it at a file';
  return `cannot read this ${what} (${code ?? errorMessage(error)})`;
}
