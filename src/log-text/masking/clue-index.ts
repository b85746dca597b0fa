import { bytesOf } from '../byte-text.js';

/** Setting these bits in each byte ignores case. It also confuses some other characters, which only costs a look. */
const FOLD = 0xa0a0a0a0 | 0;
const TABLE_BITS = 16;
const [FIRST_THREE, LAST_THREE] = [1, 2];

/** Of a word's first three bytes: the multiplier's empty low byte pushes the fourth out. */
function slotOf(word: number): number {
  return Math.imul(word | FOLD, 0x9e377900) >>> (32 - TABLE_BITS);
}

/**
 * Looks for a hundred short strings at once, ten times as fast as a regular expression does. It knows each by four of
 * its characters, and wherever four stand, their first three or their last three start at an even index.
 */
export class ClueIndex<T> {
  readonly #slots = new Uint8Array(1 << TABLE_BITS);
  readonly #byWord = new Map<number, { owner: T; lead: number }[]>();

  /** A clue has at least three characters. */
  add(clue: string, owner: T): void {
    const lead = Math.max(clue.length - 4, 0);
    const known = Buffer.from(clue.slice(lead).padEnd(4, '\0'), 'latin1').readInt32LE();
    const words = clue.length > 3 ? [known] : Array.from({ length: 128 }, (_, next) => known | (next << 24));
    for (const word of new Set(words.map((each) => each | FOLD))) {
      (this.#slots[slotOf(word)] as number) |= FIRST_THREE;
      (this.#slots[slotOf(word >> 8)] as number) |= LAST_THREE;
      this.#byWord.set(word, [...(this.#byWord.get(word) ?? []), { owner, lead }]);
    }
  }

  /** Reports every place where a clue starts, in any case, and a few where none does. */
  search(text: string, onClue: (owner: T, at: number) => void): void {
    const bytes = bytesOf(text);
    const slots = this.#slots;
    for (let at = 0, end = text.length - 1; at < end; at += 2) {
      const found = slots[slotOf(bytes.getInt32(at, true))] as number;
      if (found === 0) continue;
      if (found & LAST_THREE && at > 0) this.#report(at - 1, bytes, onClue);
      if (found & FIRST_THREE) this.#report(at, bytes, onClue);
    }
  }

  #report(at: number, bytes: DataView, onClue: (owner: T, at: number) => void): void {
    const entries = this.#byWord.get(bytes.getInt32(at, true) | FOLD);
    if (entries) for (const { owner, lead } of entries) if (at >= lead) onClue(owner, at - lead);
  }
}
