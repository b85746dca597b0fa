export const MASK = '[MASKED]';

/** Where a secret stands in a text. */
export interface Secret {
  start: number;
  end: number;
  /** To put around the mask, where it replaces a JSON value that is not a string. */
  quote?: string;
}

export type ReportSecret = (secret: Secret) => void;

/**
 * Reads a whole record once, in linear time, for secrets that stand apart from their names. It need not know JSON's
 * escapes: it is also given each escaped string, decoded.
 */
export type SecretScanner = (text: string, report: ReportSecret) => void;

/** Works on byte text as on ordinary text. To stay linear, it reads far ahead only up to the end that it then gives. */
export interface MaskRule {
  /** The rule is tried only where one of these starts, in any case. */
  keywords: string[];
  /** The secret at a keyword, or the scanner that the keyword calls for. */
  check(text: string, at: number): Secret | SecretScanner | undefined;
}

/** A quote and a slash, escaped to any depth. */
export const ANY_QUOTE = `\\\\{0,15}["']`;
export const SLASH = '(?:\\\\{0,7}/|%2F)';
export const NEWLINE = '(?:\\n|\\\\{1,8}n)';

/** The first group that matched, or else the whole match. The pattern needs the `d` flag. */
export function secretOf(match: RegExpExecArray): Secret {
  const [start, end] = match.indices?.slice(1).find(Boolean) ?? [match.index, match.index + match[0].length];
  return { start, end };
}

export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

/** What a rule gives when it has read far and found no secret, so that it is not tried again before `end`. */
export function nothingUpTo(end: number): Secret {
  return { start: end, end };
}

/** A secret that a pattern finds at a keyword, if `accepts` it. */
export function shapeRule(
  keywords: string[],
  source: string,
  flags = '',
  accepts?: (value: string) => boolean,
): MaskRule {
  const pattern = new RegExp(source, `dy${flags}`);
  return {
    keywords,
    check(text: string, at: number): Secret | undefined {
      const match = matchAt(pattern, text, at);
      if (!match) return undefined;
      const secret = secretOf(match);
      return accepts?.(text.slice(secret.start, secret.end)) === false ? nothingUpTo(secret.end) : secret;
    },
  };
}

/** Calls for `scanner` where `source` matches at a keyword, in any case. */
export function scannerRule(keywords: string[], source: string, scanner: SecretScanner): MaskRule {
  const pattern = new RegExp(source, 'iy');
  return {
    keywords,
    check: (text: string, at: number): SecretScanner | undefined => (matchAt(pattern, text, at) ? scanner : undefined),
  };
}
