import { printable } from '../../common/format.js';

/** Discord formats nothing inside code, so all that is left is to keep the text from ending it. */
function inert(text: string, maxLength: number): string {
  const safe = printable(text)
    .replace(/\s+/g, ' ')
    .replaceAll('`', 'ˋ')
    // `allowed_mentions` stops the ping; this stops a phone's preview from looking like one.
    .replace(/@(?=everyone|here|[!&]?\d{15})/g, '@\u200b')
    .trim();
  return (safe.length > maxLength ? `${safe.slice(0, maxLength - 1)}…` : safe || '…').toWellFormed();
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
  return `<t:${Math.floor(epochMs / 1000)}:${now - epochMs < 12 * 3_600_000 ? 'T' : 'f'}>`;
}
