import { isUtf8 } from 'node:buffer';
import { toByteText } from '../../log-text/byte-text.js';

/** Terminal control sequences, and colour codes as JSON escapes them. */
const TERMINAL_CODES =
  /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|\([A-Z])|(?<!\\)\\+u001[bB]\[[\d;]*[mK]|\0+/g;
const BYTE_ORDER_MARK = '\xef\xbb\xbf';
const UTF_16 = /^(?:\xff\xfe|\xfe\xff|\0?(?:[^\0]\0){4})/;

const decoders = new Map<string, InstanceType<typeof TextDecoder>>();

export function isUtf16(firstLine: string): boolean {
  return UTF_16.test(firstLine);
}

/** Without a byte order mark or a carriage return. */
export function trimLine(text: string): string {
  let end = text.length;
  while (end > 0 && text.charCodeAt(end - 1) === 13) end--;
  const start = end > 2 && text.charCodeAt(0) === 0xef && text.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK.length : 0;
  return end - start < text.length ? text.slice(start, end) : text;
}

/** Valid UTF-8 with no NUL and no colour code. `onDamage` hears of bytes that the encoding cannot explain. */
export function cleanLine(raw: string, encoding: string, onDamage: () => void): string {
  if (!/[\0\x1b\x80-\xff]|\\u001/.test(raw)) return raw;
  const text = raw.replace(TERMINAL_CODES, '');
  const bytes = Buffer.from(text, 'latin1');
  if (encoding === 'utf-8' && isUtf8(bytes)) return text;
  const decoder = decoders.get(encoding) ?? new TextDecoder(encoding);
  decoders.set(encoding, decoder);
  const decoded = decoder.decode(bytes);
  if (decoded.includes('\ufffd')) onDamage();
  return toByteText(decoded);
}
