import { existsSync } from 'node:fs';
import type { ForwarderContext } from '../context.js';
import { matchesSource } from './glob.js';
import type { Stream } from './stream.js';

/** Counts files that were known to have been written to, and were gone before they could be opened. */
export class MissedFiles {
  readonly #context: ForwarderContext;
  readonly #written = new Set<string>();

  constructor(context: ForwarderContext) {
    this.#context = context;
  }

  noteWrite(path: string): void {
    this.#written.add(path);
  }

  /** After each scan. `added` are the streams that it began. */
  count(streams: Stream[], added: Stream[]): void {
    if (this.#written.size === 0) return;
    const { config, losses } = this.#context;
    // A new file that nobody was seen to write got there by a rename, so one of the missing names is no loss.
    let renamed = added.filter(({ entry }) => entry.fingerprint.length > 0 && !this.#written.has(entry.path)).length;
    for (const { entry } of streams) {
      this.#written.delete(entry.path);
      this.#written.delete(entry.log);
    }
    for (const path of this.#written) {
      const isWanted = !/\.(?:gz|tmp)$/.test(path) && config.logs.some((source) => matchesSource(source, path));
      if (isWanted && existsSync(path)) continue;
      this.#written.delete(path);
      if (!isWanted || renamed-- > 0) continue;
      losses.count('file-gone', 0, `${path} was written and deleted before it could be read. Keep such files longer`);
    }
  }
}
