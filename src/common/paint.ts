import { styleText } from 'node:util';

export type Style = Parameters<typeof styleText>[0];

/** Plain when the output is no terminal, or NO_COLOR is set. */
export function paint(style: Style, text: string): string {
  return process.stdout.isTTY && process.stdout.hasColors() ? styleText(style, text) : text;
}
