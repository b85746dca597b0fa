import { inEitherText, toByteText } from '../byte-text.js';
import { type Item, readList, stringIn } from './lists.js';
import { isSecretName } from './names.js';
import { ANY_QUOTE, type MaskRule, matchAt, type ReportSecret, type Secret, scannerRule, secretOf } from './secret.js';
import { looksSecret, PLACEHOLDER } from './value-kinds.js';

// A trace shows source lines, the arguments of its frames, and with some tools the value of each variable.

/** How the names of functions end, by what they take. */
const TAKES_ADDRESS_USER_PASSWORD =
  'connect connection mysqli pdo pdo->__construct mysqli->__construct datasource sequelize imap_open'.split(' ');
const TAKES_USER_PASSWORD =
  'login logon signin sign_in auth authenticate authentication authenticationtoken credential credentials _bind bind_s auth_password jwt.sign jwt.verify jwt.encode jwt.decode createhmac'.split(
    ' ',
  );
const TAKES_SECRET =
  'password passwd secret token apikey api_key password_hash password_verify hashpw checkpw bcrypt.hash bcrypt.hashsync bcrypt.compare bcrypt.comparesync encoder.encode encoder.matches fernet secretkeyspec hmac.new'.split(
    ' ',
  );
const FUNCTIONS = [...TAKES_ADDRESS_USER_PASSWORD, ...TAKES_USER_PASSWORD, ...TAKES_SECRET];

const anyOf = (names: string[]): string => names.join('|').replaceAll('.', '\\.');
/** A call with a string among its first arguments. The groups tell the first two kinds. */
const CALL = `(?:(${anyOf(TAKES_ADDRESS_USER_PASSWORD)})|(${anyOf(TAKES_USER_PASSWORD)})|${anyOf(TAKES_SECRET)})\\((?=[^'"\\n]{0,100}['"])`;
const CALLS = new RegExp(CALL, 'gi');
/** Where `getSecret("name")` takes a name, these take the secret itself. */
const SETS_SECRET =
  /(?:(?:set|with|check|verify|validate|hash|make|change)_?[a-z_]*|\.)(?:password|passwd|secret|token|api_?key)\($|(?:_hash|_verify|pw|bcrypt\.\w+|encoder\.\w+)\($/i;
/** PHP passes the connection first. */
const HANDLE = /^(?:Object\(|Resource id|\$(?:conn|link|ftp|ldap)|request$|req$)/;
const MAX_CALL_LENGTH = 1000;

function passwordPlace([, takesAddress, takesUser]: RegExpExecArray, call: string, values: Item[]): number {
  // A port may follow the host, and in Perl's frames the class precedes the address.
  if (takesAddress) return /:|^\d+$|port$/i.test(values[1]?.text ?? '') ? 3 : 2;
  if (!takesUser) return SETS_SECRET.test(call) ? 0 : -1;
  return values.length === 1 && /\bauth\($/i.test(call) ? 0 : 1;
}

function scanCalls(text: string, report: ReportSecret): void {
  for (let at = 0, match = matchAt(CALLS, text, at); match; match = matchAt(CALLS, text, at)) {
    const start = match.index + match[0].length;
    const { items, end } = readList(text.slice(start, start + MAX_CALL_LENGTH), 0);
    at = start + end;
    const values = HANDLE.test(items[0]?.text ?? '') ? items.slice(1) : items;
    const expected = passwordPlace(match, text.slice(Math.max(match.index - 30, 0), start), values);
    values.forEach((item, place) => {
      const value = /^b?["']/.test(item.text) ? stringIn(item) : undefined;
      if (!value?.text || PLACEHOLDER.test(value.text)) return;
      if (place === expected || (looksSecret(value.text) && (place > 0 || !match[1])))
        report({ start: start + value.start, end: start + value.end });
    });
  }
}

/** Loguru and better-exceptions draw a line from each variable down to its value. The groups are the indent and the value. */
const ANNOTATION = new RegExp(
  `^((?:[ |]|${inEitherText('│')}){1,400})(?:${inEitherText('└')}|->) (?:b?['"](.+)['"]$|(\\d+)$)?`,
  'd',
);

function scanAnnotations(text: string, report: ReportSecret): void {
  // Byte text has three characters for each line drawn, and columns count one.
  const isByteText = text.includes(toByteText('└'));
  const columns = (part: string): string => (isByteText ? part.replace(/[\x80-\xbf]/g, '') : part);
  let source = '';
  for (const { 0: line, index } of text.matchAll(/[^\n]+/g)) {
    const match = ANNOTATION.exec(line);
    if (!match) source = columns(line.slice(0, 1000));
    const value = match?.indices?.[2] ?? match?.indices?.[3];
    if (!match || !value) continue;
    const column = columns(match[1] as string).length;
    const variable = matchAt(/\b\w+/y, source, column)?.[0] ?? '';
    const keyword = /(\w+)["']? ?[=:] ?[\w.]*$/.exec(source.slice(Math.max(column - 60, 0), column))?.[1] ?? '';
    if (isSecretName(variable) || isSecretName(keyword)) report({ start: index + value[0], end: index + value[1] });
  }
}

/** In a call of any other function, a password is known by its looks, and comes after some other argument. */
const LATER_ARGUMENT = new RegExp(
  `, ${ANY_QUOTE}(?=[^"'\\d ]{0,100}\\d)([^"'\\\\ \\n%]{8,200})(?=${ANY_QUOTE}[,.)])(?<=\\w(?<!VALUES|values|IN)\\((?:[^()[{\\n]|(?<=["'])\\{|\\([\\w\\\\]{0,60}\\)){1,400})`,
  'dg',
);

/** Searched from a text's first call. As a keyword, `, "` would be met before every quoted column of a query. */
export function laterArgumentsIn(text: string, callAt: number): Secret[] {
  const found: Secret[] = [];
  // What looks like a call may lie within the password itself.
  const from = text.indexOf(', ', Math.max(0, callAt - 220));
  for (let match = from < 0 ? null : matchAt(LATER_ARGUMENT, text, from); match; match = LATER_ARGUMENT.exec(text)) {
    if (looksSecret(match[1] as string)) found.push(secretOf(match));
  }
  return found;
}

export const SOURCE_LINES: MaskRule[] = [
  scannerRule(
    FUNCTIONS.map((name) => `${name}(`),
    CALL,
    scanCalls,
  ),
  scannerRule(
    [toByteText('└ '), "└ '", '└ "', '└ b', '\\u2514 ', " -> '", ' -> "'],
    `${inEitherText('└')}|\\\\u2514|(?<=[ |]) ->`,
    scanAnnotations,
  ),
];
