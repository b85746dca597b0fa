// What the log routes answer. The browser imports this file too.
import type { Level } from '../../protocol/wire.js';

export interface LogEntry {
  /** Unique within its server, and rising in order of arrival. */
  id: number;
  /** Only in a search of all servers. */
  serverName?: string;
  ts: number;
  at: number;
  receivedAt: number;
  level: Level;
  message: string;
  source?: string;
  group?: string;
}

export interface LogAnswer {
  events: LogEntry[];
  nextCursor?: string;
  total: number;
  estimated?: true;
  spread?: {
    firstAt?: number;
    stepMs: number;
    buckets: { at: number; count: number }[];
    sources: { serverName?: string; source?: string; count: number }[];
  };
  searchedBackTo?: number;
  hasNewer?: boolean;
  damaged?: true;
  silent: { serverName: string; lastContactAt: number | null }[];
  /** The range in epoch milliseconds. One that is open ends at the time of the answer. */
  since: number;
  until: number;
  tail: number | string;
}
