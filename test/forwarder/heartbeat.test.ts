import { expect, onTestFinished, test, vi } from 'vitest';
import { HeartbeatSender } from '../../src/forwarder/heartbeat.js';
import { limitLog } from '../../src/forwarder/limit-log.js';

function beatAgainst(status: number) {
  vi.useFakeTimers();
  const post = vi.fn(async () => ({ status, body: '', isWebPage: false }));
  const heartbeat = new HeartbeatSender();
  void heartbeat.run({ config: {} } as never, { post }, () => ({}) as never);
  onTestFinished(() => {
    heartbeat.stop();
    vi.useRealTimers();
  });
  return { heartbeat, post };
}

test('a heartbeat goes every 10 s, and within a second of a change', async () => {
  const { heartbeat, post } = beatAgainst(200);
  await vi.advanceTimersByTimeAsync(30_500);
  expect(post).toHaveBeenCalledTimes(4);
  heartbeat.hurry();
  await vi.advanceTimersByTimeAsync(1000);
  expect(post).toHaveBeenCalledTimes(5);
});

test('heartbeats back off where the backend has no such route', async () => {
  const { heartbeat, post } = beatAgainst(500);
  await vi.advanceTimersByTimeAsync(1);
  heartbeat.hurry();
  await vi.advanceTimersByTimeAsync(610_000);
  expect(post).toHaveBeenCalledTimes(6);
});

test('our own log is limited, whatever flaps', () => {
  const warn = vi.fn();
  const log = limitLog({ info: warn, warn, error: warn }, () => {});
  for (let count = 0; count < 1000; count++) log.warn('again');
  expect(warn).toHaveBeenCalledTimes(61);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining('Too many messages'));
});
