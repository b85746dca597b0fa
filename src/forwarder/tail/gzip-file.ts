import { fstatSync } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { constants, crc32, createGunzip, gunzipSync } from 'node:zlib';
import { readAt } from '../read-at.js';
import { type FileContent, type Fingerprint, HEAD_BYTES, TAIL_BYTES, tailStart } from './fingerprint.js';

const MAGIC = Buffer.from([0x1f, 0x8b]);
const TRAILER_BYTES = 8;
const CHUNK_BYTES = 64 * 1024;
/** Enough for the head even if it does not compress. Deflate unpacks to at most a thousand times that. */
const PACKED_HEAD_BYTES = HEAD_BYTES + 1024;

export function isGzip(fd: number): boolean {
  return readAt(fd, 0, MAGIC.length).equals(MAGIC);
}

/** A gzip ends with the checksum and the size of what is within, so this identifies it without unpacking. */
export function readTrailer(fd: number): string {
  const { size } = fstatSync(fd);
  return `${size} ${readAt(fd, Math.max(size - TRAILER_BYTES, 0), TRAILER_BYTES).toString('hex')}`;
}

/** Knows only the head. */
export function peekGzip(fd: number): FileContent {
  try {
    const head = gunzipSync(readAt(fd, 0, PACKED_HEAD_BYTES), { finishFlush: constants.Z_SYNC_FLUSH });
    return contentOf(head.subarray(0, HEAD_BYTES), new Map());
  } catch {
    return contentOf(Buffer.alloc(0), new Map());
  }
}

/** Fingerprint from the head and the trailer alone. */
export function quickFingerprint(fd: number): Fingerprint {
  const size = readAt(fd, Math.max(fstatSync(fd).size - 4, 0), 4);
  const length = size.length === 4 ? size.readUInt32LE() : 0;
  return { length, head: peekGzip(fd).hash(0, Math.min(length, HEAD_BYTES)) ?? 0 };
}

/** Unpacks it all, hashing the bytes before each of `ends` and before its own end. Rejects if it is half written. */
export async function inspectGzip(
  fd: number,
  ends: number[],
  signal: AbortSignal,
): Promise<{ content: FileContent; length: number }> {
  const tails = new Map<number, number>();
  let head: Buffer = Buffer.alloc(0);
  let tail: Buffer = Buffer.alloc(0);
  let length = 0;
  const tailAt = (chunk: Buffer, end: number): Buffer =>
    Buffer.concat([tail, chunk.subarray(tailStart(end), end)]).subarray(-TAIL_BYTES);
  for await (const chunk of unpack(fd, 0)) {
    signal.throwIfAborted();
    if (length < HEAD_BYTES) head = Buffer.concat([head, chunk.subarray(0, HEAD_BYTES - length)]);
    for (const end of ends) {
      if (end > length && end <= length + chunk.length) tails.set(end, crc32(tailAt(chunk, end - length)));
    }
    tail = tailAt(chunk, chunk.length);
    length += chunk.length;
  }
  return { content: contentOf(head, tails.set(length, crc32(tail))), length };
}

/** The bytes within, from `offset` on. Reads of `fd` are synchronous, so it may be closed between any two chunks. */
export async function* unpack(fd: number, offset: number): AsyncGenerator<Buffer, void> {
  const packed = Readable.from(readPacked(fd), { objectMode: false });
  let position = 0;
  for await (const chunk of pipeline(packed, createGunzip({ chunkSize: CHUNK_BYTES }), () => {})) {
    position += chunk.length;
    if (position > offset) yield chunk.subarray(Math.max(chunk.length - (position - offset), 0));
  }
}

function* readPacked(fd: number): Generator<Buffer> {
  for (let position = 0; ; ) {
    const chunk = readAt(fd, position, CHUNK_BYTES);
    if (chunk.length === 0) return;
    position += chunk.length;
    yield chunk;
  }
}

function contentOf(head: Buffer, tails: Map<number, number>): FileContent {
  return {
    hash: (start: number, end: number): number | undefined =>
      end <= head.length ? crc32(head.subarray(start, end)) : start === tailStart(end) ? tails.get(end) : undefined,
  };
}
