import type { Prefilter } from '../../log-text/masking/prefilter.js';
import type { Level } from '../../protocol/wire.js';

/** Of a huge line or record, this much of each end is held: twice what is sent, so that masking sees across the cut. */
export const HELD_END_BYTES: number = 64 * 1024;

/** Byte text that may have lost its middle. */
export interface BoundedText {
  text: string;
  /** How many bytes are missing. */
  dropped: number;
}

/** A stretch of the chunk being pushed whose whole lines are valid UTF-8, with no NUL, colour code or byte order mark. */
export interface ByteWindow {
  text: string;
  view: DataView;
  /** In the file. */
  offset: number;
  /** Made when the first of its records is masked. */
  prefilter: Prefilter | undefined;
  /** In `text`, the first number that may be a 5xx status after the record that last asked; -1 before any has. */
  next5xx: number;
}

/** Without its line break. The offsets are those of the file, and include it. */
export interface Line extends BoundedText {
  start: number;
  end: number;
  /** When the container runtime received it. */
  receivedAt: number | undefined;
  /** The journal's priority, for a record whose text names no level. */
  fallbackLevel?: Level;
  /** Set if the line starts there and needs no cleaning, so that later stages can work on its bytes in place. */
  window: ByteWindow | undefined;
}

/** Leaves the same two ends however the text was put together. */
export function dropMiddle(bounded: BoundedText): void {
  const excess = bounded.text.length - 2 * HELD_END_BYTES;
  if (excess <= 0) return;
  bounded.text = bounded.text.slice(0, HELD_END_BYTES) + bounded.text.slice(-HELD_END_BYTES);
  bounded.dropped += excess;
}

export function append(bounded: BoundedText, text: string, dropped: number): void {
  bounded.text += text;
  bounded.dropped += dropped;
  // Dropping copies both ends, so it waits until as much again has gathered.
  if (bounded.text.length > 4 * HELD_END_BYTES) dropMiddle(bounded);
}

/** A line's window, if the line still reads as it does there. Whatever changes a line in a window also shortens it. */
export function intactWindow({ text, window, start, end }: Line): ByteWindow | undefined {
  return text.length === end - start - 1 ? window : undefined;
}

/** Lengthens a line by the whole lines after it in its window that `accepts` and that need no trimming. */
export function takeWhile(line: Line, accepts: (text: string, at: number) => boolean): void {
  const window = intactWindow(line);
  if (!window) return;
  const { text, offset } = window;
  let next = line.end - offset;
  while (accepts(text, next)) {
    const lineBreak = text.indexOf('\n', next);
    if (lineBreak < 0 || text[lineBreak - 1] === '\r') break;
    next = lineBreak + 1;
  }
  line.text = text.slice(line.start - offset, next - 1);
  line.end = offset + next;
}
