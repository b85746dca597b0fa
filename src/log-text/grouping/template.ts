const QUOTED = /(?<!\w)(?:"[^"]*"|'[^']*'(?!\w))/g;
const TOKEN = /[\w$@%+~/\\][\w$@%+~/\\.:-]*/g;

/** What all the messages of one logging statement have in common: the text with its variable parts blanked. */
export function toTemplate(text: string): string {
  return text
    .replace(QUOTED, '*')
    .replace(TOKEN, (token) => (/[\d/\\@]/.test(token) ? '*' : token))
    .replace(/\*[\s,*-]*\*/g, '*')
    .trim();
}
