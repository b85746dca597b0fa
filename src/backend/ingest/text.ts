import { createMasker } from '../../log-text/masking/masker.js';
import { readableText } from '../store/events/readable-text.js';

const masker = createMasker();

/** PostgreSQL refuses NUL and lone surrogates, so neither store is given them. */
export function storable(text: string): string {
  return (text.includes('\0') ? text.replaceAll('\0', '\ufffd') : text).toWellFormed();
}

/** Masks before it cuts, since half a secret is no longer recognised. The end stays too: a root cause comes last. */
export function cleanText(text: string, maxLength: number): string {
  const masked = masker.mask(readableText(text));
  if (masked.length <= maxLength) return storable(masked);
  const gap = ' [cut] ';
  const half = Math.floor((maxLength - gap.length) / 2);
  return storable(masked.slice(0, half) + gap + masked.slice(-half));
}
