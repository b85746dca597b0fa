import type { ContainerInfo } from '../../protocol/wire.js';

/** Noted on arrival, so that finding a restart never needs a scan of the logs. */
export interface LifecycleMark {
  kind: 'start' | 'stop' | 'oom-kill';
  /** A container's name; empty for a log line. */
  subject: string;
  detail: string;
}

const STARTS = [
  /Started [A-Z]\w* in [\d.]+ s/, // Spring Boot
  /Starting gunicorn \d/,
  /Application startup complete/, // uvicorn
  /Application started\. Press/, // .NET
  /Nest application successfully started/,
  /Puma starting in/,
  /[Rr]eady to (?:accept|handle) connections/, // PostgreSQL, Redis, PHP-FPM
  /ready for connections/, // MySQL
  /[Ll]istening (?:on|at):? (?:port |https?:|tcp:|[\d.]*:?\d)/,
  /[Ss]erver (?:is )?(?:started|running|listening)(?: (?:on|at)\b|"|$)/,
];
const STOPS = [/Commencing graceful shutdown/, /Application is shutting down/, /Handling signal: term/];
const OOM_KILLS = [/ut of memory: Kill(?:ed)? process/, /killed by the OOM killer/, /SIGKILL! Perhaps out of memory/];

const anyOf = (patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));
const START = anyOf(STARTS);
const STOP = anyOf(STOPS);
const ANY_MARK = anyOf([...STARTS, ...STOPS, ...OOM_KILLS]);

const HEAD_LENGTH = 300;

export function lifecycleOfLog(message: string): LifecycleMark | undefined {
  const lineEnd = message.indexOf('\n');
  const head = message.slice(0, lineEnd < 0 ? HEAD_LENGTH : Math.min(lineEnd, HEAD_LENGTH));
  if (!ANY_MARK.test(head)) return undefined;
  const kind = START.test(head) ? 'start' : STOP.test(head) ? 'stop' : 'oom-kill';
  return { kind, subject: '', detail: head.toWellFormed() };
}

/** Every heartbeat repeats these with the same `ts`. They are kept because Docker forgets an OOM kill at the next start. */
export function lifecycleOfContainers(containers: ContainerInfo[] = []): (LifecycleMark & { ts: number })[] {
  return containers.flatMap(({ name: subject, image, startedAt, finishedAt, oomKilled }) => [
    ...(startedAt ? [{ ts: startedAt, kind: 'start' as const, subject, detail: image }] : []),
    ...(finishedAt
      ? [{ ts: finishedAt, kind: oomKilled ? ('oom-kill' as const) : ('stop' as const), subject, detail: image }]
      : []),
  ]);
}
