// What a value looks like, for the places where its name or position leaves doubt.

const WORD = '(?:[A-Z]{0,5}[a-z]{1,15}(?:[A-Z][a-z]{1,15}){0,6}|[A-Z]{1,16})';
const WORDS = new RegExp(`^${WORD}(?:[ _./:'-]{1,2}${WORD}){0,20}[.:!]?$`);
const UNPRONOUNCEABLE = /[b-df-hj-np-tv-xz]{6}/;
export const UUID: RegExp = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
/** An address, a URL, a path, a time or structured text. */
const EVERYDAY_VALUE =
  /[ \t\n]|^[\w.+-]+@[\w-]+\.[\w.-]+$|:\/\/|^[/{[<]|^\d{4}-\d\d-\d\d|^[a-z]+:[a-z]+[:=]|^[\w-]+\.[a-z][a-z\d]{1,3}$/;

/** Stands in for a value: a program's own mask, a template's variable or a statement's parameter. */
export const PLACEHOLDER: RegExp =
  /^(?:[*x•]{3,}|\.{3}|[[<(*\\"]{0,6}(?:filtered|redacted|protected|hidden|masked|scrubbed|removed|omitted|sensitive|empty|unset|none|nil)[\]>)*\\"]{0,6}|\?|\$\d\d?|%s|%\(\w+\)s?|(?:(?:bearer|basic|token) )?(?:[$#]\{[a-z_.]+\}?|\{\{? ?[a-z_.]+ ?\}\}?)|[:@]p\d{1,3})$/i;

/** `invalid_grant`, `Content-Type`, `accessDenied`. */
export function isWords(value: string): boolean {
  return value.length <= 100 && WORDS.test(value) && !UNPRONOUNCEABLE.test(value);
}

/** Made by a machine: letters and digits, or the two cases, change places more often than in any name. */
export function isRandom(value: string): boolean {
  const sample = value.slice(0, 100);
  if (sample.length < 12 || !/^[\w%+/=.~:|*!-]+$/.test(sample) || isWords(sample)) return false;
  const longestRun = Math.max(...sample.split(/[^A-Za-z\d]+/).map(({ length }) => length));
  const changes = sample.match(/[A-Za-z](?=\d)|\d(?=[A-Za-z])|[a-z](?=[A-Z])/g)?.length ?? 0;
  return (changes >= 3 && longestRun >= 11) || changes >= 7 || (changes >= 1 && longestRun >= 20);
}

/** A token, or a password of the kind that a sign-up form demands. */
export function looksSecret(value: string): boolean {
  if (value.length < 6 || EVERYDAY_VALUE.test(value.slice(0, 200)) || UUID.test(value) || PLACEHOLDER.test(value))
    return false;
  const kinds = [/[a-z]/, /[A-Z]/, /\d/, /[!@#$%^&*?~+]/].filter((kind) => kind.test(value));
  return kinds.length >= 3 || isRandom(value);
}
