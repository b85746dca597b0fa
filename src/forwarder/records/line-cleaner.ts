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

/** A few plain searches are several times as fast as one pattern. */
export function hasCodes(text: string): boolean {
  return text.includes('\0') || text.includes('\x1b') || text.includes('\\u001') || text.includes(BYTE_ORDER_MARK);
}

/** Valid UTF-8 with no NUL and no colour code. It is `damaged` if the encoding cannot explain some bytes. */
export function cleanLine(raw: string, encoding: string): { text: string; damaged: boolean } {
  const text = hasCodes(raw) ? raw.replace(TERMINAL_CODES, '') : raw;
  if (!/[\x80-\xff]/.test(text)) return { text, damaged: false };
  const bytes = Buffer.from(text, 'latin1');
  if (encoding === 'utf-8' && isUtf8(bytes)) return { text, damaged: false };
  const decoder = decoders.get(encoding) ?? new TextDecoder(encoding);
  decoders.set(encoding, decoder);
  const decoded = decoder.decode(bytes);
  return { text: toByteText(decoded), damaged: decoded.includes('\ufffd') };
}
