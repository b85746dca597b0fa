import { inEitherText } from './byte-text.js';
import { parseOffset } from './timezone.js';

export type DateOrder = 'ymd' | 'mdy' | 'dmy' | 'md' | 'dm';

export interface WrittenDate {
  order: DateOrder;
  year?: number;
  month: number;
  day: number;
}

/** What a time says, down to its minute. */
export interface WrittenMinute {
  /** Every valid reading of the date, the likeliest first. None when only the time of day is written. */
  dates: WrittenDate[];
  minuteOfDay: number;
  /** Minutes east of UTC. */
  offset?: number;
  /** The same, from an abbreviation that several zones share. */
  likelyOffset?: number;
  /** An IANA name, as PHP writes it. */
  region?: string;
}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
/** How each month's short name starts in the languages that java.util.logging is mostly met in, if not as in English. */
const OTHER_MONTHS = [
  'ene gen jän sty oca янв 一月',
  'fév fev lut Şub фев 二月',
  'mär mrt мар 三月',
  'avr abr kwi nis апр 四月',
  'mai mag maj mei мая май 五月',
  'juin giu cze haz июн 六月',
  'juil lug lip tem июл 七月',
  'aoû ago sie ağu авг 八月',
  'set wrz eyl сен 九月',
  'okt ott out paź eki окт 十月',
  'lis kas ноя 十一月',
  'déc dez dic des gru ara дек 十二月',
].map((names) => inEitherText(...names.split(' ')));
const MONTH_NAMES = MONTHS.map((name, index) => new RegExp(`^(?:${name}|${OTHER_MONTHS[index]})$`, 'i'));
const MONTH = `(${MONTHS.join('|')})[a-z]{0,6}\\.?`;
/** Several are English words too, so they count only beside a year. */
const ANY_MONTH = `(${MONTHS.join('|')}|(?<![a-z])(?:${OTHER_MONTHS.join('|')}))[a-z\\x80-\\uffff]{0,6}\\.?`;
const WEEKDAY = '(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?';
const YEAR = '((?:19|20)\\d\\d)';
const NUMBER = '(\\d\\d?)';
const AFTERNOON_WORD = inEitherText('오후', '午後', '下午', 'EM', 'ÖS');
const HALF_WORD = `${inEitherText('오전', '午前', '上午', 'FM', 'ÖÖ')}|${AFTERNOON_WORD}`;
const AFTERNOON = new RegExp(`^[Pp]|${AFTERNOON_WORD}`);
const SPACE = ` |${inEitherText('\u00a0', '\u202f')}`;
const [YEAR_SIGN, MONTH_SIGN, DAY_SIGN] = ['년年', '월月', '일日'].map((signs) => `(?:${inEitherText(...signs)})`);

/** Each is looked for right before a clock. The first that fits wins. */
const DATE_SHAPES = (
  [
    [`${YEAR}[-/.] ?${NUMBER}[-/.] ?${NUMBER}\\.?`, 'ymd'],
    [`${YEAR}[-/ ]${MONTH}[-/ ]+${NUMBER}`, 'ymd'],
    [`${NUMBER}[-/ ]${MONTH}[-/ ](\\d{4}|\\d\\d)`, 'dmy'],
    [`${NUMBER}[-/ ]${ANY_MONTH}[-/ ]${YEAR}`, 'dmy'],
    [`${ANY_MONTH}[-/ ]+${NUMBER}(?:st|nd|rd|th)?,?[-/ ]${YEAR}`, 'mdy'],
    [`${YEAR}${YEAR_SIGN} ?${NUMBER}${MONTH_SIGN} ?${NUMBER}${DAY_SIGN}`, 'ymd'],
    [`${NUMBER}${MONTH_SIGN}? ${NUMBER}, ${YEAR}`, 'mdy'],
    [`${NUMBER}/${NUMBER}/${YEAR}`, 'mdy', 'dmy'],
    [`${NUMBER}[-.]${NUMBER}[-.]${YEAR}`, 'dmy', 'mdy'],
    ['([1-9]\\d)[-/.](\\d\\d)[-/.](\\d\\d)', 'ymd', 'mdy', 'dmy'],
    [`${NUMBER}[-/.]${NUMBER}[-/.](\\d\\d)`, 'mdy', 'dmy'],
    [`${MONTH}[- ]+${NUMBER}`, 'md'],
    [`${NUMBER} ${MONTH}`, 'dm'],
    [`${YEAR}(\\d\\d)(\\d\\d)`, 'ymd'],
    ['(?<=^|\\[|\\[[A-Z] )(\\d\\d)(\\d\\d)(\\d\\d)', 'ymd'],
    ['(?<=Time: )(\\d\\d)(\\d\\d)(\\d\\d)', 'ymd'],
    ['(?<=\\b[IWEF])(\\d\\d)(\\d\\d)', 'md'],
    ['(?<=^|\\[)(\\d\\d)[-/.](\\d\\d)', 'md', 'dm'],
  ] as [string, ...DateOrder[]][]
).map(([source, ...orders]) => ({
  pattern: new RegExp(
    `(?<!\\d)${WEEKDAY}${source}(?:[T_@-]|::?|,?[ \\t]{1,2}| - | at |,)(?:(?:${HALF_WORD}) ?)?$`,
    'i',
  ),
  orders,
}));

