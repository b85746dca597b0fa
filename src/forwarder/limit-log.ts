import type { Logger } from '../common/logger.js';

const WINDOW_MS = 60_000;
const LINES_PER_WINDOW = 60;

/** Our own log may be one of the files that we forward, so nothing that flaps may fill it. */
export function limitLog(log: Logger, onMessage: () => void): Logger {
  let windowEndsAt = 0;
  let lines = 0;
  const limited =
    (level: keyof Logger) =>
    (message: string): void => {
      if (performance.now() >= windowEndsAt) {
        windowEndsAt = performance.now() + WINDOW_MS;
        lines = 0;
      }
      onMessage();
      lines++;
      if (lines <= LINES_PER_WINDOW) log[level](message);
      else if (lines === LINES_PER_WINDOW + 1) log.warn('Too many messages: quiet for up to a minute. Run `status`');
    };
  return { info: limited('info'), warn: limited('warn'), error: limited('error') };
}
