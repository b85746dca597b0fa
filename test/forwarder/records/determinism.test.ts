import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EventBatch, eventSource } from '../../../src/forwarder/records/event-batch.js';
import { placed, toByteText } from '../../../src/log-text/byte-text.js';
import { criLine, dockerLine, eventsOf, openStream } from './support.js';

const knownLines = readFileSync(new URL('fixtures/formats.txt', import.meta.url), 'utf8')
  .split('\n')
  .map((row) => row.slice(row.indexOf('|') + 1));
const oddLines = [
  '',
  '\r',
  '\0\0\0after',
  '\x1b[31m한글 password=hunter2',
  `-----BEGIN PRIVATE ${'KEY'}-----`,
  'MIIE'.repeat(16),
];
const text = fc.oneof(
  { weight: 40, arbitrary: fc.constantFrom(...knownLines) },
  { weight: 20, arbitrary: fc.constantFrom(...oddLines, '\tat a.B.c(B.java:1)') },
  { weight: 1, arbitrary: fc.integer({ min: 20_000, max: 90_000 }).map((count) => '한 '.repeat(count)) },
);
const output = fc.constantFrom('stdout', 'stderr');
const time = fc.constantFrom(
  '2026-03-09T08:15:30.1Z',
  '2026-03-09T08:15:30.2Z',
  '2026-03-09T08:15:31Z',
  '2026-03-09T08:15:40Z',
);
const plainLine = fc.oneof(
  { weight: 9, arbitrary: text.map((line) => `${line}\n`) },
  { weight: 1, arbitrary: fc.uint8Array({ maxLength: 9 }) },
);
const wrappedLine = fc.oneof(
  fc.tuple(text, output, fc.constantFrom('F', 'F', 'P'), time).map((parts) => criLine(...parts)),
  fc
    .tuple(text, fc.constantFrom('\n', '\n', ''), output, time)
    .map(([line, end, ...rest]) => dockerLine(line + end, ...rest)),
  plainLine,
);
const file = fc
  .oneof(fc.array(plainLine, { maxLength: 40, size: 'max' }), fc.array(wrappedLine, { maxLength: 40, size: 'max' }))
  .map((lines) => Buffer.concat(lines.map((line) => Buffer.from(line))));
const places = fc.array(fc.nat(), { maxLength: 30 });
const offsetsIn = (bytes: Buffer, numbers: number[]) =>
  numbers.map((number) => number % (bytes.length + 1)).sort((a, b) => a - b);

/** The events, less the ids that tell where their bytes lay. */
const contentOf = (bytes: string | Buffer, settings = {}) =>
  eventsOf(bytes, settings).map(({ ts, level, message }) => ({ ts, level, message }));
const coloured = (lines: string) => lines.replaceAll('\n', '\x1b[0m\n');

