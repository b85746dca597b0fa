import { expect, test } from 'vitest';
import { startBackendProcess, startTestBackend } from '../../support/backend.js';
import { runCli } from '../../support/cli.js';
import { HOUR, MINUTE } from '../../support/quantities.js';

test('the commands try, add, list and remove a rule', async () => {
  const backend = await startBackendProcess();
  const rule = (...args: string[]) => runCli(['rule', ...args], { env: backend.env });
  const minutesAgo = [300, 299, 298, 297, 200, 199, 100, 97, 94, 10, 9, 8];
  const events = minutesAgo.map((minutes) => ({ ts: Date.now() - minutes * MINUTE, message: 'Refund issued' }));
  await (await backend.register()).logs([...events, { message: 'hello' }]);

  const refunds = ['add', 'refunds', '--text', 'refund issued', '--count', '3', '--within', '5m', '--server', 'shop-*'];
  expect((await rule(...refunds, '--dry-run')).stdout).toBe(
    'It would have fired 2 times in the stored logs (5 h) of 1 server, with 12 matching events.\n  shop-api: 2 times, 12 events\n',
  );
  expect((await rule(...refunds)).stdout).toMatch(/^Added refunds.*\nIt would have fired 2 times/);
  expect((await rule(...refunds.with(1, 'Refunds'))).stderr).toContain('A rule is named Refunds already');
  expect((await rule('list')).stdout).toMatch(/refunds +warning +"refund issued" appears 3 times in 5 min, on shop-\*/);
  expect((await rule('remove', 'refunds')).stdout).toBe('Removed refunds.\n');
  expect((await rule('list')).stdout).toContain('No rules yet');
});

test('an absence is previewed on the servers that log its text, or on those that it names', async () => {
  const backend = await startTestBackend();
  const hoursAgo = (message: string, ...hours: number[]) =>
    hours.map((each) => ({ ts: Date.now() - each * HOUR, message }));
  await (await backend.register('db')).logs([...hoursAgo('backup 7 finished', 124, 100, 52, 28), { message: 'hello' }]);
  await (await backend.register('web')).logs(hoursAgo('hello', 100, 0));
  const preview = async (changes: object = {}) =>
    (await backend.api('POST', '/api/rules/preview', { pattern: 'backup \\d+ finished', absentFor: '26h', ...changes }))
      .body;
  expect((await preview()).servers).toMatchObject([{ serverName: 'db', firings: 2, matches: 4 }]);
  expect(await preview({ servers: ['*'] })).toMatchObject({ firings: 3, complete: true });
  expect(await preview({ source: 'journal:cron' })).toMatchObject({ matches: 0 });
});

test.each([
  [{}, 'Give either text or pattern'],
  [{ text: 'a', pattern: 'b' }, 'Give either text or pattern'],
  [{ text: ' ' }, 'text: must not be empty'],
  [{ text: 'a'.repeat(201) }, 'text: must have at most 200 characters'],
  [{ pattern: 'a(?=b)' }, 'patterns use RE2 syntax'],
  [{ pattern: '(?:a|bc){900}' }, 'pattern: is too large'],
  [{ text: 'a', count: 0 }, 'count: must be a whole number from 1'],
  [{ text: 'a', within: '5' }, 'within: must be a time with its unit'],
  [{ text: 'a', within: '2d' }, 'from 1 s to 1 d'],
  [{ text: 'a', count: 2, absentFor: '1h' }, 'absentFor: cannot go with count'],
  [{ text: 'a', name: '../x' }, 'name: must be up to 64 letters'],
  [{ text: 'a', window: '5m' }, '"window"'],
])('%o is refused with the cause', async (rule, message) => {
  const backend = await startTestBackend();
  expect(await backend.api('POST', '/api/rules', { name: 'rule', ...rule })).toMatchObject({
    status: 400,
    body: { message: expect.stringContaining(message) },
  });
});

test('there can be 100 rules', async () => {
  const backend = await startTestBackend();
  const statuses: number[] = [];
  for (let name = 0; name <= 100; name++) {
    statuses.push((await backend.api('POST', '/api/rules', { name: String(name), text: 'a' })).status);
  }
  expect(statuses).toEqual([...Array(100).fill(200), 409]);
});
