import { setFlagsFromString } from 'node:v8';

/** Call before the daemon's code is loaded, since loading it grows the heap too. */
export function tuneV8ForMemory(): void {
  // Optimising undici's HTTP parser, which is WebAssembly, takes 20 MB for replies of a few bytes.
  setFlagsFromString('--liftoff-only');
  // A backlog's short-lived garbage would otherwise grow the young generation by 20 MB.
  setFlagsFromString('--semi-space-growth-factor=1');
}
