import { randomBytes } from 'node:crypto';
import { MINUTE_MS } from '../../common/time.js';
import { fromByteText } from '../../log-text/byte-text.js';
import type { Masker } from '../../log-text/masking/masker.js';
import type { Level, LifecycleFact, LifecycleKind } from '../../protocol/wire.js';
import type { SourceSettings } from '../config/config.js';
import { type Checkpoint, startingAt } from '../records/checkpoint.js';
import type { EventBatch } from '../records/event-batch.js';
import { dropMiddle, type Line } from '../records/line.js';
import type { ReadWarning } from '../records/notices.js';
import { LINE_QUIET_MS, RECORD_QUIET_MS } from '../records/quiet-times.js';
import { RecordPipeline } from '../records/record-pipeline.js';
import type { Contributor } from './batcher.js';
import type { InputContext } from './input.js';

/** How often, by the entries' own times, a channel is checked for having gone quiet while others are busy. */
const SWEEP_MS = 100;
/** A position is kept for each entry of an open record, so an endless record is ended at about this length. */
const MAX_HELD_ENTRIES = 65_536;
/** A replay that stalls short of where the last run had read must not end a record that went on there. */
const REPLAY_QUIET_MS = 30_000;

export const LIFECYCLE_LEVELS: Record<LifecycleKind, Level> = {
  start: 'INFO',
  stop: 'INFO',
  healthy: 'INFO',
  unhealthy: 'WARN',
  crash: 'ERROR',
  'oom-kill': 'ERROR',
  'gave-up': 'ERROR',
};

/** One line, or a piece of a long one, as Docker or journald stored it. */
export interface Entry {
  source: string;
  /** Lines are joined into records within a channel, such as stdout. */
  channel: string;
  /** Byte text. */
  text: string;
  endsLine: boolean;
  time: number;
  /** Applies if the text names no level. */
  level?: Level;
  /** Makes the entry an event of its own. */
  lifecycle?: LifecycleFact;
}

/** Where a timer ended what was open: before which entry, and whether unfinished lines too. */
type EntryCut = [index: number, endsLines: boolean];

/** What the ledger holds of one reader. */
export interface SavedReader<Position> {
  key: string;
  /** An event's id is this, the index of its first entry and the number of entries that it spans. */
  streamId: string;
  /** Of the first entry that is in no committed event. */
  index: number;
  /** Reading from here gives that entry first. */
  position: Position;
  /** A channel's entries before its checkpoint's offset are committed too. */
  channels: Record<string, Checkpoint>;
  cuts: EntryCut[];
  /** Events that end before this index may have been sent. */
  readTo: number;
}

interface StdStreamState {
  from: Checkpoint;
  pipeline?: RecordPipeline;
  lastTime: number;
}

/**
 * Turns a log that comes as entries, and not as a file's bytes, into events. The same entries from the same position
 * give the same events and ids: records end by the entries' own times, and each cut that a timer makes is saved.
 */
export class EntryReader<Position> implements Contributor {
  cannotReread = false;
  /** While set, the lack of new entries proves no quiet. */
  isBehind = false;
  lastEntryAt: number | null = null;
  readonly #context: InputContext;
  readonly #masker: Masker;
  readonly #settings: SourceSettings;
  readonly #channels = new Map<string, StdStreamState>();
  /** The pipelines that may hold a record or a line. */
  readonly #active = new Map<RecordPipeline, StdStreamState>();
  #saved: SavedReader<Position>;
  #index: number;
  /** One for each index from the last checkpoint to `#index`. */
  #positions: Position[];
  #cutsAhead: EntryCut[];
  #sweep = 0;
  #turnAt = 0;
  /** The last turn that had a wanted entry, so that a noisy neighbour in the journal holds no record open. */
  #readAt = 0;
  #isRemoved = false;

  constructor(context: InputContext, masker: Masker, key: string, settings: SourceSettings, start: Position) {
    this.#context = context;
    this.#masker = masker;
    // Unlike a file's name, a service's says nothing about the level of its lines.
    this.#settings = { ...settings, defaultLevel: settings.defaultLevel ?? 'INFO' };
    this.#saved = context.ledger.get<SavedReader<Position>>(key) ?? newStream(key, start);
    const { index, position, channels, cuts } = this.#saved;
    this.#index = index;
    this.#positions = [position];
    this.#cutsAhead = [...cuts];
    for (const [name, from] of Object.entries(channels)) this.#channels.set(name, { from, lastTime: 0 });
  }

  /** After the last entry that was added. */
  get position(): Position {
    return this.#positions.at(-1) as Position;
  }

  /** Whether an earlier run has seen the next entry. */
  get isReplaying(): boolean {
    return this.#index < this.#saved.readTo;
  }

