import { expect, onTestFinished, test, vi } from 'vitest';
import { limitLog } from '../../src/forwarder/forwarder.js';
import { HeartbeatSender } from '../../src/forwarder/heartbeat.js';

function beatAgainst(status: number) {
  vi.useFakeTimers();
  const reply = { status, body: '', isWebPage: false };
  const post = vi.fn(async () => reply);
  const client = { post, acceptedCount: 1 };
  const heartbeat = new HeartbeatSender();
  void heartbeat.run(client, () => ({}) as never);
  onTestFinished(() => {
    heartbeat.stop();
    vi.useRealTimers();
  });
  return { heartbeat, post, reply, client };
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
  const { heartbeat, post, client } = beatAgainst(500);
  setInterval(() => client.acceptedCount++, 10_000);
  await vi.advanceTimersByTimeAsync(1);
  heartbeat.hurry();
  await vi.advanceTimersByTimeAsync(610_000);
  expect(post).toHaveBeenCalledTimes(6);
});

test.each([
  [404, 404],
  [500, 500],
  [200, 404],
])('heartbeats keep their pace while a proxy answers %i and then %i to everything', async (atFirst, later) => {
  const { post, reply } = beatAgainst(atFirst);
  await vi.advanceTimersByTimeAsync(1);
  reply.status = later;
  await vi.advanceTimersByTimeAsync(595_000);
  post.mockClear();
  await vi.advanceTimersByTimeAsync(30_500);
  expect(post).toHaveBeenCalledTimes(3);
});

test('heartbeats that were once taken never back off', async () => {
  const { post, reply, client } = beatAgainst(200);
  setInterval(() => client.acceptedCount++, 10_000);
  await vi.advanceTimersByTimeAsync(1);
  reply.status = 404;
  await vi.advanceTimersByTimeAsync(605_000);
  expect(post).toHaveBeenCalledTimes(61);
});

test('our own log is limited, whatever flaps', () => {
  const warn = vi.fn();
  const log = limitLog({ info: warn, warn, error: warn }, () => {});
  for (let count = 0; count < 1000; count++) log.warn('again');
  expect(warn).toHaveBeenCalledTimes(61);
  expect(warn).toHaveBeenLastCalledWith(expect.stringContaining('Too many messages'));
});
