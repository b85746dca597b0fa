import type { PlacedText } from '../byte-text.js';
import { type Clue, findClues } from './clue-index.js';
import { ANY_LONG_NUMBER } from './personal-numbers.js';
import { matchAt } from './secret.js';

const AT_SIGN = /@/g;
export const NO_CLUES: Clue[] = [];
/** A longer text is searched a piece at a time, since its clues could take twenty times its own memory. */
const PIECE = 256 * 1024;

/** Remembers where a pattern matches next, so that the parts before that place need no search. */
class NextMatch {
  readonly #pattern: RegExp;
  readonly #text: string;
  #from = 0;
  #at = -1;

  constructor(pattern: RegExp, text: string) {
    this.#pattern = pattern;
    this.#text = text;
  }

  /** The next match from `start` on, or the text's end. */
  from(start: number): number {
    if (start < this.#from || start > this.#at) {
      this.#from = start;
      this.#at = matchAt(this.#pattern, this.#text, start)?.index ?? this.#text.length;
    }
    return this.#at;
  }
}

/**
 * Where in a stretch of text a secret could be. Searching a chunk once costs less than searching each of its records,
 * as long as they are asked about in their order.
 */
export class Survey {
  readonly longNumber: NextMatch;
  readonly atSign: NextMatch;
  readonly #stretch: PlacedText;
  /** Found at the first question, which a masker with a user's patterns never asks. */
  #clues: Clue[] | undefined;
  #nextClue = 0;
  #reached = 0;
  #clearFrom = 0;
  #clearUntil = 0;

  constructor(stretch: PlacedText) {
    this.longNumber = new NextMatch(ANY_LONG_NUMBER, stretch.text);
    this.atSign = new NextMatch(AT_SIGN, stretch.text);
    this.#stretch = stretch;
  }

  /** Where in the stretch one of its parts begins. */
  startOf(part: PlacedText): number {
    return part.at - this.#stretch.at;
  }

  /** Whether an earlier question has shown that this part holds nothing. That answers for most records. */
  isKnownClear(part: PlacedText): boolean {
    const start = this.startOf(part);
    return start >= this.#clearFrom && start + part.text.length <= this.#clearUntil;
  }

  cluesIn(start: number, end: number): Iterable<Clue> {
    if (end - start > PIECE) return this.#cluesByPiece(start, end);
    this.#clues ??= findClues(this.#stretch);
    const clues = this.#clues;
    let first = start < this.#reached ? 0 : this.#nextClue;
    while (first < clues.length && (clues[first] as Clue).at < start) first++;
    let next = first;
    while (next < clues.length && (clues[next] as Clue).at < end) next++;
    this.#nextClue = next;
    this.#reached = end;
    this.#clearFrom = start;
    this.#clearUntil = Math.min(
      clues[first]?.at ?? this.#stretch.text.length,
      this.longNumber.from(start),
      this.atSign.from(start),
    );
    return next === first ? NO_CLUES : clues.slice(first, next);
  }

  *#cluesByPiece(start: number, end: number): Iterable<Clue> {
    for (let from = start; from < end; from += PIECE)
      yield* findClues(this.#stretch, from, Math.min(from + PIECE, end));
  }
}
