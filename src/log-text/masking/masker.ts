import { compilePattern } from '../user-pattern.js';

export const MASK = '[MASKED]';

export interface MaskingOptions {
  emails?: boolean;
  /** RE2 patterns, applied beside the built-in rules. */
  patterns?: string[];
}

export interface Masker {
  /** Replaces each secret with `MASK`. Masking twice changes nothing more. */
  mask(text: string): string;
}

export function createMasker({ patterns = [] }: MaskingOptions = {}): Masker {
  const own = patterns.map(compilePattern);
  return {
    mask: (text) =>
      own.reduce(
        (rest, pattern) => pattern.matcher(rest).replaceAll(MASK),
        text.replace(/((?:password|secret|token)"?[=:] ?"?)[^\s"&]+/gi, `$1${MASK}`),
      ),
  };
}
