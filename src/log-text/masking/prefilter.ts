import { byteTable, type PlacedText } from '../byte-text.js';
import { findKeywords, type KeywordMatch } from './keyword-index.js';
import { ANY_LONG_NUMBER } from './personal-numbers.js';
import { matchAt } from './secret.js';

export const NO_MATCHES: KeywordMatch[] = [];
/** A longer text is searched a piece at a time, since its keywords could take twenty times its own memory. */
const PIECE = 256 * 1024;

/** The first place from `start` on, or -1. */
type Find = (text: string, start: number) => number;

const findAtSign: Find = (text, start) => text.indexOf('@', start);
const findLongNumber: Find = (text, start) => matchAt(ANY_LONG_NUMBER, text, start)?.index ?? -1;

const WORD_BYTES = byteTable(/\w/);

/** The bracket of `name(`. `indexOf` finds brackets several times as fast as a regular expression does. */
const findCall: Find = (text, start) => {
  let at = text.indexOf('(', start + 1);
  while (at >= 0 && !WORD_BYTES[text.charCodeAt(at - 1)]) at = text.indexOf('(', at + 1);
  return at;
};

/** Remembers where something is found next, so that the parts before that place need no search. */
class NextMatch {
  readonly #find: Find;
  readonly #text: string;
  #from = 0;
  #at = -1;

  constructor(find: Find, text: string) {
    this.#find = find;
    this.#text = text;
  }

  /** The next match from `start` on, or the text's end. */
  from(start: number): number {
    if (start < this.#from || start > this.#at) {
      this.#from = start;
      const at = this.#find(this.#text, start);
      this.#at = at < 0 ? this.#text.length : at;
    }
    return this.#at;
  }
}

/**
 * Where in a stretch of text a secret could be. Searching a chunk once costs less than searching each of its records,
 * as long as they are asked about in their order.
 */
export class Prefilter {
  readonly longNumber: NextMatch;
  readonly atSign: NextMatch;
  readonly call: NextMatch;
  readonly #stretch: PlacedText;
  /** Found at the first question, which a masker with a user's patterns never asks. */
  #keywords: KeywordMatch[] | undefined;
  #nextKeyword = 0;
  #reached = 0;
  #clearFrom = 0;
  #clearUntil = 0;

  constructor(stretch: PlacedText) {
    this.longNumber = new NextMatch(findLongNumber, stretch.text);
    this.atSign = new NextMatch(findAtSign, stretch.text);
    this.call = new NextMatch(findCall, stretch.text);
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

  keywordsIn(start: number, end: number): Iterable<KeywordMatch> {
    if (end - start > PIECE) return this.#keywordsByPiece(start, end);
    this.#keywords ??= findKeywords(this.#stretch);
    const keywords = this.#keywords;
    let first = start < this.#reached ? 0 : this.#nextKeyword;
    while (first < keywords.length && (keywords[first] as KeywordMatch).at < start) first++;
    let next = first;
    while (next < keywords.length && (keywords[next] as KeywordMatch).at < end) next++;
    this.#nextKeyword = next;
    this.#reached = end;
    this.#clearFrom = start;
    this.#clearUntil = Math.min(
      keywords[first]?.at ?? this.#stretch.text.length,
      this.longNumber.from(start),
      this.atSign.from(start),
      this.call.from(start),
    );
    return next === first ? NO_MATCHES : keywords.slice(first, next);
  }

  *#keywordsByPiece(start: number, end: number): Iterable<KeywordMatch> {
    for (let from = start; from < end; from += PIECE)
      yield* findKeywords(this.#stretch, from, Math.min(from + PIECE, end));
  }
}
