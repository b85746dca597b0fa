import { errorMessage } from '../../common/errors.js';
import { MINUTE_MS } from '../../common/time.js';
import { Alarm } from '../alarm.js';
import type { EntryReader } from '../inputs/entry-reader.js';
import type { EntryReaders } from '../inputs/entry-readers.js';
import type { InputContext, StreamStatus } from '../inputs/input.js';
import type { EventBatch } from '../records/event-batch.js';
import { type DockerClient, DockerError, isGone } from './docker-client.js';
import { LogDecoder, type Message, PIECE_BYTES, parseMessage } from './log-decoder.js';

// Docker has no cursor. Its `since` makes the engine read the whole log, and drops lines whose times go backwards, as
// those of stdout and stderr do. So each request asks for the last N messages and looks among them for the position.

const MIN_TAIL = 200;
/** A request allows for twice as many new messages as the last one brought, up to this. */
const MAX_EXPECTED = 10_000;
const TAIL_GROWTH = 4;
const PAUSE_MS = 200;
const MAX_RETRY_MS = 30_000;
/** Docker's follower skips files when it falls behind a rotation. A burst of this size is read without following. */
const BURST_BYTES = 256 * 1024;
/** What a follower surely keeps up with, in bytes a millisecond. */
const CALM_RATE = 64;
/** What the json-file driver adds to each line. */
const OVERHEAD_BYTES = 70;

/** `skip` bytes on from the first message with this time. With no `skip`, at the first message that is not older. */
export interface LogPosition {
  time: number;
  nanos: number;
  skip: number;
}

export function positionAt(time: number): LogPosition {
  return { time, nanos: 0, skip: 0 };
}

export interface ContainerLogOptions {
  context: InputContext;
  client: DockerClient;
  readers: EntryReaders;
  reader: EntryReader<LogPosition>;
  id: string;
  name: string;
  source: string;
}

/** What one request found. */
interface Pass {
  /** Its messages before the first with the position's time, and from that one on. Both follow the position as it moves. */
  before: number;
  since: number;
  added: number;
  /** What is left to skip of the position's bytes. Absent until its message is found. */
  toSkip?: number;
  /** The position is further back than the request reached. */
  isTooShort: boolean;
  /** New bytes, less what a calm follower would have read meanwhile. */
  burstBytes: number;
}

/** Reads one container's log through all its runs, until it is removed. */
export class ContainerLog {
  /** The size at which the log rotates, if reading it again can recover what a follower skips. */
  fileBytes: number | undefined;
  readonly #options: ContainerLogOptions;
  readonly #alarm = new Alarm();
  #request: AbortController | undefined;
  #tail: number;
  #isRunning = false;
  #isEnding = false;
  /** It may have written since the last read. */
  #hasNews = false;
  /** Nothing that it has written can be missing, should it be removed now. */
  #isComplete = true;
  #isRemoved = false;
  #isStopped = false;
  #isFollowing = false;

  constructor(options: ContainerLogOptions) {
    this.#options = options;
    this.#tail = options.reader.position.time === 0 ? Number.POSITIVE_INFINITY : MIN_TAIL;
  }

  get status(): StreamStatus | undefined {
    const { source, name, reader } = this.#options;
    return this.#isRunning ? { source, origin: name, lastEntryAt: reader.lastEntryAt } : undefined;
  }

