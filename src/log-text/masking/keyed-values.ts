import { scanDescribedValues } from './described-values.js';
import { isHarmless, isSecretUnder, type KeyedValue } from './harmless-values.js';
import { LONG_NAMES, NAME_KEYWORDS, QUALIFIER, SECRET_NAME, SHORT_NAMES } from './names.js';
import { ANY_QUOTE, type MaskRule, matchAt, NEWLINE, type Secret, type SecretScanner, secretOf } from './secret.js';
import { AFTER_COLUMN, scanStatements } from './sql.js';
import { valueAt } from './value-extent.js';
import { isRandom, isWords, looksSecret, PLACEHOLDER, UUID } from './value-kinds.js';

// A secret's name, and the value that comes right after it.

/** The group is a short name. */
const NAME = new RegExp(`(?:${LONG_NAMES}|(${SHORT_NAMES}))${QUALIFIER}(?![a-z])`, 'iy');
const IS_SECRET_NAME = new RegExp(SECRET_NAME, 'iy');
const LOOKUP_KINDS =
  'primary|foreign|cache|partition|sort|routing|idempotency|object|public|publishable|pub|site|host|gpg|lock|s3|dedup|row|group|message|job|unique|hash|shard|file|redis';
/** A key of a map, a table or a cache: one with no kind outside a query, or of a kind that opens nothing. */
const LOOKUP_KEY = new RegExp(`(?<![\\w?&;-])key|key(?<=(?:${LOOKUP_KINDS})[_-]?key)`, 'iy');

/** Also as CSV, nginx, .NET, URLs and HTML escape it. */
const QUOTE = `(?:(?:\\\\{0,15}"){1,2}|\\\\{0,15}'|\\\\{1,8}(?:x22|u0022)|%22|&quot;|&#34;)`;
/** What validators, debuggers and type annotations put before a value, or a line break before a quoted one. */
const BEFORE_VALUE = `(?:rejected value |(?:(?:${NEWLINE} {0,40})?string\\(\\d+\\) |0x[\\da-f]+ |\\(string\\) \\(len=\\d+\\) |(?:str|[Ss]tring) = |Invalid value: |${NEWLINE}[ \\t]{0,40})(?=${QUOTE}))?`;
/** The groups: the quote that closes the name, and the separator. */
const ASSIGNMENT = new RegExp(
  `(?:\\]|%5D|\`)?(${QUOTE})?(?:(?::(?:[\\w\\\\"]{1,100}:)?(?:private|protected))?\\]|>>)?([ \\t]{0,40}(?:[=-]>|:=|=(?!=)|:(?!:)|%3[ADad]|\\\\u003d)[ \\t]{0,40}${BEFORE_VALUE})`,
  'y',
);
/** `--password x`, Redis's `requirepass x`, SQL's `PASSWORD 'x'` and Clojure's `:password "x"`. */
const ARGUMENT = new RegExp(
  `(?= )(?:(?<=(?<![\\w-])--?[a-z][\\w.-]{1,60})(?<!-(?:no|ask|skip|with|show|reset|use)-\\w+) {1,9}(?![-<|>&])|(?<=requirepass|masterauth|bindpw|rootpw) |(?:(?<=password)|(?<=(?<![\\w:]):[\\w-]{1,40})) (?=${ANY_QUOTE}))`,
  'iy',
);
const AFTER_FLAG_IN_PROSE =
  /^(?:is|was|and|or|to|in|on|option|flag|argument|requires|needs|instead|when|with)[.:]?$|^id=/;
