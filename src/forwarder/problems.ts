import type { Logger } from '../common/logger.js';
import type { Problem } from '../protocol/wire.js';

/** What is wrong right now, for the heartbeat and `status`. Only a change of state reaches the log. */
export class Problems {
  readonly #log: Logger;
  readonly #open = new Map<string, Problem>();

  constructor(log: Logger) {
    this.#log = log;
  }

  raise(kind: Problem['kind'], source: string, message: string): void {
    const key = `${kind} ${source}`;
    if (this.#open.get(key)?.message === message) return;
    this.#open.set(key, { kind, source, message });
    this.#log.warn(`${source}: ${message}`);
  }

  clear(kind: Problem['kind'], source: string): void {
    if (this.#open.delete(`${kind} ${source}`)) this.#log.info(`${source}: working again`);
  }

  list(): Problem[] {
    return [...this.#open.values()];
  }
}
