import { closeSync, openSync } from 'node:fs';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import { MAX_BODY_BYTES } from '../../protocol/limits.js';
import { readAt } from '../read-at.js';

// A frame is a 4-byte length and one gzipped request body. gzip's own CRC is the checksum.

const LENGTH_BYTES = 4;
const LARGE_BYTES = 64 * 1024;

export function encodeFrame(body: Buffer): Buffer {
  const packed = gzipSync(body, { level: constants.Z_BEST_SPEED });
  const frame = Buffer.concat([Buffer.alloc(LENGTH_BYTES), packed]);
  frame.writeUInt32BE(packed.length);
  return frame;
}

export class FrameReader {
  #reused = Buffer.alloc(0);

  /** The body is valid until the next read, and absent if it is damaged. `end` is where to try next. */
  read(file: string, offset: number, fileSize: number): { body?: Buffer; end: number } {
    let end = fileSize;
    let fd: number | undefined;
    try {
      fd = openSync(file, 'r');
      const length = readAt(fd, offset, LENGTH_BYTES).readUInt32BE();
      if (length === 0 || offset + LENGTH_BYTES + length > fileSize) return { end };
      end = offset + LENGTH_BYTES + length;
      return { body: this.#unpack(readAt(fd, offset + LENGTH_BYTES, length)), end };
    } catch {
      return { end };
    } finally {
      if (fd !== undefined) closeSync(fd);
    }
  }

  #unpack(packed: Buffer): Buffer {
    // gzip ends with the size within, so one allocation is enough.
    const size = Math.min(packed.readUInt32LE(packed.length - 4), MAX_BODY_BYTES);
    const body = gunzipSync(packed, { chunkSize: size + constants.Z_MIN_CHUNK });
    if (body.length < LARGE_BYTES) return body;
    if (this.#reused.length < body.length) this.#reused = Buffer.allocUnsafeSlow(Math.ceil(body.length * 1.25));
    const copy = this.#reused.subarray(0, body.copy(this.#reused));
    free(body.buffer as ArrayBuffer);
    return copy;
  }
}

/** Draining a spool makes so little other garbage that 30 MB of these would pile up before a collection. */
function free(memory: ArrayBuffer): void {
  // Node 20 has no ArrayBuffer.transfer, and what is posted to a closed port is dropped at once.
  const { port1 } = new MessageChannel();
  port1.close();
  port1.postMessage(undefined, [memory]);
}
