import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { describe, expect, test } from 'vitest';
import type { Checkpoint } from '../../../src/forwarder/records/checkpoint.js';
import { MASK } from '../../../src/log-text/masking/masker.js';
import { MAX_MESSAGE_BYTES } from '../../../src/protocol/limits.js';
import { criLine, dockerLine, eventsOf, messagesOf, NOW, openStream } from './support.js';

const ERROR = '2026-03-09 08:15:30 ERROR failed';
const NEXT = '2026-03-09 08:15:31 INFO next';
const FRAME = '\tat com.example.Shop.pay(Shop.java:41)';
const KEY_BEGINS = `-----BEGIN PRIVATE ${'KEY'}-----`;
const KEY_LINE = 'MIIEvQ0123'.repeat(7).slice(0, 64);

/** Collects first, since V8 may leave any amount of garbage in the heap. */
function retainedBytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();
  const { heapUsed, external } = process.memoryUsage();
  return heapUsed + external;
}

describe('half a line', () => {
  test('written in two parts, cut inside a character, is one record', () => {
    const bytes = Buffer.from('결제 완료\n');
    const stream = openStream();
    stream.push(bytes.subarray(0, 4));
    stream.quiet();
    expect(stream.pipeline.holdsLine).toBe(true);
    stream.push(bytes.subarray(4));
    stream.quiet();
    expect(stream.messages()).toEqual(['결제 완료']);
  });

  test('with no newline waits for the long quiet, and the record before it does not', () => {
    const stream = openStream();
    stream.push(`${ERROR}\n${NEXT}`);
    stream.quiet();
    expect(stream.messages()).toEqual([ERROR]);
    expect(stream.end().at(-1).message).toBe(NEXT);
    expect(stream.pipeline.checkpoint().offset).toBe(stream.pipeline.position);
  });

  test('of a frame keeps its trace open', () => {
    const stream = openStream();
    stream.push(`${ERROR}\n${FRAME.slice(0, 9)}`);
    stream.quiet();
    stream.push(`${FRAME.slice(9)}\n`);
    expect(stream.end().map((event) => event.message)).toEqual([`${ERROR}\n${FRAME}`]);
  });
});

describe('huge records', () => {
  test('200 MB with no newline keep both ends, in flat memory', () => {
    const stream = openStream();
    const megabyte = Buffer.alloc(1e6, 'x');
    const before = retainedBytes();
    stream.push(`${ERROR} `);
    for (let count = 0; count < 200; count++) stream.pipeline.push(megabyte, stream.batch);
    expect(retainedBytes() - before).toBeLessThan(20e6);
    stream.push(`END\n${NEXT}\n`);
    const [huge, next] = stream.end();
    const [head, mark, tail] = huge.message.split('\n');
    expect([head.slice(0, ERROR.length), tail.slice(-4), next.message]).toEqual([ERROR, 'xEND', NEXT]);
    expect(mark).toBe(`[... ${ERROR.length + 1 + 200e6 + 3 - head.length - tail.length} bytes cut ...]`);
  });

  test('a million continuation lines keep the root cause', () => {
    const [huge, next] = messagesOf(
      `${ERROR}\n${'\tat a.B.c(B.java)\n'.repeat(1e6)}Caused by: a.Root: 원인\n${NEXT}\n`,
    );
    expect(huge).toMatch(/^2026.*bytes cut.*Caused by: a.Root: 원인$/s);
    expect(Buffer.byteLength(huge)).toBeLessThanOrEqual(MAX_MESSAGE_BYTES);
    expect(next).toBe(NEXT);
  });

  test('are cut only past the limit, and between characters', () => {
    expect(messagesOf('x'.repeat(MAX_MESSAGE_BYTES))[0]).toHaveLength(MAX_MESSAGE_BYTES);
    expect(messagesOf('x'.repeat(MAX_MESSAGE_BYTES + 1))[0]).toContain('bytes cut');
    for (const count of [30_000, 100_000]) expect(messagesOf(`x${'한'.repeat(count)}`)[0]).toMatch(/^x한+\n.*\n한+$/);
  });

  test('are not made of an app that has stopped writing times', () => {
    const lines = Array.from({ length: 20_000 }, (_, index) => `plain line ${index}`);
    expect(messagesOf([NEXT, ...lines].join('\n')).join('\n')).toBe([NEXT, ...lines].join('\n'));
  });
});

test('a trace that is half read when reading pauses, and is then followed by silence, is one record', () => {
  const stream = openStream();
  stream.push(`${ERROR}\n${FRAME}\n`);
  expect([stream.batch.count, stream.pipeline.checkpoint().offset]).toEqual([0, 0]);
  stream.push(`${FRAME}\n`);
  stream.quiet();
  expect(stream.messages()).toEqual([`${ERROR}\n${FRAME}\n${FRAME}`]);
});

