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
  /** Where other digits stand, as those of a pid or a thread. Which they are has no say in the reading. */
  otherDigits: number[];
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

/** Leaves out the word right after the time, which other digits could turn into a zone or a year. */
function digitsAfterTime(header: string, { end }: Timestamp): number[] {
  const from = end + (/^ ?[^ []*/.exec(header.slice(end))?.[0].length ?? 0);
  return [...header.matchAll(/\d/g)].map(({ index }) => index).filter((index) => index >= from);
}

function hasShape({ words, otherDigits }: Header, view: DataView, at: number): boolean {
  for (let index = 0; index < words.length; index += 3) {
    if ((view.getInt32(at + (words[index] as number), true) & (words[index + 1] as number)) !== words[index + 2])
      return false;
  }
  for (const index of otherDigits) if ((view.getUint8(at + index) - 48) >>> 0 > 9) return false;
  return true;
}

/**
 * In a busy log, a line's header is that of a recent line with other seconds and another pid or thread. Comparing its
 * bytes gives the same reading as `readLine` in a fraction of the time.
 */
export class HeaderMemo {
  readonly #headers: Header[] = [];
  #credit = SLOTS * REMEMBER_COST;

  /**
   * `text` is the line's, less any spaces at its end. Lines with the same header share the result, so its milliseconds
   * hold only until the next call.
   */
  recall({ window, start }: Line, text: string): ParsedLine | undefined {
    if (!window) return undefined;
    if (this.#credit < SLOTS * REMEMBER_COST) this.#credit++;
    const at = start - window.offset;
    const headers = this.#headers;
    for (let slot = 0; slot < headers.length; slot++) {
      const header = headers[slot] as Header;
      const ms =
        header.length <= text.length && hasShape(header, window.view, at) ? readDigits(header, window.view, at) : -1;
      if (ms < 0) continue;
      // The commonest header drifts to the front.
      if (slot > 0) [headers[slot - 1], headers[slot]] = [header, headers[slot - 1] as Header];
      header.stamp.ms = header.baseMs + ms;
      return header.reading;
    }
    return undefined;
  }

  remember({ window, start }: Line, text: string, reading: ParsedLine): void {
    const { stamp, headerLength: length } = reading;
    if (!window || !stamp || stamp.secondsAt < 0 || length === 0 || length > Math.min(text.length, LONGEST_HEADER))
      return;
    if (this.#credit < REMEMBER_COST) return;
    this.#credit -= REMEMBER_COST;
    const at = start - window.offset;
    const seconds = /^\d+(?:[.,]\d+)?/.exec(text.slice(stamp.secondsAt, length))?.[0] ?? '';
    // Digits right after the seconds, with no mark between, are no part of the time.
    if (stamp.secondsAt + seconds.length > stamp.end && reading.syntax === 'text') return;
    const digits = [...seconds].flatMap((char, index) => (char >= '0' ? [stamp.secondsAt + index] : []));
    const otherDigits = reading.syntax === 'text' ? digitsAfterTime(text.slice(0, length), stamp) : [];
    const varying = [...digits, ...otherDigits];
    const words: number[] = [];
    for (let next = 0; next < length; next += 4) {
      const index = Math.min(next, length - 4);
      const bits = [0, 1, 2, 3].reduce(
        (sum, byte) => (varying.includes(index + byte) ? sum : sum | (0xff << (8 * byte))),
        0,
      );
      words.push(index, bits, window.view.getInt32(at + index, true) & bits);
    }
    const header = { reading, stamp, length, words, digits, otherDigits, baseMs: 0 };
    const ms = readDigits(header, window.view, at);
    if (ms < 0) return;
    header.baseMs = stamp.ms - ms;
    this.#headers.unshift(header);
    this.#headers.splice(SLOTS);
  }
}
