import type { ParsedLine } from '../../log-text/read-line.js';
import type { Timestamp } from '../../log-text/time.js';
import type { Line } from './line.js';

/** Enough for each level that an app uses within a minute. */
const SLOTS = 4;
const LONGEST_HEADER = 128;
/** Remembering costs as much as several readings, so a log whose headers never repeat may do it for one line in this many. */
const REMEMBER_COST = 64;
const DIGIT_WEIGHTS_MS = [10_000, 1000, 100, 10, 1];

interface Header {
  reading: ParsedLine;
  stamp: Timestamp;
  length: number;
  /** In threes: an index, the bits of the four bytes there that must be the same, and their value. */
  words: number[];
  /** Where the digits of the seconds and their fraction stand. */
  digits: number[];
  baseMs: number;
}

/** The milliseconds that the digits spell, or -1 if they do not. */
function readDigits({ digits, stamp }: Header, view: DataView, at: number): number {
  let ms = 0;
  for (let place = 0; place < digits.length; place++) {
    const digit = view.getUint8(at + (digits[place] as number)) - 48;
    if (digit < 0 || digit > 9) return -1;
    if (place < DIGIT_WEIGHTS_MS.length) ms += digit * (DIGIT_WEIGHTS_MS[place] as number);
  }
  return stamp.minute && ms >= 60_000 ? -1 : ms;
}

function hasWords({ words }: Header, view: DataView, at: number): boolean {
  for (let index = 0; index < words.length; index += 3) {
    if ((view.getInt32(at + (words[index] as number), true) & (words[index + 1] as number)) !== words[index + 2])
      return false;
  }
  return true;
}

/**
 * In a busy log, a line's header is that of a recent line with other seconds. Comparing its bytes gives the same
 * reading as `readLine` in a fraction of the time.
 */
export class HeaderMemo {
  readonly #headers: Header[] = [];
  #credit = SLOTS * REMEMBER_COST;

  /** Lines with the same header share the result, so its milliseconds hold only until the next call. */
  recall({ window, start, text }: Line): ParsedLine | undefined {
    if (!window) return undefined;
    if (this.#credit < SLOTS * REMEMBER_COST) this.#credit++;
    const at = start - window.offset;
    const headers = this.#headers;
    for (let slot = 0; slot < headers.length; slot++) {
      const header = headers[slot] as Header;
      const ms =
        header.length <= text.length && hasWords(header, window.view, at) ? readDigits(header, window.view, at) : -1;
      if (ms < 0) continue;
      // The commonest header drifts to the front.
      if (slot > 0) [headers[slot - 1], headers[slot]] = [header, headers[slot - 1] as Header];
      header.stamp.ms = header.baseMs + ms;
      return header.reading;
    }
    return undefined;
  }

  remember({ window, start, text }: Line, reading: ParsedLine): void {
    const { stamp, headerLength: length } = reading;
    if (!window || !stamp || stamp.secondsAt < 0 || length === 0 || length > Math.min(text.length, LONGEST_HEADER))
      return;
    if (this.#credit < REMEMBER_COST) return;
    this.#credit -= REMEMBER_COST;
    const at = start - window.offset;
    const seconds = /^\d+(?:[.,]\d+)?/.exec(text.slice(stamp.secondsAt, length))?.[0] ?? '';
    const digits = [...seconds].flatMap((char, index) => (char >= '0' ? [stamp.secondsAt + index] : []));
    const words: number[] = [];
    for (let next = 0; next < length; next += 4) {
      const index = Math.min(next, length - 4);
      const bits = [0, 1, 2, 3].reduce(
        (sum, byte) => (digits.includes(index + byte) ? sum : sum | (0xff << (8 * byte))),
        0,
      );
      words.push(index, bits, window.view.getInt32(at + index, true) & bits);
    }
    const header = { reading, stamp, length, words, digits, baseMs: 0 };
    const ms = readDigits(header, window.view, at);
    if (ms < 0) return;
    header.baseMs = stamp.ms - ms;
    this.#headers.unshift(header);
    this.#headers.splice(SLOTS);
  }
}
