import type { ForwarderContext } from '../context.js';
import type { Delivery } from '../delivery/delivery.js';
import type { FileStatus } from '../state/status-report.js';
import type { Batcher } from './batcher.js';

/** A running container, or a journal. Neither has a size to measure lag against. */
export interface StreamStatus {
  source: string;
  /** The container's name, or the journal's folder. */
  origin: string;
  /** Null if it has had none since the forwarder's start. */
  lastEntryAt: number | null;
}

/** Somewhere that logs come from. It reads only within `poll`, so a full batch holds back every input alike. */
export interface Input {
  /** Resolves once it has found its logs, or what keeps it from them. Without it, the first poll does so. */
  readonly ready?: Promise<void>;
  /** When `poll` next has work, by `performance.now()`. */
  readonly dueAt: number;
  /** Writes events to the batch while it has room. Each reader there names the position to commit with them. */
  poll(): Promise<void>;
  status(): (FileStatus | StreamStatus)[];
  /** Called at a stop, perhaps during a poll. */
  interrupt(): void;
  /** Called after the last poll. Writes to the batch what the next start could not read, and releases everything. */
  stop(): Promise<void>;
}

export interface InputContext extends ForwarderContext {
  delivery: Delivery;
  batcher: Batcher;
  /** Asks for a poll by `time`; by default at once. */
  wake(time?: number): void;
}
