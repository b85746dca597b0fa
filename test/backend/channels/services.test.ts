import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { MINUTE, SECOND } from '../../support/quantities.js';
import { KINDS, notice, START, startOutbox } from './outbox-rig.js';

const CHATS = ['discord', 'slack', 'telegram'] as const;

const RATE_LIMITS = {
  discord: { status: 429, body: '{"retry_after": 20.5}' },
  slack: { status: 429, headers: { 'retry-after': '21' } },
  telegram: { status: 429, body: '{"ok":false,"description":"Too Many Requests","parameters":{"retry_after":21}}' },
  webhook: { status: 429, body: '<html>', headers: { 'retry-after': '21' } },
};

const GONE = {
  discord: { status: 404 },
  slack: { status: 410, body: 'channel_is_archived' },
  telegram: { status: 403, body: '{"ok":false,"description":"Forbidden: bot was kicked"}' },
  webhook: { status: 410 },
};

describe.each(KINDS)('%s', (kind) => {
  test('takes an alert within a second, with its evidence and a link', async () => {
    const { mocks, add, raise, pass } = await startOutbox();
    await add(kind);
    await raise([notice({ evidence: ['java.io.IOException: no route'], group: 'ab12' })]);
    await pass(5 * SECOND);
    expect(mocks[kind].messages).toMatchObject([{ at: START + SECOND }]);
    const [message] = mocks[kind].messages;
    for (const part of ['shop-api', 'Payment failed', 'It began 3 s ago.', 'IOException: no route']) {
      expect(message.text).toContain(part);
    }
    expect(JSON.stringify(message)).toMatch(/https:\/\/doctor\.test\/#\/servers\/shop-api\?since=\d+.*group=ab12/);
  });

  test('is left alone for as long as its 429 says', async () => {
    const { mocks, add, raise, pass } = await startOutbox();
    await add(kind);
    mocks[kind].answerNext(RATE_LIMITS[kind]);
    await raise();
    await pass(25 * SECOND);
    expect(mocks[kind].messages).toMatchObject([{ at: START + 22 * SECOND }]);
  });

  test('is never sent more than its rate allows', async () => {
    const { mocks, add, raise, pass, channels } = await startOutbox();
    await add(kind);
    for (let second = 0; second < 70; second++) {
      await raise();
      await pass();
    }
    await pass(3 * SECOND);
    expect(mocks[kind].refusals).toEqual([]);
    expect(await channels()).toMatchObject([{ waiting: 0 }]);
  });

  test('is stopped once it is gone, until a test gets through', async () => {
    const { backend, mocks, add, raise, pass, channels } = await startOutbox();
    const id = await add(kind);
    mocks[kind].answerNext(GONE[kind]);
    await raise();
    await pass(10 * MINUTE, MINUTE);
    expect(mocks[kind].messages).toEqual([]);
    expect(await channels()).toMatchObject([{ broken: true, waiting: 1, problem: expect.stringMatching(/4\d\d/) }]);
    expect((await backend.api('POST', `/api/channels/${id}/test`)).body.delivered).toBe(true);
    await pass();
    expect(mocks[kind].messages.map(({ text }) => text)).toEqual([
      expect.stringContaining('This is a test'),
      expect.stringContaining('Payment failed'),
    ]);
    expect(await channels()).toMatchObject([{ broken: false, waiting: 0, problem: null }]);
  });

  test('follows no redirect', async () => {
    const { mocks, add, raise, pass, channels } = await startOutbox();
    await add(kind);
    mocks[kind].answerNext({ status: 307, headers: { location: mocks.webhook.url } });
    await raise();
    await pass();
    expect(mocks.webhook.messages).toEqual([]);
    expect(await channels()).toMatchObject([{ waiting: 1, problem: expect.stringContaining('Redirects are not') }]);
  });
});

const HOSTILE = [
  '@everyone',
  '@evil_user',
  '<!channel>',
  '<@U123|evil>',
  'https://evil.test/x',
  'evil.com',
  '[evil](https://evil.test)',
  '<https://evil.test|x>',
  '<a href="https://evil.test">x</a>',
  '</code></pre><b>evil</b>',
  '*evil*',
  '__evil__',
  '~evil~',
  '||evil||',
  '#evil',
  '/evil',
  ':evil:',
  '` *evil* `',
  '```\n*evil*',
  '&lt;evil',
  '\\',
  '\ud83d',
  '\u202e',
  '\n',
  ' ',
  'word',
  '&'.repeat(3000),
  '@ a '.repeat(1000),
  '😀'.repeat(500),
];

describe.each(CHATS)('%s', (kind) => {
  test('takes any text within its limits, and none of it mentions, formats or links', async () => {
    const { mocks, add, raise, pass } = await startOutbox();
    await add(kind);
    const text = fc.array(fc.constantFrom(...HOSTILE), { maxLength: 6 }).map((pieces) => pieces.join(''));
    const hostile = fc.record({ headline: text, detail: text, evidence: fc.array(text, { maxLength: 8 }) });
    const rounds = fc.sample(fc.array(hostile, { minLength: 1, maxLength: 16 }), { numRuns: 60, seed: 18 });
    for (const [index, notices] of rounds.entries()) {
      await raise(notices.map(notice), index % 2 ? 'shop_api' : '𠀀'.repeat(64));
      await pass(4 * SECOND, 4 * SECOND);
    }
    expect(mocks[kind].refusals).toEqual([]);
    expect(mocks[kind].messages).toHaveLength(rounds.length);
    for (const { live } of mocks[kind].messages) expect(live).not.toMatch(/evil|everyone|channel|\u202e/);
  });

  test('gets the headline alone when it refuses the message', async () => {
    const { mocks, add, raise, pass } = await startOutbox();
    await add(kind);
    mocks[kind].answerNext({ status: 400, body: '{"description":"Bad Request"}' });
    await raise();
    await pass();
    expect(mocks[kind].messages.map(({ text }) => text)).toEqual([expect.stringMatching(/shop-api.*Payment failed$/)]);
  });

  test('gets a storm as one message, worst first', async () => {
    const { mocks, add, raise, pass } = await startOutbox();
    await add(kind);
    for (let index = 0; index < 20; index++) await raise([notice({ severity: 'warning' })], `web-${index}`);
    await raise([notice({ headline: 'Postgres is down' })], 'db');
    await pass(5 * SECOND);
    expect(mocks[kind].messages).toHaveLength(1);
    expect(mocks[kind].messages[0].text).toMatch(
      /^🔴 \**db\**: Postgres is down \(and 20 more, on 21 servers in all\).*…and 8 more/s,
    );
  });
});

test('a quiet notice makes no sound, unless it leaves with one that does', async () => {
  const { mocks, add, raise, pass } = await startOutbox();
  await add('discord');
  await add('telegram');
  await raise([notice({ quiet: true })]);
  await pass(3 * SECOND);
  await raise([notice({ quiet: true }), notice()]);
  await pass(3 * SECOND);
  expect(mocks.discord.messages.map(({ flags }) => flags)).toEqual([4096, undefined]);
  expect(mocks.discord.messages[0].allowed_mentions).toEqual({ parse: [] });
  expect(mocks.telegram.messages.map(({ body }) => body.disable_notification)).toEqual([true, false]);
});

test('a Telegram group is followed when it becomes a supergroup, in its topic', async () => {
  const { mocks, add, raise, pass, channels } = await startOutbox();
  await add('telegram', { url: mocks.telegram.url.replace(/\/sendMessage.*/, '?chat_id=-5&message_thread_id=7') });
  await raise();
  await pass(2 * SECOND);
  expect(mocks.telegram.messages).toMatchObject([{ body: { chat_id: '-1005', message_thread_id: 7 } }]);
  expect(await channels()).toMatchObject([{ problem: null, waiting: 0 }]);
});

test("the webhook's body is as documented, and the URL's user becomes Basic authentication", async () => {
  const { mocks, add, raise, pass } = await startOutbox();
  await add('webhook', { url: mocks.webhook.url.replace('//', '//doctor:p%40ss@') });
  await raise([notice({ incidentId: 7, evidence: ['<b>as it came</b>'] })]);
  await pass();
  expect(mocks.webhook.messages[0].authorization).toBe(`Basic ${btoa('doctor:p@ss')}`);
  expect(mocks.webhook.messages[0].body).toEqual({
    version: 1,
    alerts: [
      {
        id: 1,
        serverName: 'shop-api',
        incidentId: 7,
        phase: 'start',
        severity: 'critical',
        kind: 'down',
        headline: 'Payment failed',
        detail: 'It began 3 s ago.',
        evidence: ['<b>as it came</b>'],
        group: null,
        since: START,
        until: null,
        raisedAt: START,
        quiet: false,
        link: `https://doctor.test/#/servers/shop-api?since=${START - 15 * MINUTE}&until=${START + 15 * MINUTE}`,
      },
    ],
  });
});

test('the webhook gets every alert of a storm in order, through a 404 and within its size', async () => {
  const { mocks, add, raise, pass } = await startOutbox();
  await add('webhook');
  mocks.webhook.answerNext({ status: 404 });
  const long = '語'.repeat(20_000);
  await raise(Array.from({ length: 50 }, (_, incidentId) => notice({ incidentId, detail: long, evidence: [long] })));
  await pass(MINUTE);
  const alerts = mocks.webhook.messages.flatMap(({ body }) => body.alerts);
  expect(alerts.map(({ incidentId }) => incidentId)).toEqual([...Array(50).keys()]);
});
