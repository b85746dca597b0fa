import { z } from 'zod';
import { UserError } from '../../../common/errors.js';
import { HOUR_MS } from '../../../common/time.js';
import { parseDuration } from '../../../common/units.js';
import type { TimeRange } from '../../diagnosis/types.js';
import { isoTime } from '../text/times.js';

export const serverName = z.string().trim().min(1).max(200).describe('As list_servers gives it');

const time = z.string().max(64).optional();

export const rangeArguments = {
  since: time.describe(
    'Start: how long ago (15m, 2h, 7d) or ISO 8601 with a zone (2027-01-02T09:30:00Z). Default: an hour before until',
  ),
  until: time.describe('End, in the same forms. Default: now'),
};

export interface RangeArguments {
  since?: string;
  until?: string;
}

export function parseRange(args: RangeArguments, now: number): TimeRange {
  const until = Math.min(parseTime('until', args.until, now) ?? now, now);
  const since = parseTime('since', args.since, now) ?? until - HOUR_MS;
  if (since >= until) {
    throw new UserError(
      `since (${isoTime(since)}) must be before until (${isoTime(until)}). The time now is ${isoTime(now)}.`,
    );
  }
  return { since, until };
}

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d:?\d\d)?)?$/;

function parseTime(name: string, given: string | undefined, now: number): number | undefined {
  const text = given?.trim().toUpperCase();
  if (!text) return undefined;
  if (text === 'NOW') return now;
  if (/^\d{13}$/.test(text)) return Number(text);
  const ago = parseDuration(text.replace(/^(?:NOW)?-| AGO$/g, ''));
  if (ago !== undefined) return Math.max(Math.round(now - ago), 0);

  const [, date, zone] = ISO_TIME.exec(text) ?? [];
  if (date && text !== date && !zone) {
    throw new UserError(`${name} has no time zone. End it with Z for UTC, or with an offset such as +09:00.`);
  }
  const parsed = z.iso.date().safeParse(date).success ? Date.parse(text) : Number.NaN;
  if (Number.isNaN(parsed)) {
    throw new UserError(`${name} must be how long ago, such as 15m, 2h or 7d, or a time such as ${isoTime(now)}.`);
  }
  return Math.max(parsed, 0);
}

/** The arguments that repeat a call's range in a further call. */
export function repeatRange({ since, until }: RangeArguments, range: TimeRange): RangeArguments {
  return { since: since && isoTime(range.since), until: until && new Date(range.until).toISOString() };
}
