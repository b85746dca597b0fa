import { levelOfStatus } from '../../log-text/level.js';
import { messageOf } from '../../log-text/read-line.js';
import { readRequest } from '../../log-text/request.js';
import { levelOfTrace } from '../../log-text/trace-rules.js';
import type { Level } from '../../protocol/wire.js';
import { intactWindow } from './line.js';
import { type OpenRecord, traceOf } from './record-boundaries.js';

const byteTable = (pattern: RegExp): Uint8Array =>
  Uint8Array.from({ length: 256 }, (_, byte) => +pattern.test(String.fromCharCode(byte)));
const DIGIT = byteTable(/\d/);
const BEFORE_STATUS = byteTable(/[^\w./-]/);
const AFTER_STATUS = byteTable(/[^\w.]/);

/**
 * Where a number from 500 to 599 next stands between two other characters, or the text's end. Tables spare it the
 * branches that digits make unpredictable: a pattern takes twice as long.
 */
function find5xx(text: string, from: number): number {
  const has = (table: Uint8Array, at: number): number => table[text.charCodeAt(at) & 255] as number;
  for (let at = text.indexOf('5', from + 1); at >= 0 && at + 3 < text.length; at = text.indexOf('5', at + 1)) {
    const isAlone = has(BEFORE_STATUS, at - 1) & has(DIGIT, at + 1) & has(DIGIT, at + 2) & has(AFTER_STATUS, at + 3);
    if (isAlone && !(text.startsWith(' ms', at + 3) && has(AFTER_STATUS, at + 6))) return at;
  }
  return text.length;
}

/** Every INFO record is asked, so one search serves all those of a window up to its next find. */
function mayHave5xx(record: OpenRecord): boolean {
  const { head, tag } = record;
  const window = intactWindow(record);
  if (!window) return find5xx(`${head}\n`, 0) < head.length;
  const start = record.start - window.offset;
  if (window.next5xx < start) window.next5xx = find5xx(window.text, start);
  return window.next5xx < start + tag.length + head.length;
}

/** The level that a finished record shows. A request that failed is an error, also where it was logged at INFO. */
export function levelOfRecord(record: OpenRecord): Level | undefined {
  const { level, head, reading } = record;
  if (!level) return levelOfTrace(messageOf(head, reading), traceOf(record));
  const mayHaveFailed = level === 'INFO' && reading.syntax !== 'access' && mayHave5xx(record);
  return mayHaveFailed ? levelOfStatus(readRequest(head)?.status ?? 0) : level;
}
