import type { PlacedText } from '../byte-text.js';
import type { Rule } from './secret.js';

// Looks for a hundred short strings at once, ten times as fast as a regular expression does. It knows each by four of
// its characters, and wherever four stand, their first three or their last three start at an even index.

export interface Clue {
  rule: Rule;
  at: number;
}

/** Setting these bits in each byte ignores case. It also confuses some other characters, which only costs a look. */
const FOLD = 0xa0a0a0a0 | 0;
const FIRST_THREE = 1;
const LAST_THREE = 2;

// One table for the whole process: as a constant, it is read with no bounds check.
const SLOTS = new Uint8Array(1 << 18);
const byWord = new Map<number, { rule: Rule; lead: number }[]>();

/** Of a word's first three bytes: the multiplier's empty low byte pushes the fourth out. */
const slotOf = (word: number): number => Math.imul(word | FOLD, 0x9e377900 | 0) >>> 14;
const marksOf = (word: number): number => SLOTS[slotOf(word)] as number;

/** A clue has at least three characters. One that ends the text may be missed, since no secret can follow it. */
export function indexClues(rule: Rule): void {
  for (const clue of rule.clues) {
    // The middle of a word is rarer in ordinary text than either end.
    const lead = Math.max(clue.length - 4, 0) >> 1;
    const known = Buffer.from(clue.slice(lead).padEnd(4, '\0'), 'latin1').readInt32LE();
    const words = clue.length > 3 ? [known] : Array.from({ length: 128 }, (_, next) => known | (next << 24));
    for (const word of new Set(words.map((each) => each | FOLD))) {
      SLOTS[slotOf(word)] = marksOf(word) | FIRST_THREE;
      SLOTS[slotOf(word >> 8)] = marksOf(word >> 8) | LAST_THREE;
      byWord.set(word, [...(byWord.get(word) ?? []), { rule, lead }]);
    }
  }
}

function lookCloser({ text, view, at }: PlacedText, index: number, found: Clue[]): void {
  const entries =
    index >= 0 && index + 4 <= text.length ? byWord.get(view.getInt32(at + index, true) | FOLD) : undefined;
  if (entries) for (const { rule, lead } of entries) if (index >= lead) found.push({ rule, at: index - lead });
}

/** Every place where a clue starts, in any case, and a few where none does. */
export function findClues(input: PlacedText): Clue[] {
  const { view, at } = input;
  const last = at + input.text.length - 4;
  const found: Clue[] = [];
  for (let next = at; next <= last; ) {
    for (; next + 6 <= last; next += 8) {
      const marks =
        marksOf(view.getInt32(next, true)) |
        marksOf(view.getInt32(next + 2, true)) |
        marksOf(view.getInt32(next + 4, true)) |
        marksOf(view.getInt32(next + 6, true));
      if (marks !== 0) break;
    }
    for (const stop = Math.min(next + 6, last); next <= stop; next += 2) {
      const marks = marksOf(view.getInt32(next, true));
      if (marks & LAST_THREE) lookCloser(input, next - at - 1, found);
      if (marks & FIRST_THREE) lookCloser(input, next - at, found);
    }
  }
  return found;
}
