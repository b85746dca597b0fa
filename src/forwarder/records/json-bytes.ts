import type { PlacedText } from '../../log-text/byte-text.js';

// Writes pieces of JSON straight into a buffer. Each function takes the position and returns the next one, and may
// scribble on the eight bytes after that.

export const MOST_BYTES_PER_BYTE = 6;

/** What a JSON string has for each byte, as two words and a length. */
const WRITTEN = new Int32Array(2 * 256);
const WRITTEN_LENGTHS = Uint8Array.from({ length: 256 }, (_, byte) => {
  const written = Buffer.alloc(8);
  const length = written.write(JSON.stringify(String.fromCharCode(byte)).slice(1, -1), 'latin1');
  WRITTEN.set([written.readInt32LE(0), written.readInt32LE(4)], 2 * byte);
  return length;
});

const firstMarked = (marks: number): number => (31 - Math.clz32(marks & -marks)) >> 3;

/** Not 0 if any of four bytes is a control character, a quote or a backslash. */
const escapesIn = (word: number): number =>
  // Flipping one bit moves the quote next to the control characters. Subtracting then borrows from a byte's top bit.
  (((word ^ 0x02020202) - 0x21212121) | ((word ^ 0x5c5c5c5c) - 0x01010101)) & ~word & (0x80808080 | 0);

/** Copies byte text as the inside of a JSON string, eight bytes at a time where none needs escaping. */
export function writeEscaped({ text, view, at: start }: PlacedText, to: DataView, position: number): number {
  const end = start + text.length;
  const lastWord = view.byteLength - 8;
  let at = position;
  let next = start;
  while (next < end) {
    if (next <= lastWord) {
      const low = view.getInt32(next, true);
      const high = view.getInt32(next + 4, true);
      to.setInt32(at, low, true);
      to.setInt32(at + 4, high, true);
      const inLow = escapesIn(low);
      const inHigh = escapesIn(high);
      if ((inLow | inHigh) === 0) {
        next += 8;
        at += 8;
        continue;
      }
      // The lowest marked byte is the first to escape, and those before it are already in place.
      const plain = inLow === 0 ? 4 + firstMarked(inHigh) : firstMarked(inLow);
      next += plain;
      at += plain;
      if (next >= end) break;
    }
    const byte = view.getUint8(next++);
    to.setInt32(at, WRITTEN[2 * byte] as number, true);
    to.setInt32(at + 4, WRITTEN[2 * byte + 1] as number, true);
    at += WRITTEN_LENGTHS[byte] as number;
  }
  // The last eight bytes may have reached past the text.
  return at - (next - end);
}

/** A constant piece, ready to be copied eight bytes at a time. No eight bytes of UTF-8 are a NaN, which a copy could change. */
export interface Words {
  words: Float64Array;
  length: number;
}

export function toWords(text: string): Words {
  const bytes = Buffer.from(text + ' '.repeat(7));
  const words = Float64Array.from({ length: bytes.length >> 3 }, (_, index) => bytes.readDoubleLE(8 * index));
  return { words, length: bytes.length - 7 };
}

export function writeWords({ words, length }: Words, to: DataView, position: number): number {
  for (let index = 0; index < words.length; index++) to.setFloat64(position + 8 * index, words[index] as number, true);
  return position + length;
}

/** The two digits of each number below `base` squared, as they lie in memory. */
function digitPairs(base: number): Uint16Array {
  return Uint16Array.from({ length: base * base }, (_, value) =>
    Buffer.from(value.toString(base).padStart(2, '0')).readUInt16LE(),
  );
}

const DECIMAL_PAIRS = digitPairs(10);
const HEX_PAIRS = digitPairs(16);

/** Six digits of a number below a million. */
export function writeDecimal(value: number, to: DataView, position: number): number {
  const hundreds = (value / 100) | 0;
  const top = (hundreds / 100) | 0;
  to.setUint16(position, DECIMAL_PAIRS[top] as number, true);
  to.setUint16(position + 2, DECIMAL_PAIRS[hundreds - top * 100] as number, true);
  to.setUint16(position + 4, DECIMAL_PAIRS[value - hundreds * 100] as number, true);
  return position + 6;
}

/** The lowest `count` bytes, at most four, as two digits each. */
export function writeHex(value: number, count: number, to: DataView, position: number): number {
  for (let index = 0; index < count; index++) {
    to.setUint16(position + 2 * index, HEX_PAIRS[(value >> (8 * (count - 1 - index))) & 255] as number, true);
  }
  return position + 2 * count;
}
