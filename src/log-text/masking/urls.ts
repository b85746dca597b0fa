import { ANY_QUOTE, type MaskRule, matchAt, nothingUpTo, type Secret, SLASH, secretOf, shapeRule } from './secret.js';
import { isRandom, UUID } from './value-kinds.js';

// Secrets that are parts of URLs and addresses.

const notIn = (characters: string): string => `[^ \\t\\r\\n"'\\\\<>${characters}]`;

export const URL_CREDENTIALS: RegExp = new RegExp(
  [
    // After `host:8080/`, an `@` is part of the path.
    `:${SLASH}${SLASH}${notIn('/:?#[')}{0,128}:(?!\\d{1,5}[/?])(${notIn('/')}{1,2048}|${notIn('@')}{1,128})@`,
    `:${SLASH}${SLASH}(?=[A-Za-z_-]{0,64}\\d)([\\w-]{20,256})@`,
    `:(${notIn(':')}{1,128})@(?:tcp|unix)\\(`,
    `:thin:\\w{1,64}/(${notIn('')}{1,128})@`,
  ].join('|'),
  'dg',
);

/** False spares that pattern a text whose `@` is only that of PostgreSQL's `user@database` or of an address. */
export function mayHaveCredentials(text: string): boolean {
  return text.includes('/') || text.includes('%2F') || text.includes('@tcp(') || text.includes('@unix(');
}

export const EMAILS: RegExp =
  /(?<![\w.%+\\-](?<!\\[nrt]))[\w.%+-]{1,64}@(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}\b/dg;

/** A link whose path has one of these lets its holder in. */
const LINK_WORDS = [
  'reset',
  'recover',
  'forgot',
  'verif',
  'confirm',
  'activat',
  'invit',
  'magic',
  'unlock',
  'unsubscribe',
  'password/',
  'token/',
  'login/',
  'webhook/',
  'passwordless',
  'signin/',
];
/** The group is what follows the word's segment. An order's confirmation page only has the order's id. */
const LINK = new RegExp(
  `(?<=${SLASH}[\\w-]{0,30})(?<!(?:order|payment|booking|checkout)s?[/_-])(?!verifications|(?<=p)reset)[\\w.-]{1,40}((?:${SLASH}|\\?)(?:[\\w.~=&?%:+-]|\\\\{0,7}/){12,2048})`,
  'diy',
);
/** A segment, or a value in the query that is not an id. */
const LINK_PART = /(?<=\/|%2F|(?<!id|utm_\w+)=)(?:[\w.~:+-]|%(?!2F)){12,}={0,2}(?![\w=])/gi;

const ONE_TIME_LINKS: MaskRule = {
  keywords: LINK_WORDS,
  check(text: string, at: number): Secret | undefined {
    const match = matchAt(LINK, text, at);
    if (!match) return undefined;
    for (const { 0: part, index } of (match[1] as string).matchAll(LINK_PART)) {
      const token = part.replace(/\.$/, '');
      const start = secretOf(match).start + index;
      if ((isRandom(token) || UUID.test(token)) && !/\.[a-z]{2,5}\d?$/.test(token))
        return { start, end: start + token.length };
    }
    return nothingUpTo(LINK.lastIndex);
  },
};

const IN_QUERY = '(?<=[?&#]|&amp;|%3F|%26|\\\\u0026)';
const QUERY_VALUE = '((?:[\\w.~/+*!-]|%(?!26)){8,4096}={0,2})';
const isToken = (value: string): boolean =>
  (isRandom(value) && /[a-z]|.{24}/.test(value)) || UUID.test(value.slice(0, 36));

export const URL_PARTS: MaskRule[] = [
  ONE_TIME_LINKS,
  // OAuth's code, where a country's or a coupon's is short, in capitals or made of words.
  shapeRule(
    ['code=', 'code%3D', 'oobcode=', 'ticket=', 'hmac=', 'samlresponse=', 'assertion='],
    `(?:${IN_QUERY}|(?<=device_|client_))\\w{4,12}(?:=|%3D)${QUERY_VALUE}`,
    'i',
    isToken,
  ),
  // The same, as a framework prints its parameters.
  shapeRule(
    ['"code"', "'code'", '"code\\'],
    `.code${ANY_QUOTE} ?(?:=>|:) ?\\[?${ANY_QUOTE}(?=[^"']{20})${QUERY_VALUE}`,
    '',
    isRandom,
  ),
  shapeRule(['%3A%2F%2F'], '%3A%2F%2F[\\w.-]{0,128}%3A((?:[\\w.~!*+-]|%(?!2F)[\\dA-F]{2}){1,256})%40', 'i'),
  shapeRule(
    ['webhooks'],
    `(?<=discord(?:app)?\\.com${SLASH}api${SLASH}(?:v\\d\\d?${SLASH})?)webhooks${SLASH}(\\d+${SLASH}[\\w-]+)`,
    'i',
  ),
  shapeRule(
    ['hooks.slack', 'hooks.zapier', 'webhook.office'],
    `\\w+\\.\\w+\\.com${SLASH}\\w+${SLASH}((?:[\\w@-]+${SLASH}){0,4}[\\w-]+)`,
    'i',
  ),
];
