export interface ReadWarning {
  /** `refused` lasts as long as the stream, which then gives no events. The others are news. */
  kind: 'refused' | 'zone' | 'dates' | 'hole' | 'encoding';
  /** The cause and the fix, without the path and without log text. */
  message: string;
}

export const UTF_16_REFUSED: ReadWarning = {
  kind: 'refused',
  message: 'the file is UTF-16, which cannot be followed line by line. Have the app write UTF-8',
};

export const HOLE_SKIPPED: ReadWarning = {
  kind: 'hole',
  message:
    'skipped NUL bytes, as left by truncating a file whose writer does not append. Open the log with >> or O_APPEND',
};

export const BARE_RETURNS: ReadWarning = {
  kind: 'encoding',
  message: 'a carriage return alone does not end a line. If that is how lines end here, have the app write LF or CRLF',
};

export function damagedText(encoding: string): ReadWarning {
  return {
    kind: 'encoding',
    message: `replaced bytes that are not ${encoding}. If the app writes another encoding, such as euc-kr, set "encoding"`,
  };
}

export function zoneLearned(offset: string): ReadWarning {
  return {
    kind: 'zone',
    message: `times have no zone, and new lines match the clock in UTC${offset}, so that offset is used. Set "timezone" to choose`,
  };
}

export function datesGuessed(order: string): ReadWarning {
  const spelled = [...order].map((letter) => ({ y: 'year', m: 'month', d: 'day' })[letter]).join('/');
  return {
    kind: 'dates',
    message: `dates can be read in more than one way, and are taken as ${spelled} until one shows the order. ISO dates avoid this`,
  };
}
