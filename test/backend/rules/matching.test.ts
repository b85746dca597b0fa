import fc from 'fast-check';
import { RE2JS } from 're2js';
import { expect, test } from 'vitest';
import { requiredTexts } from '../../../src/backend/pattern-literals.js';
import { LiteralIndex } from '../../../src/log-text/literal-index.js';
import { startTestBackend, type TestBackend } from '../../support/backend.js';
import { startWebhook } from '../../support/channels.js';

const lower = (text: string) => text.replace(/[A-Z]/g, (letter) => letter.toLowerCase());

/** The number of matches recorded for each rule that has any, by its name. */
async function counted({ context: { store } }: TestBackend) {
  const rows = await store.db
    .selectFrom('ruleMatches')
    .innerJoin('rules', 'id', 'ruleId')
    .select(['name', 'hits'])
    .execute();
  const counts: Record<string, number> = {};
  for (const { name, hits } of rows)
    for (const [, count] of JSON.parse(hits)) counts[name] = (counts[name] ?? 0) + count;
  return counts;
}

async function addRules(backend: TestBackend, rules: Record<string, object>) {
  for (const [name, rule] of Object.entries(rules)) {
    expect(await backend.api('POST', '/api/rules', { name, ...rule })).toMatchObject({ status: 200 });
  }
}

test('the index finds every text wherever it lies, in either case', () => {
  const text = (maxLength: number) => fc.string({ unit: fc.constantFrom(...'aAb [é결😀'), minLength: 1, maxLength });
  fc.assert(
    fc.property(
      fc.array(text(14), { minLength: 1, maxLength: 30, size: 'max' }),
      text(20),
      text(20),
      (texts, before, after) => {
        const index = new LiteralIndex(texts.map((each, value) => ({ text: each, value })));
        for (const message of texts.flatMap((each) => [
          each,
          lower(before + each),
          each + after,
          before + each + after,
        ])) {
          const present = texts.flatMap((each, value) => (lower(message).includes(lower(each)) ? value : []));
          expect(index.find(message)).toEqual(expect.arrayContaining(present));
        }
      },
    ),
    { seed: 18, numRuns: 200 },
  );
});

test.each([
  ['refund \\d+(?:sent|made)', [['refund '], ['sent', 'made']]],
  ['(?i)out of memory|heap space', [['out of memory', 'heap space']]],
  ['(?i)échec \\d+ times', [[' times']]],
  ['(?:optional)?\\d{16}|x', []],
])('%s needs %j', (pattern, texts) => expect(requiredTexts(pattern)).toEqual(texts));

test('rules count exactly the events that a plain check of each would', async () => {
  const word = fc.constantFrom('refund', 'issued', 'REFUND', 'Timeout', 'échec', 'ÉCHEC', 'ab', ' ', '42');
  const piece = fc.oneof(
    word,
    fc.constantFrom('\\d+', '.*', '|', '(?:issued|refund)', '(?:timeout)?', '\\b', '[Rr]efund'),
  );
  const joined = (unit: fc.Arbitrary<string>, maxLength: number) =>
    fc.array(unit, { minLength: 1, maxLength }).map((parts) => parts.join(''));
  const sample = <T>(arbitrary: fc.Arbitrary<T>, numRuns: number) => fc.sample(arbitrary, { numRuns, seed: 18 });
  const rules = [
    ...sample(joined(word, 2), 30).map((text) => ({
      text,
      matches: (line: string) => lower(line).includes(lower(text)),
    })),
    ...sample(joined(piece, 4), 70)
      .map((pattern, index) => (index % 2 ? `(?i)${pattern}` : pattern))
      .map((pattern) => ({ pattern, matches: (line: string) => RE2JS.compile(pattern).test(line) })),
  ].filter((rule) => Object.values(rule)[0].toString().trim());
  const messages = sample(joined(word, 8), 200);

  const backend = await startTestBackend();
  await addRules(backend, { ...rules } as object as Record<string, object>);
  await (await backend.register()).logs(messages.map((message) => ({ message })));
  const expected = rules
    .map(({ matches }, name) => [name, messages.filter(matches).length])
    .filter(([, count]) => count);
  expect(expected.length).toBeGreaterThan(50);
  expect(await counted(backend)).toEqual(Object.fromEntries(expected));
});

test('a rule keeps to its servers and source, and counts a repeated event once', async () => {
  const backend = await startTestBackend();
  await addRules(backend, {
    all: { text: 'refund issued' },
    web: { text: 'refund issued', servers: ['web-*'] },
    billing: { text: 'refund issued', source: 'container:billing' },
  });
  const events = [
    { eventId: 'a', level: 'DEBUG' as const, message: 'Refund Issued', source: 'container:billing' },
    { eventId: 'b', message: 'refund issued', source: '/var/log/app.log' },
  ];
  for (const name of ['web-1', 'db']) {
    const server = await backend.register(name);
    await server.logs(events.slice(0, 1));
    await server.logs(events);
  }
  expect(await counted(backend)).toEqual({ all: 4, web: 2, billing: 2 });
});

test('a pattern that holds up ingest is suspended and says so, and the batch and the other rules go on', async () => {
  const [backend, webhook] = await Promise.all([startTestBackend(), startWebhook()]);
  await backend.api('POST', '/api/channels', { kind: 'webhook', url: webhook.url });
  // Its automaton has a state for each way to write the last 200 letters.
  await addRules(backend, { slow: { pattern: '[ab]*a[ab]{200}[cd]' }, quick: { text: 'abba' } });
  const [message] = fc.sample(fc.string({ unit: fc.constantFrom('a', 'b'), minLength: 20_000, maxLength: 20_000 }), {
    numRuns: 1,
    seed: 18,
  });
  const server = await backend.register();
  expect(await server.logs(Array(100).fill({ message }))).toMatchObject({ acceptedCount: 100 });
  expect(await counted(backend)).toEqual({ quick: 100 });
  expect((await backend.api('GET', '/api/rules')).body.rules).toMatchObject([
    { problem: expect.stringContaining('too slow') },
    { problem: null },
  ]);
  await expect.poll(() => webhook.messages[0]?.body.alerts[0].headline).toBe('the rule "slow" is suspended');
});
