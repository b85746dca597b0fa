import { closeSync, fdatasyncSync, openSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { errorCode, UserError } from '../../common/errors.js';
import type { Logger } from '../../common/logger.js';
import type { Problems } from '../problems.js';
import { handOver, takeOver } from './hand-over.js';
import { describeWriteError, makeFolder, PRIVATE_FILE, setAside, syncFolder } from './state-folder.js';

// The ledger's file. Each line is a checksum and a JSON object. The first holds every entry, and each later one
// holds the entries that changed (null for a deleted one), so any run of whole lines from the top is a true past state.

const VERSION = 1;
const CHECKSUM_LENGTH = 8;
/** The time is in the marker's name, so that it outlives whatever empties or zeroes the folder's files. */
const MARKER_PREFIX = 'first-start-';
const MIN_GROWTH_BEFORE_REWRITE = 256 * 1024;
const RETRY_WRITE_MS = 2000;

type Entries = Map<string, unknown>;

/** All that the forwarder remembers, as keys with JSON values. A disk that fails never stops it: memory goes on. */
export class Ledger {
  /** `lost` means that there was state once, and none of it can be read now. */
  readonly found: 'state' | 'nothing' | 'lost';
  readonly firstStartAt: number;
  readonly #folder: string;
  readonly #file: string;
  readonly #problems: Problems;
  readonly #entries: Entries;
  readonly #changes: Entries = new Map();
  /** Open for appending, unless the last write failed. */
  #fd: number | undefined;
  #room = 0;
  #retryAt = 0;

  constructor(folder: string, problems: Problems, log: Logger) {
    this.#folder = folder;
    this.#file = join(folder, 'ledger');
    this.#problems = problems;
    const markedAt = readMarker(folder);
    const loaded = takeOver<Entries>(this.#file) ?? this.#load(markedAt !== undefined, log);
    this.found = typeof loaded === 'string' ? loaded : 'state';
    this.#entries = typeof loaded === 'string' ? new Map() : loaded;
    this.firstStartAt = markedAt ?? (this.found === 'lost' ? 0 : Date.now());
  }

  get<Value>(key: string): Value | undefined {
    return this.#entries.get(key) as Value | undefined;
  }

  list<Value>(keyPrefix: string): Value[] {
    return [...this.#entries].filter(([key]) => key.startsWith(keyPrefix)).map(([, value]) => value as Value);
  }

  /** Keeps `value` itself, and writes it as it is at the next save. */
  set(key: string, value: unknown): void {
    this.#entries.set(key, value);
    this.#changes.set(key, value);
  }

  delete(key: string): void {
    this.#entries.delete(key);
    this.#changes.set(key, null);
  }

  /** One append, which survives kill -9. With `sync` it survives a power cut too. */
  save({ sync = false } = {}): void {
    if (this.#fd === undefined ? performance.now() < this.#retryAt : this.#changes.size === 0) return;
    try {
      if (this.#fd === undefined || this.#room < 0) this.#rewrite();
      else this.#append(this.#fd, sync);
    } catch (error) {
      this.#closeFile();
      this.#retryAt = performance.now() + RETRY_WRITE_MS;
      const effect = 'Delivery goes on from memory, but a restart may repeat events';
      this.#problems.raise('state', this.#folder, `${describeWriteError(error)}. ${effect}`);
    }
    this.#changes.clear();
  }

  close(): void {
    this.#closeFile();
    this.#retryAt = 0;
    this.save();
    if (this.#fd === undefined) handOver(this.#file, this.#entries);
    this.#closeFile();
  }

  #load(expected: boolean, log: Logger): Entries | 'nothing' | 'lost' {
    let text = '';
    try {
      text = readFileSync(this.#file, 'utf8');
    } catch (error) {
      if (!expected && errorCode(error) !== 'EIO') return 'nothing';
    }
    const { entries, intact } = decodeLines(text, this.#file);
    if (!intact) {
      setAside(this.#file, `${this.#file}.damaged`);
      const from = entries ? 'the last positions that it still holds' : 'the start of each log';
      log.warn(`${this.#file} is damaged or missing, and was set aside. Reading again from ${from}: events may repeat`);
    }
    return entries ?? 'lost';
  }

  #append(fd: number, sync: boolean): void {
    const line = encodeLine(this.#changes);
    writeFileSync(fd, line);
    if (sync) fdatasyncSync(fd);
    this.#room -= line.length;
  }

  /** A crash at any point leaves the old file or the new one, whole. */
  #rewrite(): void {
    this.#closeFile();
    makeFolder(this.#folder);
    const line = encodeLine(this.#entries);
    this.#fd = openSync(`${this.#file}.new`, 'w', PRIVATE_FILE);
    writeFileSync(this.#fd, line);
    fdatasyncSync(this.#fd);
    renameSync(`${this.#file}.new`, this.#file);
    writeFileSync(join(this.#folder, MARKER_PREFIX + this.firstStartAt), '', { mode: PRIVATE_FILE });
    syncFolder(this.#folder);
    this.#room = Math.max(4 * line.length, MIN_GROWTH_BEFORE_REWRITE);
    this.#problems.clear('state', this.#folder);
  }

  #closeFile(): void {
    if (this.#fd !== undefined) closeSync(this.#fd);
    this.#fd = undefined;
  }
}

function readMarker(folder: string): number | undefined {
  try {
    const marker = readdirSync(folder).find((name) => name.startsWith(MARKER_PREFIX));
    return marker === undefined ? undefined : Number(marker.slice(MARKER_PREFIX.length)) || 0;
  } catch {
    return undefined;
  }
}

function encodeLine(entries: Entries): Buffer {
  const json = JSON.stringify({ version: VERSION, entries: [...entries] });
  return Buffer.from(`${checksum(json)} ${json}\n`);
}

/** `entries` is absent when even the first line is unreadable. */
function decodeLines(text: string, file: string): { entries?: Entries; intact: boolean } {
  let entries: Entries | undefined;
  for (const line of text.trimEnd().split('\n')) {
    const json = line.slice(CHECKSUM_LENGTH + 1);
    if (!json || line.slice(0, CHECKSUM_LENGTH) !== checksum(json)) return { entries, intact: false };
    const changes = JSON.parse(json) as { version: number; entries: [string, unknown][] };
    if (changes.version !== VERSION) {
      throw new UserError(`${file} was written by another version. Run that version, or choose a new stateDir.`);
    }
    entries ??= new Map();
    for (const [key, value] of changes.entries) {
      if (value === null) entries.delete(key);
      else entries.set(key, value);
    }
  }
  return { entries, intact: true };
}

function checksum(json: string): string {
  return crc32(json).toString(16).padStart(CHECKSUM_LENGTH, '0');
}
