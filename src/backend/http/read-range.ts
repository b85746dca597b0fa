import { parseMomentInUrl } from '../../common/moment.js';
import { DEFAULT_RANGE_MS } from '../../protocol/limits.js';
import { ApiError } from './api-error.js';

/** The range of a query string: by default the hour up to `until`, or up to now. */
export function readRange(query: { since?: string; until?: string }, now: number): { since: number; until?: number } {
  const until = query.until ? readTime('until', query.until, now) : undefined;
  const since = query.since ? readTime('since', query.since, now) : (until ?? now) - DEFAULT_RANGE_MS;
  if (since > (until ?? Infinity)) throw new ApiError(400, 'since: must not be later than until');
  return { since, until };
}

function readTime(name: string, text: string, now: number): number {
  const moment = parseMomentInUrl(text, now);
  if (typeof moment === 'object') throw new ApiError(400, `${name}: ${moment.problem}`);
  return moment;
}