  /** When a timer should end what is open, unless an entry comes first. */
  get quietAt(): number {
    if (this.isBehind || this.#active.size === 0) return Number.POSITIVE_INFINITY;
    const quietMs = Math.min(...[...this.#active.keys()].map(quietTimeOf));
    return this.#readAt + (this.isReplaying ? REPLAY_QUIET_MS : quietMs);
  }

  /** Call once for each run of entries, before adding them. */
  beginTurn(): EventBatch {
    this.#turnAt = performance.now();
    return this.#context.batcher.batchFor(this, this.#active.size > 0 ? this.#readAt : this.#turnAt);
  }

  /** `next` is the position after the entry. One that is not wanted is undefined, and still moves the position. */
  add(entry: Entry | undefined, next: Position, batch: EventBatch): void {
    while (this.#cutsAhead[0]?.[0] === this.#index) this.#flush((this.#cutsAhead.shift() as EntryCut)[1], batch);
    if (this.#index % MAX_HELD_ENTRIES === 0) this.#endLongRecords(batch);
    if (entry) {
      this.#endQuietChannels(entry.time, batch);
      this.#addToChannel(entry, batch);
      this.lastEntryAt = entry.time;
      this.#readAt = this.#turnAt;
    }
    this.#index++;
    this.#positions.push(next);
  }

  /** Ends the open records, and unfinished lines too if they have waited long enough or `isLast`. */
  flushQuiet(isLast = false): void {
    if (this.#active.size === 0) return;
    const endsLines = isLast || performance.now() >= this.#readAt + LINE_QUIET_MS;
    this.#saved.cuts = [...this.#saved.cuts.filter(([index]) => index <= this.#index), [this.#index, endsLines]];
    this.#cutsAhead = [];
    this.#flush(endsLines, this.#context.batcher.batchFor(this, this.#readAt));
  }

  /** For a log that no longer holds the position. The new id keeps other entries from getting ids already sent. */
  restartAt(position: Position): void {
    this.flushQuiet(true);
    this.#saved = newStream(this.#saved.key, position);
    this.#index = 0;
    this.#positions = [position];
    this.#cutsAhead = [];
    this.#channels.clear();
  }

  /** For a log that is gone for good. */
  remove(): void {
    this.flushQuiet(true);
    this.cannotReread = true;
    this.#isRemoved = true;
    this.#context.ledger.delete(this.#saved.key);
  }

  prepareCommit(): () => void {
    const saved = this.#saved;
    const held = [...this.#active.keys()].filter(holds).map((pipeline) => pipeline.checkpoint().offset);
    const index = Math.min(this.#index, ...held);
    this.#positions = this.#positions.slice(index - this.#index - 1);
    const position = this.#positions[0] as Position;
    const channels: Record<string, Checkpoint> = {};
    for (const [name, { from, pipeline, lastTime }] of this.#channels) {
      const checkpoint = pipeline?.checkpoint() ?? from;
      const isOver = checkpoint.offset < index && lastTime < (this.lastEntryAt ?? 0) - MINUTE_MS;
      if (isOver) this.#channels.delete(name);
      else channels[name] = checkpoint;
    }
    // Saved before the batch leaves, since a replay of it depends on the id and the cuts.
    saved.readTo = Math.max(saved.readTo, this.#index);
    this.#save();
    return () => {
      Object.assign(saved, { index, position, channels, cuts: saved.cuts.filter(([at]) => at > index) });
      this.#save();
    };
  }

  #save(): void {
    if (!this.#isRemoved) this.#context.ledger.set(this.#saved.key, this.#saved);
  }

  #addToChannel(entry: Entry, batch: EventBatch): void {
    const { text, time, level, lifecycle } = entry;
    const start = this.#index;
    let channel = this.#channels.get(entry.channel);
    if (!channel) {
      channel = { from: startingAt(start), lastTime: time };
      this.#channels.set(entry.channel, channel);
    }
    channel.lastTime = time;
    if (start < channel.from.offset) return;
    if (lifecycle) {
      channel.from = startingAt(start + 1);
      batch.addEvent({
        ts: time,
        level: LIFECYCLE_LEVELS[lifecycle.kind],
        message: this.#masker.mask(fromByteText(text)),
        source: this.#settings.name ?? entry.source,
        eventId: `${this.#saved.streamId}-${start.toString(16).padStart(12, '0')}`,
        lifecycle,
      });
      return;
    }
    channel.pipeline ??= this.#openPipeline(entry.source, channel.from);
    const line: Line = {
      text,
      dropped: 0,
      start,
      end: start + 1,
      receivedAt: time,
      fallbackLevel: level,
      window: undefined,
    };
    dropMiddle(line);
    channel.pipeline.pushLine(line, entry.endsLine, batch);
    this.#active.set(channel.pipeline, channel);
  }

  #openPipeline(path: string, from: Checkpoint): RecordPipeline {
    const onNotice = ({ message }: ReadWarning): void => this.#context.log.info(`${path}: ${message}`);
    const { streamId } = this.#saved;
    return new RecordPipeline({ streamId, path, settings: this.#settings, masker: this.#masker, from, onNotice });
  }

  #endQuietChannels(time: number, batch: EventBatch): void {
    const sweep = Math.floor(time / SWEEP_MS);
    if (sweep === this.#sweep) return;
    this.#sweep = sweep;
    for (const [pipeline, { lastTime }] of this.#active) {
      if (Math.abs(time - lastTime) > quietTimeOf(pipeline)) this.#end(pipeline, batch);
    }
  }

  #endLongRecords(batch: EventBatch): void {
    for (const pipeline of this.#active.keys()) {
      if (pipeline.checkpoint().offset <= this.#index - MAX_HELD_ENTRIES) this.#end(pipeline, batch);
    }
  }

  #flush(endsLines: boolean, batch: EventBatch): void {
    for (const pipeline of this.#active.keys()) if (endsLines || !pipeline.holdsLine) this.#end(pipeline, batch);
  }

  #end(pipeline: RecordPipeline, batch: EventBatch): void {
    pipeline.flushAll(batch);
    this.#active.delete(pipeline);
  }
}

function newStream<Position>(key: string, position: Position): SavedReader<Position> {
  return { key, streamId: randomBytes(6).toString('hex'), index: 0, position, channels: {}, cuts: [], readTo: 0 };
}

function holds({ holdsRecord, holdsLine }: RecordPipeline): boolean {
  return holdsRecord || holdsLine;
}

function quietTimeOf({ holdsLine }: RecordPipeline): number {
  return holdsLine ? LINE_QUIET_MS : RECORD_QUIET_MS;
}
