import { fromByteText, toByteText } from '../byte-text.js';
import { compilePattern } from '../user-pattern.js';
import { EMAILS, URL_CREDENTIALS } from './addresses.js';
import { ClueIndex } from './clue-index.js';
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
  /** The same for byte text. */
  maskBytes(bytes: string): string;
}

const CLUES = new ClueIndex<Rule>();
for (const rule of [KEYED_VALUES, ...KNOWN_SHAPES]) for (const clue of rule.clues) CLUES.add(clue, rule);

function builtInSecrets(text: string, emails: boolean): Secret[] {
  const found: Secret[] = [];
  let reached: Map<Rule, number> | undefined;
  CLUES.search(text, (rule, at) => {
    const secret = at < (reached?.get(rule) ?? 0) ? undefined : rule.secretAt(text, at);
    if (!secret) return;
    found.push(secret);
    reached = (reached ?? new Map()).set(rule, secret.end);
  });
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

  function mask(text: string): string {
    const found = builtInSecrets(text, emails);
    for (const pattern of own) {
      for (const matcher = pattern.matcher(text); matcher.find(); ) {
        if (matcher.end() > matcher.start()) found.push({ start: matcher.start(), end: matcher.end() });
      }
    }
    return hideSecrets(text, found);
  }

  return {
    mask,
    // A user's pattern is written for characters, so it needs the text decoded.
    maskBytes: (bytes) =>
      own.length > 0 ? toByteText(mask(fromByteText(bytes))) : hideSecrets(bytes, builtInSecrets(bytes, emails)),
  };
}
