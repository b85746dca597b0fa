import { patternRule, type Rule } from './secret.js';

/** Not inside a longer word. An escape such as `\n` or `%20` ends with a letter or digit, yet ends a word. */
const WORD_START = '(?<![A-Za-z0-9](?<!\\\\[nrt]|%[0-9A-F]{2}))';
const SLASH = '\\\\*/';
const IN_URL = `[^ \\t\\r\\n"'\\\\<>`;

/** Each is a prefix, which serves as the hint, and what follows it. */
const API_KEYS: [string, string][] = [
  ['A[KS]IA', '[A-Z0-9]{16}\\b'], // AWS
  ['gh[pousr]_', '[A-Za-z0-9]{20,}'],
  ['github_pat_', '\\w{20,}'],
  ['glpat-', '[\\w-]{20,}'],
  ['xox[a-z]-', '[A-Za-z0-9-]{10,}'], // Slack
  ['xapp-', '\\d-[A-Za-z0-9-]{10,}'],
  ['[sr]k_(?:live|test)_', '[A-Za-z0-9]{10,}'], // Stripe
  ['whsec_', '[A-Za-z0-9+/=]{20,}'],
  ['sk-', '(?:(?:ant|proj|svcacct|admin|or)-[\\w-]{16,}|[A-Za-z0-9]{20}[\\w-]*)'], // Anthropic, OpenAI
  ['AIza', '[\\w-]{30,}'], // Google
  ['ya29\\.', '[\\w.-]{20,}'],
  ['GOCSPX-', '[\\w-]{20,}'],
  ['npm_', '[A-Za-z0-9]{36}'],
];

const KEY_EDGE = '[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----';
export const KEY_BEGINS: RegExp = new RegExp(`-----BEGIN${KEY_EDGE}`);
export const KEY_ENDS: RegExp = new RegExp(`-----END${KEY_EDGE}`);

export const KNOWN_SHAPES: Rule[] = [
  patternRule(
    API_KEYS.map(([prefix]) => prefix).join('|'),
    new RegExp(API_KEYS.map(([prefix, rest]) => `${prefix}(?<=${WORD_START}${prefix})${rest}`).join('|')),
  ),
  // It matches any run that starts like a JWT, so that no run is tried twice.
  patternRule('eyJ', /eyJ[\w-]+(?:\.[\w-]*[\w=-]|\.(?=\.)){0,4}/, (match) => /^[\w-]{10,}\.[\w.-]{3}/.test(match)),
  patternRule('bearer', /bearer(?: +|%20)([\w.~+/-]{6,}={0,2})(?![\w.~+/=-])/i, (match) =>
    /[\d=]|.{20}/.test(match.replace(/^bearer(?:%20)?/i, '')),
  ),
  // A block with no end reaches to the end of the record, or of the JSON string that holds it.
  patternRule(
    'PRIVATE KEY',
    new RegExp(`${KEY_BEGINS.source}[^]*?(?:${KEY_ENDS.source}|(?=(?<!\\\\)\\\\*"[ \\t]*(?:[,}\\]]|$))|$)`),
  ),
  patternRule(
    'hooks',
    new RegExp(`discord(?:app)?\\.com${SLASH}api${SLASH}(?:v\\d+${SLASH})?webhooks${SLASH}(\\d+${SLASH}[\\w-]+)`, 'i'),
  ),
  patternRule('hooks', new RegExp(`hooks\\.slack\\.com${SLASH}[a-z]+${SLASH}((?:[\\w-]+${SLASH}){0,4}[\\w-]+)`, 'i')),
  patternRule(
    '(?:password|passwd|secret|token|key)>',
    /(?:password|passwd|secret|token|api_?key)(?: [^<>]{0,200})?>(?:<!\[CDATA\[)?([^<>"\n]{1,4096}?)(?:\]\]>)?<\\?\//i,
  ),
  patternRule('identified ', /identified (?:with \w{1,40} )?by '([^'\n]{1,256})'/i),
  patternRule('curl ', /curl [^\n]{0,300}?(?:-u|--user) ['"]?[^ :\n]{1,100}:([^ \n"'\\]+)/),
];

/** These need an `@`, which is quicker to look for than any hint. */
export const URL_CREDENTIALS: Rule = patternRule(
  '',
  new RegExp(
    [
      // After `host:8080/`, an `@` is part of the path.
      `:${SLASH}${SLASH}${IN_URL}/:?#[]{0,128}:(?!\\d{1,5}[/?])(${IN_URL}/]{1,512}|${IN_URL}@]{1,128})@`,
      `:${SLASH}${SLASH}([\\w-]{20,256})@`,
      `:(${IN_URL}:]{1,128})@(?:tcp|unix)\\(`,
      `:thin:\\w{1,64}/(${IN_URL}]{1,128})@`,
    ].join('|'),
  ),
);

export const EMAILS: Rule = patternRule(
  '',
  /(?<![\w.%+\\-](?<!\\[nrt]))(?:[\w.%+-]{1,64})@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b/,
);
