import { expect, onTestFinished, test, vi } from 'vitest';
import { Alarm } from '../../src/forwarder/alarm.js';

test('a sleep with no end sets no timer, and lasts until someone rings', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const alarm = new Alarm();
  const woke = vi.fn();
  void alarm.sleepUntil(Number.POSITIVE_INFINITY).then(woke);
  expect(vi.getTimerCount()).toBe(0);
  alarm.ringBy(performance.now() + 100);
  await vi.advanceTimersByTimeAsync(99);
  expect(woke).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(5);
  expect(woke).toHaveBeenCalled();
});
