import { compilePattern } from '../log-text/user-pattern.js';

/** The tree in which re2js notes the text that a match needs. */
interface Prefilter {
  type: number;
  str: string;
  subs: Prefilter[];
}

const LITERAL = 1;
const ALL_OF = 2;
const ANY_OF = 3;

/**
 * Texts of which every match of a valid RE2 pattern holds at least one, the case of ASCII letters aside. Empty if there are
 * none: `refund \d+ (?:issued|made)` gives "refund ", and `\d{16}` nothing.
 */
export function requiredLiterals(pattern: string): string[] {
  // The library notes no text that ignores case.
  const caseSensitive = pattern.replace(/^\(\?i\)(?![*+?{])/, '');
  const tree: Prefilter | null = compilePattern(caseSensitive).re2().prefilter;
  return tree ? collect(tree, caseSensitive !== pattern) : [];
}

function collect({ type, str, subs }: Prefilter, ignoresCase: boolean): string[] {
  if (type === LITERAL) return ignoresCase && /[^\0-\x7f]/.test(str) ? [] : [str];
  const choices = subs.map((sub) => collect(sub, ignoresCase));
  if (type === ANY_OF) return choices.some((choice) => choice.length === 0) ? [] : choices.flat();
  if (type !== ALL_OF) return [];
  return choices.reduce((best, choice) => (shortest(choice) > shortest(best) ? choice : best), []);
}

function shortest(literals: string[]): number {
  return literals.length === 0 ? 0 : Math.min(...literals.map(({ length }) => length));
}
