import { setMaxListeners } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import { parseJson } from '../../common/parse-json.js';
import type { Consumer, ContainerInfo, Problem } from '../../protocol/wire.js';
import type { ContainerSource } from '../config/config.js';
import type { SavedReader } from '../inputs/entry-reader.js';
import { EntryReaders } from '../inputs/entry-readers.js';
import type { Input, InputContext, StreamStatus } from '../inputs/input.js';
import {
  type Container,
  describeUnmatched,
  findSource,
  type Identity,
  identify,
  inspect,
  isRunning,
  listContainers,
  matchesAny,
  sourceName,
} from './container.js';
import { ContainerLog, countRemoval, type LogPosition, positionAt } from './container-log.js';
import { DockerClient, DockerError } from './docker-client.js';
import { asksToStop, type DockerEvent, Lifecycle } from './lifecycle.js';
import { UsageReader } from './usage.js';

const KEY_PREFIX = 'container-log ';
const MAX_REPORTED = 100;
const RETRY_MS = 1000;
/** Each attempt inspects every container, and a proxy's rules do not change by the second. */
const REFUSED_RETRY_MS = 5000;
/** By then the engine has replayed the events that it still has. */
const REPLAY_MS = 1000;
/** In a deploy, a service has no container for a moment. */
const UNMATCHED_MS = 30_000;
const ACTIONS = ['start', 'kill', 'die', 'oom', 'health_status', 'pause', 'unpause', 'rename', 'update', 'destroy'];
const FILTERS = encodeURIComponent(JSON.stringify({ type: ['container'], event: ACTIONS }));

/** Follows the engine's events. They keep the list of containers current, start their readers and become lifecycle facts. */
export class ContainerInput implements Input {
  readonly ready: Promise<void>;
  readonly #context: InputContext;
  readonly #client: DockerClient;
  readonly #readers: EntryReaders;
  readonly #lifecycle: Lifecycle;
  readonly #usage: UsageReader;
  readonly #startTimes: Map<ContainerSource, number>;
  readonly #logs = new Map<string, ContainerLog>();
  readonly #stopping = new AbortController();
  /** Absent while the engine cannot be reached. */
  #containers: Map<string, Container> | undefined;
  #isOwn: (container: Identity) => boolean = () => false;
  #unmatchedTimer: NodeJS.Timeout | undefined;

