import { fromByteText, toByteText } from '../byte-text.js';
import { compilePattern } from '../user-pattern.js';
import { hideSecrets } from './hide-secrets.js';
import { KEYED_VALUES } from './keyed-values.js';
import { EMAILS, KNOWN_SHAPES, URL_CREDENTIALS } from './known-shapes.js';
import { PERSONAL_NUMBERS } from './personal-numbers.js';
import type { Secret } from './secret.js';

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

const WORD_RULES = [KEYED_VALUES, ...KNOWN_SHAPES];
const WORD_HINT = new RegExp(WORD_RULES.map(({ hint }) => hint).join('|'), 'i');
const NUMBER_HINT = new RegExp(PERSONAL_NUMBERS.hint);

export function createMasker({ emails = false, patterns = [] }: MaskingOptions = {}): Masker {
  const own = patterns.map(compilePattern);

  function builtInSecrets(text: string): Secret[] {
    const found: Secret[] = [];
    if (WORD_HINT.test(text)) for (const rule of WORD_RULES) rule.find(text, found);
    if (NUMBER_HINT.test(text)) PERSONAL_NUMBERS.find(text, found);
    if (text.includes('@')) {
      URL_CREDENTIALS.find(text, found);
      if (emails) EMAILS.find(text, found);
    }
    return found;
  }

  function mask(text: string): string {
    const found = builtInSecrets(text);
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
      own.length > 0 ? toByteText(mask(fromByteText(bytes))) : hideSecrets(bytes, builtInSecrets(bytes)),
  };
}
