import { fromByteText, type PlacedText, placed, toByteText } from '../byte-text.js';
import { compilePattern } from '../user-pattern.js';
import { EMAILS, URL_CREDENTIALS } from './addresses.js';
import { indexClues } from './clue-index.js';
import { hideSecrets } from './hide-secrets.js';
import { KEYED_VALUES } from './keyed-values.js';
import { KNOWN_SHAPES } from './known-shapes.js';
import { findPersonalNumbers } from './personal-numbers.js';
import { type Rule, type Secret, secretOf } from './secret.js';
import { Survey } from './survey.js';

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
   * Text that is a part of a longer stretch comes with the `survey` of that stretch.
   */
  maskBytes(bytes: PlacedText, survey?: Survey): string | undefined;
}

for (const rule of [KEYED_VALUES, ...KNOWN_SHAPES]) indexClues(rule);

function builtInSecrets(input: PlacedText, emails: boolean, survey: Survey = new Survey(input)): Secret[] {
  const { text } = input;
  const start = survey.startOf(input);
  const end = start + text.length;
  const found: Secret[] = [];
  let reached: Map<Rule, number> | undefined;
  for (const { rule, at } of survey.cluesIn(start, end)) {
    const secret = at - start < (reached?.get(rule) ?? 0) ? undefined : rule.secretAt(text, at - start);
    if (!secret) continue;
    found.push(secret);
    reached = (reached ?? new Map()).set(rule, secret.end);
  }
  if (survey.longNumber.isIn(start, end)) findPersonalNumbers(text, found);
  if (survey.atSign.isIn(start, end)) {
    for (const pattern of emails ? [URL_CREDENTIALS, EMAILS] : [URL_CREDENTIALS]) {
      for (let match = pattern.exec(text); match; match = pattern.exec(text)) found.push(secretOf(match));
    }
  }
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
    maskBytes(bytes: PlacedText, survey?: Survey): string | undefined {
      // A user's pattern is written for characters, so it needs the text decoded.
      if (own.length > 0) return toByteText(mask(fromByteText(bytes.text)));
      const found = builtInSecrets(bytes, emails, survey);
      return found.length > 0 ? hideSecrets(bytes.text, found) : undefined;
    },
  };
}
