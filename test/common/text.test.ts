import { expect, test } from 'vitest';
import { formatBytes, formatCount, formatDuration, printable } from '../../src/common/format.js';
import { parseDuration, parseSize } from '../../src/common/units.js';

test('reads durations and sizes only with a unit', () => {
  expect(['10s', '1.5 H', '14d', '10', 'soon', '-1s'].map(parseDuration)).toEqual([
    10_000,
    5_400_000,
    1_209_600_000,
    undefined,
    undefined,
    undefined,
  ]);
  expect(['256MB', '1.5 GiB', '2k', '7B', '10', 'MB'].map(parseSize)).toEqual([
    268_435_456,
    1_610_612_736,
    2048,
    7,
    undefined,
    undefined,
  ]);
});

test('writes figures for people', () => {
  expect([0, 1023, 1536, 300 * 1024 ** 2].map(formatBytes)).toEqual(['0 B', '1023 B', '1.5 KB', '300 MB']);
  expect([20, 90_000, 600_000, 9 * 3_600_000].map(formatDuration)).toEqual(['20 ms', '90 s', '10 min', '9 h']);
  expect(formatCount(1_234_567)).toBe('1,234,567');
});

test('keeps text from steering a terminal', () => {
  expect(printable('a\x1b[2J\r\tb\n한')).toBe('a\ufffd[2J\ufffd\tb\n한');
});
