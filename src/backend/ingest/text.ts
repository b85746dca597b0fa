import { placed } from '../../log-text/byte-text.js';
import { createMasker } from '../../log-text/masking/masker.js';
import { Prefilter } from '../../log-text/masking/prefilter.js';
import { readableText } from '../store/events/readable-text.js';

const masker = createMasker();

/** PostgreSQL refuses NUL and lone surrogates, so neither store is given them. */
export function storable(text: string): string {
  return (text.includes('\0') ? text.replaceAll('\0', '\ufffd') : text).toWellFormed();
}

/** Masks before it cuts, since half a secret is no longer recognised. */
export function cleanText(text: string, maxLength: number): string {
  return fit(masker.mask(readableText(text)), maxLength);
}

/** `cleanText` of each, in a fifth less time. With no patterns of a user's, `maskBytes` takes any text. */
export function cleanTexts(texts: string[], maxLength: number): string[] {
  const readable = texts.map(readableText);
  const stretch = placed(readable.join('\n'));
  const prefilter = new Prefilter(stretch);
  let at = 0;
  return readable.map((text) => {
    const masked = masker.maskBytes({ text, view: stretch.view, at }, prefilter) ?? text;
    at += text.length + 1;
    return fit(masked, maxLength);
  });
}

/** The end stays too: a root cause comes last. */
function fit(masked: string, maxLength: number): string {
  if (masked.length <= maxLength) return storable(masked);
  const gap = ' [cut] ';
  const half = Math.floor((maxLength - gap.length) / 2);
  return storable(masked.slice(0, half) + gap + masked.slice(-half));
}
