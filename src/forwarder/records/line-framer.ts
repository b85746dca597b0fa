import { isUtf8 } from 'node:buffer';
import { detached, viewOf } from '../../log-text/byte-text.js';
import { append, type BoundedText, dropMiddle, HELD_END_BYTES, type Line } from './line.js';
import { hasCodes } from './line-cleaner.js';

/** A line within one window is never long enough to lose its middle, so where the windows fall changes nothing. */
const WINDOW_BYTES = HELD_END_BYTES;

/** It may take further lines of the window by moving the line's end. */
type LineListener = (line: Line) => void;

/** Cuts bytes into lines, in bounded memory. */
export class LineFramer {
  /** The offset of the next byte. */
  position: number;
  /** Where the unfinished line starts. */
  lineStart: number;
  readonly #isUtf8: boolean;
  #unfinished: BoundedText = { text: '', dropped: 0 };

  constructor(offset: number, encoding: string) {
    this.#isUtf8 = encoding === 'utf-8';
    this.position = offset;
    this.lineStart = offset;
  }

  get unfinishedText(): string {
    return this.#unfinished.text;
  }

  push(chunk: Buffer, onLine: LineListener): void {
    for (let at = 0; at < chunk.length; at += WINDOW_BYTES)
      this.#pushWindow(chunk.subarray(at, at + WINDOW_BYTES), onLine);
  }

  finishLine(end: number, onLine: LineListener): void {
    dropMiddle(this.#unfinished);
    const { text, dropped } = this.#unfinished;
    this.#unfinished = { text: '', dropped: 0 };
    onLine({ text, dropped, start: this.lineStart, end, receivedAt: undefined, window: undefined });
    this.lineStart = end;
  }

  #pushWindow(bytes: Buffer, onLine: LineListener): void {
    const text = bytes.toString('latin1');
    const offset = this.position;
    this.position += bytes.length;
    let from = text.indexOf('\n') + 1;
    if (from > 0) {
      // A whole first line is read in place like the others, unless it needs the checks for holes and bare returns.
      if (this.lineStart === offset && !/[\0\r]/.test(text.slice(0, from))) from = 0;
      else {
        this.#hold(text.slice(0, from - 1));
        this.finishLine(offset + from, onLine);
      }
      const clean = this.#isUtf8 && isUtf8(bytes.subarray(from, text.lastIndexOf('\n') + 1)) && !hasCodes(text);
      const window = clean ? { text, view: viewOf(bytes), offset, prefilter: undefined, next5xx: -1 } : undefined;
      for (let to = text.indexOf('\n', from); to >= 0; to = text.indexOf('\n', from)) {
        const start = offset + from;
        const line = {
          text: text.slice(from, to),
          dropped: 0,
          start,
          end: offset + to + 1,
          receivedAt: undefined,
          window,
        };
        onLine(line);
        from = line.end - offset;
      }
      this.lineStart = offset + from;
    }
    this.#hold(text.slice(from));
  }

  #hold(piece: string): void {
    // Truncating a file under a writer that does not append leaves a hole of NULs before its next line.
    append(this.#unfinished, detached(this.#unfinished.text ? piece : piece.replace(/^\0+/, '')), 0);
  }
}
