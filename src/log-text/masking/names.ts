import { inEitherText } from '../byte-text.js';

// The names under which programs keep secrets. Each pattern matches the end of a name, in any case.

const KEY_KINDS =
  'api|access|secret|private|priv|signing|encryption|master|license|account|client|auth|app|application|subscription|session|service|consumer|jwt|aes|hmac|shared|admin|webhook|unseal|recovery|functions';
const CODE_KINDS = [
  'verification',
  'verify',
  'recovery',
  'backup',
  'reset',
  'security',
  'auth',
  'authorization',
  'otp',
  'mfa',
  '2fa',
  'time',
  'login',
  'access',
];
const KOREAN = inEitherText('비밀번호', '패스워드', '암호', '토큰', '주민번호', '등록번호', '카드번호').split('|');
/** These mark a place in a list or a task, and open nothing. */
const OTHER_TOKENS =
  'page|next|continuation|cancellation|cancel|resume|sync|fencing|idempotency|unexpected|per|first|eos|bos|pad|unk|sep';

/** These may end any longer name: `DB_PASSWORD`, `clientSecret`. */
export const LONG_NAMES: string = [
  'pass(?:word|wd|phrase|code)|passwort|(?<!pull)secret|(?<!allow-)credential|authorization|cookie|mnemonic',
  `(?<!(?:${OTHER_TOKENS})[ _-]?)token`,
  // Also the column `key` of a table of tokens.
  `key(?<=(?:(?:${KEY_KINDS})[ _.-]?|(?:token|api_?key)s?\\\\*["\`]?\\.\\\\*["\`]?)key)`,
  `(?:${CODE_KINDS.join('|')})[ _-]?code|code[_-]?verifier`,
  '(?<=j)sessionid|(?<=php)sessid|card[_-]?(?:number|no)|pass(?<=(?:store|key|require|bind|ssh)pass)|masterauth|bindpw|rootpw',
  ...KOREAN,
].join('|');
const ABBREVIATIONS = ['jwt', 'cvv', 'cvc', 'ssn', 'rrn', 'otp', 'sig', 'pin', 'psk', 'sid'];
/** These are also the ends of everyday words, such as `bypass`, or name harmless things too. */
export const SHORT_NAMES: string = `pass|pwd|pw|auth|salt|signature|key|session(?:[ _.-]?id)?|sessid|${ABBREVIATIONS.join('|')}`;
export const QUALIFIER =
  '(?:s|[_.-]?(?:hash|digest|value|confirm|confirmation|check|repeat|again|base|string|str|val|plain|raw|new|old|text|header|encrypted|prod|production|staging|dev|test|live|salt|b64|base64|hex|data|256|v?\\d))?';

const followedBy = (names: string[], marks: string): string[] =>
  names.flatMap((name) => [...marks].map((mark) => name + mark));

/** Where one of the names starts. */
export const NAME_KEYWORDS: string[] = [
  ...[
    'pass',
    'pwd',
    'secret',
    'token',
    'key',
    'credential',
    'authorization',
    'cookie',
    'sess',
    'signature',
    'mnemonic',
  ],
  ...CODE_KINDS.flatMap((kind) =>
    kind.startsWith('auth') ? [] : ['', ' ', '_', '-'].map((gap) => `${kind}${gap}code`),
  ),
  // As `auth` and `card` begin many other names, with what may follow them.
  ...followedBy(['auth', 'auth_', 'auth-'], 'cdhsv'),
  ...['auth code', 'cardn', 'card_n', 'card-n'],
  ...['code_verifier', 'codeverifier', 'masterauth', 'bindpw', 'rootpw', 'salt', 'pw_hash'],
  ...KOREAN.filter((name) => name.length > 2),
  ...followedBy(['auth', ...ABBREVIATIONS], '=:"\'\\]% ,'),
  ...followedBy(['pw', ...KOREAN.filter((name) => name.length === 2)], '=:"'),
  ...followedBy(['pw'], "'\\,)"),
];

/** A name that means a secret with no look at its value: of a column, a field or a variable. */
export const SECRET_NAME: string = `(?:${LONG_NAMES}|(?<![a-z])(?:pass|pwd|pw|cvv|cvc|ssn|otp|pin|psk|jwt)(?!s))${QUALIFIER}`;
const ENDS_WITH_SECRET_NAME = new RegExp(`${SECRET_NAME}(?<!tokens)$`, 'i');

export function isSecretName(name: string): boolean {
  return ENDS_WITH_SECRET_NAME.test(name.slice(-60));
}
