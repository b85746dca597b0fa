// Counts a search's matches by time and by source.
import { DAY_MS, floorTo, HOUR_MS, MINUTE_MS } from '../../../common/time.js';
import type { Match, Segment } from './segments.js';

const MAX_BUCKETS = 90;
const STEPS_MS = [
  ...[1, 5, 10, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 30].map((minutes) => minutes * MINUTE_MS),
  ...[1, 2, 6, 12].map((hours) => hours * HOUR_MS),
];

export interface Spread {
  /** The time of the earliest match, unless finding it would have taken long. */
  firstAt?: number;
  stepMs: number;
  /** Those that have matches, oldest first. `at` is a bucket's start. */
  buckets: { at: number; count: number }[];
  /** Most matches first. */
  sources: { serverId: number; source: string | null; count: number }[];
}

type BySource = Map<string | null, number>;

function add<Key>(counts: Map<Key, number>, key: Key, count: number): void {
  counts.set(key, (counts.get(key) ?? 0) + count);
}

export class SpreadCounter {
  /** Of the matches that were read. */
  firstAt: number = Infinity;
  /** The matches of each segment that was read. */
  readonly scanned: Map<Segment, BySource> = new Map();
  readonly #range: { since: number; until: number };
  readonly #stepMs: number;
  readonly #buckets = new Map<number, number>();
  readonly #servers = new Map<number, BySource>();

  constructor(segments: Segment[], { since, until, now = until }: { since: number; until: number; now?: number }) {
    this.#range = { since, until };
    // A damaged block has no count, and no real times.
    const first = segments.reduce((first, { firstAt, count }) => (count > 0 ? Math.min(first, firstAt) : first), now);
    const shortestStep = (Math.min(until, now) - (since > 0 ? since : Math.max(first, since))) / MAX_BUCKETS;
    this.#stepMs = STEPS_MS.find((step) => step >= shortestStep) ?? Math.ceil(shortestStep / DAY_MS) * DAY_MS;
  }

  addMatches(segment: Segment, matches: Match[]): void {
    const bySource: BySource = this.scanned.get(segment) ?? new Map();
    this.scanned.set(segment, bySource);
    for (const { at, source } of matches) {
      add(this.#buckets, floorTo(at, this.#stepMs), 1);
      add(bySource, source, 1);
      this.firstAt = Math.min(this.firstAt, at);
    }
  }

  /** For a segment that was not read. Its matches are taken to be even over its time. */
  addCounts(segment: Segment, bySource: Iterable<[string | null, number]>): void {
    let total = 0;
    for (const [source, count] of bySource) {
      add(this.#sourcesOf(segment.serverId), source, count);
      total += count;
    }
    const { first, last } = this.#clip(segment);
    for (let start = floorTo(first, this.#stepMs); start <= last; start += this.#stepMs) {
      const shared = Math.min(last + 1, start + this.#stepMs) - Math.max(first, start);
      add(this.#buckets, start, (total * shared) / (last + 1 - first));
    }
  }

  /** For a segment that was not read: as many matches for each event as `model`, which was. */
  addEstimate(segment: Segment, model: Segment): void {
    const scale = this.#eventsInRange(segment) / Math.max(this.#eventsInRange(model), 1);
    const isSameServer = segment.serverId === model.serverId;
    const counts = [...(this.scanned.get(model) ?? [])];
    this.addCounts(
      segment,
      counts.map(([source, count]) => [isSameServer ? source : null, count * scale]),
    );
  }

  #clip({ firstAt, lastAt }: Segment): { first: number; last: number } {
    const last = Math.min(lastAt, this.#range.until);
    return { first: Math.min(Math.max(firstAt, this.#range.since), last), last };
  }

  #eventsInRange(segment: Segment): number {
    const { first, last } = this.#clip(segment);
    return (segment.count * (last + 1 - first)) / (segment.lastAt + 1 - segment.firstAt);
  }

  #sourcesOf(serverId: number): BySource {
    const bySource: BySource = this.#servers.get(serverId) ?? new Map();
    this.#servers.set(serverId, bySource);
    return bySource;
  }

  /** Call it once, at the end. */
  finish(): Spread {
    for (const [{ serverId }, bySource] of this.scanned) {
      for (const [source, count] of bySource) add(this.#sourcesOf(serverId), source, count);
    }
    const sources = [...this.#servers].flatMap(([serverId, bySource]) =>
      [...bySource].map(([source, count]) => ({ serverId, source, count: Math.round(count) })),
    );
    // Rounding the running sum keeps the buckets' sum true.
    let sum = 0;
    const buckets = [...this.#buckets]
      .sort(([a], [b]) => a - b)
      .map(([at, count]) => {
        const before = Math.round(sum);
        sum += count;
        return { at, count: Math.round(sum) - before };
      });
    return {
      stepMs: this.#stepMs,
      buckets: buckets.filter(({ count }) => count > 0),
      sources: sources.filter(({ count }) => count > 0).sort((a, b) => b.count - a.count),
    };
  }
}
