// The forwarder handles UTF-8 as "byte text": a string with one character per byte. Making one is a copy, where
// decoding costs five times as much, and its indices are offsets in the file. Patterns that serve both byte text and
// ordinary text avoid `\s` and `trim()`, which would take the byte 0xA0 inside a character for a space.

export function toByteText(text: string): string {
  return Buffer.from(text).toString('latin1');
}

export function fromByteText(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

/** A pattern for any of `words`, in either form of text. */
export function inEitherText(...words: string[]): string {
  return words.flatMap((word) => [word, toByteText(word)]).join('|');
}

/** For each byte, 1 if `pattern` matches it. */
export function byteTable(pattern: RegExp): Uint8Array {
  return Uint8Array.from({ length: 256 }, (_, byte) => +pattern.test(String.fromCharCode(byte)));
}

/** A substring keeps its whole parent alive; its copy does not. */
export function detached(bytes: string): string {
  return bytes && Buffer.from(bytes, 'latin1').toString('latin1');
}

/** Text together with a place in memory that holds the low byte of each of its characters. */
export interface PlacedText {
  text: string;
  view: DataView;
  at: number;
}

export function viewOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

let scratch = Buffer.allocUnsafeSlow(0);
let scratchView = viewOf(scratch);

/** In memory that the next call reuses. */
export function placed(text: string): PlacedText {
  if (text.length > scratch.length) {
    scratch = Buffer.allocUnsafeSlow(2 * text.length);
    scratchView = viewOf(scratch);
  }
  scratch.write(text, 0, 'latin1');
  return { text, view: scratchView, at: 0 };
}
