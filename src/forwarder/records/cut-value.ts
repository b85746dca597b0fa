import { placed } from '../../log-text/byte-text.js';
import type { Masker } from '../../log-text/masking/masker.js';

// A writer with a block buffer stops in mid-line, for as long as the app is quiet. When a timer sends the first part of
// the line, the rest has lost the key that marks a secret. A stand-in for that key takes its place, so no text is kept.

/** The line that goes on at offset `at` begins within a secret value. */
export interface CutValue {
  at: number;
  quoted: boolean;
}

const PROBE = 'x9'.repeat(10);
const SEEN_BYTES = 4096;

function standIn({ quoted }: CutValue): string {
  return quoted ? 'password="' : 'password=';
}

/** Whether what follows `text`, at offset `at`, would be secret. `before` is set if `text` is itself such a rest. */
export function findCutValue(
  text: string,
  at: number,
  before: CutValue | undefined,
  masker: Masker,
): CutValue | undefined {
  const masked = masker.maskBytes(placed(`${before ? standIn(before) : ''}${text.slice(-SEEN_BYTES)}${PROBE} .`));
  return masked === undefined || masked.endsWith(`${PROBE} .`) ? undefined : { at, quoted: !masked.endsWith(' .') };
}

export function maskRestOfValue(text: string, cut: CutValue, masker: Masker): string {
  return masker.maskBytes(placed(standIn(cut) + text))?.replace(standIn(cut), '') ?? text;
}
