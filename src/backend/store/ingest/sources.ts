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
  #watchedSince: number | undefined;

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
    const { stoppedAt, ...known } = this.#states.get(source) ?? {};
    const isUnstated = source === SAMPLES && this.#arrival.clockSkewMs === undefined;
    const { offsetMs, lag } = placeInTime(items, known, { ...this.#arrival, anyOffset: isUnstated });
    // With a stated clock, a sample that is late is a backlog.
    if (source !== SAMPLES || isUnstated) this.#states.set(source, { stoppedAt, offsetMs, lag });
    else this.#states.delete(source);

    // Its first lines, left where they were dated, would pass for hours of history without errors.
    const { watchedSince, createdAt } = this.#server;
    if (offsetMs && offsetMs > 0 && known.offsetMs === undefined && watchedSince !== null && watchedSince < createdAt) {
      this.#watchedSince = Math.min(watchedSince + offsetMs, createdAt);
    }
  }

  /** For events that were no repeats: stores their lifecycle marks, and tells the detectors. */
  async noteEvents(store: Store, events: SourcedEvent[]): Promise<ArrivalChanges & { news: News[] }> {
    const { serverId, receivedAt } = this.#arrival;
    const marks: LifecycleTable[] = [];
    let [firstAt, firstErrorAt] = [Infinity, Infinity];
    let anyStopped = [...this.#states.values()].some(({ stoppedAt }) => stoppedAt !== undefined);
    for (const event of events) {
      const { ts, at, severity, message, lifecycle } = event;
      if (at < firstAt) firstAt = at;
      if (severity === ERROR && at < firstErrorAt) firstErrorAt = at;
      if (!lifecycle && !anyStopped) continue;
      const source = event.source ?? '';
      const state = this.#states.get(source);
      const hasResumed = at > (state?.stoppedAt ?? Infinity) + SHUTDOWN_MS && lifecycle?.kind !== 'stop';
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
        this.#states.set(source, { ...state, stoppedAt: undefined });
      }
      if (!lifecycle) continue;
      const { words, ...mark } = lifecycle;
      marks.push({ ...row, ...mark, subject: words ?? source });
      if (mark.kind !== 'stop' && mark.kind !== 'start') continue;
      anyStopped ||= mark.kind === 'stop';
      // The first line of a start is no proof that it came up.
      if (!isFirstOfStart(words ?? ''))
        this.#states.set(source, { ...state, stoppedAt: mark.kind === 'stop' ? at : undefined });
    }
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
    return { sources: JSON.stringify(Object.fromEntries(kept.slice(-MAX_STATES))), watchedSince: this.#watchedSince };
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
      news.push({ topic: 'lifecycle', at: Math.min(...stored.map(({ at }) => at)), notable: true, isHearsay: true });
  }
  return news;
}
