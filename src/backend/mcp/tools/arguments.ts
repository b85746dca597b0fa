import { z } from 'zod';
import { UserError } from '../../../common/errors.js';
import { parseMoment } from '../../../common/moment.js';
import type { TimeRange } from '../../../common/time.js';
import { isoTime } from '../../../common/time.js';
import { DEFAULT_RANGE_MS } from '../../../protocol/limits.js';
import type { Question } from '../../diagnosis/types.js';
import { toQuestion } from '../../diagnosis/verdict.js';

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
  const since = parseTime('since', args.since, now) ?? until - DEFAULT_RANGE_MS;
  if (since >= until) {
    throw new UserError(
      `since (${isoTime(since)}) must be before until (${isoTime(until)}). The time now is ${isoTime(now)}.`,
    );
  }
  return { since, until };
}

export function parseQuestion(args: RangeArguments, now: number): Question {
  const range = parseRange(args, now);
  return toQuestion(args.since?.trim() || args.until?.trim() ? range : {}, now);
}

function parseTime(name: string, given: string | undefined, now: number): number | undefined {
  const moment = given?.trim() ? parseMoment(given, now) : undefined;
  if (typeof moment === 'object') throw new UserError(`${name} ${moment.problem}.`);
  return moment;
}

/** The arguments with which a follow-up call covers the same range. Relative times become absolute. */
export function repeatRange({ since, until }: RangeArguments, range: TimeRange): RangeArguments {
  return { since: since && isoTime(range.since), until: until && new Date(range.until).toISOString() };
}
