import type { Arrival } from '../store/ingest/arrival.js';

export interface IngestRequest extends Arrival {
  /** From the server's latest heartbeat. */
  clockSkewMs: number;
  /** Parsed JSON, not yet validated. */
  body: unknown;
}
