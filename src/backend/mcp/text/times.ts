import { formatAgo, formatDuration } from '../../../common/format.js';
import type { TimeRange } from '../../diagnosis/types.js';

/** ISO 8601 in UTC, which the tools take back as `since` and `until`. */
export function isoTime(time: number): string {
  return new Date(time).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** Without the date when that is today's. */
export function shortTime(time: number, now: number): string {
  const [date, clock = ''] = isoTime(time).split('T');
  return isoTime(now).startsWith(`${date}T`) ? clock : isoTime(time);
}

export function timeAndAge(time: number, now: number): string {
  return `${shortTime(time, now)} (${formatAgo(time, now)})`;
}

export function describeRange({ since, until }: TimeRange): string {
  return `${isoTime(since)} to ${isoTime(until)} (${formatDuration(until - since)}; Z is UTC)`;
}
