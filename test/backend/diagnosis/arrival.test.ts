import { expect, test } from 'vitest';
import { placeInTime } from '../../../src/backend/diagnosis/clock.js';
import { lifecycleOfLog } from '../../../src/backend/diagnosis/lifecycle.js';
import { MINUTE } from '../../support/quantities.js';

const NOW = 1_800_000_000_000;

test.each([
  ['the past stays', [-90, 0], 0, [-90, 0]],
  ['a known skew is taken off', [-550, -540], -540, [-10, 0]],
  ['a zone ahead keeps its spacing', [530, 540], 0, [-10, 0]],
  ['so do lines that waited', [500, 520], 0, [-40, -20]],
  ['a half-hour zone', [329, 330], 0, [-1, 0]],
  ['a wild date moves nothing else', [-5, 10, 9_000_000], 0, [-5, 0, 0]],
])('placing times: %s', (_name, minutes, skew, expected) => {
  const placed = placeInTime(
    minutes.map((minute) => NOW + minute * MINUTE),
    NOW,
    skew * MINUTE,
  );
  expect(placed.map((at) => (at - NOW) / MINUTE)).toEqual(expected);
});

test.each([
  ['INFO Started ShopApplication in 3.2 seconds', 'start'],
  ['{"level":30,"msg":"Server listening at http://0.0.0.0:3000"}', 'start'],
  ['[INFO] Starting gunicorn 22.0.0', 'start'],
  ['Commencing graceful shutdown. Waiting for active requests', 'stop'],
  ['kernel: Out of memory: Killed process 812 (java)', 'oom-kill'],
  ['Started GET "/orders" for 10.0.0.1', undefined],
  ['Started job in 12 ms', undefined],
  ['Consumer is listening on topic orders', undefined],
  ['first line\nStarted ShopApplication in 3.2 seconds', undefined],
])('%s marks %s', (line, kind) => {
  expect(lifecycleOfLog(line)?.kind).toBe(kind);
});
