import { MINUTE_MS } from '../common/time.js';
import { HEARTBEAT_INTERVAL_MS } from '../protocol/limits.js';
import type { Heartbeat } from '../protocol/wire.js';
import { Alarm } from './alarm.js';
import type { BackendClient } from './delivery/backend-client.js';
import { isAcknowledgement } from './delivery/describe-reply.js';

/** How a backend without this route answers. */
const UNKNOWN_ROUTE = new Set([404, 405, 500, 501]);
const MAX_BACKOFF_MS = 5 * MINUTE_MS;
const MIN_PAUSE_MS = 1000;

/** Best effort: never spooled, retried or complained about, since the next one says it all again. */
export class HeartbeatSender {
  readonly #alarm = new Alarm();
  readonly #stopping = new AbortController();
  #intervalMs = HEARTBEAT_INTERVAL_MS;
  #sentAt = 0;

  async run(client: Pick<BackendClient, 'post' | 'acceptedCount'>, describe: () => Heartbeat): Promise<void> {
    const { signal } = this.#stopping;
    let hasRoute = false;
    let acceptedBefore = 0;
    while (!signal.aborted) {
      this.#sentAt = performance.now();
      const body = JSON.stringify(describe());
      const reply = await client.post('heartbeat', body, signal).catch(() => undefined);
      hasRoute ||= reply !== undefined && isAcknowledgement(reply);
      // A proxy in trouble gives the same statuses, but to every route.
      const isUnknown = !hasRoute && UNKNOWN_ROUTE.has(reply?.status ?? 0) && client.acceptedCount > acceptedBefore;
      acceptedBefore = client.acceptedCount;
      this.#intervalMs = isUnknown ? Math.min(this.#intervalMs * 2, MAX_BACKOFF_MS) : HEARTBEAT_INTERVAL_MS;
      await this.#alarm.sleepUntil(this.#sentAt + this.#intervalMs);
    }
  }

  /** Brings the next one forward, because something has changed. */
  hurry(): void {
    const isListenedTo = this.#sentAt > 0 && this.#intervalMs === HEARTBEAT_INTERVAL_MS;
    if (isListenedTo) this.#alarm.ringBy(this.#sentAt + MIN_PAUSE_MS);
  }

  stop(): void {
    this.#stopping.abort();
    this.#alarm.ringBy(0);
  }
}
