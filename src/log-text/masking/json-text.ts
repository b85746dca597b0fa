import { parseJson } from '../../common/parse-json.js';
import { MASK, matchAt, type ReportSecret, type Secret, type SecretScanner } from './secret.js';

// A record may be JSON or hold some: secrets are found through its escapes, and hidden without breaking it.

const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[\w.+-]+/g;
const JSON_CHARACTER = /\\u.{4}|\\.|[^\\]+/gs;
const ESCAPE = /\\(?:u([\da-fA-F]{4})|(.))/g;
const ESCAPED: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
const MAX_ESCAPE_DEPTH = 3;

/** Scans the text, and then each JSON string in it that has escapes, decoded. */
export function scanThroughEscapes(text: string, scanners: SecretScanner[], report: ReportSecret, depth = 0): void {
  for (const scanner of scanners) scanner(text, report);
  if (depth === MAX_ESCAPE_DEPTH || !text.includes('\\')) return;
  for (let open = text.indexOf('"'), close = open; open >= 0; open = text.indexOf('"', close + 1)) {
    for (close = open + 1; close < text.length && text[close] !== '"'; close++) if (text[close] === '\\') close++;
    const start = open + 1;
    const raw = text.slice(start, close);
    if (!raw.includes('\\')) continue;
    const decoded = raw.replace(ESCAPE, (_, code: string | undefined, char: string) =>
      code ? String.fromCharCode(Number.parseInt(code, 16)) : (ESCAPED[char] ?? char),
    );
    let offsets: Int32Array | undefined;
    const reportDecoded = (secret: Secret): void => {
      offsets ??= offsetsOfDecoded(raw);
      report({ start: start + (offsets[secret.start] as number), end: start + (offsets[secret.end] as number) });
    };
    scanThroughEscapes(decoded, scanners, reportDecoded, depth + 1);
  }
}

/** For each character of the decoded string, and for its end, the index in `raw`. */
function offsetsOfDecoded(raw: string): Int32Array {
  const offsets = new Int32Array(raw.length + 1);
  const escapeHere = new RegExp(ESCAPE, 'y');
  for (let at = 0, index = 0; at <= raw.length; index++) {
    offsets[index] = at;
    at += (raw[at] === '\\' && matchAt(escapeHere, raw, at)?.[0].length) || 1;
  }
  return offsets;
}

function isJson(text: string): boolean {
  return /^[ \t]*(?:\{|\[[{["])/.test(text) && parseJson(text) !== undefined;
}

function merged(secrets: Secret[]): Secret[] {
  const result: Secret[] = [];
  for (const secret of secrets.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const previous = result.at(-1);
    if (previous && secret.start <= previous.end) previous.end = Math.max(previous.end, secret.end);
    else result.push({ ...secret });
  }
  return result;
}

function replaced(text: string, secrets: Secret[]): string {
  let result = '';
  let at = 0;
  for (const { start, end, quote = '' } of secrets) {
    result += text.slice(at, start) + quote + MASK + quote;
    at = end;
  }
  return result + text.slice(at);
}

/** The parts of `secrets` that lie within strings and numbers, widened to whole escapes and whole numbers. */
function withinJsonValues(json: string, secrets: Secret[]): Secret[] {
  const parts: Secret[] = [];
  let next = 0;
  const add = (start: number, end: number, whole: boolean, quote?: string): void => {
    while ((secrets[next]?.end ?? Infinity) <= start) next++;
    for (let index = next, secret = secrets[index]; secret && secret.start < end; secret = secrets[++index]) {
      parts.push(
        whole ? { start, end, quote } : { start: Math.max(start, secret.start), end: Math.min(end, secret.end) },
      );
    }
  };
  for (const { 0: token, index } of json.matchAll(JSON_TOKEN)) {
    if (!token.startsWith('"')) add(index, index + token.length, true, '"');
    else {
      for (const { 0: part, index: at } of token.slice(1, -1).matchAll(JSON_CHARACTER)) {
        add(index + 1 + at, index + 1 + at + part.length, part.startsWith('\\'));
      }
    }
  }
  return merged(parts);
}

/** No quote and no escape, and some character that JSON has only within a string. */
const INSIDE_STRING = /^(?=.*[^\s\d{}[\],:.+Eaeflnrstu-])[^"\\]*$/;

/** If so, masking it cannot break JSON, and the text need not be parsed. An escape has up to six characters. */
function isInsideString(text: string, { start, end, quote }: Secret): boolean {
  return (
    !quote && INSIDE_STRING.test(text.slice(start, end)) && !text.slice(Math.max(start - 5, 0), start).includes('\\')
  );
}

/** Puts the mask in place of each secret. Valid JSON stays valid, whatever a pattern has matched. */
export function hideSecrets(text: string, secrets: Secret[]): string {
  if (secrets.length === 0) return text;
  const ordered = merged(secrets);
  const hidden = replaced(text, ordered);
  if (ordered.every((secret) => isInsideString(text, secret))) return hidden;
  return isJson(hidden) || !isJson(text) ? hidden : replaced(text, withinJsonValues(text, ordered));
}
