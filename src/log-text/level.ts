import type { Level } from '../protocol/wire.js';
import { inEitherText } from './byte-text.js';

const WORDS: Record<Level, string> = {
  TRACE: `trace trc trce finest finer verbose verb vrb silly ${inEitherText('상세')}`,
  DEBUG: 'debug dbg dbug debu fine',
  INFO: `info inf information informational notice note log system config success http ${inEitherText('정보')}`,
  WARN: `warn warning warni wrn ${inEitherText('경고')}`,
  ERROR: `error err erro eror fail fatal fata ftl severe critical crit criti crt alert emerg emergency panic dpanic ${inEitherText('심각', '오류')}`,
};

const LEVEL_OF_WORD = new Map(
  Object.entries(WORDS).flatMap(([level, words]) =>
    words.split(/[ |]/).flatMap((word) => [word, word.toUpperCase()].map((form) => [form, level as Level] as const)),
  ),
);

const LEVEL_OF_LETTER: Record<string, Level> = {
  T: 'TRACE',
  V: 'TRACE',
  D: 'DEBUG',
  I: 'INFO',
  N: 'INFO',
  W: 'WARN',
  E: 'ERROR',
  F: 'ERROR',
  C: 'ERROR',
};

/** In any case, and with a digit as in PostgreSQL's `DEBUG2` or Apache's `trace3`. */
export function levelOfWord(word: string): Level | undefined {
  return LEVEL_OF_WORD.get(word) ?? LEVEL_OF_WORD.get(word.toLowerCase().replace(/(?<=debug|trace)\d$/, ''));
}

/** As glog, MongoDB and Android write it. */
export function levelOfLetter(letter: string): Level | undefined {
  return /^(?:[A-Z]|D\d)$/.test(letter) ? LEVEL_OF_LETTER[letter.charAt(0)] : undefined;
}

/** Syslog's 0 to 7, pino's and bunyan's 10 to 60, Monolog's 100 to 600 or Logback's 5,000 to 40,000. */
export function levelOfNumber(number: number): Level {
  if (number < 8) return number <= 3 ? 'ERROR' : number === 4 ? 'WARN' : number === 7 ? 'DEBUG' : 'INFO';
  const rank = number < 100 ? number / 10 - 1 : number < 1000 ? number / 100 : number / 10_000;
  return rank >= 4 ? 'ERROR' : rank >= 3 ? 'WARN' : rank >= 2 ? 'INFO' : rank >= 1 ? 'DEBUG' : 'TRACE';
}

export function levelOfStatus(httpStatus: number): Level {
  return httpStatus >= 500 ? 'ERROR' : 'INFO';
}
