export const MASK = '[MASKED]';

/** Where a secret stands in a text. */
export interface Secret {
  start: number;
  end: number;
  /** To put around the mask, where it replaces a JSON value that is not a string. */
  quote?: string;
}

/** Works on byte text as on ordinary text. To stay linear, it reads far ahead only over a secret that it then reports. */
export interface Rule {
  /** The rule is tried only where one of these starts, in any case. */
  clues: string[];
  secretAt(text: string, at: number): Secret | undefined;
}

/** The first group that matched, or else the whole match. The pattern needs the `d` flag. */
export function secretOf(match: RegExpExecArray): Secret {
  const [start, end] = match.indices?.slice(1).find(Boolean) ?? [match.index, match.index + match[0].length];
  return { start, end };
}

export function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
