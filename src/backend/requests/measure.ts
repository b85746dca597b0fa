import { type Request, readRequest } from '../../log-text/request.js';
import { fillsRoute, hashWithoutDigits, routeOf } from '../../log-text/request-route.js';
import { cellOf } from '../store/requests/histogram.js';
import { OTHER_ROUTE } from '../store/requests/route-limit.js';
import type { Measurement } from '../store/requests/write-counts.js';
import { readStatement } from './statements.js';

type Name = Measurement['name'];

/** By route. Looking a name up costs less than making it, and than collecting it afterwards. */
const names = new Map<string, Name[]>();
const MAX_NAMES = 5000;

/** By a hash of the path and method that last led to each. A hit spares `routeOf` and the lookup by route. */
const RECENT_BITS = 12;
const recent = new Array<Name | undefined>(2 ** RECENT_BITS).fill(undefined);

/** The first halves of requests, for as long as the second may take. A batch can end between the two. */
const started = new Map<string, Name>();
const MAX_STARTED = 20_000;
const MAX_ID_LENGTH = 80;

/** A client can make up methods as freely as paths. */
const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE', 'HEAD', 'OPTIONS', ''];

/** The request or database statement that a record reports. Call it on a source's records in their order. */
export function measure(message: string, serverId: number, source?: string | null): Measurement | undefined {
  const request = requestIn(message);
  if (!request) {
    const statement = readStatement(message);
    return statement && { name: { ...statement, kind: 'statements' }, cell: cellOf(200, statement.durationMs) };
  }
  const { status, durationMs, id } = request;
  let name = nameOf(request);
  if (id !== undefined) {
    const key = JSON.stringify([serverId, source, id.slice(0, MAX_ID_LENGTH)]);
    if (status === 0) {
      if (started.size === MAX_STARTED)
        for (const old of [...started.keys()].slice(0, MAX_STARTED / 2)) started.delete(old);
      started.set(key, name);
      return undefined;
    }
    // Spring's debug log has Rails' `Completed 200 OK`, with no duration and no first half.
    if (durationMs === undefined) return undefined;
    name = started.get(key) ?? name;
  }
  return { name, cell: cellOf(status, durationMs) };
}

function nameOf(request: Request): Name {
  const { shape, method, path } = request;
  if (path === '') return findName(request);
  const slot = (hashWithoutDigits(path) >>> (32 - RECENT_BITS)) ^ (method.length & 15);
  const name = recent[slot];
  if (name?.shape === shape && name.method === method && fillsRoute(path, name.route)) return name;
  recent[slot] = findName(request);
  return recent[slot];
}

function findName({ shape, method: given, path }: Request): Name {
  const method = METHODS.find((known) => known === given) ?? 'OTHER';
  const route = path ? routeOf(path) : OTHER_ROUTE;
  const known = names.get(route) ?? [];
  for (const name of known) if (name.method === method && name.shape === shape) return name;
  if (names.size === MAX_NAMES) names.clear();
  // A copy, because a substring would keep its whole record in memory.
  const name: Name = { kind: 'requests', shape, method, route: Buffer.from(route).toString() };
  names.set(name.route, [...known, name]);
  return name;
}

function requestIn(message: string): Request | undefined {
  const end = message.indexOf('\n');
  if (end < 0) return readRequest(message);
  // .NET gives the header a line of its own, which ends with the event's number in brackets.
  const lines = message.split('\n', message[end - 1] === ']' ? 3 : 1);
  return lines.map(readRequest).find(Boolean);
}
