import { setFlagsFromString } from 'node:v8';

/** Call before the daemon's code is loaded, since loading it grows the heap too. */
export function tuneV8ForMemory(): void {
  // Optimising undici's HTTP parser, which is WebAssembly, takes 20 MB for replies of a few bytes.
  setFlagsFromString('--liftoff-only');
  // A backlog's short-lived garbage would otherwise grow the young generation by 20 MB.
  setFlagsFromString('--semi-space-growth-factor=1');
  // With one so small, waking other threads costs more than the collection.
  setFlagsFromString('--no-parallel-scavenge');
  // What requests leave in the old generation would otherwise pile up for 20 MB between collections.
  setFlagsFromString('--optimize-for-size');
  // Hot code is still optimised; baseline code for all the rest holds 1.3 MB.
  setFlagsFromString('--no-sparkplug');
}
