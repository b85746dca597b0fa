import { fromByteText, type PlacedText, placed, toByteText } from '../byte-text.js';
import { compilePattern } from '../user-pattern.js';
import { COMMAND_FLAGS } from './commands.js';
import { hideSecrets, scanThroughEscapes } from './json-text.js';
import { KEYED_VALUES } from './keyed-values.js';
import { indexKeywords, type KeywordMatch } from './keyword-index.js';
import { KNOWN_SHAPES } from './known-shapes.js';
import { personalNumbersIn } from './personal-numbers.js';
import { NO_MATCHES, Prefilter } from './prefilter.js';
import { type MaskRule, type Secret, type SecretScanner, secretOf } from './secret.js';
import { laterArgumentsIn, SOURCE_LINES } from './source-lines.js';
import { UNNAMED_SQL_VALUES } from './sql.js';
import { EMAILS, mayHaveCredentials, URL_CREDENTIALS, URL_PARTS } from './urls.js';
import { isWords } from './value-kinds.js';

export { MASK } from './secret.js';

export interface MaskingOptions {
  emails?: boolean;
  /** RE2 patterns, applied beside the built-in rules. */
  patterns?: string[];
}

export interface Masker {
  /** Replaces each secret with `MASK`. */
  mask(text: string): string;
  /**
   * The same for byte text. If it returns nothing, there is no secret and `bytes` is still in its place.
   * Text that is a part of a longer stretch comes with the `prefilter` of that stretch.
   */
  maskBytes(bytes: PlacedText, prefilter?: Prefilter): string | undefined;
}

/** A message has no room for more, so what follows them is masked whole. That bounds the time and memory of any text. */
const MAX_SECRETS = 10_000;
const MAX_REPEATED_SECRETS = 16;

for (const rule of [KEYED_VALUES, UNNAMED_SQL_VALUES, ...KNOWN_SHAPES, ...URL_PARTS, ...COMMAND_FLAGS, ...SOURCE_LINES])
  indexKeywords(rule);

/** A secret that is named once is often shown again with no name: in a list of arguments, or in the error about it. */
function findRepeats(text: string, found: Secret[]): void {
  const values = new Set(found.slice(0, MAX_REPEATED_SECRETS).map(({ start, end }) => text.slice(start, end)));
  for (const value of values) {
    // A password such as `postgres` is also the name of the user and of the host.
    if (value.length < 6 || value.length > 4096 || text.indexOf(value) === text.lastIndexOf(value) || isWords(value))
      continue;
    for (let start = text.indexOf(value); start >= 0; start = text.indexOf(value, start + value.length)) {
      const end = start + value.length;
      if (!/\w/.test(text.charAt(start - 1) + text.charAt(end))) addSecret(found, { start, end }, text);
    }
  }
}

function addSecret(found: Secret[], secret: Secret, text: string): void {
  if (secret.end <= secret.start) return;
  const overflow = found[MAX_SECRETS];
  if (overflow) overflow.start = Math.min(overflow.start, secret.start);
  else found.push(found.length < MAX_SECRETS ? secret : { start: secret.start, end: text.length });
}

/** `start` is where the text begins in the stretch that the keywords were found in. */
function followKeywords(text: string, keywords: Iterable<KeywordMatch>, start: number, found: Secret[]): void {
  let reached: Map<MaskRule, number> | undefined;
  let scanners: SecretScanner[] | undefined;
  for (const { rule, at } of keywords) {
    if (found.length > MAX_SECRETS) break;
    const result = at - start < (reached?.get(rule) ?? 0) ? undefined : rule.check(text, at - start);
    if (typeof result === 'function') {
      if (!scanners?.includes(result)) scanners = [...(scanners ?? []), result];
    } else if (result) {
      addSecret(found, result, text);
      reached = (reached ?? new Map()).set(rule, result.end);
    }
  }
  if (scanners) scanThroughEscapes(text, scanners, (secret) => addSecret(found, secret, text));
}

function findMatches(pattern: RegExp, text: string, found: Secret[]): void {
  for (let match = pattern.exec(text); match; match = pattern.exec(text)) addSecret(found, secretOf(match), text);
}

function builtInSecrets(input: PlacedText, emails: boolean, prefilter: Prefilter = new Prefilter(input)): Secret[] {
  const { text } = input;
  const start = prefilter.startOf(input);
  const end = start + text.length;
  const found: Secret[] = [];
  const keywords = prefilter.keywordsIn(start, end);
  if (keywords !== NO_MATCHES) followKeywords(text, keywords, start, found);
  const callAt = prefilter.call.from(start);
  if (callAt < end) for (const argument of laterArgumentsIn(text, callAt - start)) addSecret(found, argument, text);
  const hasAtSign = prefilter.atSign.from(start) < end;
  if (hasAtSign && mayHaveCredentials(text)) findMatches(URL_CREDENTIALS, text, found);
  if (found.length > 0) findRepeats(text, found);
  if (hasAtSign && emails) findMatches(EMAILS, text, found);
  if (prefilter.longNumber.from(start) < end)
    for (const number of personalNumbersIn(text)) addSecret(found, number, text);
  return found;
}

export function createMasker({ emails = false, patterns = [] }: MaskingOptions = {}): Masker {
  const own = patterns.map(compilePattern);

  function withOwnSecrets(text: string, found: Secret[]): Secret[] {
    for (const pattern of own) {
      for (const matcher = pattern.matcher(text); matcher.find(); ) {
        if (matcher.end() > matcher.start()) found.push({ start: matcher.start(), end: matcher.end() });
      }
    }
    return found;
  }

  const mask = (text: string): string => hideSecrets(text, withOwnSecrets(text, builtInSecrets(placed(text), emails)));

  return {
    mask,
    maskBytes(bytes: PlacedText, prefilter?: Prefilter): string | undefined {
      // A user's pattern is written for characters, so it needs the text decoded.
      if (own.length > 0) return toByteText(mask(fromByteText(bytes.text)));
      if (prefilter?.isKnownClear(bytes)) return undefined;
      const found = builtInSecrets(bytes, emails, prefilter);
      return found.length > 0 ? hideSecrets(bytes.text, found) : undefined;
    },
  };
}
