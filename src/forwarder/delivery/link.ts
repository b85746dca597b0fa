import pRetry from 'p-retry';
import { describeNetworkError } from '../../common/network-error.js';
import type { IngestRoute } from '../../protocol/wire.js';
import type { ForwarderConfig } from '../config/config.js';
import type { Problems } from '../problems.js';
import type { BackendClient } from './backend-client.js';
import { describeReply, isAcknowledgement } from './describe-reply.js';

// With the jitter, and the second that samples may take before a log retry, attempts are at most 2.5 s apart.
const BACKOFF = { minTimeout: 100, maxTimeout: 1000, randomize: true };
const JITTER_MS_PER_ATTEMPT = 100;
const MAX_JITTER_MS = 500;
const MAX_RETRY_AFTER_MS = 60_000;

/** Statuses that reject the request's content. Any other failure is treated as temporary. */
const REFUSALS = new Set([400, 413, 422]);

export interface Refusal {
  status: number;
  message: string;
}

/** What all lanes share: the client, the retry policy, and a single reported problem however many lanes fail. */
export class Link {
  lastDeliveryAt: number | undefined;
  /** Called after a delivery when no lane is failing. */
  onAllWell: () => void = () => {};
  readonly #client: Pick<BackendClient, 'post'>;
  readonly #config: Pick<ForwarderConfig, 'server' | 'backend'>;
  readonly #problems: Problems;
  readonly #closing = new AbortController();
  readonly #accepted = new Map<IngestRoute, number>();
  readonly #retryAt = new Map<IngestRoute, number>();
  readonly #failures = new Map<string, string>();

  constructor(
    client: Pick<BackendClient, 'post'>,
    config: Pick<ForwarderConfig, 'server' | 'backend'>,
    problems: Problems,
  ) {
    this.#client = client;
    this.#config = config;
    this.#problems = problems;
  }

  /** How many requests the route has accepted: proof that a refusal is about one event and not about all. */
  accepted(route: IngestRoute): number {
    return this.#accepted.get(route) ?? 0;
  }

  /** What is left of the route's `Retry-After`. */
  pauseMs(route: IngestRoute): number {
    return Math.max((this.#retryAt.get(route) ?? 0) - performance.now(), 0);
  }

  /** One attempt. Resolves to nothing when accepted, and rejects with the cause when it is worth repeating. */
  async send(route: IngestRoute, body: Buffer, timeoutMs?: number): Promise<Refusal | undefined> {
    const reply = await this.#client.post(route, body, this.#closing.signal, timeoutMs).catch((error: unknown) => {
      throw new Error(describeNetworkError(error));
    });
    if (isAcknowledgement(reply)) {
      this.#accepted.set(route, this.accepted(route) + 1);
      this.lastDeliveryAt = Date.now();
      return undefined;
    }
    const message = describeReply(reply, this.#config.server, this.#config.backend.tokenFile);
    if (REFUSALS.has(reply.status)) return { status: reply.status, message };
    this.#retryAt.set(route, performance.now() + Math.min(reply.retryAfterMs ?? 0, MAX_RETRY_AFTER_MS));
    throw new Error(message);
  }

  /** Repeats `attempt` until it succeeds. False means that the link was closed first. */
  async retry(lane: string, route: IngestRoute, attempt: (isRetry: boolean) => Promise<void>): Promise<boolean> {
    const { signal } = this.#closing;
    try {
      await pRetry((attemptNumber) => attempt(attemptNumber > 1), {
        ...BACKOFF,
        retries: Number.POSITIVE_INFINITY,
        signal,
        onFailedAttempt: async ({ error, attemptNumber }) => {
          signal.throwIfAborted();
          // One failure is routine: a kept-alive connection closes, or the backend restarts.
          if (attemptNumber > 1 || this.pauseMs(route) > 0)
            this.#report(lane, `cannot deliver ${route}: ${error.message}`);
          // p-retry knows no Retry-After, and its own jitter vanishes at the cap.
          const jitterMs = Math.random() * Math.min(attemptNumber * JITTER_MS_PER_ATTEMPT, MAX_JITTER_MS);
          await pause(this.pauseMs(route) + jitterMs, signal);
        },
      });
    } catch (error) {
      if (signal.aborted) return false;
      throw error;
    }
    if (this.#failures.has(lane)) this.#report(lane, undefined);
    if (this.#failures.size === 0) this.onAllWell();
    return true;
  }

  /** Ends every attempt and every wait. */
  close(): void {
    this.#closing.abort();
  }

  #report(lane: string, failure: string | undefined): void {
    if (failure) this.#failures.set(lane, failure);
    else this.#failures.delete(lane);
    const { url } = this.#config.backend;
    // Report a log failure before others. The heartbeat carries it to the backend, which would otherwise read the
    // absence of errors as health.
    const [cause] = this.#failures.has('logs') ? [this.#failures.get('logs')] : this.#failures.values();
    if (cause) this.#problems.raise('delivery', url, `${cause}. Retrying, and keeping the data meanwhile`);
    else this.#problems.clear('delivery', url);
  }
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener('abort', end);
      resolve();
    };
    const timer = setTimeout(end, ms);
    signal.addEventListener('abort', end);
  });
}
