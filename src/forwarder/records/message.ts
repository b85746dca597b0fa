import { type PlacedText, placed } from '../../log-text/byte-text.js';
import { KEY_BEGINS, KEY_ENDS } from '../../log-text/masking/known-shapes.js';
import { MASK, type Masker } from '../../log-text/masking/masker.js';
import { Prefilter } from '../../log-text/masking/prefilter.js';
import { MAX_MESSAGE_BYTES } from '../../protocol/limits.js';
import { type ByteWindow, intactWindow, type Line } from './line.js';
import type { OpenRecord } from './record-boundaries.js';

/** Leaves room for the mark between the two ends. */
const END_BYTES = MAX_MESSAGE_BYTES / 2 - 32;
const KEY_OPENING = '-----BEGIN PRIVATE KEY-----';
const OPEN_VALUE = 'password=';
/** A line of a key's body, perhaps after a header or within JSON. */
const KEY_BODY =
  /(?<![\w+/-])(?:[A-Za-z0-9+/]{20,}={0,2}|[A-Za-z0-9+/]+={1,2}(?=$|["\n])|(?<=^|\n)[A-Za-z0-9+/]{4}(?:[A-Za-z0-9+/]{4})+(?=$|\n))(?![\w+/.-])/g;

export function endsInsideKey(text: string): boolean {
  const rest = text.slice(Math.max(text.lastIndexOf('-----BEGIN'), 0));
  return KEY_BEGINS.test(rest) && !KEY_ENDS.test(rest);
}

/** For a record that follows the beginning of a private key, when each of the key's lines became a record. */
export function maskKeyBody(text: string): string {
  return text.replace(KEY_BODY, (run) => (/^[\da-f]+$/.test(run) ? run : MASK));
}

function characterStart(bytes: string, index: number): number {
  let start = index;
  while (start > 0 && (bytes.charCodeAt(start) & 0xc0) === 0x80) start--;
  return start;
}

function joinEnds(head: string, tail: string, keptOfEach: number, total: number): string {
  const first = head.slice(0, characterStart(head, keptOfEach));
  const last = tail.slice(characterStart(tail, Math.max(tail.length - keptOfEach, 0)));
  return `${first}\n[... ${total - first.length - last.length} bytes cut ...]\n${last}`;
}

/** A record that still reads as it does in its window is not copied until it is encoded. */
export function placeRecord(record: OpenRecord): PlacedText {
  const { text, head, start } = record;
  const window = intactWindow(record);
  if (!window) return placed(text);
  const at = start - window.offset;
  // Lines that were joined are one string in the window, which saves copying them into one.
  return { text: text.length === head.length ? text : window.text.slice(at, at + text.length), view: window.view, at };
}

function prefilterOf(window: ByteWindow): Prefilter {
  window.prefilter ??= new Prefilter({ text: window.text, view: window.view, at: 0 });
  return window.prefilter;
}

/** For a record that has lost its middle. */
function maskBothEnds({ text, dropped }: Line, masker: Masker): string {
  const mask = (part: string): string => masker.maskBytes(placed(part)) ?? part;
  const middle = text.length >> 1;
  const rawHead = text.slice(0, characterStart(text, middle - 4));
  const head = mask(rawHead);
  // A secret that is still open where the head stops may reach into the tail. Any other that began in the lost middle
  // ends in the tail's first word or first half, and both go.
  const opening = endsInsideKey(rawHead) ? KEY_OPENING : head.endsWith(MASK) ? OPEN_VALUE : '';
  const tail = mask(opening + text.slice(characterStart(text, middle + 4))).replace(
    /^(?:password=|[^ \t\n"]{1,16384}(?=[ \t\n"]))/,
    '',
  );
  const kept = Math.min(END_BYTES, Math.max(tail.length >> 1, 1024));
  return joinEnds(head, tail, kept, head.length + tail.length + dropped + 8);
}

/** Masks first and cuts second, so that no cut parts a secret from what marks it as one. Nothing if neither is needed. */
export function maskAndCut(record: Line, whole: PlacedText, masker: Masker): string | undefined {
  if (record.dropped > 0) return maskBothEnds(record, masker);
  const window = intactWindow(record);
  const masked = masker.maskBytes(whole, window && prefilterOf(window));
  const text = masked ?? whole.text;
  return text.length > MAX_MESSAGE_BYTES ? joinEnds(text, text, END_BYTES, text.length) : masked;
}
