import { printable } from './format.js';

/** A daemon's own log. Callers never pass it a secret or the text of a user's log. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

export function createLogger(output: NodeJS.WritableStream = process.stderr): Logger {
  const at =
    (level: string) =>
    (message: string): void => {
      output.write(`${new Date().toISOString()} ${level} ${printable(message).replaceAll('\n', '\n  ')}\n`);
    };
  return { info: at('INFO '), warn: at('WARN '), error: at('ERROR') };
}
