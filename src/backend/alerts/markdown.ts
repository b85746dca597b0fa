import { clip, printable } from '../../common/format.js';
import { HOUR_MS } from '../../common/time.js';

/** Discord formats nothing inside code, so all that is left is to keep the text from ending it. */
function inert(text: string, maxLength: number): string {
  const safe = printable(text)
    .replace(/\s+/g, ' ')
    .replaceAll('`', 'ˋ')
    // `allowed_mentions` stops the ping; this stops a phone's preview from looking like one.
    .replace(/@(?=everyone|here|[!&]?\d{15})/g, '@\u200b')
    .trim();
  return clip(safe || '…', maxLength).toWellFormed();
}

export function code(text: string, maxLength: number = 60): string {
  return `\`${inert(text, maxLength)}\``;
}

export function codeBlock(lines: string[], maxLineLength: number): string {
  return ['```', ...lines.map((line) => inert(line, maxLineLength)), '```'].join('\n');
}

/** For a server's name, in which only the underscore means something to Markdown. */
export function bold(serverName: string): string {
  return `**${serverName.replaceAll('_', '\\_')}**`;
}

/** Discord shows it in each reader's own zone, with the date unless it is recent. */
export function time(epochMs: number, now: number): string {
  return `<t:${Math.floor(epochMs / 1000)}:${now - epochMs < 12 * HOUR_MS ? 'T' : 'f'}>`;
}
