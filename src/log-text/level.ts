import { LEVELS, type Level } from '../protocol/wire.js';
import { inEitherText, toByteText } from './byte-text.js';

const WORDS: Record<Level, string> = {
  TRACE: 'trace trc trce finest finer verbose verb vrb silly',
  DEBUG: 'debug dbg dbug debu fine',
  INFO: 'info inf information informational notice note log system config success http',
  WARN: 'warn warning warni wrn',
  ERROR: 'error err erro eror fail fatal fata ftl severe critical crit criti crt alert emerg emergency panic dpanic',
};

/** As java.util.logging and PostgreSQL translate them. They count only in capitals, since many are everyday words. */
const TRANSLATED_WORDS: Record<Level, string> = {
  TRACE: '상세 詳細 最も詳細 较详细 非常详细 較詳細 最詳細 FEINER FINARE FINASTE MIGLIORE OTTIMALE',
  DEBUG: '미세 普通 详细 FEIN PRÉCIS DETALLADO DETALHADO BUONO',
  INFO: '정보 구성 情報 構成 信息 配置 資訊 組態 INFOS INFORMACIÓN INFORMAZIONI INFORMAÇÕES KONFIGURATION KONFIG CONFIGURAR CONFIGURAZIONE CONFIGURAÇÃO',
  WARN: '경고 警告 WARNUNG AVERTISSEMENT ATTENTION ADVERTENCIA ADVERTÊNCIA AVVERTENZA VARNING ПРЕДУПРЕЖДЕНИЕ',
  ERROR: '심각 오류 重大 严重 嚴重 错误 SCHWERWIEGEND FEHLER GRAVE ERREUR ERRORE ALLVARLIG ОШИБКА',
};

const LEVEL_OF_WORD = new Map(
  LEVELS.flatMap((level) =>
    [
      ...`${WORDS[level]} ${WORDS[level].toUpperCase()}`.split(' '),
      ...TRANSLATED_WORDS[level].split(' ').flatMap((word) => [word, toByteText(word)]),
    ].map((word) => [word, level] as const),
  ),
);
for (let digit = 0; digit < 10; digit++) LEVEL_OF_WORD.set(`debug${digit}`, 'DEBUG').set(`trace${digit}`, 'TRACE');

const ENGLISH_WORD = new RegExp(`\\b(?:${Object.values(WORDS).join(' ').replaceAll(' ', '|')})\\d?\\b`, 'i');
const LETTER_OR_TRANSLATED_WORD = new RegExp(
  `[\\x80-\\uffff]|\\b(?:[A-Z]\\d?|${Object.values(TRANSLATED_WORDS).join(' ').replaceAll(' ', '|')})\\b`,
);

/** Next.js, esbuild, Nuxt and many command-line tools start a line with a mark instead of a word. */
const MARKS = new RegExp(
  `^ ?(?:(${inEitherText('⨯', '✖', '✘', '✗', '❌', '⛔', '🚨')})|(${inEitherText('⚠')})|${inEitherText('✓', '✔', '✅', 'ℹ')})(?:${inEitherText('\ufe0f')})? `,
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
  return LEVEL_OF_WORD.get(word) ?? LEVEL_OF_WORD.get(word.toLowerCase());
}

/** False if no word or letter in the text names a level, wherever it may stand. */
export function mayNameLevel(text: string): boolean {
  return ENGLISH_WORD.test(text) || LETTER_OR_TRANSLATED_WORD.test(text);
}

export function levelOfMark(text: string): Level | undefined {
  const mark = MARKS.exec(text);
  return mark ? (mark[1] ? 'ERROR' : mark[2] ? 'WARN' : 'INFO') : undefined;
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
