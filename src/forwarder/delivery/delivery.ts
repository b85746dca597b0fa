import { join } from 'node:path';
import { formatBytes, plural } from '../../common/format.js';
import { sum } from '../../common/numbers.js';
import type { HealthCheck, IngestRoute, MetricSample } from '../../protocol/wire.js';
import type { ForwarderContext } from '../context.js';
import { handOver, takeOver } from '../state/hand-over.js';
import type { BackendClient } from './backend-client.js';
import { EventLane, type QueuedEvent } from './event-lane.js';
import { Link } from './link.js';
import { LogLane } from './log-lane.js';
import { RefusedFile } from './refused-file.js';
import { SpoolQueue } from './spool-queue.js';
import { waitAtMost } from './wait-at-most.js';

/** Each queue has room of its own, so a log backlog never pushes out the news that the app is down. */
const SPOOL_SHARES = { logs: 0.88, metrics: 0.05, health: 0.05, held: 0.02 };
const HEAD_START_MS = 1000;

type QueueName = keyof typeof SPOOL_SHARES;

/** The lanes that carry logs, metrics and health to the backend, each on its own. */
export class Delivery {
  readonly link: Link;
  readonly logs: LogLane;
  readonly logSpool: SpoolQueue;
  readonly refused: RefusedFile;
  readonly #context: ForwarderContext;
  readonly #folder: string;
  readonly #queues: SpoolQueue[] = [];
  readonly #lanes: Record<Exclude<QueueName, 'logs'>, EventLane>;

  constructor(context: ForwarderContext, client: Pick<BackendClient, 'post'>) {
    const { config, problems, losses } = context;
    this.#context = context;
    this.#folder = join(config.stateDir, 'spool');
    this.link = new Link(client, config, problems);
    // A spool that could not be written no longer matters.
    this.link.onAllWell = (): void => problems.clear('state', this.#folder);
    this.refused = new RefusedFile(config.stateDir, losses);
    this.#lanes = {
      // A round of metrics is at most one sample for the container and one for the JVM.
      metrics: this.#openLane('metrics', 'metrics', 2),
      health: this.#openLane('health', 'health', config.health.length),
      held: this.#openLane('held', 'logs', 0),
    };
    const { metrics, health, held } = this.#lanes;
    this.logSpool = this.#openQueue('logs');
    this.logs = new LogLane({
      spool: this.logSpool,
      link: this.link,
      config,
      held,
      beforeRetry: () => waitAtMost(HEAD_START_MS, Promise.all([health.sendCurrent(), metrics.sendCurrent()])),
      onSpoolFull: (isFull) => this.#reportFullSpool(isFull),
    });
  }

  get spoolBytes(): number {
    return sum(this.#queues.map(({ bytes }) => bytes));
  }

  /** Sends what an earlier run left. */
  start(): void {
    for (const [name, lane] of Object.entries(this.#lanes)) {
      for (const { body } of takeOver<QueuedEvent[]>(join(this.#folder, name)) ?? []) lane.add({ body });
      lane.start();
    }
    this.logs.start();
  }

  sendSample(route: 'metrics' | 'health', sample: MetricSample | HealthCheck): void {
    const lane = this.#lanes[route];
    const dropped = lane.isFull ? lane.dropOldest() : undefined;
    if (dropped) {
      const warning = `Dropping ${route} samples: the backend is away and the spool has no room. Raise spool.maxSize`;
      this.#context.losses.count('spool-full', dropped.body.length, warning);
    }
    lane.add({ body: Buffer.from(JSON.stringify(sample)) });
  }

  async stop(withinMs: number): Promise<void> {
    await Promise.all([this.logs, ...Object.values(this.#lanes)].map((lane) => lane.finish(withinMs)));
    this.link.close();
    await this.logs.close();
    for (const [name, lane] of Object.entries(this.#lanes)) {
      const left = await lane.close();
      if (left.length === 0) continue;
      handOver(join(this.#folder, name), left);
      this.#context.log.warn(`${plural(left.length, `${name} event`)} could not be spooled; only a reload keeps them`);
    }
  }

  #openQueue(name: QueueName): SpoolQueue {
    const { config, ledger, problems, log } = this.#context;
    const maxBytes = config.spoolMaxBytes * SPOOL_SHARES[name];
    const queue = new SpoolQueue({ folder: this.#folder, name, maxBytes, ledger, problems, log });
    this.#queues.push(queue);
    return queue;
  }

  #openLane(name: QueueName, route: IngestRoute, current: number): EventLane {
    const spool = this.#openQueue(name);
    const warning = `Some spooled ${name} events are lost. Check the disk under ${this.#folder}`;
    spool.onDamage = (): void => this.#context.losses.count('spool-damaged', 0, warning);
    return new EventLane({ name, route, current, spool, link: this.link, refused: this.refused });
  }

  #reportFullSpool(isFull: boolean): void {
    const { config, problems } = this.#context;
    const message = `the spool is full, so logs wait in their own files; spool.maxSize is ${formatBytes(config.spoolMaxBytes)}`;
    if (isFull) problems.raise('delivery', this.#folder, message);
    else if (this.logSpool.isEmpty) problems.clear('delivery', this.#folder);
  }
}
