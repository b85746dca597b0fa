import { errorMessage } from '../common/errors.js';
import { createLogger, type Logger } from '../common/logger.js';
import { VERSION } from '../common/package-info.js';
import { stopSignal } from '../common/stop-signal.js';
import type { ForwarderConfig } from '../forwarder/config/config.js';
import { loadConfig } from '../forwarder/config/load.js';
import { startForwarder } from '../forwarder/forwarder.js';
import { watchHeap } from '../forwarder/tune-v8.js';
import { DISCORD_WEBHOOK_FORM, parseDiscordWebhook } from '../protocol/discord-webhook.js';

/** The forwarder must exit within 5 s of a signal. Whatever is unfinished by then is read again at the next start. */
const STOP_DEADLINE_MS = 4500;

interface Running {
  config: ForwarderConfig;
  stop(): Promise<void>;
}

export async function runCommand({ config: file }: { config?: string }): Promise<void> {
  // A closed terminal or a full disk under our own log must not end delivery.
  process.stderr.on('error', () => {});
  const log = createLogger();
  const stopped = stopSignal();
  const { config, origin } = loadConfig(file);
  log.info(`server-doctor-forwarder ${VERSION}, configured by ${origin}`);

  // Start, reloads and stop are chained on one promise, so a signal can arrive at any moment.
  let running = start(config, log);
  process.on('SIGHUP', () => {
    running = running.then((current) => reload(current, file, log));
  });
  await running;
  watchHeap();

  const signal = await stopped;
  log.info(`stopping on ${signal}`);
  process.removeAllListeners('SIGHUP').on('SIGHUP', () => {});
  setTimeout(() => exitNow(signal), STOP_DEADLINE_MS).unref();
  await (await running).stop();
}

/**
 * A name lookup cannot be cancelled, and `exit` waits for its thread: 10 s or more when no DNS server answers. Dying
 * of the signal waits for nothing. The kernel ignores that for process 1, so a container needs an init.
 */
function exitNow(signal: NodeJS.Signals): void {
  if (process.getActiveResourcesInfo().includes('GetAddrInfoReqWrap')) {
    process.removeAllListeners(signal).kill(process.pid, signal);
  }
  process.exit();
}

async function start(config: ForwarderConfig, log: Logger): Promise<Running> {
  if (config.discordWebhookUrl && !parseDiscordWebhook(config.discordWebhookUrl)) {
    log.warn(`discordWebhookUrl is not of the form ${DISCORD_WEBHOOK_FORM}, so the backend will send it no alerts`);
  }
  const forwarder = await startForwarder(config, log);
  return { config, stop: () => forwarder.stop() };
}

async function reload(current: Running, file: string | undefined, log: Logger): Promise<Running> {
  const keepOld = (error: unknown): void => log.error(`not reloaded, so the old config stays: ${errorMessage(error)}`);
  let config: ForwarderConfig;
  try {
    config = loadConfig(file).config;
  } catch (error) {
    keepOld(error);
    return current;
  }
  await current.stop();
  try {
    const next = await start(config, log);
    log.info('reloaded the config');
    return next;
  } catch (error) {
    keepOld(error);
    return start(current.config, log);
  }
}
