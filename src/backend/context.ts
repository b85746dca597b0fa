import type { Registry } from 'prom-client';
import type { Logger } from '../common/logger.js';
import type { BackendOptions } from './options.js';
import type { DiskReserve } from './store/reserve.js';
import type { Store } from './store/store.js';
import type { Troubles } from './troubles.js';

/** What every part of a running backend shares. */
export interface BackendContext {
  store: Store;
  options: BackendOptions;
  log: Logger;
  /** Served at /metrics. Names start with `server_doctor_`. */
  telemetry: Registry;
  troubles: Troubles;
  /** SQLite only. */
  reserve?: DiskReserve;
  /** Runs retention now. Called when a write fails on a full disk, before it is retried. */
  makeRoom(): Promise<void>;
  /** Counts a wrong token, and returns how long to delay the response so that guessing is slow. */
  refusalDelayMs(): number;
  now(): number;
  /** Tells this process from other replicas, as the holder of a lease. */
  replicaId: string;
  /** Where this very process listens, with no trailing slash. */
  localUrl(): string;
  /** The URL to put in links and guides, with no trailing slash: `--public-url`, else `localUrl()`. */
  publicUrl(): string;
}
