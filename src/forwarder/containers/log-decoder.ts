import { DockerError } from './docker-client.js';

/** Docker cuts a longer line into pieces of this size, each with the first one's time. */
export const PIECE_BYTES: number = 16 * 1024;
const HEADER_BYTES = 8;
const STDERR = 2;
const ENGINE_ERROR = 3;

/** One message of a container's log. */
export interface Message {
  channel: 'stdout' | 'stderr';
  time: number;
  /** Within that millisecond. */
  nanos: number;
  /** Byte text, with its newline if it has one. */
  text: string;
}

/** `stamped` starts with a time such as `2027-01-02T03:04:05.678901234Z` and a space. */
export function parseMessage(channel: Message['channel'], stamped: string): Message {
  const space = stamped.indexOf(' ');
  const time = Date.parse(stamped.slice(0, space));
  if (Number.isNaN(time)) throw new DockerError('Docker sent a line with no time; let `timestamps` through the proxy');
  return { channel, time, nanos: Number(stamped.slice(23, Math.min(29, space))) || 0, text: stamped.slice(space + 1) };
}

/** Cuts one reply of the logs route into messages. */
export class LogDecoder {
  /** A frame starts with its stream's number, and a TTY's output with the digits of a year. */
  #hasFrames: boolean | undefined;
  #rest = '';

  *push(chunk: Buffer): Generator<Message> {
    const text = this.#rest + chunk.toString('latin1');
    this.#hasFrames ??= text.charCodeAt(0) <= ENGINE_ERROR;
    this.#rest = text.slice(yield* this.#hasFrames ? cutFrames(text) : cutTerminal(text));
  }

  /** At the reply's end: a TTY's last line, if it has no newline. */
  *end(): Generator<Message> {
    if (this.#rest && !this.#hasFrames) yield parseMessage('stdout', this.#rest);
  }
}

/** Returns how much of `text` was used. */
function* cutFrames(text: string): Generator<Message, number> {
  let at = 0;
  while (at + HEADER_BYTES <= text.length) {
    let length = 0;
    for (let byte = 4; byte < HEADER_BYTES; byte++) length = length * 256 + text.charCodeAt(at + byte);
    const end = at + HEADER_BYTES + length;
    if (end > text.length) break;
    const stream = text.charCodeAt(at);
    const payload = text.slice(at + HEADER_BYTES, end);
    if (stream === ENGINE_ERROR) throw new DockerError(`${payload.trim()}; if this lasts, recreate the container`, 200);
    yield parseMessage(stream === STDERR ? 'stderr' : 'stdout', payload);
    at = end;
  }
  return at;
}

/** With no frames, the pieces of a long line are told apart only by their time coming again. */
function* cutTerminal(text: string): Generator<Message, number> {
  let at = 0;
  while (true) {
    let end = text.indexOf('\n', at) + 1;
    if ((end || text.length) - at > PIECE_BYTES) {
      const next = text.indexOf(text.slice(at, text.indexOf(' ', at) + 1), at + PIECE_BYTES);
      if (next > 0 && (end === 0 || next < end)) end = next;
    }
    if (end === 0) return at;
    yield parseMessage('stdout', text.slice(at, end));
    at = end;
  }
}
