import { createHash } from 'node:crypto';
import { MINUTE_MS } from '../../common/time.js';
import type { LifecycleFact } from '../../protocol/wire.js';
import type { Contributor } from '../inputs/batcher.js';
import { LIFECYCLE_LEVELS } from '../inputs/entry-reader.js';
import type { InputContext } from '../inputs/input.js';
import { type Container, findSource, type Identity, isRunning, sourceName } from './container.js';

const KEY = 'docker-events';
/** HUP, USR1 and USR2 ask a program to reload, not to stop. */
const RELOAD_SIGNALS = new Set(['1', '10', '12']);
/** An exit this long after a request to stop has another cause. */
const STOP_WITHIN_MS = 10 * MINUTE_MS;
/** None, or that of INT, KILL or TERM. With no event to tell, these are taken as asked for. */
const STOP_CODES = new Set([0, 130, 137, 143]);

export interface DockerEvent {
  Action: string;
  Actor: { ID: string; Attributes: Record<string, string | undefined> };
  timeNano: number;
}

export function asksToStop({ Action, Actor }: DockerEvent): boolean {
  return Action === 'kill' && !RELOAD_SIGNALS.has(Actor.Attributes.signal ?? '');
}

/** What has been reported of one container. */
interface History {
  startedAt?: number;
  finishedAt?: number;
  restarts?: number;
  health?: string;
  /** Set while it is reported as unhealthy, so that its removal can end that. */
  unhealthyAs?: Identity;
  askedToStopAt?: number;
}

interface Saved {
  /** When containers were first watched. What happened before is not news. */
  firstAt: number;
  /** Of the last event that was handled. */
  timeNano: number;
  containers: Record<string, History>;
}

/** Reports starts, exits, OOM kills and health as events. The engine keeps few of its own, so ours are spooled at once. */
export class Lifecycle implements Contributor {
  readonly cannotReread = true;
  readonly #context: InputContext;
  readonly #state: Saved;

  constructor(context: InputContext) {
    this.#context = context;
    const firstAt = Date.now();
    if (!context.ledger.get(KEY)) context.ledger.set(KEY, { firstAt, timeNano: firstAt * 1e6, containers: {} });
    this.#state = structuredClone(context.ledger.get(KEY) as Saved);
  }

  get timeNano(): number {
    return this.#state.timeNano;
  }

  /** When it was last heard of. */
  wasRunning(id: string): boolean {
    const { startedAt = 0, finishedAt = 0 } = this.#state.containers[id] ?? {};
    return startedAt >= finishedAt;
  }

  /** `container` is as inspected after the event, unless it was already removed. */
  addEvent(event: DockerEvent, identity: Identity, container: Container | undefined): void {
    const { Action, Actor, timeNano } = event;
    this.#context.batcher.batchFor(this, performance.now());
    this.#state.timeNano = timeNano;
    const time = Math.floor(timeNano / 1e6);
    const history = this.#historyOf(identity.id);
    const [action, health = ''] = Action.split(': ');
    const report = this.#reporter(identity, container);
    if (action === 'destroy') delete this.#state.containers[identity.id];
    else if (action === 'start') reportStart(report, history, time, container);
    else if (action === 'oom') reportOomKill(report, time);
    else if (action === 'health_status') reportHealth(report, history, time, health);
    else if (asksToStop(event)) history.askedToStopAt = time;
    else if (action === 'die') {
      const exitCode = Number(Actor.Attributes.exitCode) || 0;
      const wasAsked = time - (history.askedToStopAt ?? 0) < STOP_WITHIN_MS;
      reportExit(report, history, time, exitCode, wasAsked || exitCode === 0);
      // Of several exits that are replayed together, only the last can have been the last retry.
      if (container?.hasGivenUp && exitCode !== 0 && !wasAsked && (container.info.finishedAt ?? 0) <= time)
        report(time, 'has used its last restart, and stays down', { kind: 'gave-up' });
    }
  }

