import { setFlagsFromString } from 'node:v8';

/**
 * Call before the daemon's code is loaded, since loading it grows the heap too.
 * Each figure is the memory that leaving out that line alone adds, on Node 20.
 */
export function tuneV8ForMemory(): void {
  // 30 MB at a backlog's peak behind a proxy: optimising undici's HTTP parser, which is WebAssembly, for replies of a few bytes.
  setFlagsFromString('--liftoff-only');
  // 12 MB at a backlog's peak: its short-lived garbage grows the young generation.
  setFlagsFromString('--semi-space-growth-factor=1');
  // 20 MB on a backlog of 1 GB: what requests leave in the old generation piles up between collections.
  setFlagsFromString('--optimize-for-size');
  // 2 to 3 MB at 5 lines a second: baseline code for every warm function. Hot code is still optimised.
  setFlagsFromString('--no-sparkplug');
  // 3 MB behind a proxy: undici reads this global if it exists, which loads the copy of undici that is built into Node.
  Reflect.deleteProperty(globalThis, 'Headers');
}
