import { clip } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { isFirstOfStart, readLifecycleLine } from '../../../log-text/lifecycle.js';
import { LEVELS, type LifecycleFact } from '../../../protocol/wire.js';
import type { EventsTable, LifecycleTable } from '../schema.js';
import type { LockedServer } from '../server-lock.js';
import { chunks } from '../sql-helpers.js';
import type { Store } from '../store.js';
import type { Arrival, ArrivalChanges, News } from './arrival.js';
import { placeInTime, type SourceClock } from './clock.js';

/** What is remembered of a source from one request to the next. Most sources need nothing. */
export interface SourceState extends SourceClock {
  /** When it logged its shutdown, if it has not started since. */
  stoppedAt?: number;
  /** Its first line after that. A backlog may still bring an earlier one. */
  resumedAt?: number;
  /** How far its lines reach back, if that is to before the server's first contact or sample. */
  firstAt?: number;
}

export type Mark = Pick<LifecycleTable, 'kind' | 'detail' | 'version' | 'exitCode'> & { words?: string };

type SourcedEvent = Pick<EventsTable, 'ts' | 'at' | 'severity' | 'source' | 'message'> & {
  lifecycle: Mark | undefined;
};

/** The key of the samples and checks among the sources. No source has a line break in its name. */
export const SAMPLES = '\nsamples';

const MAX_STATES = 100;

/** A service logs for a while as it shuts down. */
const SHUTDOWN_MS = 30_000;

const WARN = LEVELS.indexOf('WARN');
const ERROR = LEVELS.indexOf('ERROR');

/** What an event says about its service's life: by the `fact` that its forwarder added, or in its own words. */
export function markOf(message: string, fact?: LifecycleFact | null): Mark | undefined {
  if (fact) {
    return {
      kind: fact.kind,
      detail: clip(message, 300),
      version: fact.version ?? null,
      exitCode: fact.exitCode ?? null,
    };
  }
  const line = readLifecycleLine(message);
  return (
    line && { kind: line.kind, words: line.words, detail: line.head, version: line.version ?? null, exitCode: null }
  );
}

/** One server's sources during one request. */
export class Sources {
  readonly #server: LockedServer;
  readonly #arrival: Arrival;
  readonly #states: Map<string, SourceState>;

  constructor(server: LockedServer, arrival: Arrival) {
    this.#server = server;
    this.#arrival = arrival;
    this.#states = new Map(Object.entries(JSON.parse(server.sources)));
  }

