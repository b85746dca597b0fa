import { describe, expect, test, vi } from 'vitest';
import { startingAt } from '../../../src/forwarder/records/checkpoint.js';
import { isTimezone } from '../../../src/log-text/timezone.js';
import { HOUR } from '../../support/quantities.js';
import { dockerLine, eventsOf, NOW, openStream } from './support.js';

const iso = (ts: number) => new Date(ts).toISOString().replace('.000Z', '');
const timesOf = (...args: Parameters<typeof eventsOf>) => eventsOf(...args).map((event) => iso(event.ts));

test("a time with no zone is in the source's zone, summer and winter", () => {
  const log = '2025-01-15 12:00:00 a\n2025-07-15 12:00:00 b\n2025-03-30 03:00:00 c\n2025-07-15T12:00:00Z d\n';
  const expected = ['2025-01-15T11:00:00', '2025-07-15T10:00:00', '2025-03-30T01:00:00', '2025-07-15T12:00:00'];
  expect(timesOf(log, { timezone: 'Europe/Berlin' })).toEqual(expected);
  vi.stubEnv('TZ', 'Europe/Berlin');
  expect(timesOf(log, { timezone: undefined })).toEqual(expected);
  vi.unstubAllEnvs();
});

test('zones are names or offsets', () => {
  expect(['Asia/Seoul', 'asia/seoul', '+09:00', '-0330', 'UTC', 'Seoul', '+25:00'].filter(isTimezone)).toHaveLength(5);
});

test('a missing year or day is the latest that is not in the future', () => {
  const now = () => Date.parse('2026-01-01T00:00:30Z');
  expect(timesOf('Dec 31 23:59:59 a\nJan  1 00:00:01 b\nFeb 29 10:00:00 c\n23:59:58 INFO d\n', { now })).toEqual([
    '2025-12-31T23:59:59',
    '2026-01-01T00:00:01',
    '2024-02-29T10:00:00',
    '2025-12-31T23:59:58',
  ]);
});

describe('day and month', () => {
  test('are told apart by today, or by a day past the 12th', () => {
    expect(timesOf('10/03/2026 10:00:00 a\n')).toEqual(['2026-03-10T10:00:00']);
    expect(timesOf('31/01/2025 10:00:00 a\n01/02/2025 10:00:00 b\n')[1]).toBe('2025-02-01T10:00:00');
  });

  test('are never guessed silently', () => {
    const stream = openStream();
    stream.push('01/02/2025 10:00:00 a\n');
    expect(stream.notices).toMatchObject([{ message: expect.stringContaining('month/day/year') }]);
  });
});

describe('an app that logs local time with no zone', () => {
  function follow(hoursAway: number, { fresh = true, timezone = undefined, from = startingAt(0), dated = true } = {}) {
    let now = NOW;
    const stream = openStream({ timezone, from, now: () => now });
    vi.stubEnv('TZ', 'UTC');
    for (let count = 0; count < 4; count++, now += 1000) {
      stream.push(`${iso(now + hoursAway * HOUR).slice(dated ? 0 : 11)} INFO line\n`, fresh);
    }
    vi.unstubAllEnvs();
    return { ...stream, hoursOff: stream.end().map((event, index) => (event.ts - NOW - index * 1000) / HOUR) };
  }

  test.each([9, -5, 5.5])('is found to be %d hours away', (hours) => {
    const { hoursOff, notices, pipeline } = follow(hours);
    expect(hoursOff.slice(2)).toEqual([0, 0]);
    expect(notices).toMatchObject([{ kind: 'zone' }]);
    expect(follow(hours, { from: startingAt(0, pipeline.checkpoint()), fresh: false }).hoursOff).toEqual([0, 0, 0, 0]);
    expect(follow(hours, { dated: false }).hoursOff.at(-1)).toBe(0);
  });

  test('is followed when its clocks change', () => {
    expect(follow(2, { from: startingAt(0, follow(1).pipeline.checkpoint()) }).hoursOff.at(-1)).toBe(0);
  });

  test('is left alone in a backlog, with a timezone set, or at an odd distance', () => {
    expect(follow(-5, { fresh: false }).hoursOff.at(-1)).toBe(-5);
    expect(follow(9, { timezone: 'UTC' }).hoursOff.at(-1)).toBe(9);
    expect(follow(-0.25).hoursOff.at(-1)).toBe(-0.25);
  });

  test("shows its zone at once in a container's file", () => {
    const log = dockerLine('2026-03-09 17:15:30.100 INFO line\n', 'stdout', '2026-03-09T08:15:30.123Z');
    expect(timesOf(log, { timezone: undefined })).toEqual(['2026-03-09T08:15:30.100Z']);
  });
});
