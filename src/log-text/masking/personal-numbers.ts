import { isRealDate } from '../time-shapes.js';
import type { Secret } from './secret.js';

/** Standing alone: not within a longer id, a UUID or a decimal. A plain run that starts with 1 is an epoch. */
const NUMBER =
  /(?<![\w.](?<!\\[nrt]|%[23][0DA])|\w-)(?:[02-9]\d{12,15}|\d{6} ?- ?[1-8]\d{6}|[2-69]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{4,5}))(?![\w]|[.-]\w)/g;
/** Visa, Mastercard, Discover, UnionPay and JCB have 16 digits, American Express 15 and Diners Club 14. */
const CARD = /^(?:(?:4\d|5[1-5]|2[2-7]|6[0245]|35)\d{14}|3[47]\d{13}|3[068]\d{12})$/;
/** One id in ten passes a check digit by chance, so a key that names an id or a time decides. */
const ID_KEY =
  /(?:(?:^|[^A-Za-z])(?:id|ID|ts|seq|order|span|trace|txn|nonce)|Id|[a-z]ID|(?:[Oo]rder|[Tt]racking|[Ii]nvoice)_?(?:[Nn]o|[Nn]umber)|[Tt]ime|stamp|[Oo]ffset|[Nn]anos|[Bb]ytes)[\\"' ]*[=: ][\\"' #]*$/;
/** Spelled out, with no repetition, it lets the engine skip ahead. It passes over an epoch in milliseconds. */
export const ANY_LONG_NUMBER: RegExp = /\d\d\d\d[\d -][\d -][\d -][\d -][\d -][\d -]\d\d\d(?<!(?<!\d)1\d{12})/g;
const JSON_KEY = /(\\*")[ \t]*:[ \t]*$/;

function passesLuhn(digits: string): boolean {
  const values = [...digits].reverse().map((digit, place) => Number(digit) * (1 + (place % 2)));
  return values.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

/** Numbers issued since October 2020 have no check digit, so it is asked only of those written without their dash. */
function isResidentNumber(digits: string, grouped: boolean): boolean {
  const born = { month: Number(digits.slice(2, 4)), day: Number(digits.slice(4, 6)) };
  if (!/^\d{6}[1-8]\d{6}$/.test(digits) || !isRealDate(born)) return false;
  const sum = [...digits.slice(0, 12)].reduce((total, digit, place) => total + Number(digit) * (2 + (place % 8)), 0);
  return grouped || (11 - (sum % 11)) % 10 === Number(digits[12]);
}

/** Payment card numbers and Korean resident registration numbers. */
export function personalNumbersIn(text: string): Secret[] {
  const found: Secret[] = [];
  for (let match = NUMBER.exec(text); match; match = NUMBER.exec(text)) {
    const digits = match[0].replace(/\D/g, '');
    const grouped = digits !== match[0];
    const before = text.slice(Math.max(match.index - 40, 0), match.index);
    const card = (CARD.test(digits) || (grouped && digits.length === 16)) && passesLuhn(digits);
    if (!(card || isResidentNumber(digits, grouped)) || (!grouped && ID_KEY.test(before))) continue;
    found.push({ start: match.index, end: NUMBER.lastIndex, quote: JSON_KEY.exec(before)?.[1] });
  }
  return found;
}
