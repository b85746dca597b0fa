import type { Loss, Problem } from '../../protocol/wire.js';

export interface FileStatus {
  path: string;
  /** How far it has been read. In a gzipped file this and `size` count the bytes within. */
  position: number;
  size: number;
  /** Bytes that the backend has not acknowledged: unread, on their way or in the spool. */
  lagBytes: number;
}

/** What a running daemon answers on its socket. Times are epoch milliseconds. */
export interface StatusReport {
  pid: number;
  version: string;
  server: string;
  backendUrl: string;
  startedAt: number;
  /** Why, if data has been waiting too long. */
  stuck: string | null;
  lastDeliveryAt: number | null;
  files: FileStatus[];
  spoolBytes: number;
  spoolMaxBytes: number;
  losses: Loss[];
  problems: Problem[];
  /** The file of events that the backend refused, once there is one. */
  refusedFile: string | null;
}
