import type { LogEvent } from '../../protocol/wire.js';

/** The body of one request to the logs route. Any number of pipelines may write to it; reuse it through `clear()`. */
export class EventBatch {
  #events: string[] = [];
  #bytes = 1;

  get count(): number {
    return this.#events.length;
  }

  /** The size of `body()`. */
  get byteLength(): number {
    return Math.max(this.#bytes, 2);
  }

  add(event: LogEvent): void {
    const json = JSON.stringify(event);
    this.#events.push(json);
    this.#bytes += Buffer.byteLength(json) + 1;
  }

  /** A JSON array of events. It is a view of the batch's own memory, valid until the next write or `clear()`. */
  body(): Buffer {
    return Buffer.from(`[${this.#events.join(',')}]`);
  }

  clear(): void {
    this.#events = [];
    this.#bytes = 1;
  }
}
