import { Counter, Histogram, type Registry } from 'prom-client';

export function createChatTelemetry(registry: Registry): { runs: Counter; failures: Counter; duration: Histogram } {
  const registers = [registry];
  return {
    runs: new Counter({ name: 'server_doctor_chat_runs_total', help: 'Chat runs started', registers }),
    failures: new Counter({
      name: 'server_doctor_chat_failures_total',
      help: 'Chat runs that ended in an error',
      labelNames: ['reason'],
      registers,
    }),
    duration: new Histogram({
      name: 'server_doctor_chat_duration_seconds',
      help: 'Time that a chat run took',
      buckets: [1, 2, 5, 10, 20, 40, 80, 120],
      registers,
    }),
  };
}
