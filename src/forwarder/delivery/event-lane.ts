import type { IngestRoute } from '../../protocol/wire.js';
import type { Link } from './link.js';
import type { RefusedFile } from './refused-file.js';
import type { SpoolQueue } from './spool-queue.js';
import { waitAtMost } from './wait-at-most.js';

/** For when the spool cannot take them: close to three hours of samples at the default interval. */
const MAX_IN_MEMORY = 1000;

export interface QueuedEvent {
  body: Buffer;
  /** Set once it is in the spool. */
  frameId?: string;
  /** How many requests the route had accepted when this was first refused. */
  refusedAt?: number;
}

export interface EventLaneOptions {
  name: string;
  route: IngestRoute;
  /** How many of the newest events describe the present, and so go ahead of the spool. */
  current: number;
  spool: SpoolQueue;
  link: Link;
  refused: RefusedFile;
}

/** Delivers events that travel one to a request: metrics, health, and log events that were refused once. */
export class EventLane {
  readonly #options: EventLaneOptions;
  /** Oldest first. */
  #memory: QueuedEvent[] = [];
  readonly #refusedFrames = new Map<string, number>();
  #failing = false;
  #running: Promise<void> | undefined;
  #attempt: Promise<void> | undefined;
  #sending: QueuedEvent | undefined;

  constructor(options: EventLaneOptions) {
    this.#options = options;
  }

  get isFull(): boolean {
    return this.#memory.length >= MAX_IN_MEMORY;
  }

  add(event: QueuedEvent): void {
    this.#memory.push(event);
    if (this.#failing || event.refusedAt !== undefined || this.#memory.length > this.#options.current) this.#spill();
    this.start();
  }

  dropOldest(): QueuedEvent | undefined {
    return this.#memory.shift();
  }

  start(): void {
    if (!this.#running && this.#hasWork()) this.#running = this.#run();
  }

  /** Tries the current events now, without waiting for the next retry. */
  async sendCurrent(): Promise<void> {
    const { link, route, current } = this.#options;
    try {
      for (let sent = 0; sent < current && this.#memory.length > 0 && link.pauseMs(route) === 0; sent++) {
        await this.#attemptOnce();
      }
    } catch {
      // The lane's own retries go on.
    }
  }

  async finish(withinMs: number): Promise<void> {
    if (!this.#failing) await waitAtMost(withinMs, this.#running);
  }

  /** Once the link is closed: spools what is left, and returns what the spool would not take. */
  async close(): Promise<QueuedEvent[]> {
    await this.#running;
    this.#spill();
    return this.#memory.filter(({ frameId }) => !frameId);
  }

  #hasWork(): boolean {
    return this.#memory.length > 0 || !this.#options.spool.isEmpty;
  }

  async #run(): Promise<void> {
    const { link, name, route } = this.#options;
    while (await link.retry(name, route, () => this.#attemptOnce())) {
      if (!this.#hasWork()) break;
    }
    this.#running = undefined;
  }

  #attemptOnce(): Promise<void> {
    this.#attempt ??= this.#sendNext().finally(() => {
      this.#attempt = undefined;
      this.#sending = undefined;
    });
    return this.#attempt;
  }

  async #sendNext(): Promise<void> {
    const { link, route, spool, refused } = this.#options;
    const event = this.#memory.at(-1) ?? this.#oldestSpooled();
    if (!event) return;
    this.#sending = event;
    try {
      const refusal = await link.send(route, event.body);
      if (refusal) {
        event.refusedAt ??= link.accepted(route);
        if (event.refusedAt === link.accepted(route)) throw new Error(refusal.message);
        refused.add(route, refusal.status, event.body);
      }
    } catch (error) {
      this.#failing = true;
      this.#sending = undefined;
      this.#rememberRefusal(event);
      this.#spill();
      throw error;
    }
    this.#failing = false;
    this.#memory = this.#memory.filter((other) => other !== event);
    if (!event.frameId) return;
    spool.settle(event.frameId);
    this.#refusedFrames.delete(event.frameId);
  }

  #oldestSpooled(): QueuedEvent | undefined {
    const frame = this.#options.spool.peek();
    return frame && { body: frame.body, frameId: frame.id, refusedAt: this.#refusedFrames.get(frame.id) };
  }

  /** Puts everything in the spool, and keeps in memory only what is current or did not fit. */
  #spill(): void {
    const { spool, current } = this.#options;
    for (const event of this.#memory) {
      event.frameId ??= spool.append(event.body);
      if (!event.frameId) break;
      this.#rememberRefusal(event);
    }
    const firstCurrent = this.#memory.length - current;
    this.#memory = this.#memory.filter(
      (event, index) =>
        !event.frameId || event === this.#sending || (index >= firstCurrent && event.refusedAt === undefined),
    );
  }

  #rememberRefusal({ frameId, refusedAt }: QueuedEvent): void {
    if (frameId && refusedAt !== undefined) this.#refusedFrames.set(frameId, refusedAt);
  }
}
