import { Alarm } from '../alarm.js';
import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import { RECORD_QUIET_MS } from '../records/quiet-times.js';
import { FolderWatcher } from './folder-watcher.js';
import { Tailer } from './tailer.js';

/** Writes that come in a burst are read together. */
const WRITE_PAUSE_MS = 25;
const STOP_READING_MS = 1500;
const STOP_SLACK_MS = 200;
const STOP_WAITING_MS = 3000;

export interface Tailing {
  tailer: Tailer;
  /** Resolves once the files have been looked at. */
  firstPoll: Promise<void>;
  stop(): Promise<void>;
}

/** Runs the one loop that polls, whenever the watcher, a lane or a timer wakes it. */
export function startTailing(context: ForwarderContext, delivery: Delivery): Tailing {
  const alarm = new Alarm();
  const tailer = new Tailer(context, delivery, () => alarm.ringBy(0));
  let polledAt = 0;
  const watcher = new FolderWatcher(
    {
      onWrite: (path) => tailer.noteWrite(path) && alarm.ringBy(polledAt + WRITE_PAUSE_MS),
      onNames: () => {
        tailer.requestScan();
        alarm.ringBy(tailer.dueAt);
      },
    },
    context.log,
  );

  let stopAt: number | undefined;

  const firstPoll = tailer.poll();
  const run = async (): Promise<void> => {
    await firstPoll;
    while (stopAt === undefined) {
      polledAt = performance.now();
      // What is written before a new watch begins gives no event.
      if (watcher.watchOnly(tailer.folders)) tailer.requestScan('unhurried');
      await alarm.sleepUntil(tailer.dueAt);
      await tailer.poll();
    }
    await readToTheEnd(tailer, alarm, stopAt);
    await handOverTheRest(tailer, delivery, alarm, stopAt);
  };
  const running = run();

  return {
    tailer,
    firstPoll,
    async stop(): Promise<void> {
      stopAt = performance.now();
      alarm.ringBy(0);
      const cutOff = setTimeout(() => tailer.abort(), STOP_READING_MS);
      await running;
      clearTimeout(cutOff);
      await watcher.close();
      tailer.close();
    },
  };
}

/** A record gets its quiet time even now, so that a reload never splits a trace. What stays unread is in its file. */
async function readToTheEnd(tailer: Tailer, alarm: Alarm, stopAt: number): Promise<void> {
  tailer.requestScan('now');
  while (true) {
    await tailer.poll();
    const endAt = stopAt + (tailer.hasUnread ? STOP_READING_MS : RECORD_QUIET_MS + STOP_SLACK_MS);
    if (performance.now() >= endAt || tailer.readDueAt > endAt) return;
    await alarm.sleepUntil(Math.min(tailer.dueAt, endAt));
  }
}

async function handOverTheRest(tailer: Tailer, delivery: Delivery, alarm: Alarm, stopAt: number): Promise<void> {
  const { batcher } = tailer;
  tailer.flushDeletedFiles();
  batcher.dispatch(true);
  while (!batcher.isIdle && performance.now() < stopAt + STOP_WAITING_MS) {
    await alarm.sleepUntil(stopAt + STOP_WAITING_MS);
    batcher.dispatch(true);
  }
  // The batch that the lane has, and then the one behind it.
  delivery.logs.spoolNow();
  batcher.dispatch(true);
  delivery.logs.spoolNow();
}
