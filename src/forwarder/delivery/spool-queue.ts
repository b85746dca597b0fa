import { closeSync, fdatasyncSync, fstatSync, openSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import type { Logger } from '../../common/logger.js';
import { sum } from '../../common/numbers.js';
import { MAX_BODY_BYTES } from '../../protocol/limits.js';
import type { Problems } from '../problems.js';
import { readAt } from '../read-at.js';
import type { Ledger } from '../state/ledger.js';
import { describeWriteError, makeFolder, PRIVATE_FILE, setAside, syncFolder } from '../state/state-folder.js';

// A queue is a run of segment files, and a segment is a run of frames.
// A frame is a 4-byte length and one gzipped request body. gzip's own CRC is the checksum.
// The ledger lists the segments, which is how a missing or shortened one is noticed.

const EXTENSION = '.v1';
const LENGTH_BYTES = 4;
const LARGE_BODY_BYTES = 64 * 1024;
const MAX_SEGMENT_BYTES = 4 * 1024 * 1024;

interface SpoolSegment {
  number: number;
  size: number;
  /**
   * The size after the last append that the ledger recorded. Bytes past it were written just before a crash: they may
   * be torn, and no position was committed on them.
   */
  vouched: number;
}

interface Manifest {
  segments: SpoolSegment[];
  /** The offset of the oldest frame in the first segment. */
  offset: number;
  nextNumber: number;
}

export interface SpoolFrame {
  id: string;
  body: Buffer;
}

export interface SpoolOptions {
  folder: string;
  name: string;
  maxBytes: number;
  ledger: Ledger;
  problems: Problems;
  log: Logger;
}

export class SpoolQueue {
  /** Called when something that was spooled cannot be read back. */
  onDamage: () => void = () => {};
  readonly #options: SpoolOptions;
  readonly #manifest: Manifest;
  /** Where each frame ends that was settled and is not yet at the head. */
  readonly #settled = new Map<string, number>();
  #writing: SpoolSegment | undefined;
  #buffer = Buffer.alloc(0);

  constructor(options: SpoolOptions) {
    this.#options = options;
    this.#manifest = options.ledger.get(`spool ${options.name}`) ?? { segments: [], offset: 0, nextNumber: 1 };
    this.#addUnlistedFrames();
  }

  get bytes(): number {
    return sum(this.#manifest.segments.map(({ size }) => size));
  }

  get isEmpty(): boolean {
    return this.#manifest.segments.length === 0;
  }

  /** Returns the frame's id once it is synced to disk, or undefined if there is no room or no disk. */
  append(body: Buffer): string | undefined {
    const { folder, maxBytes, problems } = this.#options;
    const frame = encodeFrame(body);
    if (this.bytes + frame.length > maxBytes) return undefined;
    try {
      const { number, size } = this.#write(frame);
      problems.clear('state', folder);
      this.#save();
      return frameId(number, size - frame.length, size);
    } catch (error) {
      this.#writing = undefined;
      problems.raise('state', folder, `${describeWriteError(error)}. Until then, logs wait in their own files`);
      return undefined;
    }
  }

  /** The oldest frame that is still whole. Its body is valid until the next call. */
  peek(): SpoolFrame | undefined {
    for (let segment = this.#manifest.segments[0]; segment; segment = this.#manifest.segments[0]) {
      const { offset } = this.#manifest;
      const { body, end } = readFrame(this.#path(segment), offset, segment.size);
      const id = frameId(segment.number, offset, end);
      if (body) return { id, body: this.#reuseMemory(body) };
      if (offset < segment.vouched) this.#reportDamage(segment);
      this.settle(id);
    }
    return undefined;
  }

  /** Undefined if that frame is damaged. */
  read(id: string): Buffer | undefined {
    const [number, offset, end] = parseFrameId(id);
    return readFrame(this.#path({ number }), offset, end).body;
  }

  /** Frames may be settled in any order, but a restart forgets those that were settled ahead of their turn. */
  settle(id: string): void {
    const [number, offset, end] = parseFrameId(id);
    const manifest = this.#manifest;
    const emptied: SpoolSegment[] = [];
    this.#settled.set(`${number} ${offset}`, end);
    for (let segment = manifest.segments[0]; segment; segment = manifest.segments[0]) {
      const head = `${segment.number} ${manifest.offset}`;
      const next = this.#settled.get(head);
      if (next === undefined) break;
      this.#settled.delete(head);
      manifest.offset = next < segment.size ? next : 0;
      if (next >= segment.size) emptied.push(...manifest.segments.splice(0, 1));
    }
    if (this.isEmpty) this.#writing = undefined;
    // Saved first: a crash here leaves a file that is sent again, not one that seems to be missing.
    this.#save();
    for (const segment of emptied) this.#remove(segment);
  }

  /** Draining makes so little other garbage that unpacked frames pile up uncollected: 30 MB on a 300 MB backlog. */
  #reuseMemory(body: Buffer): Buffer {
    if (body.length < LARGE_BODY_BYTES) return body;
    if (this.#buffer.length < body.length) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(body.length * 1.25));
    const copy = this.#buffer.subarray(0, body.copy(this.#buffer));
    // Node 20 has no ArrayBuffer.transfer, and what is posted to a closed port is freed at once.
    const { port1 } = new MessageChannel();
    port1.close();
    port1.postMessage(undefined, [body.buffer as ArrayBuffer]);
    return copy;
  }

  #write(frame: Buffer): SpoolSegment {
    const { folder, maxBytes } = this.#options;
    let segment = this.#writing;
    if (!segment || segment.size >= Math.min(MAX_SEGMENT_BYTES, maxBytes / 8)) {
      makeFolder(folder);
      segment = { number: this.#manifest.nextNumber++, size: 0, vouched: 0 };
    }
    const fd = openSync(this.#path(segment), 'a', PRIVATE_FILE);
    try {
      if (fstatSync(fd).size !== segment.size) throw new Error('a spool file was changed by another program');
      writeFileSync(fd, frame);
      fdatasyncSync(fd);
      if (segment.size === 0) syncFolder(folder);
    } catch (error) {
      if (segment.size === 0) this.#remove(segment);
      throw error;
    } finally {
      closeSync(fd);
    }
    if (segment.size === 0) this.#manifest.segments.push(segment);
    segment.size += frame.length;
    segment.vouched = segment.size;
    this.#writing = segment;
    return segment;
  }

  #reportDamage(segment: SpoolSegment): void {
    const { folder, name, log } = this.#options;
    setAside(this.#path(segment), join(folder, `${name}.damaged`));
    log.warn(`${this.#path(segment)} is damaged or missing, and was set aside`);
    this.onDamage();
  }

  /** Frames that were synced just before a crash, or whose ledger is lost. */
  #addUnlistedFrames(): void {
    const { folder, name } = this.#options;
    const manifest = this.#manifest;
    const pattern = new RegExp(`^${name}-(\\d+)\\${EXTENSION}$`);
    const oldest = manifest.segments[0]?.number ?? manifest.nextNumber;
    try {
      for (const file of readdirSync(folder).sort()) {
        const number = Number(pattern.exec(file)?.[1]);
        if (!number) continue;
        const { size } = statSync(join(folder, file));
        const listed = manifest.segments.find((segment) => segment.number === number);
        if (listed) listed.size = Math.max(listed.size, size);
        else if (number < oldest || size === 0) this.#remove({ number });
        else manifest.segments.push({ number, size, vouched: 0 });
        manifest.nextNumber = Math.max(manifest.nextNumber, number + 1);
      }
    } catch {
      // Nothing has been spooled yet.
    }
  }

  #remove(segment: Pick<SpoolSegment, 'number'>): void {
    try {
      rmSync(this.#path(segment), { force: true });
    } catch {
      // The disk is read-only, which the ledger reports.
    }
  }

  #save(): void {
    this.#options.ledger.set(`spool ${this.#options.name}`, this.#manifest);
    this.#options.ledger.save();
  }

  #path({ number }: Pick<SpoolSegment, 'number'>): string {
    return join(this.#options.folder, `${this.#options.name}-${String(number).padStart(10, '0')}${EXTENSION}`);
  }
}

function frameId(segment: number, start: number, end: number): string {
  return `${segment} ${start} ${end}`;
}

function parseFrameId(id: string): [segment: number, start: number, end: number] {
  return id.split(' ').map(Number) as [number, number, number];
}

function encodeFrame(body: Buffer): Buffer {
  const packed = gzipSync(body, { level: constants.Z_BEST_SPEED });
  const frame = Buffer.concat([Buffer.alloc(LENGTH_BYTES), packed]);
  frame.writeUInt32BE(packed.length);
  return frame;
}

/** The body is absent if it is damaged. `end` is where to try next. */
function readFrame(file: string, offset: number, fileSize: number): { body?: Buffer; end: number } {
  let end = fileSize;
  let fd: number | undefined;
  try {
    fd = openSync(file, 'r');
    const length = readAt(fd, offset, LENGTH_BYTES).readUInt32BE();
    if (length === 0 || offset + LENGTH_BYTES + length > fileSize) return { end };
    end = offset + LENGTH_BYTES + length;
    const packed = readAt(fd, offset + LENGTH_BYTES, length);
    // gzip ends with the size within, so one allocation is enough.
    const size = Math.min(packed.readUInt32LE(length - 4), MAX_BODY_BYTES);
    return { body: gunzipSync(packed, { chunkSize: size + constants.Z_MIN_CHUNK }), end };
  } catch {
    return { end };
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}
