import { z } from 'zod';
import { parseDuration } from '../../common/units.js';
import { DEFAULT_RANGE_MS } from '../../protocol/limits.js';
import { time } from '../ingest/fields.js';
import { ApiError } from './api-error.js';

/** The range of a query string: by default the hour up to `until`, or up to now. */
export function readRange(query: { since?: string; until?: string }, now: number): { since: number; until?: number } {
  const until = query.until ? readTime('until', query.until, now) : undefined;
  const since = query.since ? readTime('since', query.since, now) : (until ?? now) - DEFAULT_RANGE_MS;
  if (since > (until ?? Infinity)) throw new ApiError(400, 'since: must not be later than until');
  return { since, until };
}

function readTime(name: string, text: string, now: number): number {
  if (/^\d{1,16}$/.test(text)) return Number(text);
  const ago = parseDuration(text);
  // The + of a zone, left unescaped in a URL, arrives as a space.
  const zoned = z.iso.datetime({ offset: true }).safeParse(text.replace(' ', '+')).data;
  const parsed = time.safeParse(ago === undefined ? Date.parse(zoned ?? '') : now - ago).data;
  if (parsed !== undefined) return parsed;
  throw new ApiError(400, `${name}: must be epoch milliseconds, an age such as 15m, or an ISO time with its zone`);
}
