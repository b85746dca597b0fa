import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod/mini';
import { withDeadline } from '../../common/deadline.js';
import { errorMessage } from '../../common/errors.js';
import type { Logger } from '../../common/logger.js';
import { parseJson } from '../../common/parse-json.js';
import { MINUTE_MS } from '../../common/time.js';
import { type ActionOrder, type ActionPoll, type ActionReport, CONTAINER_ACTIONS } from '../../protocol/actions.js';
import type { ForwarderConfig } from '../config/config.js';
import type { BackendClient } from '../delivery/backend-client.js';
import { isAcknowledgement } from '../delivery/describe-reply.js';
import { type Repeating, repeat } from '../repeat.js';
import { listContainers, matchesAny } from './container.js';
import { DockerClient, DockerError } from './docker-client.js';

const POLL_MS = 1000;
/** After a 4xx, as from a backend without this route. */
const REFUSED_PAUSE_MS = 10_000;
/** Docker answers once the container has stopped, which may use all of its grace period. */
const DOCKER_TIMEOUT_MS = 15 * MINUTE_MS;
const MAX_REPORTS = 20;
const MAX_REMEMBERED = 1000;

/** The backend is not trusted, and these words go into a URL and the log. */
const replySchema: z.ZodMiniType<{ orders: ActionOrder[] }> = z.object({
  orders: z.array(
    z.object({
      id: z.string().check(z.regex(/^[\w-]{1,40}$/)),
      container: z.string().check(z.regex(/^[\w.-]{1,200}$/)),
      action: z.enum(CONTAINER_ACTIONS),
      expiresInMs: z.number(),
    }),
  ),
});

type Outcome = Pick<ActionReport, 'state' | 'message'>;

/** Asks the backend for approved actions, and runs those that the config allows. */
export class ActionRunner {
  readonly #runnerId = randomUUID();
  readonly #allowActions: string[];
  readonly #docker: DockerClient;
  readonly #backend: BackendClient;
  readonly #log: Logger;
  readonly #polling: Repeating;
  /** The backend repeats an order until it hears of it. */
  readonly #seen = new Set<string>();
  readonly #reports = new Map<string, ActionReport>();
  #hasWarned = false;

  constructor({ allowActions, dockerSocket = '' }: ForwarderConfig, backend: BackendClient, log: Logger) {
    this.#allowActions = allowActions;
    this.#docker = new DockerClient(dockerSocket);
    this.#backend = backend;
    this.#log = log;
    log.info(`Approved actions may start, stop or restart ${allowActions.join(', ')}`);
    this.#polling = repeat(POLL_MS, (signal) => this.#poll(signal));
  }

  stop(): void {
    this.#polling.stop();
  }

  async #poll(signal: AbortSignal): Promise<void> {
    const poll: ActionPoll = { runnerId: this.#runnerId, reports: [...this.#reports.values()] };
    const age = startStopwatch();
    // The delivery lanes report a backend that cannot be reached.
    const reply = await this.#backend.post('actions', JSON.stringify(poll), signal).catch(() => undefined);
    if (!reply) return;
    const orders = isAcknowledgement(reply) && replySchema.safeParse(parseJson(reply.body)).data?.orders;
    if (!orders) {
      if (reply.status === 404 && !this.#hasWarned) {
        this.#hasWarned = true;
        this.#log.warn('docker.allowActions: the backend has no route for actions (HTTP 404); upgrade it to use them');
      }
      if (reply.status >= 400 && reply.status < 500) await sleep(REFUSED_PAUSE_MS, undefined, { signal });
      return;
    }
    for (const { id, state } of poll.reports) if (state !== 'running') this.#reports.delete(id);
    for (const order of orders) {
      if (!this.#seen.has(order.id) && this.#reports.size < MAX_REPORTS) void this.#run(order, age, signal);
    }
  }

  async #run(order: ActionOrder, age: () => number, signal: AbortSignal): Promise<void> {
    const { id, action, container } = order;
    const elapsed = startStopwatch();
    this.#seen.add(id);
    if (this.#seen.size > MAX_REMEMBERED) this.#seen.delete(this.#seen.values().next().value as string);
    this.#reports.set(id, { id, state: 'running' });
    const outcome = await this.#act(order, age, signal).catch((error: unknown) => failure(errorMessage(error)));
    this.#reports.set(id, { id, ...outcome, tookMs: Math.round(elapsed()) });
    const { state, message } = outcome;
    const line = `Action ${id}, ${action} ${container}: ${state}${message ? `; ${message}` : ''}`;
    this.#log[state === 'succeeded' ? 'info' : 'warn'](line);
  }

  async #act(order: ActionOrder, age: () => number, signal: AbortSignal): Promise<Outcome> {
    const { containers, isOwn } = await listContainers(this.#docker, signal);
    // Docker would also take the beginning of an id, so the container is found here and checked as what it is.
    const container = containers.find(({ name }) => name === order.container);
    if (!container) return failure('there is no container of this name');
    if (isOwn(container)) return failure('the forwarder never acts on its own container');
    if (!matchesAny(this.#allowActions, container)) return failure('it is not in docker.allowActions');
    if (age() >= order.expiresInMs) return failure('the approval expired before the forwarder could act');
    try {
      const response = await withDeadline(DOCKER_TIMEOUT_MS, signal, (attempt) =>
        this.#docker.request('POST', `/containers/${container.id}/${order.action}`, attempt),
      );
      response.destroy();
      const already = `it was already ${order.action === 'stop' ? 'stopped' : 'running'}`;
      return { state: 'succeeded', message: response.statusCode === 304 ? already : undefined };
    } catch (error) {
      if (error instanceof DockerError && error.status) return failure(error.message);
      return { state: 'unknown', message: signal.aborted ? 'the forwarder is stopping' : errorMessage(error) };
    }
  }
}

function failure(message: string): Outcome {
  return { state: 'failed', message };
}

/** The monotonic clock stands still while a machine is suspended, and the wall clock can be set back. */
function startStopwatch(): () => number {
  const [wall, monotonic] = [Date.now(), performance.now()];
  return () => Math.max(Date.now() - wall, performance.now() - monotonic);
}
