import { setFlagsFromString } from 'node:v8';

/** Call before the first request. Neither flag costs measurable CPU. */
export function tuneV8ForMemory(): void {
  // Optimising undici's HTTP parser, which is WebAssembly, takes 20 MB for replies of a few bytes.
  setFlagsFromString('--liftoff-only');
  // A backlog's short-lived garbage would otherwise grow the young generation by 20 MB.
  setFlagsFromString('--semi-space-growth-factor=1');
}
