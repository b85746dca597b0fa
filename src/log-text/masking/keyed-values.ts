import { inEitherText } from '../byte-text.js';
import { matchAt, type Rule, type Secret } from './secret.js';
import { valueAt } from './value-extent.js';

const KEY_KINDS =
  'api|access|secret|private|signing|encryption|master|license|account|client|auth|app|subscription|session|service|consumer|jwt|aes|hmac';
const KOREAN = inEitherText('비밀번호', '패스워드', '암호', '토큰', '주민번호', '등록번호', '카드번호').split('|');
/** These may end any longer name: `DB_PASSWORD`, `clientSecret`. */
const ENDINGS = `pass(?:word|wd|phrase|code)|secret|token|(?<=(?:${KEY_KINDS})[ _.-]?)key|credential|authorization|cookie|(?<=j)sessionid|(?<=php)sessid|card[_-]?(?:number|no)|${KOREAN.join('|')}`;
/** These are also the ends of everyday words, such as `bypass`. */
const SHORT_NAMES = 'pass|pwd|pw|auth|jwt|cvv|cvc|ssn|rrn|otp|signature|sig|key';
const QUALIFIER =
  '(?:s|[_.-]?(?:hash|digest|value|confirm|confirmation|check|repeat|again|base|string|str|val|plain|raw|new|old|text|header|encrypted|prod|production|staging|dev|test|live|v?\\d))?';
/** Also as CSV, nginx, .NET, URLs and HTML escape it. */
const QUOTE = `(?:(?:\\\\{0,15}"){1,2}|\\\\{0,15}'|\\\\{1,8}(?:x22|u0022)|%22|&quot;|&#34;)`;
/** What Spring's validation and PHP's var_dump put before a value, or a line break before a quoted one. */
const BEFORE_VALUE = `(?:rejected value |string\\(\\d+\\) |(?:\\n|\\\\{1,8}n)[ \\t]{0,40}(?=${QUOTE}))?`;
const SEPARATOR = `[ \\t]{0,40}(?:[=-]>|:=|=(?!=)|:(?!:)|%3[AD]|\\\\u003d)[ \\t]{0,40}${BEFORE_VALUE}`;

/**
 * A name is a key before a separator, before a comma in a pair, or before a space as a command's flag or in SQL.
 * The groups: a short name; a closing quote and a separator; or a closing quote and what parts the pair.
 */
const KEY = new RegExp(
  `(?:${ENDINGS}|(${SHORT_NAMES}))${QUALIFIER}(?:(?:\\]|%5D)?(${QUOTE})?\\]?(${SEPARATOR})|(${QUOTE})(, ?(?:${QUOTE}value${QUOTE}: ?)?)(?=b?${QUOTE})| {1,9}(?:(?<=(?<![\\w-])--[\\w-]{1,60} +)(?!-)|(?<=password )(?=')))`,
  'iy',
);

/** What follows "token:" or "password:" in a sentence about a failure, and values that only say whether there is one. */
const NOT_A_SECRET =
  /^(?:null|nil|none|undefined|true|false|yes|no|not|invalid|expired|missing|required|failed|unable|cannot|could|error|connection|context|permission|unexpected|timeout|the|must|denied|EOF|<nil|\?|\$\d\d?|chauthtok|[\w.$]+(?:Exception|Error))[.:]?$/i;

