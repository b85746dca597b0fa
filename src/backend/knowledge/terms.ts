const UNSPACED = '\\p{sc=Hangul}\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}';
const WORD = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+`, 'gu');
const CAMEL_HUMP = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})/u;

const KOREAN_ENDING =
  /(?<=.)(?:[합됩입습]니다|[했됐었았]습니다|[하되]나요|[하해]세요|했어요|해요|에서|으로|부터|까지|[이가은는을를의에로도과와])$/;

const STOP_WORDS = new Set(
  `a about an and any are as at be been but by can do does for from has have how i if in into is it its me my no not of
  on or our should so that the their then there these this to was we what when where which who why will with you your
  어떻게 어떤 무엇 왜 때 경우 방법 하면 하는 해야 하나요 합니다 있다 있는 없는 및 또는 그 이 수`.split(/\s+/),
);

/** The search terms of a text, the same for passages and for queries. */
export function toTerms(text: string): string[] {
  return [...text.normalize('NFKC').matchAll(WORD)].flatMap(([word, unspaced]) => {
    if (STOP_WORDS.has(word.toLowerCase())) return [];
    if (unspaced) return syllablePairs(word);
    const parts = word.split(CAMEL_HUMP);
    return (parts.length > 1 ? [word, ...parts] : parts)
      .map((part) => part.toLowerCase())
      .filter((part) => !STOP_WORDS.has(part))
      .map(stem);
  });
}

/** Korean joins particles and compounds to a word, so overlapping pairs match where whole words would not. */
function syllablePairs(word: string): string[] {
  const root = word.replace(KOREAN_ENDING, '');
  const syllables = [...root];
  // What looks like a particle may be part of a short word, as in 증가.
  if (syllables.length === 1) return root === word ? [word] : [root, word];
  return syllables.slice(1).map((syllable, index) => syllables[index] + syllable);
}

function stem(word: string): string {
  return word.replace(/(?<=[a-z]{3})(?:ies|y|ing|ions?|ed|es|e|(?<!s)s)$/, '');
}