  /** Reports what an inspection shows and no event did: the engine replays only its last 256, and none after a restart. */
  addMissed(containers: Container[], stillExists: (id: string) => boolean): void {
    this.#context.batcher.batchFor(this, performance.now());
    const { firstAt } = this.#state;
    const sourceOf = (identity: Identity): string => sourceName(this.#context.config.containers, identity);
    const unhealthy = containers.filter(
      (one) => stillExists(one.id) && isRunning(one) && one.info.health === 'unhealthy',
    );
    for (const [id, { unhealthyAs }] of Object.entries(this.#state.containers)) {
      if (stillExists(id)) continue;
      // Health is judged by source, and a successor may be failing too.
      if (unhealthyAs && !unhealthy.some((other) => sourceOf(other) === sourceOf(unhealthyAs)))
        this.#reporter(unhealthyAs, { autoRemoves: false })(Date.now(), 'is gone', { kind: 'healthy' });
      delete this.#state.containers[id];
    }
    for (const container of containers) {
      if (!stillExists(container.id)) continue;
      const { startedAt, finishedAt, exitCode, oomKilled, restarts, health } = container.info;
      const history = this.#historyOf(container.id);
      const report = this.#reporter(container, container);
      if (finishedAt && finishedAt > (history.finishedAt ?? firstAt)) {
        // A container that runs again no longer shows its exit code, but its restart policy counted the exit.
        const isClean = exitCode === null ? restarts <= (history.restarts ?? restarts) : STOP_CODES.has(exitCode);
        if (oomKilled) reportOomKill(report, finishedAt);
        reportExit(report, history, finishedAt, exitCode ?? undefined, isClean && !oomKilled);
      }
      if (startedAt && startedAt > (history.startedAt ?? firstAt)) reportStart(report, history, startedAt, container);
      const isNews = history.health === undefined ? health === 'unhealthy' : health !== history.health;
      if (health && isNews && isRunning(container)) reportHealth(report, history, Date.now(), health);
      history.startedAt ??= startedAt ?? undefined;
      history.finishedAt ??= finishedAt ?? undefined;
      history.restarts = Math.max(history.restarts ?? 0, restarts);
    }
  }

  prepareCommit(): () => void {
    const state = structuredClone(this.#state);
    return () => this.#context.ledger.set(KEY, state);
  }

  #historyOf(id: string): History {
    this.#state.containers[id] ??= {};
    return this.#state.containers[id];
  }

  #reporter(identity: Identity, container: Pick<Container, 'autoRemoves'> | undefined): ReportFact {
    const { config, batcher } = this.#context;
    // A command that someone ran once, or a step of a build, is no service unless the config names it.
    const isPassing = identity.isOneOff || (container?.autoRemoves ?? !identity.service);
    if (isPassing && !findSource(config.containers, identity)) return () => {};
    return (ts, what, lifecycle) => {
      const { id, name, service, isOneOff } = identity;
      if (lifecycle.kind !== 'oom-kill')
        this.#historyOf(id).unhealthyAs = lifecycle.kind === 'unhealthy' ? { id, name, service, isOneOff } : undefined;
      const digest = createHash('sha256').update(`${id} ${lifecycle.kind} ${ts}`).digest('hex');
      batcher.batchFor(this, performance.now()).addEvent({
        ts,
        level: LIFECYCLE_LEVELS[lifecycle.kind],
        message: `Container ${name} ${what}`,
        source: sourceName(config.containers, identity),
        eventId: digest.slice(0, 32),
        lifecycle,
      });
    };
  }
}

type ReportFact = (time: number, what: string, fact: LifecycleFact) => void;

function reportStart(report: ReportFact, history: History, time: number, container: Container | undefined): void {
  const version = container?.version;
  Object.assign(history, { startedAt: time, restarts: container?.info.restarts, askedToStopAt: undefined });
  report(time, version ? `started from ${version}` : 'started', { kind: 'start', version });
}

function reportExit(
  report: ReportFact,
  history: History,
  time: number,
  exitCode: number | undefined,
  isClean: boolean,
): void {
  history.finishedAt = time;
  const code = exitCode === undefined ? '' : ` with exit code ${exitCode}`;
  report(time, `${isClean ? 'stopped' : 'crashed'}${code}`, { kind: isClean ? 'stop' : 'crash', exitCode });
}

function reportOomKill(report: ReportFact, time: number): void {
  report(time, 'ran out of memory, and the kernel killed a process in it', { kind: 'oom-kill' });
}

function reportHealth(report: ReportFact, history: History, time: number, health: string): void {
  if (health !== 'healthy' && health !== 'unhealthy') return;
  history.health = health;
  report(time, `is ${health}, by its own health check`, { kind: health });
}
