import { matchAt, type Secret } from './secret.js';

// The lists of SQL and of programming languages: rows, bind parameters and arguments.

/** A string on one line, with its quotes. */
export const STRING: string = `(?<![\\\\\\w](?<!\\b[buEN]))(?:'(?:[^'\\\\\\n]|\\\\.|''){0,4096}'|"(?:[^"\\\\\\n]|\\\\.){0,4096}")`;
const STRINGS = new RegExp(STRING, 'g');
const PUNCTUATION = new RegExp(`${STRING}|[,()[\\]{}\\n]`, 'g');
/** A longer list is read this far, which bounds the memory that it takes. */
const MAX_ITEMS = 10_000;

export interface Item extends Secret {
  text: string;
}

/** The items from `start` to the bracket that closes their list, or to the line's end if `bare`, and where that is. */
export function readList(text: string, start: number, bare = false): { items: Item[]; end: number } {
  const items: Item[] = [];
  let from = start;
  let depth = 0;
  for (let at = start; ; at = PUNCTUATION.lastIndex) {
    const { 0: mark = '', index = text.length } = matchAt(PUNCTUATION, text, at) ?? {};
    const closes = mark === '' || (bare && mark === '\n') || (')]}'.includes(mark) && depth-- === 0);
    if (closes || (mark === ',' && depth === 0)) {
      let end = index;
      while (from < end && text.charCodeAt(from) <= 32) from++;
      while (from < end && text.charCodeAt(end - 1) <= 32) end--;
      items.push({ start: from, end, text: text.slice(from, end) });
      from = index + 1;
      if (closes || items.length === MAX_ITEMS) return { items, end: from };
    } else if ('([{'.includes(mark)) depth++;
  }
}

/** What stands within the first string of an item, as in `'x'::text` or `crypt('x', gen_salt('bf'))`. */
export function stringIn({ start, text }: Item): Item | undefined {
  const match = matchAt(STRINGS, text, 0);
  if (!match) return undefined;
  const at = start + match.index + 1;
  return { start: at, end: at + match[0].length - 2, text: match[0].slice(1, -1) };
}
