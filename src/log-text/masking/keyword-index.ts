import type { PlacedText } from '../byte-text.js';
import type { MaskRule } from './secret.js';

// Looks for hundreds of short strings at once, ten times as fast as a regular expression does. It knows each by three
// of its characters. Wherever those stand, they begin or end a group of four that starts at an even index, so one
// group is looked up for every two characters.

export interface KeywordMatch {
  rule: MaskRule;
  at: number;
}

interface IndexedKeyword {
  rule: MaskRule;
  /** In lower case. */
  keyword: Buffer;
  /** Where in the keyword its three characters start. */
  lead: number;
}

/** Setting these bits in each byte ignores case. It also confuses some other characters, which only costs a look. */
const FOLD = 0xa0a0a0a0 | 0;
const EVERY_FOLDED_BYTE = Array.from({ length: 64 }, (_, index) => (index & 31) | ((index & 32) << 1));
/** The most common first. */
const COMMON_CHARACTERS = ' "=etrsoainc0dlpu12m.:-/gh_fbvy';
const COMMON_WORDS =
  'accept access account active application apache auth_user author cached connection content generated id= id" insert into login message parameter password present reserved response security service shipping status_code statuscode time user value';

// One table for the whole process: as a constant, it is read with no bounds check.
const BITS = new Int32Array(1 << 16);
const byThree = new Map<number, IndexedKeyword[]>();

const wordOf = (four: number): number => Math.imul(four | FOLD, 0x9e3779b1 | 0) >>> 16;
/** In the lowest bit. The hash picks a word, and the first character a bit of it. */
const mayBeKnown = (four: number): number => (BITS[wordOf(four)] as number) >> four;
const firstThree = (four: number): number => (four | FOLD) & 0xffffff;
const lowerCase = (byte: number): number => (byte >= 65 && byte <= 90 ? byte + 32 : byte);

/** Marks `three` with its neighbour at `shift`, or with every neighbour if that is not known. */
function setBits(three: number, neighbour: number | undefined, shift: number): void {
  for (let index = neighbour === undefined ? EVERY_FOLDED_BYTE.length - 1 : 0; index >= 0; index--) {
    const four = three | ((neighbour ?? (EVERY_FOLDED_BYTE[index] as number)) << shift);
    const word = wordOf(four);
    BITS[word] = (BITS[word] as number) | (1 << four);
  }
}

function rarityOf(group: string): number {
  let rarity = 1;
  for (const char of group) rarity *= 3 + (COMMON_CHARACTERS.indexOf(char) + 1 || COMMON_CHARACTERS.length);
  return COMMON_WORDS.includes(group) ? Math.sqrt(rarity) : rarity;
}

/** Where the three characters start that, with their neighbours, ordinary text is least likely to have. */
function rarestThree(keyword: string): number {
  let best = { lead: 0, rarity: 0 };
  for (let lead = 0, before = rarityOf(keyword.slice(0, 3)); lead + 3 <= keyword.length; lead++) {
    const after = rarityOf(keyword.slice(lead, lead + 4));
    if (Math.min(before, after) > best.rarity) best = { lead, rarity: Math.min(before, after) };
    before = after;
  }
  return best.lead;
}

/** A keyword has at least three characters. */
export function indexKeywords(rule: MaskRule): void {
  for (const text of rule.keywords) {
    const keyword = Buffer.from(Buffer.from(text, 'latin1').map(lowerCase));
    const lead = rarestThree(text.toLowerCase());
    const three = keyword.readUIntLE(lead, 3);
    setBits(three << 8, keyword[lead - 1], 0);
    setBits(three, keyword[lead + 3], 24);
    byThree.set(firstThree(three), [...(byThree.get(firstThree(three)) ?? []), { rule, keyword, lead }]);
  }
}

function verifyCandidates({ text, view, at }: PlacedText, index: number, three: number, found: KeywordMatch[]): void {
  const entries = byThree.get(three);
  if (!entries) return;
  for (const { rule, keyword, lead } of entries) {
    const start = index - lead;
    if (start < 0 || start + keyword.length > text.length) continue;
    let same = 0;
    while (same < keyword.length && lowerCase(view.getUint8(at + start + same)) === keyword[same]) same++;
    if (same === keyword.length) found.push({ rule, at: start });
  }
}

/** Steps eight bytes at a time, to the first step that may have a keyword or that starts after `last`. */
function skipUnknown(view: DataView, from: number, last: number): number {
  let next = from;
  for (; next <= last; next += 8) {
    const bits =
      mayBeKnown(view.getInt32(next, true)) |
      mayBeKnown(view.getInt32(next + 2, true)) |
      mayBeKnown(view.getInt32(next + 4, true)) |
      mayBeKnown(view.getInt32(next + 6, true));
    if (bits & 1) break;
  }
  return next;
}

/** Every place where a keyword starts, in any case. Ranges that meet at an even index give each keyword once. */
export function findKeywords(input: PlacedText, from = 0, to: number = input.text.length): KeywordMatch[] {
  const { view, at } = input;
  const last = at + Math.min(to - 1, input.text.length - 4);
  const found: KeywordMatch[] = [];
  for (let next = at + from; next <= last; ) {
    next = skipUnknown(view, next, last - 6);
    for (const stop = Math.min(next + 6, last); next <= stop; next += 2) {
      const four = view.getInt32(next, true);
      if ((mayBeKnown(four) & 1) === 0) continue;
      verifyCandidates(input, next - at, firstThree(four), found);
      verifyCandidates(input, next - at + 1, firstThree(four >> 8), found);
    }
  }
  // In a text of odd length, no group holds the last three characters.
  if (to === input.text.length && to > 4 && to % 2 === 1)
    verifyCandidates(input, to - 3, firstThree(view.getInt32(last, true) >> 8), found);
  return found;
}
