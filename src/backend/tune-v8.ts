import { setFlagsFromString } from 'node:v8';

/** For a process of its own. Measured on ingest at full rate. */
export function tuneV8ForIngest(): void {
  // V8 sees a batch's events survive while it is stored, and would put later ones straight in the old heap: 90 MB.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // By default, the old heap may grow to four times what is live before it is collected: 90 MB on a backlog, for no less CPU.
  setFlagsFromString('--heap-growing-percent=50');
  // Helper threads cost 5% more CPU, to shorten pauses of a few milliseconds.
  setFlagsFromString('--no-parallel-scavenge');
}
