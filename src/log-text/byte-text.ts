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

/** A substring keeps its whole parent alive; its copy does not. */
export function detached(bytes: string): string {
  return bytes && Buffer.from(bytes, 'latin1').toString('latin1');
}

let scratch = Buffer.allocUnsafeSlow(0);
let scratchView = new DataView(scratch.buffer);
let scratchText: string | undefined;

/**
 * The low byte of each character, with a few stray bytes after them, in memory that the next call reuses.
 * Asking again for the same text is free.
 */
export function bytesOf(text: string): DataView {
  if (text === scratchText) return scratchView;
  if (text.length + 8 > scratch.length) {
    scratch = Buffer.allocUnsafeSlow(2 * text.length + 4096);
    scratchView = new DataView(scratch.buffer);
  }
  scratch.write(text, 0, 'latin1');
  scratchText = text;
  return scratchView;
}
