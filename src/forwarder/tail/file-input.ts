import { setTimeout as sleep } from 'node:timers/promises';
import type { Input, InputContext } from '../inputs/input.js';
import { RECORD_QUIET_MS } from '../records/quiet-times.js';
import { FolderWatcher } from './folder-watcher.js';
import { Tailer } from './tailer.js';

/** Writes that come in a burst are read together. */
const WRITE_PAUSE_MS = 25;
const STOP_READING_MS = 1500;
const STOP_SLACK_MS = 200;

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
