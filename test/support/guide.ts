/** The text of each fenced block of that language, in order. */
export function blocksOf(guide: string, language: string) {
  return [...guide.matchAll(/^```(\w+)\n([\s\S]*?)^```$/gm)]
    .filter(([, of]) => of === language)
    .map(([, , text]) => text);
}
