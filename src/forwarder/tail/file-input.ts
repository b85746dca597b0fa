import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type FSWatcher, watch } from 'chokidar';
import { errorCode, errorMessage } from '../../common/errors.js';
import type { Logger } from '../../common/logger.js';
import type { Input, InputContext } from '../inputs/input.js';
import { RECORD_QUIET_MS } from '../records/quiet-times.js';
import { Tailer } from './tailer.js';

/** Writes that come in a burst are read together. */
const WRITE_PAUSE_MS = 25;
const STOP_READING_MS = 1500;
const STOP_SLACK_MS = 200;
/** chokidar keeps each path that is unwatched and tests new ones against them all, so it is replaced now and then. */
const MIN_UNWATCHED_BEFORE_RENEWAL = 32;

/** Follows the `path` entries of the config. The watcher only wakes the loop; the tailer does the rest. */
export function startFileInput(context: InputContext): Input {
  const { delivery, batcher, wake, log } = context;
  const tailer = new Tailer(context, delivery, batcher, wake);
  let polledAt = 0;
  let stopAt = 0;
  let cutOff: NodeJS.Timeout | undefined;
  const watcher = new FolderWatcher(
    {
      onWrite: (path) => tailer.noteWrite(path) && wake(polledAt + WRITE_PAUSE_MS),
      onNames: () => {
        tailer.requestScan();
        wake(tailer.dueAt);
      },
    },
    log,
  );

  return {
    get dueAt(): number {
      return tailer.dueAt;
    },
    async poll(): Promise<void> {
      await tailer.poll();
      polledAt = performance.now();
      // What is written before a new watch begins gives no event.
      if (watcher.watchOnly(tailer.folders)) tailer.requestScan('unhurried');
    },
    status: () => tailer.files(),
    interrupt(): void {
      stopAt = performance.now();
      cutOff = setTimeout(() => tailer.abort(), STOP_READING_MS);
    },
    async stop(): Promise<void> {
      await readToTheEnd(tailer, stopAt);
      clearTimeout(cutOff);
      tailer.flushDeletedFiles();
      await watcher.close();
      tailer.close();
    },
  };
}

/** A record gets its quiet time even now, so that a reload never splits a trace. What stays unread is in its file. */
async function readToTheEnd(tailer: Tailer, stopAt: number): Promise<void> {
  tailer.requestScan('now');
  while (true) {
    await tailer.poll();
    const endAt = stopAt + (tailer.hasUnread ? STOP_READING_MS : RECORD_QUIET_MS + STOP_SLACK_MS);
    if (performance.now() >= endAt || tailer.readDueAt > endAt) return;
    await sleep(Math.max(Math.min(tailer.dueAt - performance.now(), WRITE_PAUSE_MS), 0));
  }
}

interface WatchListener {
  onWrite(path: string): void;
  /** Something was created, renamed or deleted. */
  onNames(): void;
}

/** Only wakes the loop. What changed is for the loop to find out, so a missed event costs time and never data. */
class FolderWatcher {
  readonly #listener: WatchListener;
  readonly #log: Logger;
  #watcher: FSWatcher;
  #folders = new Set<string>();
  #lastList: string[] | undefined;
  #unwatched = 0;
  #hasWarned = false;

  constructor(listener: WatchListener, log: Logger) {
    this.#listener = listener;
    this.#log = log;
    this.#watcher = this.#open();
  }

  /** Returns whether that is a change. */
  watchOnly(folders: string[]): boolean {
    if (folders === this.#lastList) return false;
    this.#lastList = folders;
    const before = this.#folders;
    if (folders.length === before.size && folders.every((folder) => before.has(folder))) return false;
    this.#folders = new Set(folders);
    const gone = [...before].filter((folder) => !this.#folders.has(folder));
    this.#unwatched += gone.length;
    if (this.#unwatched > Math.max(folders.length, MIN_UNWATCHED_BEFORE_RENEWAL)) {
      void this.#watcher.close();
      this.#watcher = this.#open().add(folders);
      this.#unwatched = 0;
    } else this.#watcher.unwatch(gone).add(folders.filter((folder) => !before.has(folder)));
    return true;
  }

  close(): Promise<void> {
    return this.#watcher.close();
  }

  #open(): FSWatcher {
    // Ignoring every entry leaves the folders' raw events, and spares chokidar a stat and a record for each file.
    return watch([], { depth: 0, atomic: false, ignoreInitial: true, ignored: (path) => !this.#folders.has(path) })
      .on('raw', (event, name, details) => {
        if (event === 'change' && name)
          this.#listener.onWrite(join((details as { watchedPath: string }).watchedPath, name));
        else this.#listener.onNames();
      })
      .on('error', (error) => {
        if (this.#hasWarned || !['ENOSPC', 'EMFILE'].includes(errorCode(error) ?? '')) return;
        this.#hasWarned = true;
        this.#log.warn(
          `Cannot watch for changes (${errorMessage(error)}), so new lines are found by polling. Raise fs.inotify limits`,
        );
      });
  }
}
