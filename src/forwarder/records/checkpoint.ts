/** Plain JSON with no log text. Store it as it is. */
export interface RecordState {
  /** Minutes east of UTC, learned from fresh lines. */
  zone?: number;
}

/** Where a new pipeline can take over: every event before it has been written to a batch, and none after it. */
export interface Checkpoint {
  offset: number;
  state: RecordState;
}

/** For a stream not read before. `previous`, of the same log's last generation, passes on what was learned there. */
export function startingAt(offset: number, previous?: Checkpoint): Checkpoint {
  const zone = previous?.state.zone;
  return { offset, state: zone === undefined ? {} : { zone } };
}
