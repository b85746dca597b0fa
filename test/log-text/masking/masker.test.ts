import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { fromByteText, placed, toByteText } from '../../../src/log-text/byte-text.js';
import { createMasker, MASK } from '../../../src/log-text/masking/masker.js';
import { Prefilter } from '../../../src/log-text/masking/prefilter.js';
import { patternProblem } from '../../../src/log-text/user-pattern.js';
import { edge, HARMLESS, SECRETS } from './examples.js';

const masker = createMasker();

describe('built-in rules', () => {
  test.each(SECRETS)('mask %s', (marked) => {
    const text = marked.replace(/[«»]/g, '');
    const masked = marked.replace(/«[^»]*»/g, MASK);
    expect(masker.mask(text)).toBe(masked);
    expect(fromByteText(masker.maskBytes(placed(toByteText(text))))).toBe(masked);
    expect(masker.mask(masked)).toBe(masked);
  });

  test.each(SECRETS)('mask within JSON, once and twice escaped: %s', (marked) => {
    const wrap = (text: string) => JSON.stringify({ message: text, id: 1 });
    const text = marked.replace(/[«»]/g, '');
    const masked = marked.replace(/«[^»]*»/g, MASK);
    expect(masker.mask(wrap(text))).toBe(wrap(masked));
    expect(masker.mask(wrap(wrap(text)))).toBe(wrap(wrap(masked)));
  });

  test('find a secret wherever it stands', () => {
    for (const marked of SECRETS) {
      for (let shift = 0; shift < 11; shift++) {
        const text = `${' '.repeat(shift)}\n${marked}`;
        expect(masker.mask(text.replace(/[«»]/g, ''))).toBe(text.replace(/«[^»]*»/g, MASK));
      }
    }
  });

  test.each(HARMLESS)('leave %s', (text) => {
    expect(masker.mask(text)).toBe(text);
  });

  test('turn a secret number, list or object into a string', () => {
    const value = {
      password: 1234,
      paid: 4111111111111111,
      cookie: ['a=]', 'b'],
      credentials: { a: { b: '}' } },
      id: 1,
    };
    const masked = { password: MASK, paid: MASK, cookie: MASK, credentials: MASK, id: 1 };
    expect(JSON.parse(masker.mask(JSON.stringify(value)))).toEqual(masked);
    expect(JSON.parse(JSON.parse(masker.mask(JSON.stringify({ body: JSON.stringify(value) }))).body)).toEqual(masked);
  });

  test('keep any JSON valid, whatever the patterns match', () => {
    const greedy = createMasker({ emails: true, patterns: ['acct-\\S+', '\\d{3}', 'u00'] });
    const pieces = [
      'password',
      'Cookie',
      'token=',
      ': ',
      '"',
      "'",
      '\\',
      '\n',
      '\x01',
      '{',
      ']',
      ',',
      'acct-',
      'a@b.co',
      '1234',
      edge('BEGIN'),
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 6 }).map((parts) => parts.join(''));
    const value = fc.oneof(text, fc.integer(), fc.array(text), fc.dictionary(text, text));
    fc.assert(
      fc.property(fc.dictionary(text, value), fc.constantFrom(masker, greedy), (object, each) => {
        expect(() => JSON.parse(each.mask(JSON.stringify(object)))).not.toThrow();
      }),
      { seed: 1, numRuns: 1500 },
    );
  });

  test.each(['x ', 'xx '])('find a key by its last characters at the end of the text, after %j', (before) => {
    expect(masker.mask(`${before}${'0123456789abcdef'.repeat(2)}-us${6}`)).toBe(`${before}[MASKED]-us6`);
  });

  test('mask the lines of a prefiltered chunk as each alone, in any order', () => {
    const examples = [...SECRETS, ...HARMLESS].map((text) => toByteText(text.replace(/[«»]/g, '')));
    const lines = fc.array(fc.constantFrom(...examples), { minLength: 1, maxLength: 12 });
    fc.assert(
      fc.property(lines, fc.array(fc.nat(), { minLength: 20 }), (lines, order) => {
        const alone = lines.map((line) => masker.maskBytes(placed(line)));
        const chunk = placed(lines.join('\n'));
        const prefilter = new Prefilter(chunk);
        for (const index of [...lines.keys(), ...order.map((pick) => pick % lines.length)]) {
          const at = lines.slice(0, index).join('').length + index;
          const part = { text: lines[index], view: chunk.view, at };
          expect(masker.maskBytes(part, prefilter)).toBe(alone[index]);
          expect(masker.maskBytes(part)).toBe(alone[index]);
        }
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("a user's rules", () => {
  test('e-mail addresses go only when asked', () => {
    expect(masker.mask('to bob.k+x@mail.example.com.')).toBe('to bob.k+x@mail.example.com.');
    expect(createMasker({ emails: true }).mask('to bob.k+x@mail.example.com. lodash@4.17.21')).toBe(
      `to ${MASK}. lodash@4.17.21`,
    );
  });

  test('patterns match characters, not bytes', () => {
    const own = createMasker({ patterns: ['고객 .{3}', '(?i)acct-\\d+', 'x*'] });
    expect(fromByteText(own.maskBytes(placed(toByteText('😀 고객 홍길동 ACCT-12 끝'))))).toBe(`😀 ${MASK} ${MASK} 끝`);
  });

  test('a pattern that RE2 cannot run is explained', () => {
    expect(patternProblem('(a)\\1')).toMatch(/backreferences/);
    expect(patternProblem('(a+)+$')).toBeUndefined();
  });
});

// These finish in milliseconds. With quadratic time or worse, they run into the test's time limit.
describe('long texts', () => {
  test('nearly match a pattern that freezes other engines', () => {
    const text = `${'a'.repeat(256 * 1024)}!`;
    expect(createMasker({ patterns: ['(a+)+$'] }).mask(text)).toBe(text);
  });

  test('hold secrets that are found wherever the text is divided', () => {
    for (let shift = 0; shift < 12; shift++) {
      const padding = ' '.repeat(256 * 1024 - shift);
      expect(masker.mask(`${padding}password=hunter2 end`).trim()).toBe(`password=${MASK} end`);
    }
  });

  test('are masked whole after 10,000 secrets', () => {
    expect(masker.mask('password=a '.repeat(24_000))).toBe(`password=${MASK} `.repeat(10_001).trim());
  });

  test('nearly match every built-in rule', () => {
    const all = createMasker({ emails: true });
    const openings = SECRETS.map((marked) => marked.replace(/«(.{0,6}).*/s, '$1'));
    for (const unit of [
      ...openings,
      'key=',
      'eyJ-',
      '=eyJ',
      '\\',
      ' ',
      '1',
      '1-',
      'a.',
      '://a:',
      'sk-',
      'tokens={',
      'ghp_',
      '/reset',
      'token value [',
      'args=(',
      'login(',
      '{',
      '-----BEGIN ',
    ]) {
      const text = `password ${unit.repeat((128 * 1024) / unit.length)} @`;
      expect(all.mask(text).startsWith('password ')).toBe(true);
    }
  });
});
