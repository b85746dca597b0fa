import { type PlacedText, viewOf } from '../../log-text/byte-text.js';
import { LEVELS, type Level, type LogEvent } from '../../protocol/wire.js';
import {
  MOST_BYTES_PER_BYTE,
  toWords,
  type Words,
  writeDecimal,
  writeEscaped,
  writeHex,
  writeWords,
} from './json-bytes.js';

const OPENINGS = LEVELS.map((level) => toWords(`{"level":"${level}","ts":`));
const MESSAGE_KEY = toWords(',"message":"');
const FIXED_BYTES = 128;
const COMMA = 44;
const DASH = 45;
const QUOTE = 34;
const ONE = 49;
const OPEN_ARRAY = 91;
const CLOSE_ARRAY = 93;
const CLOSE_OBJECT = 125;

/** The part of its events that one stream repeats, encoded once. */
export function eventSource(path: string, streamId: string): Words {
  return toWords(`","source":${JSON.stringify(path)},"eventId":"${streamId}-`);
}

/** The body of one request to the logs route. Any number of pipelines may write to it; reuse it through `clear()`. */
export class EventBatch {
  #bytes = Buffer.allocUnsafeSlow(1024);
  #view = viewOf(this.#bytes);
  /** Each event is followed by a comma. `body()` turns the last one into the closing bracket. */
  #length = 1;
  #count = 0;

  get count(): number {
    return this.#count;
  }

  /** The size of `body()`. */
  get byteLength(): number {
    return Math.max(this.#length, 2);
  }

  /** `message` is byte text. The id is the stream's, then the offset and the length in hex. */
  add(ts: number, level: Level, message: PlacedText, source: Words, offset: number, length: number): void {
    const needed = this.#length + FIXED_BYTES + source.length + message.text.length * MOST_BYTES_PER_BYTE;
    if (needed > this.#bytes.length) this.#grow(needed);
    const bytes = this.#bytes;
    const view = this.#view;
    bytes[this.#length - 1] = COMMA;
    let at = writeWords(OPENINGS[LEVELS.indexOf(level)] as Words, view, this.#length);
    if (ts >= 1e12 && ts < 2e12) {
      const millions = (ts / 1e6) | 0;
      bytes[at++] = ONE;
      at = writeDecimal((ts - millions * 1e6) | 0, view, writeDecimal(millions - 1e6, view, at));
    } else {
      at += bytes.write(String(ts), at);
    }
    at = writeWords(MESSAGE_KEY, view, at);
    at = writeEscaped(message, view, at);
    at = writeWords(source, view, at);
    at = writeHex(offset | 0, 4, view, writeHex((offset / 2 ** 32) | 0, 2, view, at));
    bytes[at++] = DASH;
    at = writeHex(length | 0, (39 - Math.clz32(length | 1)) >> 3, view, at);
    bytes[at++] = QUOTE;
    bytes[at++] = CLOSE_OBJECT;
    this.#length = at + 1;
    this.#count++;
  }

  /** For the rare event with more fields than `add` writes. */
  addEvent(event: LogEvent): void {
    const json = JSON.stringify(event);
    const needed = this.#length + Buffer.byteLength(json) + 1;
    if (needed > this.#bytes.length) this.#grow(needed);
    this.#bytes[this.#length - 1] = COMMA;
    this.#length += this.#bytes.write(json, this.#length) + 1;
    this.#count++;
  }

  /** A JSON array of events. It is a view of the batch's own memory, valid until the next write or `clear()`. */
  body(): Buffer {
    this.#bytes[0] = OPEN_ARRAY;
    this.#bytes[this.byteLength - 1] = CLOSE_ARRAY;
    return this.#bytes.subarray(0, this.byteLength);
  }

  clear(): void {
    this.#length = 1;
    this.#count = 0;
  }

  #grow(needed: number): void {
    const larger = Buffer.allocUnsafeSlow(Math.max(needed, this.#bytes.length * 2));
    this.#bytes.copy(larger, 0, 0, this.#length);
    this.#bytes = larger;
    this.#view = viewOf(larger);
  }
}