// biome-ignore format: a table
const ZONE_HOURS: Record<string, number> = {
  KST: 9, JST: 9, HKT: 8, SGT: 8, AWST: 8, ICT: 7, WIB: 7, PKT: 5, MSK: 3, EEST: 3, EAT: 3, EET: 2, CEST: 2, SAST: 2,
  CET: 1, WEST: 1, WAT: 1, BST: 1, WET: 0, BRT: -3, ADT: -3, EDT: -4, EST: -5, CDT: -5, MDT: -6, MST: -7, PDT: -7,
  PST: -8, AKDT: -8, AKST: -9, HST: -10, ACST: 9.5, ACDT: 10.5, AEST: 10, AEDT: 11, NZST: 12, NZDT: 13,
};
const SHARED_ZONE_HOURS: Record<string, number> = { CST: -6, IST: 5.5, AST: -4 };
const ZONE_NAME = [...Object.keys({ ...ZONE_HOURS, ...SHARED_ZONE_HOURS }), 'UTC', 'GMT'].join('|');
const REGION = '(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific)/[A-Za-z_/]+';
const OFFSET = '(?:UTC|GMT)?[+-](?:0\\d|1[0-4])(?::?(?:00|30|45))?(?![\\d.])|(?:UTC|GMT)[+-]\\d';

/** What may follow the seconds: the half of the day, an offset, a zone's name and the year. */
export const AFTER_CLOCK: RegExp = new RegExp(
  `(?:(?:${SPACE})?([AaPp][Mm]\\b|[AaPp]\\.(?:${SPACE})?[Mm]\\.|(?:${HALF_WORD})(?!\\w)))?(?: ?(Z\\b|${OFFSET}))?` +
    `(?: ?(${ZONE_NAME}|${REGION})\\b)?(?: ${YEAR}(?![^ \\]:,"]))?`,
  'y',
);

function readDate(parts: string[], order: DateOrder, yearAfter: string | undefined): WrittenDate {
  const part = (letter: string): string => parts[order.indexOf(letter)] ?? '';
  const year = part('y') || yearAfter;
  return {
    order,
    year: year ? Number(year) + (year.length < 4 ? 2000 : 0) : undefined,
    month: Number(part('m')) || MONTH_NAMES.findIndex((name) => name.test(part('m'))) + 1,
    day: Number(part('d')),
  };
}

export function isRealDate({ year = 2000, month, day }: Omit<WrittenDate, 'order'>): boolean {
  return month >= 1 && month <= 12 && new Date(Date.UTC(year, month - 1, day)).getUTCDate() === day;
}

/** Reads the text on both sides of a clock. `dateLength` is how much of `before` belongs to the time. */
export function readMinute(
  before: string,
  hour: number,
  minute: number,
  after: string,
): { written: WrittenMinute; dateLength: number } {
  AFTER_CLOCK.lastIndex = 0;
  const [, halfAfter, offset, zone = '', year] = AFTER_CLOCK.exec(after) ?? [];
  const shape = DATE_SHAPES.find(({ pattern }) => pattern.test(before));
  const [date = '', ...parts] = shape?.pattern.exec(before) ?? [];
  const half = halfAfter ?? new RegExp(HALF_WORD).exec(date)?.[0];
  const inMinutes = (hours: number | undefined): number | undefined => hours && hours * 60;
  const dates = (shape?.orders ?? []).map((order) => readDate(parts, order, year)).filter(isRealDate);
  return {
    dateLength: dates.length > 0 ? date.length : 0,
    written: {
      dates,
      minuteOfDay: (half ? (hour % 12) + (AFTERNOON.test(half) ? 12 : 0) : hour) * 60 + minute,
      offset: parseOffset(offset ?? zone) ?? inMinutes(ZONE_HOURS[zone]),
      likelyOffset: inMinutes(SHARED_ZONE_HOURS[zone]),
      region: zone.includes('/') ? zone : undefined,
    },
  };
}
