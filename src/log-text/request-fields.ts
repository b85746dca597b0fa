import type { Fields } from './fields.js';
import type { Request } from './request.js';
import { scaled, statedDuration, unitOfKey } from './request-duration.js';

type RequestFieldRole = 'method' | 'path' | 'status' | 'id' | 'wrapper';

/** In lower case and without `_`, `.`, `-` or `@`, the most telling first. */
const KEYS: Record<RequestFieldRole, string> = {
  method: 'method requestmethod httpmethod httprequestmethod reqmethod verb',
  path: `route httproute originalurl requesturi path requestpath urlpath httppath uri url requesturl httpurl httptarget
    requesteduri endpoint request req`,
  status: `downstreamstatus statuscode responsecode httpstatus httpstatuscode responsestatus responsestatuscode
    httpresponsestatuscode status code`,
  id: 'reqid',
  // An error's fields are left out: they describe a call that the app made, not one that it answered.
  wrapper:
    'req request res response http httprequest url event meta fields context extra data properties state attributes',
};

interface Meaning {
  role?: RequestFieldRole;
  rank: number;
  wraps: boolean;
  /** Of a duration: see `unitOfKey`. */
  unit?: number;
}

const MAX_KNOWN_KEYS = 2000;
const MAX_KEY_LENGTH = 40;
const MAX_DEPTH = 3;
const meanings = new Map<string, Meaning | null>();
const NAMES = Object.entries(KEYS).map(([role, names]) => [role as RequestFieldRole, names.split(/\s+/)] as const);

function meaningOf(key: string): Meaning | null {
  let meaning = key.length > MAX_KEY_LENGTH ? null : meanings.get(key);
  if (meaning !== undefined) return meaning;
  const plain = key.toLowerCase().replace(/[@._-]/g, '');
  const roles = NAMES.filter(([, names]) => names.includes(plain));
  const [role, names = []] = roles.find(([name]) => name !== 'wrapper') ?? [];
  const wraps = roles.some(([name]) => name === 'wrapper');
  const unit = unitOfKey(key);
  meaning = role || wraps || unit !== undefined ? { role, rank: names.indexOf(plain), wraps, unit } : null;
  if (meanings.size === MAX_KNOWN_KEYS) meanings.clear();
  meanings.set(key, meaning);
  return meaning;
}

/** A plain `duration` is in seconds for Caddy, in nanoseconds for Traefik and ECS, and in ms for Envoy and Lograge. */
function unitOfProgram(record: Fields): number {
  if ('resp_headers' in record) return 1000;
  if ('DownstreamStatus' in record || 'ecs.version' in record || 'ecs' in record) return 1e-6;
  return 'response_flags' in record || ('controller' in record && 'action' in record) ? 1 : 0;
}

interface PartialRequest extends Request {
  pathRank: number;
  statusRank: number;
}

function collect(fields: Fields, record: Fields, found: PartialRequest, depth: number): void {
  for (const key in fields) {
    const meaning = meaningOf(key);
    if (!meaning) continue;
    const { role, rank, unit } = meaning;
    const value = fields[key];
    if (typeof value === 'object') {
      if (value && meaning.wraps && depth < MAX_DEPTH) collect(value as Fields, record, found, depth + 1);
    } else if (unit !== undefined) {
      const factor = unit || (key.toLowerCase() === 'duration' ? unitOfProgram(record) : 0);
      found.durationMs ??=
        (factor ? scaled(value, factor) : undefined) ?? (typeof value === 'string' ? statedDuration(value) : undefined);
    } else if (role === 'status') {
      const status = Number(value);
      if (rank < found.statusRank && status >= 100 && status < 600 && Number.isInteger(status)) {
        found.status = status;
        found.statusRank = rank;
      }
    } else if (role === 'id') found.id = String(value);
    else if (typeof value !== 'string') continue;
    else if (role === 'method' && /^[A-Z]{3,9}$/.test(value)) found.method ||= value;
    else if (role === 'path') {
      const target = /^(?:([A-Z]{3,9}) )?((?:\/|https?:\/\/)[^ ?]*)/.exec(value);
      found.method ||= target?.[1] ?? '';
      if (target && rank < found.pathRank) {
        found.path = target[2] as string;
        found.pathRank = rank;
      }
    }
  }
}

function search(record: Fields): PartialRequest {
  const found: PartialRequest = { shape: 'fields', method: '', path: '', status: 0, pathRank: 99, statusRank: 99 };
  collect(record, record, found, 1);
  return found;
}

/** Enough for a level, also where the record names no path. 0 if it has none. */
export function statusOfFields(record: Fields): number {
  return search(record).status;
}

/** The request in a record of JSON, logfmt or LTSV. Fastify logs each in two halves, which share a `reqId`. */
export function requestOfFields(record: Fields): Request | undefined {
  const { shape, method, path, status, durationMs, id } = search(record);
  if (path && status) return { shape, method, path, status, durationMs };
  const isHalf = id !== undefined && (path ? method !== '' : status > 0 && durationMs !== undefined);
  return isHalf ? { shape, method, path, status, durationMs, id } : undefined;
}
