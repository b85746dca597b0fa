import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Rig } from '../../support/rig.js';

// Random histories of an app, its rotation, the backend and the forwarder, on real files.
// For a long run: MODEL_RUNS=10000 MODEL_SEED=2 npx vitest run test/forwarder/tail/model
const RUNS = Number(process.env.MODEL_RUNS ?? 60);
const SEED = Number(process.env.MODEL_SEED ?? 1);

const TOKEN = /<\d+>/g;
const tokensIn = (text: string) => [...(text.match(TOKEN) ?? [])];

/** The name of a rotated generation, and of history as generation 0. Numbered names shift as logrotate's do. */
const STYLES = {
  numbered: () => 'app.log.1',
  dated: (n: number) => `app.log.2027-01-02.${n}`,
  linked: () => 'app-20261231.log',
  olddir: () => 'old/app.log.1',
  datedFolders: (n: number) => `2027-${10 + (n >> 2)}/app-01-02-2027-${n}.log`,
  svlogd: (n: number) => `@400000006b38e1a2${(0x1c9f04d8 + n).toString(16)}.s`,
  timeFirst: (n: number) => `20270102-16${10 + n}-01-app.log`,
};
/** Their names do not give these away, so the forwarder has to see the log move to one. */
const SEARCHED_FOR = ['olddir', 'datedFolders', 'svlogd', 'timeFirst'];

const setups = fc.record({
  style: fc.constantFrom(...Object.keys(STYLES)),
  path: fc.constantFrom('app.log', 'app.log', 'app*', '**/app*.log'),
  bannerBytes: fc.constantFrom(0, 0, 40, 2048, 5000),
  tinySpool: fc.boolean(),
});
type Setup = typeof setups extends fc.Arbitrary<infer Value> ? Value : never;

/** The app, its rotation, and what must become of every token that it writes. */
class World {
  readonly rig: Rig;
  readonly written: string[] = [];
  /** Tokens that fell into a window that docs/delivery.md names. */
  readonly mayBeLost = new Set<string>();
  readonly mayBeRepeated = new Set<string>();
  mayReportLoss = false;
  knowsWhereToLook: boolean;
  readonly #setup: Setup;
  /** The newest first. */
  #rotated: string[] = [];
  #live = 'app.log';
  #generation = 0;
  #hasHalfLine = false;
  #backend: 200 | 503 | 'hang' = 200;
  /** Whether the forwarder has seen the live generation, and so holds it open. */
  #isWatched = false;

  constructor(setup: Setup, folder: string) {
    this.#setup = setup;
    this.knowsWhereToLook = !SEARCHED_FOR.includes(setup.style);
    this.rig = new Rig({ folder, path: setup.path, config: setup.tinySpool ? { spoolMaxBytes: 2000 } : {} });
    this.rig.answer = () => this.#backend;
    // Neither history nor a neighbour may ever be sent.
    const history = STYLES[setup.style](0);
    this.rig.append(`${this.#banner()}INFO <0> history\n`, history);
    if (SEARCHED_FOR.includes(setup.style)) fs.utimesSync(this.rig.path(history), 1e9, 1e9);
    this.rig.append('INFO <0> a neighbour\n', 'other.log');
    this.#rotated = [history];
    this.#create(false);
  }