  /** The container has started or stopped, or may have while the engine was away. */
  update(isRunning: boolean): void {
    // A follower from before a restart may never hear of the new run.
    if (isRunning && this.#isFollowing) this.#request?.abort();
    this.#isRunning = isRunning;
    this.#isEnding = !isRunning;
    this.#hasNews = true;
    if (isRunning || !this.#request) this.#isComplete = false;
    this.#alarm.ringBy(0);
  }

  /** It was told to stop, and may be removed at once. Only a follower still gets its last lines then. */
  expectEnd(): void {
    this.#isEnding = true;
    this.#alarm.ringBy(0);
  }

  /** What is on its way is still read. */
  remove(): void {
    this.#isRemoved = true;
    this.#options.reader.cannotReread = true;
    this.#alarm.ringBy(0);
  }

  stop(): void {
    this.#isStopped = true;
    this.#request?.abort();
    this.#alarm.ringBy(0);
  }

  async run(): Promise<void> {
    const { context, readers, reader, name, source } = this.#options;
    const label = `container ${name}`;
    let retryMs = PAUSE_MS;
    while (!this.#isStopped && !this.#isRemoved) {
      let pauseMs = Number.POSITIVE_INFINITY;
      try {
        if (this.#hasNews || this.#isRunning) await this.#readNews();
        context.problems.clear('logs', label);
        retryMs = PAUSE_MS;
        if (this.#hasNews || this.#isRunning) pauseMs = PAUSE_MS;
      } catch (error) {
        if (isGone(error)) break;
        const status = error instanceof DockerError ? error.status : undefined;
        if (status === 501) this.#isComplete = true;
        // With no reply the engine is away, which is reported once for all containers.
        if (status && this.#isRunning) context.problems.raise('logs', label, describeRefusal(error));
        else context.problems.clear('logs', label);
        this.#hasNews = status !== 501;
        retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
        if (this.#hasNews) pauseMs = retryMs;
      }
      await this.#alarm.sleepUntil(performance.now() + pauseMs);
    }
    if (this.#isStopped) return;
    context.problems.clear('logs', label);
    if (!this.#isComplete) countRemoval(context, source);
    await readers.inTurn(0, () => readers.remove(reader));
  }

  async #readNews(): Promise<void> {
    const { context, readers, reader } = this.#options;
    const wasRunning = this.#isRunning;
    this.#hasNews = false;
    // A new container may be gone in a moment, so nothing comes before following it.
    if (!wasRunning || reader.position.time > 0) {
      reader.isBehind = true;
      const pass = await this.#catchUp().finally(() => {
        reader.isBehind = false;
        context.wake();
      });
      if (!wasRunning) {
        this.#isComplete = !this.#isRunning;
        await readers.inTurn(0, () => reader.flushQuiet(true));
        return;
      }
      if (this.#isBurst(pass.burstBytes * 4)) return;
    }
    const { isTooShort, burstBytes } = await this.#read(true);
    // Unless it was left early, a follower ends with the container's last line.
    if (!isTooShort && !this.#isBurst(burstBytes)) this.#isComplete = true;
    this.#hasNews = true;
  }

  /** Reads to the log's present end, reaching further back until the position is found. */
  async #catchUp(): Promise<Pass> {
    const { context, reader, source } = this.#options;
    while (true) {
      const tail = this.#tail;
      const pass = await this.#read(false);
      const { before, toSkip, isTooShort } = pass;
      if (toSkip === undefined && before === 0) this.#tail = Number.POSITIVE_INFINITY;
      if (!isTooShort && (toSkip !== undefined || reader.position.skip === 0 || before === 0)) return pass;
      if (tail < Number.POSITIVE_INFINITY) {
        this.#tail = isTooShort || before >= tail ? tail * TAIL_GROWTH : Number.POSITIVE_INFINITY;
        continue;
      }
      const warning = `${source}: Docker rotated away lines that may not have been read. Raise the log driver's max-file or max-size`;
      context.losses.count('container-rotated', 0, warning);
      reader.restartAt(positionAt(0));
    }
  }

  async #read(follows: boolean): Promise<Pass> {
    const { client, readers, reader, id } = this.#options;
    const request = new AbortController();
    if (this.#isStopped) throw new DockerError('stopped');
    this.#request = request;
    const tail = Number.isFinite(this.#tail) ? this.#tail : 'all';
    const query = `stdout=1&stderr=1&timestamps=1&tail=${tail}${follows ? '&follow=1' : ''}`;
    const pass: Pass = { before: 0, since: 0, added: 0, isTooShort: false, burstBytes: 0 };
    const decoder = new LogDecoder();
    const take = (messages: Iterable<Message>): void => {
      const batch = reader.beginTurn();
      for (const message of messages) if (!pass.isTooShort) this.#take(message, pass, batch);
    };
    try {
      const response = await client.request('GET', `/containers/${id}/logs?${query}`, request.signal);
      this.#isFollowing = follows;
      let idleSince = performance.now();
      for await (const chunk of response as AsyncIterable<Buffer>) {
        if (follows) pass.burstBytes = Math.max(pass.burstBytes - (performance.now() - idleSince) * CALM_RATE, 0);
        await readers.inTurn(chunk.length, () => take(decoder.push(chunk)));
        if (pass.isTooShort || (follows && this.#isBurst(pass.burstBytes))) return pass;
        idleSince = performance.now();
      }
      await readers.inTurn(0, () => take(decoder.end()));
      request.signal.throwIfAborted();
      return pass;
    } finally {
      this.#isFollowing = false;
      // A position in the log's very first message can only be recognised in the whole log, so then the tail stays.
      if (pass.toSkip !== undefined && pass.before > 0)
        this.#tail = MIN_TAIL + pass.since + Math.min(2 * pass.added, MAX_EXPECTED);
    }
  }

  #take(message: Message, pass: Pass, batch: EventBatch): void {
    const { reader, source } = this.#options;
    const { position } = reader;
    const order = message.time - position.time || message.nanos - position.nanos;
    if (pass.toSkip === undefined) {
      const isFound = position.skip > 0 ? order === 0 : order >= 0;
      // The reply's first message may have had others of the same time before it.
      pass.isTooShort = isFound
        ? pass.before === 0 && Number.isFinite(this.#tail)
        : order > 0 && pass.before >= this.#tail;
      if (!isFound || pass.isTooShort) return void pass.before++;
      pass.toSkip = position.skip;
    }
    const { channel, time, nanos, text } = message;
    const size = text.length + 1;
    if (pass.toSkip > 0) {
      const { toSkip } = pass;
      pass.since++;
      pass.toSkip = Math.max(toSkip - size, 0);
      // A TTY's last line before a restart had no newline, and now runs on into the next message.
      if (size > toSkip && toSkip > 0) this.#take(parseMessage(channel, text.slice(toSkip - 1)), pass, batch);
      return;
    }
    // An earlier time may be a long line's second piece, and so not the first message with that time.
    const isAnchor = order > 0 || position.skip === 0 || time < position.time - MINUTE_MS;
    const next = isAnchor ? { time, nanos, skip: size } : { ...position, skip: position.skip + size };
    const hasNewline = text.endsWith('\n');
    const endsLine = hasNewline || text.length < PIECE_BYTES;
    reader.add({ source, channel, text: hasNewline ? text.slice(0, -1) : text, endsLine, time }, next, batch);
    if (isAnchor) pass.before += pass.since;
    pass.since = isAnchor ? 1 : pass.since + 1;
    pass.added++;
    pass.burstBytes += size + OVERHEAD_BYTES;
  }

  #isBurst(bytes: number): boolean {
    return this.fileBytes !== undefined && !this.#isEnding && bytes > Math.min(this.fileBytes / 4, BURST_BYTES);
  }
}

export function countRemoval({ losses }: InputContext, source: string): void {
  const warning = `${source}: the container was removed before its log was read to the end, so its last lines may be missing`;
  losses.count('container-gone', 0, warning);
}

export function describeRefusal(error: unknown): string {
  return error instanceof DockerError && error.status === 501
    ? 'its log driver cannot be read back; use another, such as `local`, or exclude the container'
    : errorMessage(error);
}
