import { expect, test } from 'vitest';
import { placeInTime, type SourceClock } from '../../../src/backend/store/ingest/clock.js';
import { MINUTE } from '../../support/quantities.js';

const NOW = 1_800_000_000_000;

/** Each request is [minutes after the first, its times in minutes from its arrival]. Returns the last one's, placed. */
function place(requests: [number, number[]][], skew = 0) {
  let clock: SourceClock = {};
  let placed: number[] = [];
  for (const [later, minutes] of requests) {
    const receivedAt = NOW + later * MINUTE;
    const items = minutes.map((minute) => ({ ts: receivedAt + minute * MINUTE, at: 0 }));
    clock = placeInTime(items, clock, { receivedAt, clockSkewMs: skew * MINUTE });
    placed = items.map(({ at }) => (at - receivedAt) / MINUTE);
  }
  return placed;
}

test.each([
  ['the past stays', [-90, 0], 0, [-90, 0]],
  ['a known skew is taken off', [-550, -540], -540, [-10, 0]],
  ['a zone ahead keeps its spacing', [530, 540], 0, [-10, 0]],
  ['so do lines that waited', [500, 520], 0, [-40, -20]],
  ['a half-hour zone', [329, 330], 0, [-1, 0]],
  ['a wild date moves nothing else', [-5, 10, 9_000_000], 0, [-5, 0, 0]],
  ['a whole zone behind is only a guess at first', [-300], 0, [-300]],
])('one request: %s', (_name, minutes, skew, expected) => {
  expect(place([[0, minutes]], skew)).toEqual(expected);
});

const BEHIND: [number, number[]][] = [
  [0, [-300]],
  [1, [-300]],
];

test.each<[string, [number, number[]][], number[]]>([
  ['a zone behind that keeps its distance is corrected', BEHIND, [0]],
  ['and stays so for lines that waited', [...BEHIND, [60, [-340, -320]]], [-40, -20]],
  ['but not for those that Docker dated', [...BEHIND, [2, [-300, 0]]], [0, 0]],
  ['nor once its zone is set', [...BEHIND, [2, [0]], [60, [-20]]], [-20]],
  [
    'a backlog that catches up is left',
    [
      [0, [-300]],
      [1, [-240]],
      [2, [-180]],
    ],
    [-180],
  ],
  [
    'a steady delay that is no zone is left',
    [
      [0, [-20]],
      [1, [-20]],
    ],
    [-20],
  ],
  [
    'a zone ahead holds for lines that waited longer than it',
    [
      [0, [60]],
      [180, [-30]],
    ],
    [-90],
  ],
])('several requests: %s', (_name, requests, expected) => {
  expect(place(requests)).toEqual(expected);
});
