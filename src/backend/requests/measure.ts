import { type Request, readRequest } from '../../log-text/request.js';
import { routeOf } from '../../log-text/request-route.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import type { Measurement } from '../store/requests/write-counts.js';
import { readStatement } from './statements.js';

/** The first halves of requests, for as long as the second may take. A batch can end between the two. */
const started = new Map<string, Pick<Measurement, 'method' | 'route'>>();
const MAX_STARTED = 20_000;
const MAX_ID_LENGTH = 80;

const METHODS = new Set(['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS', '']);

/** The request or database statement that a record reports. Call it on a source's records in their order. */
export function measure(message: string, serverId: number, source?: string | null): Measurement | undefined {
  const request = requestIn(message);
  if (!request) return readStatement(message);
  const { shape, status, durationMs, id } = request;
  // A client can make up methods as freely as paths.
  let method = METHODS.has(request.method) ? request.method : 'OTHER';
  let route = request.path ? routeOf(request.path) : OTHER_ROUTE;
  if (id !== undefined) {
    // Through JSON, because a substring would keep its whole batch in memory.
    const key = JSON.stringify([serverId, source, id.slice(0, MAX_ID_LENGTH)]);
    if (status === 0) {
      if (started.size === MAX_STARTED)
        for (const old of [...started.keys()].slice(0, MAX_STARTED / 2)) started.delete(old);
      started.set(key, JSON.parse(JSON.stringify({ method, route })));
      return undefined;
    }
    // Spring's debug log has Rails' `Completed 200 OK`, with no duration and no first half.
    if (durationMs === undefined) return undefined;
    ({ method, route } = started.get(key) ?? { method, route });
  }
  return { kind: 'requests', shape, method, route, status, durationMs };
}

function requestIn(message: string): Request | undefined {
  const end = message.indexOf('\n');
  if (end < 0) return readRequest(message);
  // .NET gives the header a line of its own, which ends with the event's number in brackets.
  const lines = message.split('\n', message[end - 1] === ']' ? 3 : 1);
  return lines.map(readRequest).find(Boolean);
}
