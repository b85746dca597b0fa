import type { Arrival } from '../store/ingest/arrival.js';

export interface IngestRequest extends Arrival {
  /** Parsed JSON, not yet validated. */
  body: unknown;
}
