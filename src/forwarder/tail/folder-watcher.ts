import { join } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';
import { errorCode, errorMessage } from '../../common/errors.js';
import type { Logger } from '../../common/logger.js';

export interface WatchListener {
  onWrite(path: string): void;
  /** Something was created, renamed or deleted. */
  onNames(): void;
}

/** Only wakes the loop. What changed is for the loop to find out, so a missed event costs time and never data. */
export class FolderWatcher {
  readonly #watcher: FSWatcher;
  #folders = new Set<string>();
  #lastList: string[] | undefined;

  constructor({ onWrite, onNames }: WatchListener, log: Logger) {
    // Ignoring every entry leaves the folders' raw events, and spares chokidar a stat and a record for each file.
    this.#watcher = watch([], {
      depth: 0,
      atomic: false,
      ignoreInitial: true,
      ignored: (path) => !this.#folders.has(path),
    });
    this.#watcher.on('raw', (event, name, details) => {
      if (event === 'change' && name) onWrite(join((details as { watchedPath: string }).watchedPath, name));
      else onNames();
    });
    let hasWarned = false;
    this.#watcher.on('error', (error) => {
      if (hasWarned || !['ENOSPC', 'EMFILE'].includes(errorCode(error) ?? '')) return;
      hasWarned = true;
      log.warn(
        `Cannot watch for changes (${errorMessage(error)}), so new lines are found by polling. Raise fs.inotify limits`,
      );
    });
  }

  /** Returns whether that is a change. */
  watchOnly(folders: string[]): boolean {
    if (folders === this.#lastList) return false;
    this.#lastList = folders;
    const before = this.#folders;
    if (folders.length === before.size && folders.every((folder) => before.has(folder))) return false;
    this.#folders = new Set(folders);
    this.#watcher.unwatch([...before].filter((folder) => !this.#folders.has(folder)));
    this.#watcher.add(folders.filter((folder) => !before.has(folder)));
    return true;
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }
}
