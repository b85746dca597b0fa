/** Combining accents, the vowels and final consonants of decomposed Hangul, and the voicing marks of kana. */
const MARKS = String.raw`\u0300-\u036f\u1160-\u11ff\u3099\u309a`;
const ANY_MARK_OR_ESCAPE = new RegExp(String.raw`[${MARKS}]|\\u[\da-fA-F]{4}`);
/** Bounded, since composing a run of marks takes time by the square of its length. */
const DECOMPOSED = new RegExp(`.?[${MARKS}]{1,8}`, 'gu');

/** A surrogate pair, or one escape of a character beyond ASCII. JSON within JSON doubles the backslashes. */
const ESCAPE = /(?<!\\)(\\+)u(d[89ab][\da-f]{2})\1u(d[c-f][\da-f]{2})|(?<!\\)(\\+)u(?!00[0-7])([\da-f]{4})/gi;
const ESCAPES_IN_A_ROW = /\\u(?!00[0-7])[\da-f]{4}\\{1,4}u[\da-f]{4}/i;

/** What would not show, or would reorder the text around it, stays escaped. The joiner is part of many emoji. */
const VISIBLE = /^[\p{L}\p{M}\p{N}\p{P}\p{S}\p{Zs}\u200d]$/u;

/**
 * Spells text as a person would type it: decodes the `\uXXXX` that Python's `json.dumps` writes for Korean and emoji,
 * and composes what macOS has decomposed. JSON stays valid, with the same value.
 */
export function readableText(text: string): string {
  if (!ANY_MARK_OR_ESCAPE.test(text)) return text;
  // Otherwise an escape counts only after a quote, since `CORP\u123456` is a Windows account.
  const surelyEscaped = ESCAPES_IN_A_ROW.test(text);
  const firstQuote = text.indexOf('"');
  return text
    .replace(ESCAPE, (whole, pairSlashes, high, low, singleSlashes, single, at) => {
      const slashes: number = (pairSlashes ?? singleSlashes).length;
      const codes: string[] = single ? [single] : [high, low];
      const character = String.fromCharCode(...codes.map((code) => Number.parseInt(code, 16)));
      const isEscape = surelyEscaped || (slashes % 2 === 1 && firstQuote >= 0 && firstQuote < at);
      // The lowest bit of the count is the escape's own backslashes; the rest are text.
      return isEscape && VISIBLE.test(character) ? '\\'.repeat(slashes & (slashes - 1)) + character : whole;
    })
    .replace(DECOMPOSED, (letters) => letters.normalize());
}