  constructor(context: InputContext, address: string) {
    this.#context = context;
    this.#client = new DockerClient(address);
    this.#readers = new EntryReaders(context);
    this.#lifecycle = new Lifecycle(context);
    this.#usage = new UsageReader(this.#client);
    this.#startTimes = new Map(
      context.config.containers.map((each) => [each, this.#readers.startTimeOf(`container ${each.container}`, each)]),
    );
    this.ready = new Promise((resolve) => void this.#run(resolve));
  }

  get dueAt(): number {
    return this.#readers.dueAt;
  }

  /** With `container` entries, an engine that cannot be reached means logs that go unseen. */
  get #problemKind(): Problem['kind'] {
    return this.#startTimes.size > 0 ? 'logs' : 'containers';
  }

  async poll(): Promise<void> {
    this.#readers.poll();
  }

  status(): StreamStatus[] {
    return [...this.#logs.values()].flatMap(({ status }) => status ?? []);
  }

  interrupt(): void {
    this.#stopping.abort();
    clearTimeout(this.#unmatchedTimer);
    for (const log of this.#logs.values()) log.stop();
  }

  async stop(): Promise<void> {
    this.#readers.close();
  }

  /** For the heartbeat. Past the limit, old stopped containers are the ones left out. */
  list(): ContainerInfo[] | undefined {
    if (!this.#containers) return undefined;
    const { containers: sources, allowActions } = this.#context.config;
    const rank = ({ info: { state } }: Container): number => Number(state === 'exited' || state === 'dead');
    return [...this.#containers.values()]
      .sort((a, b) => rank(a) - rank(b) || b.createdAt - a.createdAt)
      .slice(0, MAX_REPORTED)
      .map((container) => ({
        ...container.info,
        source: sourceName(sources, container),
        service: container.isOneOff ? undefined : container.service,
        actions: this.#isOwn(container) ? 'own' : matchesAny(allowActions, container) ? 'allowed' : undefined,
      }));
  }

  nameOf(id: string): string | undefined {
    return this.#containers?.get(id)?.name;
  }

  async readUsage(signal: AbortSignal): Promise<Consumer[]> {
    await this.ready;
    const running = [...(this.#containers?.values() ?? [])].filter(isRunning).slice(0, MAX_REPORTED);
    setMaxListeners(0, signal);
    return this.#usage.read(running, signal);
  }

  async #run(onReady: () => void): Promise<void> {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      let retryMs = RETRY_MS;
      const connection = new AbortController();
      const close = (): void => connection.abort();
      signal.addEventListener('abort', close);
      try {
        await this.#watch(connection.signal, onReady);
      } catch (error) {
        // A stream that only broke off is opened again without a word, as after a proxy's idle timeout.
        if (error instanceof DockerError && !signal.aborted) {
          this.#containers = undefined;
          if (error.status) retryMs = REFUSED_RETRY_MS;
          this.#context.problems.raise(this.#problemKind, this.#client.address, errorMessage(error));
        }
      }
      onReady();
      close();
      signal.removeEventListener('abort', close);
      await sleep(retryMs, undefined, { signal }).catch(() => {});
    }
  }

  /** Lasts as long as one connection to the engine. */
  async #watch(signal: AbortSignal, onReady: () => void): Promise<void> {
    const handledTo = this.#lifecycle.timeNano;
    const listedAt = Date.now();
    const { containers, isOwn } = await listContainers(this.#client, signal);
    signal.throwIfAborted();
    this.#isOwn = isOwn;
    this.#takeList(containers);
    onReady();
    // Starting from the last event that was handled, so that nothing falls between the list and the stream.
    const since = Math.floor(Math.min(handledTo / 1e9, listedAt / 1000));
    const events = await this.#client.request('GET', `/events?since=${since}&filters=${FILTERS}`, signal);
    this.#context.problems.clear(this.#problemKind, this.#client.address);

    // Facts wait in order for an inspection and for room in the batch. Readers start without waiting.
    let facts = Promise.resolve();
    const enqueue = (task: () => Promise<void>): void => {
      facts = facts.then(() => (this.#stopping.signal.aborted ? undefined : task()));
    };
    const others = containers.filter((container) => !isOwn(container));
    const exists = (id: string): boolean => this.#containers?.has(id) ?? true;
    const addMissed = (): Promise<void> => this.#readers.inTurn(0, () => this.#lifecycle.addMissed(others, exists));
    const timer = setTimeout(() => enqueue(addMissed), REPLAY_MS);
    // Only the replay is filtered, since after it an earlier time means that the clock was set back.
    const replayEndsAt = performance.now() + REPLAY_MS;
    try {
      for await (const line of createInterface({ input: events })) {
        const event = parseJson<DockerEvent>(line);
        if (!event?.Actor) continue;
        if (event.timeNano <= handledTo && performance.now() < replayEndsAt) continue;
        const identity = identify(event.Actor.ID, event.Actor.Attributes.name ?? '', event.Actor.Attributes);
        if (isOwn(identity)) continue;
        this.#tellReader(event, identity);
        enqueue(() => this.#record(event, identity));
      }
    } finally {
      clearTimeout(timer);
      await facts;
    }
  }

  #takeList(containers: Container[]): void {
    const { config, ledger } = this.#context;
    const byId = new Map(containers.map((container) => [container.id, container]));
    this.#containers = byId;
    for (const [id, log] of this.#logs) if (!byId.has(id)) log.remove();
    for (const container of containers) {
      const source = this.#isOwn(container) ? undefined : findSource(config.containers, container);
      if (!source || container.info.state === 'created') continue;
      const startTime = this.#startTimes.get(source) ?? 0;
      const log = this.#logOf(container, source, container.createdAt > startTime ? 0 : startTime);
      describeLog(log, container);
      if (isRunning(container) || (container.info.finishedAt ?? 0) >= startTime) log.update(isRunning(container));
    }
    for (const { key } of ledger.list<SavedReader<LogPosition>>(KEY_PREFIX)) {
      const id = key.slice(KEY_PREFIX.length);
      if (this.#logs.has(id)) continue;
      if (!byId.has(id) && this.#lifecycle.wasRunning(id)) countRemoval(this.#context, `container ${id.slice(0, 12)}`);
      ledger.delete(key);
    }
    this.#reportUnmatched();
  }

  #tellReader(event: DockerEvent, identity: Identity): void {
    const action = event.Action;
    const source = action === 'start' && findSource(this.#context.config.containers, identity);
    const log = source ? this.#logOf(identity, source, 0) : this.#logs.get(identity.id);
    if (action === 'start' || action === 'die') log?.update(action === 'start');
    else if (asksToStop(event)) log?.expectEnd();
    else if (action === 'destroy') log?.remove();
  }

  async #record(event: DockerEvent, identity: Identity): Promise<void> {
    const { id } = identity;
    const known = this.#containers?.get(id);
    const isRemoval = event.Action === 'destroy';
    // The fact matters more than the inspection, and a failing engine is reported by the next connection.
    const container = isRemoval ? undefined : await inspect(this.#client, id, this.#stopping.signal).catch(() => known);
    if (container) this.#containers?.set(id, container);
    else this.#containers?.delete(id);
    const log = this.#logs.get(id);
    if (log && container) describeLog(log, container);
    if (this.#stopping.signal.aborted) return;
    if (event.Action === 'start') this.#reportUnmatched({ onlyClear: true });
    if (isRemoval) {
      clearTimeout(this.#unmatchedTimer);
      this.#unmatchedTimer = setTimeout(() => this.#reportUnmatched(), UNMATCHED_MS);
    }
    await this.#readers.inTurn(0, () => this.#lifecycle.addEvent(event, identity, container ?? known));
  }

  #logOf(identity: Identity, settings: ContainerSource, startTime: number): ContainerLog {
    const { id, name } = identity;
    let log = this.#logs.get(id);
    if (!log) {
      const context = this.#context;
      const reader = this.#readers.open(KEY_PREFIX + id, settings, positionAt(startTime));
      const source = sourceName(context.config.containers, identity);
      log = new ContainerLog({ context, client: this.#client, readers: this.#readers, reader, id, name, source });
      this.#logs.set(id, log);
      void log.run().then(() => this.#logs.delete(id));
    }
    return log;
  }

  #reportUnmatched({ onlyClear = false } = {}): void {
    const { config, problems } = this.#context;
    const others = [...(this.#containers?.values() ?? [])].filter((container) => !this.#isOwn(container));
    for (const source of this.#containers ? config.containers : []) {
      const label = `container: ${source.container}`;
      if (others.some((container) => findSource([source], container))) problems.clear('logs', label);
      else if (!onlyClear) problems.raise('logs', label, describeUnmatched(others));
    }
  }
}

function describeLog(log: ContainerLog, { autoRemoves, logFileBytes }: Container): void {
  // The log of a container that removes itself cannot be read a second time.
  log.fileBytes = autoRemoves ? undefined : logFileBytes;
}
