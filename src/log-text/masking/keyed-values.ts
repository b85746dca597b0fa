import { scanDescribedValues } from './described-values.js';
import { isHarmless, isSecretUnder, type KeyedValue } from './harmless-values.js';
import { isSecretName, LONG_NAMES, NAME_CLUES, QUALIFIER, SECRET_NAME, SHORT_NAMES } from './names.js';
import { ANY_QUOTE, matchAt, NEWLINE, type Rule, type Scanner, type Secret, secretOf } from './secret.js';
import { AFTER_COLUMN, scanStatements } from './sql.js';
import { valueAt } from './value-extent.js';
import { isRandom, isWords, looksSecret, PLACEHOLDER, UUID } from './value-kinds.js';

// A secret's name, and the value that comes right after it.

/** The group is a short name. */
const NAME = new RegExp(`(?:${LONG_NAMES}|(${SHORT_NAMES}))${QUALIFIER}(?![a-z])`, 'iy');
const IS_SECRET_NAME = new RegExp(SECRET_NAME, 'iy');
/** Most keys are those of a cache or a map. This one is neither in a query nor a variable such as `OPENAI_KEY`. */
const LOOKUP_KEY =
  /(?<![?&;]|%3F|%26|\\u0026)(?:[Kk]ey|(?<![A-Z\d]_)KEY)|KEY(?<=(?:PRIMARY|FOREIGN|CACHE|PARTITION|SORT|ROUTING|IDEMPOTENCY|OBJECT|PUBLIC|PUBLISHABLE|GPG|LOCK|S3|DEDUP)_KEY)/y;

