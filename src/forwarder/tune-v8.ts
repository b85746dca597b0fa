import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const MIB = 1024 * 1024;
/** Both of its halves together. */
const MAX_YOUNG_BYTES = 8 * MIB;
/** Twice what the daemon holds at rest. */
const LARGE_OLD_BYTES = 16 * MIB;

/** Call before the daemon's code is loaded. Each figure is what leaving out that line alone costs, on Node 20. */
export function tuneV8ForMemory(): void {
  // 30 MB at a backlog's peak behind a proxy: optimising undici's HTTP parser, which is WebAssembly.
  setFlagsFromString('--liftoff-only');
  // 3 MB behind a proxy: undici reads this global if it exists, which loads the copy of undici that is built into Node.
  Reflect.deleteProperty(globalThis, 'Headers');
  // 24 MB with 1,000 files: the first scan grows the young generation, in one step that `limitHeap` cannot interrupt.
  setFlagsFromString('--semi-space-growth-factor=1');
}

/** Call once the daemon has started. V8 takes heap limits only on its command line, so these follow each collection. */
export function watchHeap(): void {
  new PerformanceObserver(limitHeap).observe({ type: 'gc' });
}

function limitHeap(): void {
  const spaces = getHeapSpaceStatistics();
  const sizeOf = (name: string): number => spaces.find(({ space_name }) => space_name === name)?.space_size ?? 0;
  // 24 MB at a backlog's peak. A young generation that may not grow at all costs 8% of the CPU.
  setFlagsFromString(`--semi-space-growth-factor=${sizeOf('new_space') < MAX_YOUNG_BYTES ? 2 : 1}`);
  // 35 MB with 1,000 files, whose garbage piles up between collections. Set from the start, it costs 4% of the CPU.
  if (sizeOf('old_space') > LARGE_OLD_BYTES) setFlagsFromString('--optimize-for-size');
}
