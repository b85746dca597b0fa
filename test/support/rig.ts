import { setMaxListeners } from 'node:events';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { onTestFinished, vi } from 'vitest';
import type { ForwarderConfig, LogSource } from '../../src/forwarder/config/config.js';
import { openContext } from '../../src/forwarder/context.js';
import type { BackendReply } from '../../src/forwarder/delivery/backend-client.js';
import { Delivery } from '../../src/forwarder/delivery/delivery.js';
import { Batcher } from '../../src/forwarder/inputs/batcher.js';
import { Tailer } from '../../src/forwarder/tail/tailer.js';
import type { LogEvent } from '../../src/protocol/wire.js';
import { scratchFolder } from './scratch.js';

export interface Request {
  route: string;
  text: string;
  at: number;
}

/** A status, or what goes wrong instead. `lost` stores the request and drops the reply. */
type Answer = number | Partial<BackendReply> | 'reset' | 'lost' | 'hang';

export interface RigOptions extends Partial<LogSource> {
  files?: Record<string, string | Buffer>;
  config?: Partial<ForwarderConfig>;
  folder?: string;
}

/** `count` one-line records, each with a name of its own. */
export const lines = (name: string, count: number, from = 0) =>
  Array.from({ length: count }, (_, index) => `2027-01-02 10:00:00.000 INFO ${name} ${from + index}`);

export const text = (records: string[]) => records.map((record) => `${record}\n`).join('');

/**
 * The tailer and the lanes on real files, with a clock that the test moves and a backend that it scripts.
 * Nothing happens between `poll` and `run` calls, which is also how a paused process behaves.
 */
export class Rig {
  readonly folder: string;
  readonly config: ForwarderConfig;
  /** Decides each request's fate. */
  answer: (request: Request) => Answer = () => 200;
  /** The link's speed. */
  bytesPerSecond = Number.POSITIVE_INFINITY;
  readonly requests: Request[] = [];
  readonly accepted: Request[] = [];
  /** Every log event that the backend took, repeats included. */
  readonly received: LogEvent[] = [];
  readonly logged: string[] = [];
  #running: ReturnType<Rig['build']> | undefined;
  #stateAtCrash: Map<string, Buffer> | undefined;

  constructor({ files, config, folder = scratchFolder(files), path = 'app.log', ...source }: RigOptions = {}) {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance', 'Date'], now: vi.getRealSystemTime() });
    this.folder = folder;
    const url = 'http://backend.test';
    this.config = {
      server: 'shop-api',
      backend: { url, routes: { logs: url, metrics: url, health: url, heartbeat: url }, token: 't', timeoutMs: 10_000 },
      stateDir: join(folder, 'state'),
      logs: [{ path: join(folder, path), exclude: [], startAt: 'end', format: 'auto', ...source }],
      masking: { emails: false, patterns: [] },
      batch: { flushIntervalMs: 750 },
      spoolMaxBytes: 256 * 1024 * 1024,
      health: [],
      ...config,
    };
  }

  /** What the backend holds: each id once, in order of arrival. */
  get stored() {
    return [...new Map(this.received.map(({ eventId, message }) => [eventId, message])).values()];
  }

  get sent() {
    return this.received.map(({ message }) => message);
  }

  get isRunning() {
    return this.#running !== undefined;
  }

