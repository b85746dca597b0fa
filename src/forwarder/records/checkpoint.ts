import type { DateOrder } from '../../log-text/time-shapes.js';
import type { StdStream } from './container-lines.js';
import type { CutValue } from './cut-value.js';

/** Plain JSON with no log text. Store it as it is. */
export interface RecordState {
  /** Minutes east of UTC, learned from fresh lines. */
  zone?: number;
  /** Learned from a date that could be read in one way only. */
  dateOrder?: DateOrder;
  /** Decided by the first line. */
  content?: 'text' | 'utf-16';
  /** Where each channel resumes, if that is after the checkpoint's offset. */
  resumeAt?: Partial<Record<StdStream, number>>;
  /** Channels whose last record ended inside a private key block. */
  inKey?: StdStream[];
  cutValue?: CutValue;
}

/** Where a new pipeline can take over. It gives exactly the events that have not yet been written to a batch. */
export interface Checkpoint {
  offset: number;
  state: RecordState;
}

/** For a stream not read before. `previous`, of the same log's last generation, passes on what was learned there. */
export function startingAt(offset: number, previous?: Checkpoint): Checkpoint {
  const { zone, dateOrder } = previous?.state ?? {};
  return { offset, state: { zone, dateOrder } };
}