/** Also as CSV, nginx, .NET, URLs and HTML escape it. */
const QUOTE = `(?:(?:\\\\{0,15}"){1,2}|\\\\{0,15}'|\\\\{1,8}(?:x22|u0022)|%22|&quot;|&#34;)`;
/** What validators, debuggers and type annotations put before a value, or a line break before a quoted one. */
const BEFORE_VALUE = `(?:rejected value |(?:(?:${NEWLINE} {0,40})?string\\(\\d+\\) |0x[\\da-f]+ |\\(string\\) \\(len=\\d+\\) |(?:str|[Ss]tring) = |Invalid value: |${NEWLINE}[ \\t]{0,40})(?=${QUOTE}))?`;
/** The groups: the quote that closes the name, and the separator. */
const ASSIGNMENT = new RegExp(
  `(?:\\]|%5D|\`)?(${QUOTE})?(?:\\]|>>)?([ \\t]{0,40}(?:[=-]>|:=|=(?!=)|:(?!:)|%3[ADad]|\\\\u003d)[ \\t]{0,40}${BEFORE_VALUE})`,
  'y',
);
/** `--password x`, and SQL's `PASSWORD 'x'` and Clojure's `:password "x"`. */
const ARGUMENT = new RegExp(
  `(?<=(?<![\\w-])--?[a-z][\\w.-]{1,60})(?<!-(?:no|ask|skip|with|show|reset|use)-\\w+) {1,9}(?![-<|>&])|(?:(?<=password)|(?<=(?<![\\w:]):[\\w-]{1,40})) (?=${ANY_QUOTE})`,
  'iy',
);
/** Up to the next item of a list or a tuple. The group closes the name, unless that is a symbol or an atom. */
const NEXT_ITEM = new RegExp(`(${QUOTE})?(?:>>)?,(?: |${NEWLINE} {0,40})?(?=(?:b|<<)?${QUOTE})`, 'y');
const OPENS_PAIR = /(?:[({]|[[,] ?(?:\n|\\+n)? *\[|\[(?=b)) ?(?:(?:b|<<)?\\*["']|:|(?<=\{))[\w.-]*$/;
const FIELD_NAME = /^(?:e?mail|user(?:name)?|login|name|id|role|salt|\w+_(?:at|id))$/i;
/** `the password is x`, `token x has expired`, `password for bob: x`. */
const IN_SENTENCE =
  /(?: (?:for|of) (?:user )?[^ \n]{1,60}?(?::| is| to)| (?:is|was|(?:set|changed|reset) to|provided|used|received):?)? (?=[^ ])/y;

/** Formats that have a way of their own to join a name and a value. */
const OTHER_FORMS = new RegExp(
  [
    '(?<=<[\\w:-]{1,60})(?: [^<>]{0,200})?>(?:<!\\[CDATA\\[)?([^<>"\\n]{1,4096}?)(?:\\]\\]>)?<\\\\?/',
    // PHP's serialize().
    '\\\\{0,15}";s:\\d+:\\\\{0,15}"([^"\\\\\\n]{1,4096})',
    // A YAML block, up to the next key.
    `: ([|>][-+]?${NEWLINE} +[^\\n"\\\\]+(?:${NEWLINE} +[\\w+/=.-]+(?![^\\n"\\\\])){0,200})`,
    // In a connection string, a password may hold spaces.
    `=(?<=;(?:[Pp]assword|PASSWORD|[Pp]wd|PWD)=)([^;="'\\\\\\n]{1,100});`,
    // A variable may name its service last, as in `API_KEY_OPENAI`.
    '(?<=PASSWORD|SECRET|TOKEN|API_KEY)_(?!NAME|ID|FILE|PATH|DIR|VERSION)[A-Z]{2,20}=(?=\\w{0,64}[a-z])(?=[A-Za-z_]{0,64}\\d)([\\w+/=-]{8,})',
    // A part of a multipart form.
    `(?<=name=\\\\{0,15}"[\\w[\\]-]{1,60})\\\\{0,15}"(?:(?:\\r|\\\\{1,8}r)?${NEWLINE}){2}([^\\r\\n\\\\"]{1,4096})`,
  ].join('|'),
  'dy',
);

/** Judging by a glimpse keeps the time linear, since a harmless value is searched again for keys of its own. */
const GLIMPSE = 100;

/** One of the ways in which a value follows its name. */
interface Form {
  /** Matches from the name to the value. Its groups are the name's closing quote and the separator. */
  joint: RegExp;
  isSecret(keyed: KeyedValue, after: string): boolean;
}

const FORMS: Form[] = [
  { joint: ASSIGNMENT, isSecret: () => true },
  { joint: ARGUMENT, isSecret: ({ valueQuoted, value }) => !valueQuoted || !/^[ ,)]/.test(value) },
  { joint: NEXT_ITEM, isSecret: isSecondOfPair },
  { joint: IN_SENTENCE, isSecret: isSecretInSentence },
];

/** A list may also be one of names alone, as in `["password", "email"]`. */
function isSecondOfPair({ before, nameQuoted, value }: KeyedValue, after: string): boolean {
  if (/["']--[\w-]*$/.test(before)) return !value.startsWith('-');
  if (FIELD_NAME.test(value) || (isSecretName(value) && isWords(value))) return false;
  if (OPENS_PAIR.test(before) && /^\\*["'](?:>>)? ?[)\]}]/.test(after)) return true;
  const isItem = nameQuoted && /(?:[[(,]|\n|\\n) *b?\\*["'][\w.-]*$/.test(before);
  return isItem && !/^\\*["'] ?(?::|=>)/.test(after) && !isWords(value) && !/^[-/]/.test(value);
}

function isSecretInSentence({ name, value }: KeyedValue): boolean {
  const word = value.replace(/[.:]$/, '');
  if (/code$|^(?:otp|pin)$/i.test(name) && /^\d{4,8}$/.test(word)) return true;
  // A remark in brackets, or the next key.
  if (/^[([]|^[\w.]+=[^=]/.test(word)) return false;
  if (/^pass/i.test(name)) return looksSecret(word) || /^[a-z]{4,}\d+$/.test(word);
  return (
    (isRandom(word) && !/[/:].*[/:]|^[a-z]+-[a-z]+-/.test(word)) || (UUID.test(word) && /^(?:token|key)/i.test(name))
  );
}

function secretAfter(text: string, { 0: name, 1: shortName, index }: RegExpExecArray): Secret | undefined {
  const end = index + name.length;
  const other = shortName && !/^pwd$/i.test(name) ? null : matchAt(OTHER_FORMS, text, end);
  if (other) return PLACEHOLDER.test(other.findLast(Boolean) ?? '') ? undefined : secretOf(other);

  for (const { joint, isSecret } of FORMS) {
    const match = matchAt(joint, text, end);
    if (!match) continue;
    const { 1: nameQuote, 2: separator = '' } = match;
    const at = joint.lastIndex;
    const header =
      joint === IN_SENTENCE ? undefined : /^(?:authorization(?!.?code)|cookie)/i.exec(name)?.[0].toLowerCase();
    const rest = text.slice(at, at + GLIMPSE);
    const seen = valueAt(rest, 0, nameQuote, header);
    if (!seen) return undefined;
    const keyed: KeyedValue = {
      before: text.slice(Math.max(index - 60, 0), index),
      name,
      separator,
      nameQuoted: nameQuote !== undefined,
      valueQuoted: seen.start > 0 && `"'`.includes(rest.charAt(seen.start - 1)),
      value: rest.slice(seen.start, seen.end),
      rest,
    };
    if (shortName && !isSecretUnder(shortName, keyed)) return undefined;
    return isSecret(keyed, rest.slice(seen.end)) && !isHarmless(keyed)
      ? valueAt(text, at, nameQuote, header)
      : undefined;
  }
  return undefined;
}

/** Values of names such as `password`: in `k=v`, `k: v`, headers, flags, pairs, sentences and JSON escaped to any depth. */
export const KEYED_VALUES: Rule = {
  clues: NAME_CLUES,
  check(text: string, at: number): Secret | Scanner | undefined {
    const match = matchAt(NAME, text, at);
    if (!match || (match[1] && matchAt(LOOKUP_KEY, text, at))) return undefined;
    const secret = secretAfter(text, match);
    if (secret || (match[1] && !matchAt(IS_SECRET_NAME, text, at))) return secret;
    // The value may stand elsewhere in the record.
    return matchAt(AFTER_COLUMN, text, at + match[0].length) ? scanStatements : scanDescribedValues;
  },
};