  get parts() {
    if (!this.#running) throw new Error('the forwarder is not running');
    return this.#running;
  }

  get losses() {
    return this.parts.context.losses.list();
  }

  get problems() {
    return this.parts.context.problems.list();
  }

  get warnings() {
    return this.logged.filter((line) => line.startsWith('WARN'));
  }

  path(name: string) {
    return join(this.folder, name);
  }

  /** The path, once its folder exists. */
  place(name: string) {
    fs.mkdirSync(dirname(this.path(name)), { recursive: true });
    return this.path(name);
  }

  append(records: string[] | string, name = 'app.log') {
    fs.appendFileSync(this.place(name), typeof records === 'string' ? records : text(records));
  }

  /** Truncates in place, or creates. */
  write(records: string[], name = 'app.log') {
    fs.writeFileSync(this.place(name), text(records));
  }

  rename(from: string, to: string) {
    fs.renameSync(this.path(from), this.place(to));
  }

  copy(from: string, to: string) {
    fs.copyFileSync(this.path(from), this.place(to));
  }

  remove(name: string) {
    fs.rmSync(this.path(name), { recursive: true });
  }

  gzip(from: string, to = `${from}.gz`) {
    fs.writeFileSync(this.place(to), gzipSync(fs.readFileSync(this.path(from))));
    this.remove(from);
  }

  link(target: string, name: string) {
    fs.symlinkSync(target, this.path('link.new'));
    this.rename('link.new', name);
  }

  async start() {
    this.#running = this.build();
    await this.poll();
    this.parts.delivery.start();
    return this;
  }

  /** One poll with a scan, as after a change of names. */
  async poll() {
    this.parts.tailer.requestScan('now');
    await this.parts.tailer.poll();
    await nextTurn();
  }

  /** Lets `ms` pass, polling whenever the tailer is due. Unless `notified`, as on a mount that sends no events. */
  async run(ms = 4000, notified = true) {
    const endAt = performance.now() + ms;
    if (notified) await this.poll();
    while (performance.now() < endAt) {
      const { tailer } = this.parts;
      const waitMs = Math.max(Math.min(tailer.dueAt, endAt) - performance.now(), 0);
      await vi.advanceTimersByTimeAsync(Math.ceil(Math.min(waitMs, 250)));
      await tailer.poll();
    }
    await nextTurn();
  }

  async pause(ms: number) {
    await vi.advanceTimersByTimeAsync(ms);
  }

  async stop() {
    const { tailer, delivery, context } = this.parts;
    tailer.flushDeletedFiles();
    for (let batch = 0; batch < 2; batch++) {
      tailer.batcher.dispatch(true);
      await nextTurn();
      delivery.logs.spoolNow();
    }
    tailer.close();
    await Promise.all([delivery.stop(0), vi.advanceTimersByTimeAsync(1)]);
    context.ledger.close();
    this.#running = undefined;
  }

  async restart() {
    await this.stop();
    await this.start();
  }

  /** From now on, nothing that the forwarder does reaches the disk or the backend. May be called within `answer`. */
  freeze() {
    this.#stateAtCrash ??= new Map(this.stateFiles().map((file) => [file, fs.readFileSync(file)]));
  }

  /** kill -9, at the last `freeze` or else now. */
  async crash() {
    this.freeze();
    await this.stop();
    for (const file of this.stateFiles()) fs.rmSync(file);
    for (const [file, content] of this.#stateAtCrash ?? []) fs.writeFileSync(file, content);
    this.#stateAtCrash = undefined;
  }

  stateFiles() {
    return fs
      .readdirSync(this.config.stateDir, { recursive: true, withFileTypes: true })
      .filter((entry) => entry.isFile())
      .map((entry) => join(entry.parentPath, entry.name));
  }

  async close() {
    if (this.#running) await this.stop();
    vi.useRealTimers();
  }

  private build() {
    const note = (level: string) => (line: string) => void this.logged.push(`${level} ${line}`);
    const context = openContext(this.config, { info: note('INFO'), warn: note('WARN'), error: note('ERROR') });
    const delivery = new Delivery(context, { post: (...request) => this.#post(...request) });
    const batcher = new Batcher(delivery.logs, context.ledger, this.config.batch.flushIntervalMs, () => {});
    const tailer = new Tailer(context, delivery, batcher, () => {});
    return { context, delivery, tailer, inputs: { status: () => tailer.files() } };
  }

  async #post(
    route: string,
    body: Buffer | string,
    signal?: AbortSignal,
    timeoutMs = this.config.backend.timeoutMs,
  ): Promise<BackendReply> {
    if (this.#stateAtCrash) throw new Error('killed');
    const request = { route, text: body.toString(), at: performance.now() };
    this.requests.push(request);
    if (signal) setMaxListeners(0, signal);
    const wait = (ms: number) =>
      new Promise((resolve) => {
        setTimeout(resolve, ms);
        signal?.addEventListener('abort', resolve);
      });
    const travelMs = (1000 * body.length) / this.bytesPerSecond;
    const answer = travelMs > timeoutMs ? 'hang' : this.answer(request);
    if (answer === 'hang' || travelMs > 0) await wait(answer === 'hang' ? timeoutMs : travelMs);
    if (answer === 200 || answer === 'lost') {
      this.accepted.push(request);
      if (route === 'logs') for (const event of JSON.parse(request.text)) this.received.push(event);
    }
    if (typeof answer === 'string') throw Object.assign(new Error(answer), { code: 'ECONNRESET' });
    return { status: 200, body: '', isWebPage: false, ...(typeof answer === 'number' ? { status: answer } : answer) };
  }
}

/** A started rig that is closed when the test ends. */
export async function startRig(options: RigOptions = {}) {
  const rig = new Rig({ files: { 'app.log': '' }, ...options });
  onTestFinished(() => rig.close());
  return rig.start();
}
