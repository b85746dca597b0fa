import { Alarm } from '../alarm.js';
import type { ContainerInput } from '../containers/container-input.js';
import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import type { FileStatus } from '../state/status-report.js';
import { startFileInput } from '../tail/file-input.js';
import { Batcher } from './batcher.js';
import type { Input, InputContext, StreamStatus } from './input.js';

const STOP_WAITING_MS = 3000;

export interface Inputs {
  /** Resolves once every input has looked for its logs. */
  ready: Promise<unknown>;
  /** Present with a Docker socket. */
  docker?: ContainerInput;
  status(): (FileStatus | StreamStatus)[];
  stop(): Promise<void>;
}

/** Runs the one loop that polls every input, whenever one of them, a lane or a timer wakes it. */
export async function startInputs(forwarder: ForwarderContext, delivery: Delivery): Promise<Inputs> {
  const alarm = new Alarm();
  const wake = (time: number = 0): void => alarm.ringBy(time);
  const batcher = new Batcher(delivery.logs, forwarder.ledger, forwarder.config.batch.flushIntervalMs, wake);
  const context: InputContext = { ...forwarder, delivery, batcher, wake };
  const { dockerSocket, journals } = forwarder.config;
  // Imported only when the config asks for them, since the code alone holds memory.
  const docker = dockerSocket
    ? new (await import('../containers/container-input.js')).ContainerInput(context, dockerSocket)
    : undefined;
  const inputs: Input[] = docker ? [docker] : [];
  for (const source of journals)
    inputs.push(new (await import('../journal/journal-input.js')).JournalInput(context, source));
  inputs.push(startFileInput(context));
  if (inputs.length > 1) countSpoolDamage(context);
  let stopAt: number | undefined;

  const poll = async (): Promise<void> => {
    // Rotate which input is polled first, so that one input's backlog cannot fill every batch.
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
    ready: Promise.all([firstPoll, ...inputs.map(({ ready }) => ready)]),
    docker,
    status: () => inputs.flatMap((input) => input.status()),
    stop(): Promise<void> {
      stopAt = performance.now();
      for (const input of inputs) input.interrupt();
      wake();
      return running;
    },
  };
}

/** Files are read again after the spool is damaged. Containers and the journal are not. */
function countSpoolDamage({ delivery: { logSpool }, losses }: InputContext): void {
  const rewindFiles = logSpool.onDamage;
  logSpool.onDamage = (): void => {
    rewindFiles();
    losses.count(
      'spool-damaged',
      0,
      'Spooled events of containers or the journal may be lost. Check the disk under stateDir',
    );
  };
}

async function handOverTheRest({ batcher, delivery }: InputContext, alarm: Alarm, deadline: number): Promise<void> {
  batcher.dispatch(true);
  while (!batcher.isIdle && performance.now() < deadline) {
    await alarm.sleepUntil(deadline);
    batcher.dispatch(true);
  }
  // If anything is left: spool the batch that the lane holds, hand it the one being filled, and spool that too.
  delivery.logs.spoolNow();
  batcher.dispatch(true);
  delivery.logs.spoolNow();
}
