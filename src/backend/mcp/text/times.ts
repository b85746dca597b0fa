import { formatAgo, formatDuration } from '../../../common/format.js';
import { isoTime, type TimeRange } from '../../../common/time.js';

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
