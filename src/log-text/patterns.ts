/** A pattern for any of the words, which spaces or line breaks set apart. */
export function anyWord(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|').replaceAll('.', '\\.')})`;
}

/** Matches a line that starts with any of the patterns. */
export function startingWith(...sources: string[]): RegExp {
  return new RegExp(`^(?:${sources.join('|')})`);
}

/** The `i` flag would also fold other letters, and in byte text the bytes of different characters. */
export function phraseExpression(phrase: string, flags?: string): RegExp {
  const source = phrase.replace(/[^0-9]/g, (unit) =>
    /[a-z]/i.test(unit)
      ? `[${unit.toLowerCase()}${unit.toUpperCase()}]`
      : `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
  return new RegExp(source, flags);
}
