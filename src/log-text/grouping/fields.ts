import { jsonFields, logfmtFields, MESSAGE_KEYS } from '../fields.js';
import type { Request } from './request.js';

/** What matters in a JSON or logfmt record, under whatever keys the logger gave it. */
export interface Fields extends Partial<Request> {
  message?: string;
  errorType?: string;
  error?: string;
  stack?: string;
}

const plainKey = (key: string): string => key.toLowerCase().replace(/[@._-]/g, '');

const rolesOf = (keys: Partial<Record<keyof Fields, string>>): Map<string, keyof Fields> =>
  new Map(
    Object.entries(keys).flatMap(([role, names]) =>
      names.split(' ').map((name) => [plainKey(name), role as keyof Fields]),
    ),
  );

const ROLES = rolesOf({
  message: `${MESSAGE_KEYS.join(' ')} messagetemplate renderedmessage body log`,
  errorType: 'errortype errorkind errorclass exceptiontype exceptionclass',
  error: 'err error errmsg errormsg errormessage exceptionmessage reason cause',
  stack:
    'stack stacktrace errorstack errorstacktrace exceptionstacktrace errorverbose exception x excinfo traceback backtrace',
  method: 'method requestmethod httpmethod',
  path: 'path url uri requesturi requestpath route request',
  status: 'status statuscode responsecode httpstatus responsestatus downstreamstatus',
});
const ROLES_IN_AN_ERROR = rolesOf({
  errorType: 'type name class kind codename',
  error: 'message msg errmsg',
  stack: 'stack stacktrace extendedstacktrace trace',
});
const ERROR_KEY = /^(?:err|error|exception|thrown|e)$/;
const MAX_DEPTH = 3;

export function readJsonFields(text: string): Fields | undefined {
  return /^\{\s*"/.test(text) ? collect(jsonFields(text), {}, ROLES, 1) : undefined;
}

const LOGFMT_START = /^(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +){2}[\w.@-]+=|^(?:level|lvl|msg)=/;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };

export function readLogfmtFields(line: string): Fields | undefined {
  if (!LOGFMT_START.test(line)) return undefined;
  const fields = collect(logfmtFields(line), {}, ROLES, MAX_DEPTH);
  for (const [role, value] of Object.entries(fields) as [keyof Fields, string][]) {
    fields[role] = value.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character);
  }
  return fields;
}

/** A key nearer to the top wins. */
function collect(record: object, fields: Fields, roles: typeof ROLES, depth: number): Fields {
  const nested: [string, object][] = [];
  for (const [rawKey, value] of Object.entries(record)) {
    const key = plainKey(rawKey);
    const role = roles.get(key);
    if (typeof value === 'object' && value !== null) nested.push([key, value]);
    else if (role && value) fields[role] ??= String(value);
  }
  for (const [key, value] of depth < MAX_DEPTH ? nested : []) {
    collect(value, fields, ERROR_KEY.test(key) ? ROLES_IN_AN_ERROR : ROLES, depth + 1);
  }
  return fields;
}