test('where the reads cut a file never changes its events', () => {
  fc.assert(
    fc.property(file, places, (bytes, cuts) => {
      const stream = openStream();
      for (const end of [...offsetsIn(bytes, cuts), bytes.length])
        stream.push(bytes.subarray(stream.pipeline.position, end));
      expect(stream.end()).toEqual(eventsOf(bytes));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a header that is recalled gives the same event as one that is read', () => {
  const headers = [
    '2026-03-09T08:15:§§.§§§Z  INFO 1 --- a',
    '2026-03-09T08:15:§§.§§§Z ERROR 1 --- a',
    '2026-03-09 08:15:§§,§§§§§§ +0§00 WARN a',
    '[2026-03-09 08:1§:§§] INFO a',
    '2026-03-09 08:15:§§:§§ INFO a',
    '2026-03-09 08:15:§§.000 UTC [§§§] shop@shop LOG:  a',
    '2026-03-09 08:15:§§.000 UTC [§§§] shop@shop DEBUG§:  ',
    '2026-03-09 08:15:§§ §0§§ [exec-§] WARN a',
    '2026-03-09 08:15:00 +§§00 [exec-§] error - §',
    '2026-03-09 08:15:00 [exec-§] error - ',
    '2026-03-09 08:15:00 [exec-§ ERROR §] a',
    '2026-03-09 08:15:00 [exec-§ ERROR § a',
    '[2026-03-09 08:15:§§] §§ §§ E a',
    '2026-03-09 08:15:§§§§§ [main] INFO a b',
    '{"level":§0,"time":17730441§§§§§,"msg":"a"}',
    '{"time":"2026-03-09T08:15:§§.§§§Z","level":"warn"}',
  ];
  const fill = fc.array(fc.constantFrom(...'0000112225579:x'), { minLength: 9, maxLength: 9 });
  const line = fc.tuple(fc.constantFrom(...headers), fill).map(([header, digits]) => {
    const rest = [...digits];
    return `${header.replaceAll('§', () => rest.pop())}\n`;
  });
  fc.assert(
    fc.property(fc.array(line, { maxLength: 60, size: 'max' }), (lines) => {
      // A line with a colour code is always read in full.
      expect(contentOf(lines.join(''))).toEqual(contentOf(coloured(lines.join(''))));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('colour codes, CRLF, a byte order mark and another encoding change no event', () => {
  const others = [
    ' GET /a 200 in 5ms',
    'POST /a?token=hunter2 503 4.1 ms - 20',
    'GET /\\u001b[0ma 404',
    '\tat a.B.c(B.java:1)',
    '\tat a.Café.c(Café.java:1)',
  ];
  const line = fc.oneof(fc.constantFrom(...others), fc.constantFrom(...knownLines)).map((each) => `${each}\n`);
  fc.assert(
    fc.property(fc.array(line, { maxLength: 12 }), (lines) => {
      const log = lines.join('');
      const expected = contentOf(log);
      expect(contentOf(coloured(log))).toEqual(expected);
      expect(contentOf(`\ufeff${log.replaceAll('\n', '\r\n')}`)).toEqual(expected);
      const western = lines.filter((each) => !/[^\0-\xff]/.test(each)).join('');
      expect(contentOf(Buffer.from(western, 'latin1'), { encoding: 'windows-1252' })).toEqual(contentOf(western));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a pipeline that takes over at any checkpoint, with the same flushes, gives exactly the remaining events', () => {
  fc.assert(
    fc.property(file, places, fc.array(fc.nat(), { maxLength: 5 }), (bytes, flushPlaces, crashPlaces) => {
      const flushes = offsetsIn(bytes, flushPlaces);
      function readTo(stream: ReturnType<typeof openStream>, end: number) {
        for (const at of new Set(flushes.filter((each) => each >= stream.pipeline.position && each <= end))) {
          stream.push(bytes.subarray(stream.pipeline.position, at));
          if (at % 3 === 0) stream.end();
          else stream.quiet();
        }
        stream.push(bytes.subarray(stream.pipeline.position, end));
        return stream;
      }

      let stream = openStream();
      const events = [];
      for (const crash of offsetsIn(bytes, crashPlaces)) {
        events.push(...readTo(stream, crash).events());
        stream = openStream({ from: JSON.parse(JSON.stringify(stream.pipeline.checkpoint())) });
      }
      events.push(...readTo(stream, bytes.length).end());
      expect(events).toEqual(readTo(openStream(), bytes.length).end());
      expect(new Set(events.map((event) => event.eventId)).size).toBe(events.length);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a batch holds what JSON.stringify would write', () => {
  const message = fc.string({
    unit: fc.oneof(
      fc.string({ unit: 'binary-ascii', minLength: 1, maxLength: 1 }),
      fc.constantFrom('한', '😀', '¢', 'ܐ'),
    ),
    size: 'medium',
  });
  const event = fc.record({
    ts: fc.oneof(fc.integer({ min: -1e12, max: 2e13 }), fc.integer({ min: -1e11, max: 3e12 })),
    message,
    offset: fc.integer({ min: 0, max: 2 ** 48 - 1 }),
    length: fc.nat(),
  });
  const batch = new EventBatch();
  fc.assert(
    fc.property(fc.array(event), fc.string(), (events, source) => {
      batch.clear();
      for (const { ts, message, offset, length } of events) {
        batch.add(ts, 'WARN', placed(toByteText(message)), eventSource(source, 'id'), offset, length);
        expect(batch.body()).toHaveLength(batch.byteLength);
      }
      const expected = events.map(({ ts, message, offset, length }) => {
        return {
          level: 'WARN',
          ts,
          message,
          source,
          eventId: `id-${offset.toString(16).padStart(12, '0')}-${length.toString(16).replace(/^.(..)*$/, '0$&')}`,
        };
      });
      expect(batch.body().toString()).toBe(JSON.stringify(expected));
    }),
    { seed: 1, numRuns: 300 },
  );
});
