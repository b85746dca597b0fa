import { Counter, Gauge, Histogram } from 'prom-client';
import type { PostResult } from '../channels/post.js';
import type { BackendContext } from '../context.js';
import { countWaiting } from '../store/channels/outbox.js';
import type { Notice, QueuedNotice } from './notice.js';

export interface AlertTelemetry {
  raised(notices: Notice[]): void;
  posted(result: PostResult): void;
  sent(notices: QueuedNotice[], at: number): void;
  /** Returns the function that ends the timing. */
  timeEvaluation(): () => void;
}

export function createAlertTelemetry({ telemetry, store }: BackendContext): AlertTelemetry {
  const registers = [telemetry];
  const raised = new Counter({
    name: 'server_doctor_alerts_total',
    help: 'Alerts raised',
    labelNames: ['kind', 'phase'],
    registers,
  });
  const posts = new Counter({
    name: 'server_doctor_alert_posts_total',
    help: 'Requests to channels',
    labelNames: ['outcome'],
    registers,
  });
  const latency = new Histogram({
    name: 'server_doctor_alert_delivery_seconds',
    help: 'From raising an alert until a channel took it',
    buckets: [1, 2, 3, 5, 10, 30, 60, 300, 3600],
    registers,
  });
  const evaluation = new Histogram({
    name: 'server_doctor_alert_evaluation_seconds',
    help: 'One round over all servers',
    registers,
  });
  new Gauge({
    name: 'server_doctor_alerts_waiting',
    help: 'Alerts that are waiting, once for each channel that has not taken them',
    registers,
    // The other metrics matter most while the database is away.
    async collect(): Promise<void> {
      this.set(await countWaiting(store.db).catch(() => Number.NaN));
    },
  });
  return {
    raised(notices: Notice[]): void {
      for (const { kind, phase } of notices) raised.inc({ kind, phase });
    },
    posted: ({ outcome }) => posts.inc({ outcome }),
    sent(notices: QueuedNotice[], at: number): void {
      for (const { createdAt } of notices) latency.observe((at - createdAt) / 1000);
    },
    timeEvaluation: () => evaluation.startTimer(),
  };
}
