import { MINUTE_MS, type TimeRange } from '../../common/time.js';
import type { Note } from '../diagnosis/types.js';
import { totals } from '../store/requests/histogram.js';
import { readCounts } from '../store/requests/read-counts.js';
import type { Store } from '../store/store.js';
import { overall, type RouteHistory, toHistories } from './history.js';

/** Fewer may be stray lines in a log that is no access log. */
const MIN_REQUESTS = 5;

const NGINX =
  'for nginx, `log_format timed \'$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent ' +
  '"$http_referer" "$http_user_agent" rt=$request_time\';` and `timed` at the end of its `access_log` line';
const APACHE = 'for Apache, ` %{ms}Tms` at the end of its LogFormat';
const GUNICORN =
  'for gunicorn, `--access-logformat \'%(h)s %(l)s %(u)s %(t)s "%(r)s" %(s)s %(b)s "%(f)s" "%(a)s" %(M)sms\'`';
const TOMCAT = 'for Tomcat 10 or Spring Boot 3, ` %Dus` at the end of the access log pattern';
const MORGAN = 'for morgan, ` :response-time ms` at the end of its format';
const APP = 'a line for each request, such as `GET /cart -> 200 in 12 ms`';

const PROGRAMS: [name: RegExp, advice: string][] = [
  [/nginx/i, NGINX],
  [/apache|httpd/i, APACHE],
  [/gunicorn/i, GUNICORN],
  [/tomcat|access_log\./i, TOMCAT],
];

/** What to add to a log whose requests have no duration. Many programs write the same line, so its name is the only clue. */
export function durationAdvice(source: string, routes: Pick<RouteHistory, 'shape'>[]): string {
  const named = PROGRAMS.find(([name]) => name.test(source))?.[1];
  const has = (shape: string): boolean => routes.some((route) => route.shape === shape);
  if (has('fields')) return 'Add a key that names its unit, such as `duration_ms`';
  if (named) return `Add, ${named}`;
  return has('combined')
    ? `Add, ${NGINX}; ${APACHE}; ${MORGAN}; or any number with its unit, such as 12ms`
    : `End each line with a number and its unit, such as 12ms, or log ${APP}`;
}

/** For a diagnosis: the busiest log that has requests and no durations, if there is one. */
export async function durationNotes(store: Store, serverId: number, { since, until }: TimeRange): Promise<Note[]> {
  const query = {
    serverId,
    kind: 'requests',
    since: Math.max(since, until - 10 * MINUTE_MS) - MINUTE_MS,
    until,
    spanMs: MINUTE_MS,
  } as const;
  const logs = toHistories(await readCounts(store, query)).map((history) => ({
    ...history,
    ...totals(overall(history.routes.flatMap(({ steps }) => steps))),
  }));
  const [log] = logs
    .filter(({ timed, count }) => timed === 0 && count >= MIN_REQUESTS)
    .sort((a, b) => b.count - a.count);
  if (!log) return [];
  const summary = `An access log has no durations, so slow requests are unseen in it. ${durationAdvice(log.source, log.routes)}`;
  return [{ summary, evidence: log.source ? [log.source] : [] }];
}
