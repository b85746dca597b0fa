import { setTimeout } from 'node:timers/promises';
import { Counter, Histogram } from 'prom-client';
import { errorMessage } from '../../common/errors.js';
import { MINUTE_MS } from '../../common/time.js';
import { OutboxSender } from '../channels/sender.js';
import type { BackendContext } from '../context.js';
import { judgeDueServers } from '../incidents/judge.js';
import { pruneOutbox } from '../store/channels/outbox.js';
import { createThrottle } from '../throttle.js';
import { raiseAlerts } from './policy.js';

const ROUND_MS = 1000;

/** A longer gap between rounds means that this process was paused, its machine asleep, or its clock moved. */
const PAUSE_MS = 15_000;

export interface Alerts {
  /** Runs a round now and waits for its posts, for a caller that moves the clock itself. */
  settle(): Promise<void>;
  stop(): Promise<void>;
}

/**
 * Runs a round each second, apart from ingest so as not to slow it. `judgeDueServers` turns new data into incidents,
 * `raiseAlerts` turns incidents into notices in the outbox, and the sender posts those.
 */
export function startAlerts(context: BackendContext): Alerts {
  const { store, log, now } = context;
  const registers = [context.telemetry];
  const labelNames = ['kind', 'phase'];
  const raised = new Counter({ name: 'server_doctor_alerts_total', help: 'Alerts raised', labelNames, registers });
  const timer = new Histogram({ name: 'server_doctor_alert_evaluation_seconds', help: 'One round', registers });
  const sender = new OutboxSender(context);
  const isDue = createThrottle(now);
  let listeningSince = now();
  let lastRoundAt = Date.now();
  let isFailing = false;
  let failure: unknown;

  async function round(): Promise<void> {
    if (Math.abs(Date.now() - lastRoundAt) > PAUSE_MS || listeningSince > now()) listeningSince = now();
    failure = undefined;
    const endTiming = timer.startTimer();
    // Go on after a failure, so that one server's damaged rows do not hold up the other servers' alerts.
    await judgeDueServers(context).catch((error: unknown) => (failure = error));
    try {
      for (const { kind, phase } of await raiseAlerts(context, listeningSince)) raised.inc({ kind, phase });
      endTiming();
      await sender.run();
      if (isDue('prune', MINUTE_MS)) await pruneOutbox(store.db);
    } catch (error) {
      failure = error;
      listeningSince = now();
    }
    if (failure && !isFailing) log.warn(`Alerts are paused, and will catch up: ${errorMessage(failure)}`);
    if (!failure && isFailing) log.info('Alerts are working again.');
    isFailing = failure !== undefined;
    lastRoundAt = Date.now();
  }

  let rounds = Promise.resolve();
  const nextRound = (): Promise<void> => (rounds = rounds.then(round));
  const stopping = new AbortController();
  const loop = (async (): Promise<void> => {
    while (await setTimeout(ROUND_MS, true, { signal: stopping.signal }).catch(() => false)) await nextRound();
  })();

  return {
    async settle(): Promise<void> {
      await sender.idle();
      await nextRound();
      await sender.idle();
    },
    async stop(): Promise<void> {
      stopping.abort();
      await loop;
      // A post that was cut short would be repeated after the restart.
      await sender.idle();
    },
  };
}
