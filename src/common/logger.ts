import { printable } from './format.js';

/** A daemon's own log. Callers never pass it a secret or the text of a user's log. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}

const dropLine = (): void => {};

export function createLogger(output: NodeJS.WritableStream = process.stderr): Logger {
  // Without an error listener, a full disk or a closed pipe would end the process. Later lines are still tried.
  output.off('error', dropLine).on('error', dropLine);
  const at =
    (level: string) =>
    (message: string): void => {
      output.write(`${new Date().toISOString()} ${level} ${printable(message).replaceAll('\n', '\n  ')}\n`);
    };
  return { info: at('INFO '), warn: at('WARN '), error: at('ERROR') };
}