  readonly actions = {
    write: (n: number) => this.#write(1 + (n % 4) ** 3),
    writeTrace: (n: number) => {
      this.#write(1);
      for (let frame = 0; frame <= n % 3; frame++) this.rig.append(`\tat Shop.pay(${this.#token()})\n`, this.#live);
    },
    writeHalfLine: () => {
      this.#endLine();
      this.rig.append(`2027-01-02 10:00:00.000 INFO ${this.#token()} `, this.#live);
      this.#hasHalfLine = true;
    },
    writeToRotated: () => {
      const [name] = this.#rotated;
      const isOurs = name && !name.endsWith('.gz') && this.#lastRenamed === this.#generation;
      if (isOurs) this.rig.append(this.#record(), name);
    },
    rename: async (n: number) => {
      this.#moveAway();
      this.#lastRenamed = this.#generation + 1;
      await this.#maybePoll(n);
      this.#create();
    },
    rollOverToGzip: async (n: number) => {
      this.#moveAway();
      this.#create();
      await this.#compress(0, n);
    },
    copyTruncate: async (n: number) => {
      if (this.#setup.style === 'linked') return;
      const name = this.#nextName();
      const content = fs.readFileSync(this.rig.path(this.#live));
      fs.writeFileSync(this.rig.place(name), content.subarray(0, content.length >> 1));
      await this.#maybePoll(n);
      fs.appendFileSync(this.rig.path(name), content.subarray(content.length >> 1));
      // A short copy is known for one only if it is seen before the truncation, so its folder must be known.
      if (n & 8 && this.knowsWhereToLook) {
        // What is written between the copy and the truncation is in no file afterwards.
        const before = this.written.length;
        if (this.#hasHalfLine) this.mayBeRepeated.add(this.written[before - 1] as string);
        this.#write(1);
        this.#risk(this.written.slice(before));
      }
      await this.#maybePoll(n >> 1);
      fs.truncateSync(this.rig.path(this.#live));
      await this.#maybePoll(n >> 2);
      this.#begin();
    },
    compress: (n: number) => this.#compress(n % 3, n >> 2),
    replaceInode: async () => {
      this.rig.copy(this.#live, 'temporary');
      this.rig.rename('temporary', this.#live);
      this.#isWatched = false;
    },
    deleteAndRecreate: async (n: number) => {
      const isSafe = this.rig.isRunning && this.#isWatched && !this.#setup.tinySpool;
      if (!isSafe) this.#risk(this.#tokensOf(this.#live));
      this.rig.remove(this.#live);
      await this.#maybePoll(n);
      this.#create();
      if (isSafe) await this.#run(6000);
    },
    truncate: async (n: number) => {
      this.#risk(this.#tokensOf(this.#live));
      fs.truncateSync(this.rig.path(this.#live));
      await this.#maybePoll(n);
      this.#begin();
    },
    pruneOldest: () => {
      const name = this.#rotated.pop();
      if (!name) return;
      this.#risk(this.#tokensOf(name));
      this.rig.remove(name);
    },
    compressToXz: () => {
      const name = this.#rotated.shift();
      if (!name) return;
      this.#risk(this.#tokensOf(name));
      this.rig.write(['<0> stands for bytes that we cannot unpack'], `${name}.xz`);
      this.rig.remove(name);
      this.#lastRenamed = -1;
    },
    poll: () => this.#maybePoll(1),
    run: (n: number) => this.#run([100, 700, 2500, 6000][n % 4] as number),
    backend: (n: number) => {
      this.#backend = ([200, 200, 503, 'hang'] as const)[n % 4] ?? 200;
    },
    loseReply: () => {
      this.rig.answer = () => {
        this.rig.answer = () => this.#backend;
        return 'lost';
      };
    },
    start: () => this.#start(),
    stop: async () => this.rig.isRunning && this.rig.stop(),
    crash: async (n: number) => {
      if (!this.rig.isRunning) return;
      await this.rig.crash();
      if (n & 1) await this.#start();
    },
    crashDuringRequest: async (n: number) => {
      if (!this.rig.isRunning) return;
      this.rig.answer = () => {
        this.rig.freeze();
        return n & 1 ? 'lost' : 'reset';
      };
      await this.rig.run(1000);
      await this.rig.crash();
      this.rig.answer = () => this.#backend;
      if (n & 2) await this.#start();
    },
  };

  #lastRenamed = -1;

  async finish() {
    this.#backend = 200;
    await this.#start();
    await this.rig.run(16_000);
    for (let round = 0; round < 10 && this.rig.parts.tailer.files().some(({ lagBytes }) => lagBytes); round++) {
      await this.rig.run(6000);
    }
  }

  async #start() {
    if (this.rig.isRunning) return;
    await this.rig.start();
    this.#isWatched = true;
  }

  async #run(ms: number) {
    await (this.rig.isRunning ? this.rig.run(ms) : this.rig.pause(ms));
    this.#isWatched = this.rig.isRunning;
    this.knowsWhereToLook ||= this.rig.isRunning && this.#generation > 1;
  }

  async #maybePoll(n: number) {
    if (!(n & 1) || !this.rig.isRunning) return;
    await this.rig.poll();
    this.#isWatched = true;
  }

  #risk(tokens: string[]) {
    const stored = new Set(tokensIn(this.rig.stored.join()));
    for (const token of tokens) if (!stored.has(token)) this.mayBeLost.add(token);
    this.mayReportLoss = true;
  }

  #tokensOf(name: string) {
    const content = fs.readFileSync(this.rig.path(name));
    return tokensIn(String(name.endsWith('.gz') ? gunzipSync(content) : content));
  }

  #token() {
    this.written.push(`<${this.written.length + 1}>`);
    return this.written.at(-1);
  }

  #record() {
    return `2027-01-02 10:00:00.000 INFO ${this.#token()} ${'order accepted '.repeat(10)}\n`;
  }

  #banner() {
    const { bannerBytes } = this.#setup;
    return bannerBytes ? `2027-01-02 10:00:00.000 INFO ${'='.repeat(bannerBytes)}\n` : '';
  }

  #endLine() {
    if (this.#hasHalfLine) this.rig.append(`${this.#token()}\n`, this.#live);
    this.#hasHalfLine = false;
  }

  #write(count: number) {
    this.#endLine();
    this.rig.append(Array.from({ length: count }, () => this.#record()).join(''), this.#live);
  }

  #begin(withBanner = true) {
    this.#generation++;
    this.#isWatched = false;
    this.#hasHalfLine = false;
    this.rig.append(withBanner ? this.#banner() : '', this.#live);
  }

  #create(withBanner = true) {
    if (this.#setup.style === 'linked') this.#live = `app-${20270101 + this.#generation}.log`;
    this.#begin(withBanner);
    if (this.#setup.style === 'linked') this.rig.link(this.#live, 'app.log');
  }

  #moveAway() {
    if (this.#setup.style === 'linked') this.#rotated.unshift(this.#live);
    else this.rig.rename(this.#live, this.#nextName());
  }

  #nextName() {
    const name = STYLES[this.#setup.style](this.#generation);
    if (!name.endsWith('app.log.1')) {
      this.#rotated.unshift(name);
    } else {
      const shifted = this.#rotated.map((name) => name.replace(/\d+/, (number) => String(Number(number) + 1)));
      for (let index = shifted.length - 1; index >= 0; index--) this.rig.rename(this.#rotated[index], shifted[index]);
      this.#rotated = [name, ...shifted];
    }
    this.#lastRenamed = -1;
    return this.#rotated[0] as string;
  }

  async #compress(index: number, n: number) {
    const name = this.#rotated[index];
    if (!name || name.endsWith('.gz')) return;
    const packed = gzipSync(fs.readFileSync(this.rig.path(name)));
    fs.writeFileSync(this.rig.path(`${name}.gz`), packed.subarray(0, packed.length >> 1));
    await this.#maybePoll(n);
    fs.appendFileSync(this.rig.path(`${name}.gz`), packed.subarray(packed.length >> 1));
    // gzip and logrotate keep a file's time, which is all that marks an archive's older files as history.
    if (fs.statSync(this.rig.path(name)).mtimeMs === 1e12) fs.utimesSync(this.rig.path(`${name}.gz`), 1e9, 1e9);
    await this.#maybePoll(n >> 1);
    this.rig.remove(name);
    this.#rotated[index] = `${name}.gz`;
  }
}

const WEIGHTS: Record<keyof World['actions'], number> = {
  ...{ write: 10, writeTrace: 3, writeHalfLine: 2, writeToRotated: 2, poll: 4, run: 6 },
  ...{ rename: 3, rollOverToGzip: 2, copyTruncate: 3, compress: 2, replaceInode: 1 },
  ...{ deleteAndRecreate: 1, truncate: 1, pruneOldest: 1, compressToXz: 1 },
  ...{ backend: 3, loseReply: 1, start: 4, stop: 1, crash: 2, crashDuringRequest: 2 },
};

const DESTRUCTIVE = ['deleteAndRecreate', 'truncate', 'pruneOldest', 'compressToXz'];

const actionNames = Object.entries(WEIGHTS).flatMap(([name, weight]) => Array(weight).fill(name));
const steps = fc.array(fc.tuple(fc.noBias(fc.constantFrom(...actionNames)), fc.noBias(fc.nat(15))), {
  maxLength: 40,
  size: 'max',
});

async function play(setup: Setup, sequence: [keyof World['actions'], number][]) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'doctor-model-')));
  const world = new World(setup, folder);
  const { rig } = world;
  try {
    await world.actions.start();
    if (!world.knowsWhereToLook) for (const name of ['write', 'poll']) await world.actions[name](0);
    for (const [name, n] of sequence) {
      // Until the first generation has been found again, it is the only thing that can show where rotations go.
      if (DESTRUCTIVE.includes(name) && !world.knowsWhereToLook) continue;
      // Past a head's worth of banner, a later generation can pass for a short copy of one that was destroyed.
      if (setup.bannerBytes < 4096 || !DESTRUCTIVE.includes(name)) await world.actions[name](n);
    }
    await world.finish();

    const stored = tokensIn(rig.stored.join());
    const seen = new Set<string>();
    const repeated = stored.filter((token) => seen.size === seen.add(token).size && !world.mayBeRepeated.has(token));
    const lost = world.written.filter((token) => !seen.has(token) && !world.mayBeLost.has(token));
    const messageOf = new Map(rig.received.map(({ eventId, message }) => [eventId, message]));
    expect({
      lost,
      repeated,
      sentHistory: seen.has('<0>'),
      reusedIds: rig.received.filter(({ eventId, message }) => messageOf.get(eventId) !== message),
      falseAlarms: world.mayReportLoss ? [] : rig.losses,
    }).toEqual({ lost: [], repeated: [], sentHistory: false, reusedIds: [], falseAlarms: [] });
  } finally {
    await rig.close();
    fs.rmSync(folder, { recursive: true });
  }
}

const history = (text: string) => text.split(', ').map((step) => [step.split(' ')[0], Number(step.split(' ')[1])]);

// Too rare for a quick run to find.
const examples = [
  // A copy takes the inode of a deleted generation that held only the banner.
  [
    { style: 'numbered', path: 'app.log', bannerBytes: 40, tinySpool: true },
    history('backend 10, rollOverToGzip 5, deleteAndRecreate 3, write 5, run 0, crashDuringRequest 0, copyTruncate 0'),
  ],
  // A deleted generation lives on in a copy that the glob takes for a log of its own.
  [
    { style: 'datedFolders', path: '**/app*.log', bannerBytes: 0, tinySpool: false },
    history('replaceInode 0, copyTruncate 0, run 7, crashDuringRequest 0'),
  ],
  // A short copy in another folder is needed after a crash.
  [
    { style: 'datedFolders', path: 'app.log', bannerBytes: 0, tinySpool: false },
    history('rollOverToGzip 0, run 0, write 1, copyTruncate 11, crash 0'),
  ],
  // Two generations share a long banner, and each has a short copy.
  [
    { style: 'numbered', path: 'app.log', bannerBytes: 5000, tinySpool: false },
    history('rollOverToGzip 0, write 0, copyTruncate 10, write 2, rename 0, copyTruncate 14'),
  ],
];

test(
  'what is stored is what was written, whatever happens to the files, the backend and us',
  async () => {
    await fc.assert(fc.asyncProperty(setups, steps, play), { numRuns: RUNS, seed: SEED, examples });
  },
  90_000 + RUNS * 1000,
);