/** Up to the next item of a list or a tuple. The group closes the name, unless that is a symbol or an atom. */
const NEXT_ITEM = new RegExp(`(${QUOTE})?(?:>>)?(?:,(?: |${NEWLINE} {0,40})?|(?<=") )(?=(?:b|<<)?${QUOTE})`, 'y');
const OPENS_PAIR = /(?:[({]|[[,] ?(?:\n|\\+n)? *\[|\[(?=b)) ?(?:(?:b|<<)?\\*["']|:|(?<=\{))[\w.-]*$/;
/** Another field's name, or a state. */
const FIELD_NAME =
  /^(?:expired|invalid|missing|required|e?mail|user(?:name)?|login|name|id|role|salt|\w+_(?:at|id)|(?:(?:confirm|new|old|refresh|access|api|client)_?)?(?:password|token|secret|key|cookie|authorization)(?:\d|_?confirm\w*)?)$/i;
/** `password for bob: x` and `password is generated for root@localhost: x`, but not `password changed for user: x`. */
const AFTER_PHRASE = new RegExp(
  `(?= )(?<=pass\\w+)(?: [\\w@.'%-]{1,60}){1,8}?(?<! (?:user(?:name)?|account|request|trace|id|by|from|for|file|at))(?::| is|(?<=set|changed) to| =)(?: |${NEWLINE}){1,9}(?![a-z]+ )|(?= )(?<=pass\\w+)[^:\\n]{1,120}:${NEWLINE}(?: |${NEWLINE}){0,9}`,
  'iy',
);
/** `token x has expired`, `the token for bob is x`. */
const IN_SENTENCE =
  /(?: (?:for|of) (?:user |tenant |account |client )?[^ \n]{1,60}?(?::| is| to)| (?:is|was|(?:set|changed|reset) to|provided|used|received|generated|created|issued|found|\d):?)? (?=[^ ])|, ?(?=[\w+/=-]{8,200}(?:[)\]}\n]|\\*"|$))/y;

/** Formats that have a way of their own to join a name and a value. */
const OTHER_FORMS = new RegExp(
  [
    '(?=[ >])(?<=<[\\w:-]{1,60})(?: [^<>]{0,200})?>(?:<!\\[CDATA\\[)?([^<>"\\n]{1,4096}?)(?:\\]\\]>)?<\\\\?/',
    `(?=\\\\{0,15}">)(?<=(?:key|name)=\\\\{0,15}"[\\w.-]{1,60})\\\\{0,15}">([^<>"\\n]{1,4096})<\\\\?/`,
    // PHP's serialize().
    '\\\\{0,15}";s:\\d+:\\\\{0,15}"([^"\\\\\\n]{1,4096})',
    // A YAML block, up to the next key.
    `: ([|>][-+]?${NEWLINE} +[^\\n"\\\\]+(?:${NEWLINE} +[\\w+/=.-]+(?![^\\n"\\\\])){0,200})`,
    `(?<=SET PASSWORD) (?:FOR [^ \\n]{1,100} )?= ?(?:PASSWORD\\()?'([^'\\n]{1,256})`,
    // In a connection string, a password may hold spaces.
    `=(?<=;(?:[Pp]assword|PASSWORD|[Pp]wd|PWD)=)(?:\\{([^}\\n]{1,100})\\}(?![^;"\\\\\\s])|([^;="'\\\\\\n]{1,100});)`,
    // A variable may name its service last, as in `API_KEY_OPENAI`.
    '(?<=PASSWORD|SECRET|TOKEN|API_KEY)_(?!NAME|ID|FILE|PATH|DIR|VERSION)[A-Z]{2,20}=(?=\\w{0,64}[a-z])(?=[A-Za-z_]{0,64}\\d)([\\w+/=-]{8,})',
    // A part of a multipart form.
    `(?=\\\\{0,15}"[\\r\\n\\\\])(?<=name=\\\\{0,15}"[\\w[\\]-]{1,60})\\\\{0,15}"(?:(?:\\r|\\\\{1,8}r)?${NEWLINE}){2}([^\\r\\n\\\\"]{1,4096})`,
  ].join('|'),
  'dy',
);

/** A value is judged by its beginning. That keeps the time linear, since a harmless one is searched again for keys. */
const VALUE_PREFIX_LENGTH = 100;

/** One of the ways in which a value follows its name. */
interface ValueSyntax {
  /** Matches from the name to the value. Its groups are the name's closing quote and the separator. */
  joint: RegExp;
  isSecret(keyed: KeyedValue, after: string): boolean;
}

const FORMS: ValueSyntax[] = [
  { joint: ASSIGNMENT, isSecret: () => true },
  {
    joint: ARGUMENT,
    isSecret: ({ valueQuoted, value }) => !(valueQuoted ? /^[ ,)]/ : AFTER_FLAG_IN_PROSE).test(value),
  },
  { joint: NEXT_ITEM, isSecret: isSecondOfPair },
  { joint: AFTER_PHRASE, isSecret: isSecretInSentence },
  { joint: IN_SENTENCE, isSecret: isSecretInSentence },
];

/** A list may also be one of names alone, as in `["password", "email"]`. */
function isSecondOfPair({ before, nameQuoted, value }: KeyedValue, after: string): boolean {
  if (/["']--[\w-]*$/.test(before)) return !value.startsWith('-');
  if (FIELD_NAME.test(value)) return false;
  // Redis's monitor shows a command as words in quotes.
  if (/" \\*"\w*$/.test(before)) return true;
  if (OPENS_PAIR.test(before) && /^\\*["'](?:>>)? ?[)\]}]/.test(after)) return true;
  const isItem = nameQuoted && /(?:[[(,]|\n|\\n) *b?\\*["'][\w.-]*$/.test(before);
  return isItem && !/^\\*["'] ?(?::|=>)/.test(after) && !isWords(value) && !/^[-/]/.test(value);
}

function isSecretInSentence({ name, value }: KeyedValue): boolean {
  const word = value.replace(/[.:]$/, '');
  if (/code$|^(?:otp|pin)$/i.test(name) && /^\d{4,8}$/.test(word)) return true;
  // A remark in brackets, or the next key.
  if (/^[([]|^[\w.]+=[^=]/.test(word)) return false;
  if (/^pass|pw$/i.test(name)) return looksSecret(word) || UUID.test(word) || /^[a-z]{4,}\d+$/.test(word);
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
    const rest = text.slice(at, at + VALUE_PREFIX_LENGTH);
    const seen = valueAt(rest, 0, nameQuote, header);
    if (!seen) continue;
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
    if (isSecret(keyed, rest.slice(seen.end)))
      return isHarmless(keyed) ? undefined : valueAt(text, at, nameQuote, header);
  }
  return undefined;
}

/** Values of names such as `password`: in `k=v`, `k: v`, headers, flags, pairs, sentences and JSON escaped to any depth. */
export const KEYED_VALUES: MaskRule = {
  keywords: NAME_KEYWORDS,
  check(text: string, at: number): Secret | SecretScanner | undefined {
    const match = matchAt(NAME, text, at);
    if (!match || (match[1] && matchAt(LOOKUP_KEY, text, at))) return undefined;
    const secret = secretAfter(text, match);
    if (secret || (match[1] && !matchAt(IS_SECRET_NAME, text, at))) return secret;
    // The value may stand elsewhere in the record.
    return matchAt(AFTER_COLUMN, text, at + match[0].length) ? scanStatements : scanDescribedValues;
  },
};
