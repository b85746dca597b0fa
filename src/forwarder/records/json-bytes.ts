// Writes pieces of JSON straight into a buffer. Each function takes the position and returns the next one.

const HEX_DIGITS = Buffer.from('0123456789abcdef');

/** What JSON writes for each byte that a string may not hold as it is. */
const ESCAPES = Array.from({ length: 256 }, (_, byte) => {
  const written = JSON.stringify(String.fromCharCode(byte)).slice(1, -1);
  return written.length > 1 ? Buffer.from(written) : undefined;
});

export const MOST_BYTES_PER_BYTE = 6;

/** Whether any of four bytes is a control character, a quote or a backslash. */
function needsEscape(word: number): boolean {
  // Flipping one bit moves the quote next to the control characters. Subtracting then borrows from a byte's top bit.
  const belowOrQuote = ((word ^ 0x02020202) - 0x21212121) | 0;
  const backslash = ((word ^ 0x5c5c5c5c) - 0x01010101) | 0;
  return ((belowOrQuote | backslash) & ~word & 0x80808080) !== 0;
}

/** Copies the first `length` bytes of `from` as the inside of a JSON string, four at a time where none needs escaping. */
export function writeEscaped(from: DataView, length: number, to: DataView, position: number): number {
  let at = position;
  for (let index = 0; index < length; ) {
    for (; index + 4 <= length; index += 4, at += 4) {
      const word = from.getInt32(index, true);
      if (needsEscape(word)) break;
      to.setInt32(at, word, true);
    }
    for (const stop = Math.min(index + 4, length); index < stop; index++) {
      const byte = from.getUint8(index);
      const escaped = ESCAPES[byte];
      if (escaped === undefined) to.setUint8(at++, byte);
      else for (let each = 0; each < escaped.length; each++) to.setUint8(at++, escaped[each] as number);
    }
  }
  return at;
}

export function writeBytes(bytes: Uint8Array, to: Uint8Array, position: number): number {
  to.set(bytes, position);
  return position + bytes.length;
}

/** The lowest `width` digits of a number below 2^31. */
export function writeDecimal(value: number, width: number, to: Uint8Array, position: number): number {
  for (let at = position + width - 1, rest = value | 0; at >= position; at--, rest = (rest / 10) | 0)
    to[at] = 48 + (rest % 10);
  return position + width;
}

/** The lowest `width` digits, at most eight. */
export function writeHex(value: number, width: number, to: Uint8Array, position: number): number {
  for (let at = position + width - 1, rest = value | 0; at >= position; at--, rest >>>= 4)
    to[at] = HEX_DIGITS[rest & 15] as number;
  return position + width;
}
