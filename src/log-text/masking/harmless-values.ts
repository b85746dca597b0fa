import { isSecretName } from './names.js';
import { isRandom, isWords, looksSecret, PLACEHOLDER, UUID } from './value-kinds.js';

// What follows a secret's name is often no secret: the cause of a failure, a state, or source code.

/** A value after a name, with what surrounds them. */
export interface KeyedValue {
  /** The few dozen characters before the name's last word. */
  before: string;
  name: string;
  separator: string;
  nameQuoted: boolean;
  valueQuoted: boolean;
  value: string;
  /** The hundred characters after the separator. */
  rest: string;
}

/** Words that say whether there is a value, or that open a sentence about it. */
const STATE =
  /^(?:null|nil|none|undefined|true|false|yes|no|not|n\/a|invalid|bad|valid|configured|set|loaded|provided|expired|revoked|missing|present|absent|required|enabled|disabled|granted|pending|ok|success|failed|unable|cannot|could|error|connection|context|permission|unexpected|timeout|the|must|denied|EOF|str|string|bytes|SecretStr|chauthtok|[\w.$]+(?:Exception|Error))[.:]?$/i;
/** Also in quotes: a CORS header, fetch's option, and the path of a file that holds the secret. */
const SETTING =
  /^(?:true|false|include|omit|same-origin|(?:file:)?\/(?:etc|run|var|home|root|opt|srv|app|usr|tmp|mnt|data|certs|secrets)\/[\w./-]+:?)$/i;
