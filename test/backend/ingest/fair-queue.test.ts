import { expect, test } from 'vitest';
import { FairQueue } from '../../../src/backend/ingest/fair-queue.js';
import { MB } from '../../support/quantities.js';

function stalledQueue() {
  const queue = new FairQueue({
    concurrency: 2,
    workingBytes: MB,
    totalBytes: 10 * MB,
    bytesPerSender: 4.5 * MB,
    reservedBytes: MB / 4,
  });
  const served: string[] = [];
  let resume = () => {};
  const resumed = new Promise<void>((resolve) => {
    resume = resolve;
  });
  const submit = (sender: string, bytes: number) =>
    queue
      .submit(
        sender,
        async (hold) => hold(bytes),
        () => resumed.then(() => served.push(sender)),
      )
      .then(
        () => 200,
        (error) => error.status,
      );
  return { queue, served, submit, resume };
}

test('sheds what one sender has over its share, and serves the others in between', async () => {
  const { queue, served, submit, resume } = stalledQueue();
  const answers = [...Array.from({ length: 6 }, () => submit('loud', MB)), submit('quiet', MB)];
  resume();
  expect(await Promise.all(answers)).toEqual([200, 200, 200, 200, 429, 429, 200]);
  expect(served).toEqual(['loud', 'quiet', 'loud', 'loud', 'loud']);
  expect(queue.bytes).toBe(0);
});

test('bounds the total, and still admits a small request from a quiet sender', async () => {
  const { submit, resume } = stalledQueue();
  const answers = [
    submit('a', 4 * MB),
    submit('b', 4 * MB),
    submit('c', 1.9 * MB),
    submit('d', MB),
    submit('e', MB / 5),
  ];
  resume();
  expect(await Promise.all(answers)).toEqual([200, 200, 200, 429, 200]);
});

test('a failed request frees its turn', async () => {
  const { queue, submit, resume } = stalledQueue();
  const failing = queue.submit(
    'a',
    async () => {},
    () => Promise.reject(new Error('broken')),
  );
  const next = submit('a', 1);
  resume();
  await expect(failing).rejects.toThrow('broken');
  expect(await next).toBe(200);
});
