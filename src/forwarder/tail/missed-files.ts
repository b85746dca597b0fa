import { existsSync } from 'node:fs';
import type { ForwarderContext } from '../context.js';
import { matchesSource } from './glob.js';
import type { Stream } from './stream.js';

/** Counts files that were known to have been written to, and were gone before they could be opened. */
export class MissedFiles {
  readonly #context: ForwarderContext;
  readonly #written = new Set<string>();
  /** By the last scan. The watcher's events for these files may still be on their way. */
  #counted = new Set<string>();
  /** From a file that the last scan found, to the missing one that it took for its former name. */
  #formerNames = new Map<string, string>();

  constructor(context: ForwarderContext) {
    this.#context = context;
  }

  noteWrite(path: string, isOpen = false): void {
    if (!isOpen && !this.#counted.has(path)) this.#written.add(path);
    // It was written under its own name after all, and the event was only late.
    const formerName = this.#formerNames.get(path);
    if (formerName && this.#formerNames.delete(path)) this.#countLoss(formerName);
  }

  /** After each scan. `added` are the streams that it began. */
  count(streams: Stream[], added: Stream[]): void {
    this.#counted = new Set();
    this.#formerNames = new Map();
    if (this.#written.size === 0) return;
    const { config } = this.#context;
    // A new file that nobody was seen to write got there by a rename, so one of the missing names is no loss.
    const renamed = added.filter(({ entry }) => entry.fingerprint.length > 0 && !this.#written.has(entry.path));
    for (const { entry } of streams) {
      this.#written.delete(entry.path);
      this.#written.delete(entry.log);
    }
    for (const path of this.#written) {
      const isWanted = !/\.(?:gz|tmp)$/.test(path) && config.logs.some((source) => matchesSource(source, path));
      if (isWanted && existsSync(path)) continue;
      this.#written.delete(path);
      if (!isWanted) continue;
      const successor = renamed.pop();
      if (successor) this.#formerNames.set(successor.entry.path, path);
      else this.#countLoss(path);
    }
  }

  #countLoss(path: string): void {
    this.#counted.add(path);
    const warning = `${path} was written and deleted before it could be read. Keep such files longer`;
    this.#context.losses.count('file-gone', 0, warning);
  }
}
