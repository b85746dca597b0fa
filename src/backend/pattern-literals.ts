import { createRequire } from 'node:module';
import { sortByKeys } from '../common/sort-by-keys.js';

/** re2js's tree of the literal texts that a match must contain. */
interface Re2Prefilter {
  type: number;
  str: string;
  subs: Re2Prefilter[];
}

const LITERAL = 1;
const ALL_OF = 2;
const ANY_OF = 3;

/**
 * Lists of texts such that every match of a valid RE2 pattern holds a text of each list, the case of ASCII letters aside.
 * The list with the longest texts comes first: `refund \d+(?:sent|made)` gives ["refund "], then ["sent", "made"].
 */
export function requiredTexts(pattern: string): string[][] {
  // re2js extracts no literals from a case-insensitive pattern, so a leading (?i) is removed first.
  const caseSensitive = pattern.replace(/^\(\?i\)(?![*+?{])/, '');
  const { RE2JS } = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  const tree: Re2Prefilter | null = RE2JS.compile(caseSensitive).re2().prefilter;
  return tree ? collect(tree, caseSensitive !== pattern) : [];
}

function collect({ type, str, subs }: Re2Prefilter, ignoresCase: boolean): string[][] {
  if (type === LITERAL) return ignoresCase && /[^\0-\x7f]/.test(str) ? [] : [[str]];
  const ofSubs = subs.map((sub) => collect(sub, ignoresCase));
  if (type === ALL_OF) return sortByKeys(ofSubs.flat(), (texts) => [-Math.min(...texts.map(({ length }) => length))]);
  return type === ANY_OF && ofSubs.every(([best]) => best) ? [ofSubs.flatMap(([best = []]) => best)] : [];
}