  /** Sets each event's `at`. */
  placeEvents(events: SourcedEvent[]): void {
    // Docker and systemd date their facts by the machine's clock, whatever zone the service logs in.
    const byClock = groupBy(events, ({ source, lifecycle }) => (lifecycle && !lifecycle.words ? null : (source ?? '')));
    for (const [source, own] of byClock) {
      if (source === null) placeInTime(own, {}, this.#arrival);
      else this.place(source, own);
    }
  }

  place(source: string, items: { ts: number; at: number }[]): void {
    const known = this.#states.get(source) ?? {};
    const { receivedAt, clockSkewMs: stated } = this.#arrival;
    // If the forwarder states its clock, a late sample is from a backlog and needs no guessed offset.
    if (source === SAMPLES && stated !== undefined) {
      this.#states.delete(source);
      placeInTime(items, {}, this.#arrival);
      return;
    }
    // Without one, the samples show how far the machine's clock is off.
    const clockSkewMs = source === SAMPLES ? 0 : (stated ?? -(this.#states.get(SAMPLES)?.offsetMs ?? 0));
    const { offsetMs, lag } = placeInTime(items, known, { receivedAt, clockSkewMs, anyOffset: source === SAMPLES });
    // Its first lines, left where they were dated, would pass for hours of history without errors.
    const wasMisdated =
      (offsetMs ?? 0) > (known.offsetMs ?? 0) || (known.lag !== undefined && stated === undefined && clockSkewMs !== 0);
    this.#states.set(source, { ...known, offsetMs, lag, firstAt: wasMisdated ? undefined : known.firstAt });
  }

  /**
   * Records how far back each source's history goes. A few stray errors do not count: they say nothing about the time
   * between them.
   */
  #noteHistory(events: SourcedEvent[]): void {
    const { sampledSince } = this.#server;
    const early = events.filter(({ at }) => at < (sampledSince ?? Infinity));
    for (const [source, own] of groupBy(early, (event) => event.source ?? '')) {
      if (own.length < 10 && own.every(({ severity }) => severity >= WARN)) continue;
      const state = this.#states.get(source);
      this.#states.set(source, {
        ...state,
        firstAt: own.reduce((first, { at }) => Math.min(first, at), state?.firstAt ?? Infinity),
      });
    }
  }

  /** For events that were no repeats: stores their lifecycle marks, and tells the detectors. */
  async noteEvents(store: Store, events: SourcedEvent[]): Promise<ArrivalChanges & { news: News[] }> {
    const { serverId, receivedAt } = this.#arrival;
    const marks: LifecycleTable[] = [];
    let [firstAt, firstErrorAt] = [Infinity, Infinity];
    let anyStopped = [...this.#states.values()].some(({ stoppedAt }) => stoppedAt !== undefined);
    const isInPlay = anyStopped || events.some(({ lifecycle }) => lifecycle);
    for (const event of isInPlay ? events.toSorted((a, b) => a.at - b.at) : events) {
      const { ts, at, severity, message, lifecycle } = event;
      if (at < firstAt) firstAt = at;
      if (severity === ERROR && at < firstErrorAt) firstErrorAt = at;
      if (!lifecycle && !anyStopped) continue;
      const source = event.source ?? '';
      const state = this.#states.get(source);
      const awayMs = at - (state?.stoppedAt ?? Infinity);
      const hasResumed = awayMs > SHUTDOWN_MS && at < (state?.resumedAt ?? Infinity) && lifecycle?.kind !== 'stop';
      const row = { serverId, ts, at, receivedAt, source };
      if (hasResumed && (!lifecycle || isFirstOfStart(lifecycle.words ?? ''))) {
        marks.push({
          ...row,
          kind: 'resumed',
          subject: source,
          detail: clip(message, 300),
          version: null,
          exitCode: null,
        });
        this.#states.set(source, { ...state, resumedAt: at });
      }
      if (!lifecycle) continue;
      const { words, ...mark } = lifecycle;
      marks.push({ ...row, ...mark, subject: words ?? source });
      if (mark.kind !== 'stop' && mark.kind !== 'start') continue;
      anyStopped ||= mark.kind === 'stop';
      // The first line of a start is no proof that it came up.
      if (!isFirstOfStart(words ?? '') && at >= (state?.stoppedAt ?? at))
        this.#states.set(source, { ...state, stoppedAt: mark.kind === 'stop' ? at : undefined, resumedAt: undefined });
    }
    if (firstAt < (this.#server.sampledSince ?? Infinity)) this.#noteHistory(events);
    const news: News[] = [
      { topic: 'logs', at: firstAt },
      // Late lines of any level show that watching began earlier.
      { topic: 'errors', at: firstAt },
      ...(firstErrorAt < Infinity ? [{ topic: 'errors', at: firstErrorAt, notable: true }] : []),
      ...(await storeLifecycle(store, marks)),
    ];
    return { ...this.changes(), news };
  }

  changes(): ArrivalChanges {
    const kept = [...this.#states].filter(([, state]) => Object.values(state).some((value) => value !== undefined));
    return { sources: JSON.stringify(Object.fromEntries(kept.slice(-MAX_STATES))) };
  }
}

export async function storeLifecycle({ db }: Store, marks: LifecycleTable[]): Promise<News[]> {
  const news: News[] = [];
  for (const chunk of chunks(marks)) {
    const stored = await db
      .insertInto('lifecycle')
      .values(chunk)
      .onConflict((conflict) => conflict.doNothing())
      .returning('at')
      .execute();
    if (stored.length > 0)
      news.push({ topic: 'lifecycle', at: Math.min(...stored.map(({ at }) => at)), notable: true });
  }
  return news;
}