/** Names, and values that are no secret under them. */
const HARMLESS_UNDER: [names: RegExp, values: RegExp][] = [
  [/^tokens/i, /^[\d{]/],
  // A count or a duration.
  [/^(?:token|secrets|credentials|cookies)$/i, /^\d{1,3}$|^[\d.]{1,8}(?:ms|s|m|h)$/],
  // Kubernetes' namespace and name.
  [/^secret$/i, /^[a-z-]+\/[a-z-]+$/],
  [/^cookies?$/i, /^[A-Za-z]{1,12}$/],
];
const COMPLAINT =
  /^(?:[[{] ?){0,2}(?:\\*"(?:message|msg)\\*": ?|\w+\(\w+=)?(?:\\*["'])?(?:(?:[Mm]ust|[Ss]hould|can\\?'t|cannot|may not|doesn\\?'t|does not|is (?:too|not)|has already|Ensure this|This (?:field|password|value)|(?:The [a-z ]{1,30}|Password|String|Value|size) (?:must|should|field|is)|Path) [\w`]|(?:is |Field )(?:required|invalid|incorrect)|[Tt]oo (?:short|long|weak|common))/;
/** A call, an index, a description in angle brackets, or a field of a well-known object. */
const EXPRESSION =
  /^(?:(?:await|new) [\w$]|<[A-Za-z_.]+[ >]|\w+\((?:\?|\$\d+)[,)]|\$?(?:[a-z_][A-Za-z_]{1,30}|[A-Za-z_]\w{1,30}(?:(?:\.|->|::)[A-Za-z_]\w{0,40}){1,5})(?:\((?:\)|(?<=(?:get|env|fetch|read|input|load)\w*\()\\*["']|\$?[a-z_][A-Za-z_]*[.,)])|\[(?:\\*["']|:[a-z]))|(?:self|this|settings|config|cfg|conf|req|request|process|os|env|user|args|opts|options|form|body|params|ctx|excluded)\.[A-Za-z_.]+(?![^ ,;()[\n\\"]))/;
/** The separator's line is indented, as in a trace. */
const IN_SOURCE_LINE = /(?:\n|\\n) {2}(?:(?!\\n)[^\n])*$/;

const ERROR_CODE = /^(?:E[A-Z_]{3,20}|[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+|[A-Z]{2,8}[[-]?\d{3,7})[.:]?$/;
const FAULT_WORD =
  /^E(?:CONN|TIME|NO|AI_|ACCES|PERM|PIPE|HOST|NET)|invalid|expired|denied|unauthori[sz]ed|error|fail|not_|missing|revoked|unsupported|mismatch|timeout|unavailable/i;
const HTTP_STATUS = /^(?:HTTP(?:\/[\d.]+)? |status[ =])?[1-5]\d\d(?![\w-])/;
/** Two words, or Go's `Post "https://…"`, `open /run/token` and `oauth2: cannot`. */
const SENTENCE =
  /^(?:[A-Za-z][a-z'/]{0,15}(?:[A-Z][a-z]{2,15}){0,3}|[A-Z]{2,5}) (?!(?:for|from) )(?:[A-Za-z]+(?![\w=:.-]*[=:])|\d+\b|\\*["'/])|^[a-z][a-z/]{1,20}\d{0,3}: [a-z\\"]/;
/** "Failed to refresh the token:" is followed by why, where "failed with token:" is followed by which. */
const FAILED_ACTION =
  /(?:fail(?:ed|ure)(?: to| while)?|could(?: not|n\\?'t)|can(?:not|\\?'t)|unable to|(?:error|exception|problem)(?: while| when| during)? [a-z]+ing|error (?:in|on|during))(?: (?!(?:with|using) )[\w-]+){0,5} [\w-]*$/i;
const FAILURE = /(?:[Ee]rror|[Ii]nvalid|[Bb]ad|[Mm]issing|[Rr]ejected|[Ee]xpired|[Mm]alformed)(?: [A-Za-z]+){0,3} ?$/;
/** As in `MissingSecret`. */
const ERROR_NAME = /\b(?:Missing|Invalid|Expired|Bad|No|Weak)(?:[A-Z][a-z]+)*$/;
/** A word, or the beginning of a class's name. */
const PROSE = /[A-Za-z]{2} $|(?<![\w.-])(?:[A-Z][a-z]+){1,4}$/;
const COUNT_OR_METHOD =
  /^(?:\d{1,3}$|\d+\/\d|\{|https?:|(?:ok|success|basic|bearer|oauth2?|oidc|saml|ldap|jwt|password|token|anonymous)$)/i;
const IN_QUERY = /(?:[?&;]|%3F|%26|\\u0026)$/;

/** Whether the name before a colon ends a logger's name or a path, and so is no key. */
function endsLocation({ before, separator, rest }: KeyedValue): boolean {
  // `c.e.JwtToken   : message` and `ERROR:shop.token:message`.
  if (separator.startsWith(' ') && /[a-z]\.(?:[A-Z]\w*)?$/.test(before)) return true;
  if (separator === ':' && /\b[A-Z]{4,8}:\w+\.[\w.]*$|\barn:[\w:-]*$/.test(before)) return true;
  return /\/[\w.-]*$/.test(before) && (/^(?:[1-5]\d\d|\d+:\d+)(?![\w-])/.test(rest) || SENTENCE.test(rest));
}

/** Whether a colon leads to the cause of a failure. A password may be a plain word, where a token is not. */
function isCause({ before, name, value, valueQuoted, rest }: KeyedValue): boolean {
  const chosenByPerson = /^(?:p|secret)/i.test(name);
  const namesFault = FAULT_WORD.test(value) && isWords(value);
  const isCode = namesFault || (!valueQuoted && ERROR_CODE.test(value));
  const isSentence = valueQuoted ? false : SENTENCE.test(rest);
  if (/^[a-z]+ error\b/.test(rest)) return true;
  if (!isCode && !isSentence && !HTTP_STATUS.test(rest) && (chosenByPerson || !isWords(value))) return false;
  if (FAILED_ACTION.test(before) || (isSentence && ERROR_NAME.test(before))) return true;
  if (chosenByPerson) return false;
  if (namesFault) return true;
  return FAILURE.test(before)
    ? !valueQuoted
    : PROSE.test(before) && (isSentence || /^[A-Z]+_[A-Z_]+$/.test(value) || HTTP_STATUS.test(rest));
}

function isSourceCode({ before, name, separator, nameQuoted, valueQuoted, value, rest }: KeyedValue): boolean {
  if (EXPRESSION.test(rest) || (nameQuoted && /^[a-z_]+[,}]/.test(rest) && isSecretName(value))) return true;
  // `--token TOKEN`, `a.token = b.token`, `connect(host, password=password)`, and in a trace `password=db_password`.
  const variable = /^(?:\w+\.|[:@])?([A-Za-z_]+)\]?$/.exec(value)?.[1] ?? '';
  if (valueQuoted || !variable.toLowerCase().endsWith(name.toLowerCase())) return false;
  if (!separator) return variable === variable.toUpperCase();
  if (separator !== ' = ' && !/^[\w.]+[,)]/.test(rest)) return false;
  return (before + name).endsWith(variable) || IN_SOURCE_LINE.test(before);
}

export function isHarmless(keyed: KeyedValue): boolean {
  const { name, separator, value, valueQuoted, rest } = keyed;
  if (PLACEHOLDER.test(value) || SETTING.test(value) || COMPLAINT.test(rest)) return true;
  if (HARMLESS_UNDER.some(([names, values]) => names.test(name) && values.test(value))) return true;
  if ((!valueQuoted && STATE.test(value)) || isSourceCode(keyed)) return true;
  if (!separator.includes(':')) return false;
  return (!valueQuoted && endsLocation(keyed)) || (!keyed.nameQuoted && isCause(keyed));
}

/** `shortName` is one of the names that mean a secret only in some places, or with some values. */
export function isSecretUnder(
  shortName: string,
  { before, separator, nameQuoted, valueQuoted, value }: KeyedValue,
): boolean {
  if (/^key$/i.test(shortName))
    return (
      value.length >= 16 &&
      (IN_QUERY.test(before) || (/^[\w%+/=-]+$/.test(value) && (shortName === 'KEY' || isRandom(value))))
    );
  if (/^sig$/i.test(shortName)) return value.length >= 16 && (IN_QUERY.test(before) || isRandom(value));
  if (/^signature$/i.test(shortName)) return /^[\w%+/=-]{16,}$/.test(value) && !isWords(value);
  if (/^pwd$/i.test(shortName)) return !value.startsWith('/') || shortName !== 'PWD';
  // A number or an address under such a name is a counter or a handle.
  if (/^sess/i.test(shortName)) return (isRandom(value) || UUID.test(value)) && !value.startsWith('0x');
  const startsWord =
    !/[A-Za-z]$/.test(before) || (/[a-z]$/.test(before) && /^[A-Z]/.test(shortName)) || /(?:db|user)$/i.test(before);
  if (!startsWord) return /^otp$/i.test(shortName) && /^\d{6,8}$/.test(value);
  // Twilio calls its public ids SIDs.
  if (/^sid$/i.test(shortName)) return isRandom(value) && !/^[A-Z]{2}[\da-f]{32}$/.test(value);
  if (/^salt$/i.test(shortName)) return isRandom(value);
  if (/^pin$/i.test(shortName)) return /^\d{4,8}$/.test(value);
  if (/^(?:pass|auth)$/i.test(shortName) && COUNT_OR_METHOD.test(value)) return false;
  const isLabel =
    !nameQuoted && !valueQuoted && /^(?:PASS|[Aa]uth|AUTH|jwt|JWT)$/.test(shortName) && separator.includes(':');
  return !isLabel || (looksSecret(value) && !value.startsWith('Test'));
}
