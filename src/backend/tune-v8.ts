import { setFlagsFromString } from 'node:v8';

/** For a process of its own. Measured on ingest at full rate. */
export function tuneV8ForIngest(): void {
  // V8 sees a batch's events survive while it is stored, and would put later ones straight in the old heap: 90 MB.
  setFlagsFromString('--no-allocation-site-pretenuring');
  // Helper threads cost 5% more CPU, to shorten pauses of a few milliseconds.
  setFlagsFromString('--no-parallel-scavenge');
}
