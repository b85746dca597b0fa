export const MASK = '[MASKED]';

/** Where a secret stands in a text. */
export interface Secret {
  start: number;
  end: number;
  /** To put around the mask, where it replaces a JSON value that is not a string. */
  quote?: string;
}

export interface Rule {
  /** A pattern, in any case, that every text with such a secret matches. One quick search for all of them clears most texts. */
  hint: string;
  /** Takes linear time, and works on byte text as on ordinary text. */
  find(text: string, found: Secret[]): void;
}

/** A rule whose secret is the pattern's first group that matched, or else its whole match. */
export function patternRule(hint: string, pattern: RegExp, isSecret?: (match: string) => boolean): Rule {
  const withIndices = new RegExp(pattern, `${pattern.flags}dg`);
  return {
    hint,
    find(text: string, found: Secret[]): void {
      for (let match = withIndices.exec(text); match; match = withIndices.exec(text)) {
        const [start, end] = match.indices?.slice(1).find(Boolean) ?? [match.index, withIndices.lastIndex];
        if (isSecret?.(match[0]) ?? true) found.push({ start, end });
      }
    },
  };
}
