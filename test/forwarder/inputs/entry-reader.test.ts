import fc from 'fast-check';
import { expect, test } from 'vitest';
import { sum } from '../../../src/common/numbers.js';
import { EntryReader } from '../../../src/forwarder/inputs/entry-reader.js';
import { EventBatch } from '../../../src/forwarder/records/event-batch.js';
import { createMasker } from '../../../src/log-text/masking/masker.js';
import { tally } from '../../support/sink.js';

const masker = createMasker();
const TEXTS = [
  'INFO calm',
  'ERROR failed',
  '\tat shop.Cart.add(Cart.java:7)',
  'java.io.IOException: full',
  'loose words',
];

const entry = fc.record({
  channel: fc.constantFrom('stdout', 'stderr', 'other'),
  text: fc.constantFrom(...TEXTS),
  endsLine: fc.constantFrom(true, true, true, false),
  afterMs: fc.constantFrom(0, 0, 1, 300, 700, 6000, 70_000, -50),
  isFact: fc.constantFrom(false, false, false, false, true),
});
const step = fc.constantFrom('read', 'read', 'read', 'read', 'quiet', 'send', 'acknowledge', 'kill');

test('whenever it is killed, the events that are stored hold each entry once', () => {
  const property = fc.property(
    fc.array(entry, { minLength: 5, size: 'medium' }),
    fc.array(step, { size: 'large' }),
    (drafts, steps) => {
      const entries = drafts.map(({ channel, text, endsLine, isFact }, index) => ({
        source: 'container:app',
        channel: isFact ? 'lifecycle' : channel,
        text: `${text} #${index};`,
        endsLine,
        time: 1_800_000_000_000 + sum(drafts.slice(0, index + 1).map(({ afterMs }) => afterMs)),
        lifecycle: isFact ? ({ kind: 'start' } as const) : undefined,
      }));
      const stored = new Map<string, string>();
      let onDisk: string | undefined;
      const start = () => {
        const batch = new EventBatch();
        let saved = onDisk && JSON.parse(onDisk);
        const ledger = { get: () => saved, set: (_: string, value: unknown) => (saved = value) };
        const context = { ledger, batcher: { batchFor: () => batch }, log: { info() {} } } as never;
        const reader = new EntryReader(context, masker, 'key', { exclude: [], startAt: 'end', format: 'auto' }, 0);
        let commit: (() => void) | undefined;
        const actions = {
          read: () =>
            reader.position < entries.length && reader.add(entries[reader.position], reader.position + 1, batch),
          quiet: () => reader.isReplaying || reader.flushQuiet(),
          send() {
            actions.acknowledge();
            commit = reader.prepareCommit();
            onDisk = JSON.stringify(saved);
            for (const { eventId, message } of JSON.parse(batch.body().toString()))
              if (!stored.has(eventId)) stored.set(eventId, message);
            batch.clear();
          },
          acknowledge() {
            commit?.();
            commit = undefined;
            onDisk = JSON.stringify(saved);
          },
        };
        return { reader, actions };
      };
      let run = start();
      for (const name of steps) {
        if (name === 'kill') run = start();
        else run.actions[name]();
      }
      while (run.reader.position < entries.length) run.actions.read();
      run.reader.flushQuiet(true);
      run.actions.send();
      const found = [...stored.values()].join().match(/#\d+;/g) ?? [];
      expect(
        tally(
          found,
          entries.map((_, index) => `#${index};`),
        ),
      ).toEqual({ lost: 0, repeated: 0 });
    },
  );
  fc.assert(property, { seed: 15, numRuns: 500 });
});
