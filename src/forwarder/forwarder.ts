import { formatDuration } from '../common/format.js';
import type { Logger } from '../common/logger.js';
import type { ForwarderConfig } from './config/config.js';
import { openContext } from './context.js';
import { BackendClient } from './delivery/backend-client.js';
import { Delivery } from './delivery/delivery.js';
import { startProbes } from './health/probes.js';
import { HeartbeatSender } from './heartbeat.js';
import { startInputs } from './inputs/inputs.js';
import { describeMetrics } from './metrics/gauges.js';
import { startMetrics } from './metrics/metrics.js';
import { describeHeartbeat, type Parts, reportStatus } from './reports.js';
import { lockStateFolder } from './state/lock.js';

/** On top of the 3 s that the inputs may take to stop, which keeps SIGTERM well within 5 s. */
const LAST_REQUESTS_MS = 700;

export interface Forwarder {
  /** Delivers or spools what was read, and releases every timer, file and socket. */
  stop(): Promise<void>;
}

export async function startForwarder(config: ForwarderConfig, log: Logger): Promise<Forwarder> {
  let parts: Parts | undefined;
  const lock = await lockStateFolder(config.stateDir, () => JSON.stringify(parts ? reportStatus(parts) : null));
  try {
    const startedAt = Date.now();
    announce(config, log);
    const heartbeat = new HeartbeatSender();
    // Only changes of state are logged, and the backend should hear of those soon.
    const context = openContext(
      config,
      limitLog(log, () => heartbeat.hurry()),
    );
    const client = new BackendClient(config);
    const delivery = new Delivery(context, client);
    const inputs = await startInputs(context, delivery);
    const running: Parts = { context, delivery, inputs, startedAt };
    parts = running;
    delivery.start();
    const timers = [
      startMetrics(config, context.problems, (sample) => delivery.sendSample('metrics', sample), inputs.docker),
      startProbes(config, context.log, (check) => delivery.sendSample('health', check)),
      heartbeat,
    ];
    if (config.allowActions.length > 0)
      timers.push(new (await import('./containers/actions.js')).ActionRunner(config, client, context.log));
    void inputs.ready.then(() => heartbeat.run(client, () => describeHeartbeat(running)));
    return {
      async stop(): Promise<void> {
        for (const timer of timers) timer.stop();
        await inputs.stop();
        await delivery.stop(LAST_REQUESTS_MS);
        await client.close();
        context.ledger.close();
        lock.release();
      },
    };
  } catch (error) {
    lock.release();
    throw error;
  }
}

function announce(config: ForwarderConfig, log: Logger): void {
  const { server, backend, logs, containers, journals, metrics, health, stateDir } = config;
  log.info(`Sending to ${backend.url} as ${server}, with state in ${stateDir}`);
  for (const { path } of logs) log.info(`Watching ${path}`);
  for (const { container } of containers) log.info(`Watching the containers ${container}`);
  for (const { journal } of journals) log.info(`Watching ${journal} in the journal`);
  if (metrics) log.info(`Sampling ${describeMetrics(metrics)} every ${formatDuration(metrics.intervalMs)}`);
  for (const { name, intervalMs } of health) log.info(`Probing ${name} every ${formatDuration(intervalMs)}`);
}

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
