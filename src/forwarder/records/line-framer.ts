import { isUtf8 } from 'node:buffer';
import { detached } from '../../log-text/byte-text.js';
import { append, type BoundedText, dropMiddle, HELD_END_BYTES, type Line } from './line.js';

/** A line within one window is never long enough to lose its middle, so where the windows fall changes nothing. */
const WINDOW_BYTES = HELD_END_BYTES;

/** `plain` promises valid UTF-8 with no NUL and no colour code. */
type LineListener = (line: Line, plain: boolean) => void;

/** Cuts bytes into lines, in bounded memory. */
export class LineFramer {
  /** The offset of the next byte. */
  position: number;
  /** Where the unfinished line starts. */
  lineStart: number;
  #unfinished: BoundedText = { text: '', dropped: 0 };

  constructor(offset: number) {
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
    onLine({ text, dropped, start: this.lineStart, end, receivedAt: undefined }, false);
    this.lineStart = end;
  }

  #pushWindow(window: Buffer, onLine: LineListener): void {
    const text = window.toString('latin1');
    const base = this.position;
    this.position += window.length;
    let from = text.indexOf('\n') + 1;
    if (from > 0) {
      this.#hold(text.slice(0, from - 1));
      this.finishLine(base + from, onLine);
      const plain =
        isUtf8(window.subarray(from, text.lastIndexOf('\n') + 1)) &&
        !['\0', '\x1b', '\\u001'].some((mark) => text.includes(mark));
      for (let to = text.indexOf('\n', from); to >= 0; from = to + 1, to = text.indexOf('\n', from)) {
        onLine(
          { text: text.slice(from, to), dropped: 0, start: base + from, end: base + to + 1, receivedAt: undefined },
          plain,
        );
      }
      this.lineStart = base + from;
    }
    this.#hold(text.slice(from));
  }

  #hold(piece: string): void {
    // Truncating a file under a writer that does not append leaves a hole of NULs before its next line.
    append(this.#unfinished, detached(this.#unfinished.text ? piece : piece.replace(/^\0+/, '')), 0);
  }
}