describe('container fragments', () => {
  test('are rejoined for each output, and then traces are', () => {
    const bytes = Buffer.from(`${ERROR} 결제`).toString('latin1');
    const log = [
      criLine(bytes.slice(0, -1), 'stdout', 'P'),
      criLine('between', 'stderr'),
      criLine(bytes.slice(-1)),
      criLine('again', 'stderr'),
      criLine(FRAME),
    ];
    expect(messagesOf(Buffer.from(log.join(''), 'latin1')).sort()).toEqual([
      `${ERROR} 결제\n${FRAME}`,
      'again',
      'between',
    ]);
  });

  test("of Docker's 16 KiB are rejoined before masking", () => {
    const line = `${'한'.repeat(5458)} password=hunter2 \u2028<é>`;
    const log =
      dockerLine(line.slice(0, 5470)) +
      dockerLine(`${line.slice(5470)}\r\n`).replace('\u2028<é', '\\u2028\\u003c\\u00e9');
    expect(messagesOf(log)).toEqual([line.replace('hunter2', MASK)]);
  });

  test('a busy output does not hold back the last record of a quiet one', () => {
    const stream = openStream();
    stream.push(
      criLine(ERROR, 'stderr', 'F', '2026-03-09T08:15:30.0Z') + criLine(NEXT, 'stdout', 'F', '2026-03-09T08:15:30.7Z'),
    );
    expect(stream.messages()).toEqual([ERROR]);
  });
});

describe('damaged characters', () => {
  test('give valid text and exact offsets', () => {
    const stream = openStream();
    stream.push(Buffer.from('\xef\xbb\xbfone\r\nt\xffo\r\nthree\r\n', 'latin1'));
    expect(stream.end().map(({ message, eventId }) => [message, eventId])).toEqual([
      ['one', 'stream-000000000000-08'],
      ['t\ufffdo', 'stream-000000000008-05'],
      ['three', 'stream-00000000000d-07'],
    ]);
    expect(stream.notices).toMatchObject([{ kind: 'encoding' }]);
  });

  test('a hole of NULs leaves the lines alone', () => {
    const stream = openStream();
    stream.push(Buffer.alloc(3e6));
    stream.push(`${ERROR}\n${NEXT}\n`);
    expect(stream.end().map((event) => event.message)).toEqual([ERROR, NEXT]);
    expect(stream.notices).toMatchObject([{ kind: 'hole' }]);
  });

  test('no-break spaces are spaces, and lines that end in a bare CR are pointed out', () => {
    expect(eventsOf(ERROR.replaceAll(' ', '\u00a0'))).toMatchObject([
      { level: 'ERROR', ts: Date.parse('2026-03-09T08:15:30Z') },
    ]);
    const stream = openStream();
    stream.push(`${ERROR}\r${NEXT}\r`);
    stream.end();
    expect(stream.notices).toMatchObject([{ message: expect.stringContaining('carriage return') }]);
  });

  test('EUC-KR is decoded when named', () => {
    expect(messagesOf(Buffer.from('first\n\xb0\xe1\xc1\xa6 ok\n', 'latin1'), { encoding: 'euc-kr' })).toEqual([
      'first',
      '결제 ok',
    ]);
  });

  test.each(['\ufeff', ''])('UTF-16 is refused, also after a restart', (mark) => {
    const stream = openStream();
    stream.push(Buffer.from(`${mark}${ERROR}\r\n결제\r\n`, 'utf16le'));
    const restarted = openStream({ from: stream.pipeline.checkpoint() });
    restarted.push(Buffer.from('결제\r\n', 'utf16le'));
    for (const each of [stream, restarted])
      expect([each.end(), each.notices]).toMatchObject([[], [{ kind: 'refused' }]]);
  });
});

describe('levels', () => {
  const levelsOf = (...args: Parameters<typeof eventsOf>) => eventsOf(...args).map((event) => event.level);

  test('count by position, and colour codes go', () => {
    const events = eventsOf(
      'INFO 0 errors\nGET /?q=error 200\nReceived status ERROR from bank\n\x1b[1;31mERROR\x1b[0m failed\n',
    );
    expect(events.map((event) => event.level)).toEqual(['INFO', 'INFO', 'INFO', 'ERROR']);
    expect(events[3].message).toBe('ERROR failed');
    expect(eventsOf(JSON.stringify({ level: '\x1b[31merror\x1b[39m' }))).toMatchObject([
      { level: 'ERROR', message: '{"level":"error"}' },
    ]);
  });

  test("default to WARN in an error log, and to the source's own setting", () => {
    expect(levelsOf('plain\nINFO fine', { path: '/pm2/app-error.log' })).toEqual(['WARN', 'INFO']);
    expect(levelsOf('plain', { path: '/errors/terror.log' })).toEqual(['INFO']);
    expect(levelsOf('plain', { path: '/pm2/app-error.log', defaultLevel: 'DEBUG' })).toEqual(['DEBUG']);
  });

  test('below minLevel are dropped with their traces', () => {
    expect(messagesOf(`${NEXT}\n${FRAME}\n${ERROR}\n`, { minLevel: 'WARN' })).toEqual([ERROR]);
  });
});

