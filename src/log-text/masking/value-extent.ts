import { MASK, matchAt, type Secret } from './secret.js';

// Where the value after a key begins and ends. None of these runs past the end of a JSON string that holds the key.

/** Python's `b'…'`, SQL's `N'…'`, Erlang's `<<"…">>` and wrappers such as `Some("…")` come before the quote. */
const OPENING_QUOTE = /(?:[bfuEN]|<<|[A-Za-z][\w.]{0,30}\()?(\\{0,15})(["'`])/y;
const OPENING_BRACKET = /[[{]|\(\\{0,15}["']/y;
const ENDS_JSON_STRING = /[ \t]*(?:\);?(?![^ \n\\"])|,[ \t]*\\*["{[]|[}\]](?![\w!@#$%^&*])|:[ \t]*\\*["\d{[]|\n|$)/y;
const NEXT_KEY = '[\\w.%[\\]-]{1,60}(?:=|%3D)';
/** Punctuation belongs to a password unless a space, a closing mark or another key follows it. */
const END_OF_BARE = new RegExp(
  `[ \\t\\r\\n]|(?<!\\\\)\\\\+[nrt]|(?<!\\\\)\\\\*["'](?![\\w!@#$%^*])|(?:[&,;|]|%26|(?<!\\\\)\\\\+u0026|&amp;)${NEXT_KEY}|[,;)}\\]>]{1,8}(?:[ \\t\\r\\n"']|\\\\+["nr]|$)|</|%22|&quot;`,
  'g',
);
const END_OF_HEADER =
  /[\r\n]|(?<!\\)\\+[nr]|(?<![\\=])\\*["'](?=[ \t]*(?:[}\])\n]|,[ \t]*\\*["'{[]))|, [\w-]{1,40}[:=] |$/g;
const SCHEME =
  /(?:(Digest|OAuth|AWS4-[\w-]+|(?:SharedAccess)?Signature|Hawk)|[A-Za-z][A-Za-z-]{1,12})(?: +|%20)(?=[^ \t\r\n])/y;
const KNOWN_SCHEME = /^(?:bearer|basic|token|bot|[a-z-]*key|jwt|negotiate|ntlm|dpop|kakaoak)\b/i;
/** A value that another cookie follows may hold spaces and quotes. */
const COOKIES =
  /(?:[^ \t\r\n;="'\\]+(?:=(?:(?:(?!", ?\\*"|\\[nr])[^;\r\n]){1,200}(?=; ?[\w.$-]+=)|\w{3}, [\w :-]{17,20} GMT|\{[^ \t\r\n;]{0,999}\}(?=;)|\\*"[^ \t\r\n;",\\]+\\*"|[^ \t\r\n;"'\\]*))?(?:; ?(?=[\w.$-]))?){1,200}/y;

/** Each layer of escaping doubles the backslashes before a quote and adds one. */
function closingQuote(text: string, start: number, quote: string, depth: number): number {
  let slashes = 0;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    // SQL doubles a quote within a string.
    if (char === "'" && quote === "'" && text[at + 1] === "'" && at > start) at++;
    else if (char === quote && slashes % (2 * depth + 2) === depth) return at - depth;
    const outer = char === '"' && slashes % 2 === 0 && (quote === '"' || matchAt(ENDS_JSON_STRING, text, at + 1));
    if (char === '\n' || (outer && (quote === '"' || text[at + 1] !== quote))) return at - slashes;
    slashes = char === '\\' ? slashes + 1 : 0;
  }
  return text.length;
}

/** After the bracket that closes the one at `start`, or else at the end. */
function closingBracket(text: string, start: number, acrossLines: boolean): number {
  let open = 0;
  for (let at = start; at < text.length; at++) {
    const char = text.charAt(at);
    const quote = char === '"' || char === '\\' ? matchAt(OPENING_QUOTE, text, at) : null;
    if (quote?.[2] === '"') {
      const depth = quote[0].length - 1;
      at = closingQuote(text, at + depth + 1, '"', depth) + depth;
    } else if (char === '\n' && !acrossLines) return at;
    else if ('{[('.includes(char)) open++;
    else if ('}])'.includes(char) && --open === 0) return at + 1;
  }
  return text.length;
}

function endOfBare(text: string, start: number): number {
  return matchAt(END_OF_BARE, text, text.startsWith(MASK, start) ? start + MASK.length : start)?.index ?? text.length;
}

function bareValue(text: string, at: number, header: string | undefined): Secret {
  if (header === 'cookie') return { start: at, end: at + (matchAt(COOKIES, text, at)?.[0].length ?? 0) };
  const scheme = matchAt(SCHEME, text, at);
  if (header && scheme?.[1]) return { start: at, end: matchAt(END_OF_HEADER, text, at)?.index ?? text.length };
  if (scheme && KNOWN_SCHEME.test(scheme[0]) && (header || /^bearer/i.test(scheme[0]))) {
    return { start: at + scheme[0].length, end: endOfBare(text, at + scheme[0].length) };
  }
  // A scheme that is not known may itself be the credential.
  return {
    start: at,
    end: endOfBare(text, at + (header && /^[A-Z]/.test(scheme?.[0] ?? '') ? (scheme?.[0].length ?? 0) : 0)),
  };
}

/** For a quote such as `\x22`, `%22` or CSV's doubled one, which the key had too. */
function withinEscapedQuotes(text: string, start: number, quote: string): Secret {
  let end = text.indexOf(quote, start);
  while (end > start && /(?:\\|%5C|\\x5C)$/.test(text.slice(end - 4, end)))
    end = text.indexOf(quote, end + quote.length);
  return { start, end: end < 0 ? endOfBare(text, start) : end };
}

function extent(
  text: string,
  at: number,
  keyQuote: string | undefined,
  header: string | undefined,
): Secret | undefined {
  if (keyQuote && !/^\\*["']$/.test(keyQuote) && text.startsWith(keyQuote, at))
    return withinEscapedQuotes(text, at + keyQuote.length, keyQuote);
  const [opening, slashes = '', quote] = matchAt(OPENING_QUOTE, text, at) ?? [];
  if (opening && quote) {
    const start = at + opening.length;
    // In `"url":"/reset?token="` the quote closes a string; it opens none.
    if (!keyQuote && matchAt(ENDS_JSON_STRING, text, start)) return undefined;
    return { start, end: closingQuote(text, start, quote, slashes.length) };
  }
  const jsonQuote = keyQuote?.endsWith('"') ? keyQuote : undefined;
  if (matchAt(OPENING_BRACKET, text, at) && !text.startsWith(MASK, at)) {
    const end = closingBracket(text, at, keyQuote !== undefined);
    if (end - at === 2) return undefined;
    // A password may just begin with brackets, as in `{noop}secret`.
    return { start: at, end: keyQuote ? end : endOfBare(text, end), quote: jsonQuote };
  }
  const literal = keyQuote
    ? matchAt(/(?:-?[\d.]+(?:e[+-]?\d+)?|null|true|false)(?=[ \t\r\n,}\]]|\\+n|$)/iy, text, at)
    : null;
  if (literal) return { start: at, end: at + literal[0].length, quote: jsonQuote };
  return bareValue(text, at + (matchAt(/%22|&quot;/y, text, at)?.[0].length ?? 0), header);
}

/** `keyQuote` is the quote that closed the key, with its backslashes. `header` is `authorization` or `cookie`. */
export function valueAt(text: string, at: number, keyQuote?: string, header?: string): Secret | undefined {
  const value = extent(text, at, keyQuote, header);
  return value && value.end > value.start ? value : undefined;
}
