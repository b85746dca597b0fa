import { Alarm } from '../alarm.js';
import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import type { FileStatus } from '../state/status-report.js';
import { Batcher } from '../tail/batcher.js';
import { startFileInput } from '../tail/file-input.js';
import type { Input, InputContext } from './input.js';

const STOP_WAITING_MS = 3000;

export interface Inputs {
  /** Resolves once every input has been polled. */
  firstPoll: Promise<void>;
  status(): FileStatus[];
  stop(): Promise<void>;
}

/** Runs the one loop that polls every input, whenever one of them, a lane or a timer wakes it. */
export function startInputs(forwarder: ForwarderContext, delivery: Delivery): Inputs {
  const alarm = new Alarm();
  const wake = (time: number = 0): void => alarm.ringBy(time);
  const batcher = new Batcher(delivery.logs, forwarder.ledger, forwarder.config.batch.flushIntervalMs, wake);
  const context: InputContext = { ...forwarder, delivery, batcher, wake };
  const inputs: Input[] = [startFileInput(context)];
  let stopAt: number | undefined;

  const poll = async (): Promise<void> => {
    // The first place goes round, so that one input's backlog cannot fill every batch.
    if (batcher.hasRoom) inputs.push(inputs.shift() as Input);
    for (const input of inputs) await input.poll();
    batcher.dispatch();
  };
  const firstPoll = poll();
  const run = async (): Promise<void> => {
    await firstPoll;
    while (stopAt === undefined) {
      await alarm.sleepUntil(Math.min(batcher.dueAt, ...inputs.map(({ dueAt }) => dueAt)));
      await poll();
    }
    await Promise.all(inputs.map((input) => input.stop()));
    await handOverTheRest(context, alarm, stopAt + STOP_WAITING_MS);
  };
  const running = run();

  return {
    firstPoll,
    status: () => inputs.flatMap((input) => input.status()),
    stop(): Promise<void> {
      stopAt = performance.now();
      for (const input of inputs) input.interrupt();
      wake();
      return running;
    },
  };
}

async function handOverTheRest({ batcher, delivery }: InputContext, alarm: Alarm, deadline: number): Promise<void> {
  batcher.dispatch(true);
  while (!batcher.isIdle && performance.now() < deadline) {
    await alarm.sleepUntil(deadline);
    batcher.dispatch(true);
  }
  // The batch that the lane has, and then the one behind it.
  delivery.logs.spoolNow();
  batcher.dispatch(true);
  delivery.logs.spoolNow();
}