test('big integers keep their digits', () => {
  const line = '{"id":1234567890123456789}';
  expect(eventsOf(`${line}\n${dockerLine(`${line}\n`)}`).map((event) => event.message)).toEqual([line, line]);
});

describe('secrets', () => {
  test('do not survive the size cut, wherever it falls', () => {
    for (const size of [70_000, 400_000]) {
      for (let shift = 0; shift < 17; shift++) {
        const [message] = messagesOf(`${'x'.repeat(shift)} ${'password=hunter2 '.repeat(size / 17)}`);
        expect(message).not.toMatch(/hu|nt|r2/);
      }
    }
    expect(messagesOf(`token=${'Z'.repeat(400_000)} end`)[0]).not.toContain('Z');
    expect(messagesOf(`${ERROR} ${KEY_BEGINS}\n${`${KEY_LINE}\n`.repeat(5000)}`)[0]).not.toContain('MIIE');
  });

  test('a key block with no end is masked, and so is its rest after a pause and a restart', () => {
    const stream = openStream();
    stream.push(`${KEY_BEGINS}\n${KEY_LINE}\n`);
    stream.quiet();
    const checkpoint = stream.pipeline.checkpoint();
    expect(stream.messages()).toEqual([MASK]);
    expect(JSON.stringify(checkpoint)).not.toContain('MIIE');
    const after = [KEY_LINE, 'MIIE01==', NEXT, `commit ${'9fceb02d'.repeat(5)}`];
    expect(messagesOf(after.join('\n'), { from: checkpoint })).toEqual([MASK, MASK, after.slice(2).join('\n')]);
  });

  test.each([
    [['login password=', 'hunter2 ok'], [`${MASK} ok`]],
    [
      ['token: hun', 'te', 'r2 ok'],
      [MASK, `${MASK} ok`],
    ],
    [['{"password":"two', ' words","id":1}'], [`${MASK}","id":1}`]],
    [['password=hunter2', '\nnext line'], ['next line']],
    [['password=hunter2 us', 'er=bob'], ['er=bob']],
  ])('a value stays masked when its writer pauses, also across restarts: %j', (parts, rest) => {
    let from: Checkpoint | undefined;
    const messages = parts.flatMap((part) => {
      const stream = openStream({ from });
      stream.push(part);
      stream.end();
      from = stream.pipeline.checkpoint();
      return stream.messages();
    });
    expect(messages.slice(1)).toEqual(rest);
  });

  test('a key block is masked when each of its lines has a header', () => {
    const log = [KEY_BEGINS, KEY_LINE, KEY_LINE].map((line) => `${NEXT} ${line}\n`).join('');
    expect(messagesOf(log)).toEqual(Array(3).fill(`${NEXT} ${MASK}`));
  });
});

describe('settings', () => {
  test('recordStart alone decides where records start', () => {
    expect(messagesOf(`주문 1\n${ERROR}\n주문 2\nmore\n`, { recordStart: '^주문 \\d' })).toEqual([
      `주문 1\n${ERROR}`,
      '주문 2\nmore',
    ]);
  });

  test('format turns joining or unwrapping off', () => {
    expect(messagesOf(`${ERROR}\n${FRAME}\n`, { format: 'lines' })).toEqual([ERROR, FRAME]);
    expect(messagesOf(criLine('kept'), { format: 'text' })).toEqual([criLine('kept').trimEnd()]);
    expect(eventsOf('failed badly level=error', { format: 'logfmt' })).toMatchObject([{ level: 'ERROR', ts: NOW }]);
  });
});

test('near misses of the line rules take linear time', () => {
  for (const unit of [
    'a',
    'a.',
    'A::',
    '[',
    '[a] ',
    '1:',
    '\t',
    '{"a": 1, ',
    ' ',
    'a=',
    'a="',
    '{"',
    '\\',
    'at ',
    "thread '",
    '\x1b]',
    'GET /',
    'a:1:in `',
  ]) {
    const line = unit.repeat(120_000 / unit.length);
    expect(messagesOf(`x${line}\n${line}x\n${ERROR}${line}x\n${line}x\n${NEXT}`).at(-1)).toBe(NEXT);
  }
});

test('the rest of a cut secret is masked when it is as long as the mask', () => {
  const stream = openStream();
  stream.push('INFO login password=ab');
  stream.end();
  stream.push('c1d2e3f4 done\n');
  expect(stream.end().at(-1).message).toBe('[MASKED] done');
});
