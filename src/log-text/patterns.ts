/** A pattern for any of the words, which spaces or line breaks set apart. */
export function anyWord(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|').replaceAll('.', '\\.')})`;
}

/** Matches a line that starts with any of the patterns. */
export function startingWith(...sources: string[]): RegExp {
  return new RegExp(`^(?:${sources.join('|')})`);
}
