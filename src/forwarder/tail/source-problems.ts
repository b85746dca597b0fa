import type { Problems } from '../problems.js';

/** In the middle of a rotation a log is missing, or not yet readable, for a moment. */
const CONFIRM_MS = 1000;

/** Passes on the problems that scans find, once they last. */
export class SourceProblems {
  readonly #problems: Problems;
  #firstSeenAt = new Map<string, number>();

  constructor(problems: Problems) {
    this.#problems = problems;
  }

  /** `found` is all that is wrong now. Returns whether some of it has yet to be confirmed by a later scan. */
  update(found: Map<string, string>, atOnce: boolean): boolean {
    const now = performance.now();
    const before = this.#firstSeenAt;
    this.#firstSeenAt = new Map();
    let isPending = false;
    for (const path of before.keys()) if (!found.has(path)) this.#problems.clear('logs', path);
    for (const [path, message] of found) {
      const seenAt = before.get(path) ?? (atOnce ? Number.NEGATIVE_INFINITY : now);
      this.#firstSeenAt.set(path, seenAt);
      if (now >= seenAt + CONFIRM_MS) this.#problems.raise('logs', path, message);
      else isPending = true;
    }
    return isPending;
  }
}
