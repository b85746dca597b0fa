import { clip } from '../../../common/format.js';
import type { RunbookPassage } from '../../knowledge/passages.js';
import { oneLine, untrusted } from './fence.js';

export function renderPassage({ file, heading, text }: RunbookPassage, length: number): string {
  return untrusted(`[${oneLine(heading ? `${file}: ${heading}` : file, 200)}]\n${clip(text, length)}`);
}
