import { setTimeout } from 'node:timers/promises';
import { errorMessage } from '../../common/errors.js';
import { MINUTE_MS } from '../../common/time.js';
import type { BackendContext } from '../context.js';
import { pruneOutbox } from '../store/alerts/outbox.js';
import { createTimetable } from '../timetable.js';
import { Evaluator } from './evaluator.js';
import { Sender } from './sender.js';
import { createAlertTelemetry } from './telemetry.js';

const ROUND_MS = 1000;

/** A longer gap between rounds means that this process was paused, or its machine asleep. */
const PAUSE_MS = 15_000;

export interface Alerts {
  /** Runs a round now and waits for its posts, for a caller that moves the clock itself. */
  settle(): Promise<void>;
  stop(): Promise<void>;
}

/** Ingest knows nothing of alerts, so they cannot slow it: they follow the store, once a second. */
export function startAlerts(context: BackendContext): Alerts {
  const { store, log, now } = context;
  const telemetry = createAlertTelemetry(context);
  const evaluator = new Evaluator(context, telemetry.raised);
  const sender = new Sender(context, telemetry);
  let lastGoodRoundAt = Date.now();
  const isDue = createTimetable(now);
  let isFailing = false;

  async function round(): Promise<void> {
    try {
      if (isFailing || Date.now() - lastGoodRoundAt > PAUSE_MS) evaluator.noteDeafness();
      lastGoodRoundAt = Date.now();
      const endTiming = telemetry.timeEvaluation();
      await evaluator.run();
      endTiming();
      await sender.run();
      if (isDue('prune', MINUTE_MS)) await pruneOutbox(store.db, now());
      if (isFailing) log.info('Alerts are working again.');
      isFailing = false;
    } catch (error) {
      if (!isFailing) log.warn(`Alerts are paused, and will catch up: ${errorMessage(error)}`);
      isFailing = true;
    }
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
