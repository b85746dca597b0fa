import { levelOfStatus } from '../../log-text/level.js';
import { messageOf } from '../../log-text/read-line.js';
import { readRequest } from '../../log-text/request.js';
import { levelOfTrace } from '../../log-text/trace-rules.js';
import type { Level } from '../../protocol/wire.js';
import { intactWindow } from './line.js';
import { type OpenRecord, traceOf } from './record-boundaries.js';

const STATUS_5XX = /(?<![\w./-])5\d\d(?![\w.]| ms\b)/y;

const isDigitAt = (text: string, at: number): boolean => at < text.length && (text.charCodeAt(at) ^ 0x30) < 10;

/** Where a number from 500 to 599 next stands alone, or the text's end. One pattern for it takes twice as long. */
function find5xx(text: string, from: number): number {
  for (let at = text.indexOf('5', from); at >= 0; at = text.indexOf('5', at + 1)) {
    if (!isDigitAt(text, at + 2) || isDigitAt(text, at + 3) || !isDigitAt(text, at + 1)) continue;
    STATUS_5XX.lastIndex = at;
    if (STATUS_5XX.test(text)) return at;
  }
  return text.length;
}

/** Every INFO record is asked, so one search serves all those of a window up to its next find. */
function mayHave5xx(record: OpenRecord): boolean {
  const { head, tag } = record;
  const window = intactWindow(record);
  if (!window) return find5xx(head, 0) < head.length;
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
