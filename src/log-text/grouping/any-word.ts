/** A pattern for any of the words, which spaces or line breaks set apart. */
export function anyWord(words: string): string {
  return `(?:${words.trim().split(/\s+/).join('|').replaceAll('.', '\\.')})`;
}
