import { fromByteText, type PlacedText, placed, toByteText } from '../byte-text.js';
import { compilePattern } from '../user-pattern.js';
import { EMAILS, URL_CREDENTIALS } from './addresses.js';
import { findClues, indexClues } from './clue-index.js';
import { hideSecrets } from './hide-secrets.js';
import { KEYED_VALUES } from './keyed-values.js';
import { KNOWN_SHAPES } from './known-shapes.js';
import { findPersonalNumbers } from './personal-numbers.js';
import { type Rule, type Secret, secretOf } from './secret.js';

export { MASK } from './secret.js';

export interface MaskingOptions {
  emails?: boolean;
  /** RE2 patterns, applied beside the built-in rules. */
  patterns?: string[];
}

export interface Masker {
  /** Replaces each secret with `MASK`. */
  mask(text: string): string;
  /** The same for byte text. If it returns nothing, there is no secret and `bytes` is still in its place. */
  maskBytes(bytes: PlacedText): string | undefined;
}

for (const rule of [KEYED_VALUES, ...KNOWN_SHAPES]) indexClues(rule);

function builtInSecrets(input: PlacedText, emails: boolean): Secret[] {
  const { text } = input;
  const found: Secret[] = [];
  let reached: Map<Rule, number> | undefined;
  for (const { rule, at } of findClues(input)) {
    const secret = at < (reached?.get(rule) ?? 0) ? undefined : rule.secretAt(text, at);
    if (!secret) continue;
    found.push(secret);
    reached = (reached ?? new Map()).set(rule, secret.end);
  }
  findPersonalNumbers(text, found);
  if (text.includes('@')) {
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
    maskBytes(bytes: PlacedText): string | undefined {
      // A user's pattern is written for characters, so it needs the text decoded.
      if (own.length > 0) return toByteText(mask(fromByteText(bytes.text)));
      const found = builtInSecrets(bytes, emails);
      return found.length > 0 ? hideSecrets(bytes.text, found) : undefined;
    },
  };
}