const FAILURE = /(?:[Ff]ailed to|[Cc]ould not|[Cc]annot|[Uu]nable to|[Ee]rror|[Ii]nvalid)(?: [a-z]+){0,3} ?$/;
const SENTENCE = /^[A-Za-z][a-z]{1,11} \\*["\w]/;
/** Keys of a table, a cache or a queue. */
const LOOKUP_KEY = /(?:PRIMARY|FOREIGN|CACHE|PARTITION|SORT|ROUTING|IDEMPOTENCY|OBJECT|PUBLIC|GPG|LOCK)_$/;

const GLIMPSE = 100;

/** Whether the name before a colon ends a logger's name, a path or a sentence about a failure, and so is no key. */
function endsPhrase(before: string, key: string, separator: string, rest: string): boolean {
  if (!separator.includes(':')) return false;
  // `c.e.JwtToken   : message` and `ERROR:shop.token:message`.
  if (separator.startsWith(' ') && /[a-z]\.(?:[A-Z]\w*)?$/.test(before)) return true;
  if (separator === ':' && /\b[A-Z]{4,8}:\w+\.[\w.]*$/.test(before)) return true;
  if (/\/[\w-]*$/.test(before) && /^(?:[1-5]\d\d|\d+:\d+)(?![\w-])/.test(rest)) return true;
  // A password may be a plain word, where a token is not.
  return !/^p/i.test(key) && (/[Uu]nexpected $/.test(before) || (FAILURE.test(before) && SENTENCE.test(rest)));
}

function isShortNameSecret(name: string, before: string, separator: string, quoted: boolean, value: string): boolean {
  if (name === 'KEY' && /[A-Z\d]_$/.test(before)) return !LOOKUP_KEY.test(before) && /^[\w%+/=-]{16,}$/.test(value);
  if (/^(?:key|sig)$/i.test(name)) return /[?&]$/.test(before) && value.length >= 16;
  if (/^signature$/i.test(name)) return /^[\w%+/=-]{16,}$/.test(value);
  if (/^pwd$/i.test(name)) return !value.startsWith('/') || name !== 'PWD';
  const startsWord =
    !/[A-Za-z]$/.test(before) || (/[a-z]$/.test(before) && /^[A-Z]/.test(name)) || /(?:db|user)$/i.test(before);
  const counts = /^(?:pass|auth)$/i.test(name) && /^(?:\d{1,3}$|\d+\/\d|\{|(?:ok|success|basic|oauth2?)$)/i.test(value);
  return startsWord && !counts && (quoted || !/^(?:PASS|[Aa]uth|AUTH|jwt|JWT)$/.test(name) || !separator.includes(':'));
}

function secretAfter(text: string, match: RegExpExecArray): Secret | undefined {
  const [whole, shortName, keyQuote, separator, pairQuote, pair] = match;
  const before = text.slice(Math.max(match.index - 60, 0), match.index);
  const at = match.index + whole.length;
  // Before a comma, it is a key in a tuple of two, a {name, value} object or a command's arguments, not in a list of names.
  const tuple = pair !== undefined && !/value/i.test(pair) && !/["']--[\w-]*$/.test(before);
  if (tuple && !/(?:\(b?|\[b)\\*["'][\w-]*$/.test(before)) return undefined;

  const header = /^(?:authorization|cookie)/i.exec(whole)?.[0].toLowerCase();
  // Judging by a glimpse keeps the time linear, since a harmless value is searched again for keys of its own.
  const glimpse = text.slice(at, at + GLIMPSE);
  if (!keyQuote && endsPhrase(before, whole, separator ?? '', glimpse)) return undefined;
  const seen = valueAt(glimpse, 0, keyQuote ?? pairQuote, header);
  if (!seen) return undefined;
  const value = glimpse.slice(seen.start, seen.end);
  const harmless =
    (NOT_A_SECRET.test(value) && !/["']/.test(glimpse.charAt(seen.start - 1))) ||
    (/^tokens/i.test(whole) && /^[\d{]/.test(value)) ||
    (tuple && !/^(?:\\*["'][)\]]|$)/.test(glimpse.slice(seen.end))) ||
    (shortName && !isShortNameSecret(shortName, before, separator ?? '', keyQuote !== undefined, value));
  return harmless ? undefined : valueAt(text, at, keyQuote ?? pairQuote, header);
}

const followedBy = (names: string[], marks: string): string[] =>
  names.flatMap((name) => [...marks].map((mark) => name + mark));

/** Values of keys such as `password`, in `k=v`, `k: v`, headers, query strings, flags and JSON escaped to any depth. */
export const KEYED_VALUES: Rule = {
  clues: [
    ...['pass', 'pwd', 'secret', 'token', 'key', 'credential', 'auth', 'cookie', 'sess', 'card', 'signature'],
    ...KOREAN.filter((name) => name.length > 2),
    ...followedBy(['jwt', 'cvv', 'cvc', 'ssn', 'rrn', 'otp', 'sig'], '=:"\'\\]% '),
    ...followedBy(['pw', ...KOREAN.filter((name) => name.length === 2)], '=:"'),
    ...followedBy(['pw'], "'\\"),
  ],
  secretAt(text: string, at: number): Secret | undefined {
    const match = matchAt(KEY, text, at);
    return match ? secretAfter(text, match) : undefined;
  },
};
