import { parseDuration } from './units.js';

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?$/;

/** Epoch milliseconds for `now`, an age such as `15m` or an ISO time. For anything else, what is wrong with it. */
export function parseMoment(given: string, now: number): number | { problem: string } {
  const text = given.trim().toUpperCase();
  if (text === 'NOW') return now;
  if (/^\d{13}$/.test(text)) return Number(text);
  const ago = parseDuration(text.replace(/^(?:NOW)?-| AGO$/g, ''));
  if (ago !== undefined) return Math.max(Math.round(now - ago), 0);

  const [, date = '', zone] = ISO_TIME.exec(text) ?? [];
  if (date && text !== date && !zone) {
    return { problem: 'has no time zone. End it with Z for UTC, or with an offset such as +09:00' };
  }
  const time = Date.parse(text);
  // `Date` would take 30 February for a day in March.
  if (date && !Number.isNaN(time) && new Date(date).toJSON()?.startsWith(date)) return Math.max(time, 0);
  return { problem: `must be how long ago, such as 15m, 2h or 7d, or a time such as ${new Date(now).toISOString()}` };
}

/** The same in a URL, where any number is epoch milliseconds, and the + of a zone may have become a space. */
export function parseMomentInUrl(given: string, now: number): ReturnType<typeof parseMoment> {
  return /^\d{1,15}$/.test(given)
    ? Number(given)
    : parseMoment(given.replace(/(?<=:\d\d|\.\d+) (?=\d\d:?\d\d$)/, '+'), now);
}
