import { jsonFields, logfmtFields, MESSAGE_KEYS } from '../fields.js';
import type { Request } from '../request.js';
import { requestOfFields } from '../request-fields.js';

/** What matters in a JSON or logfmt record, under whatever keys the logger gave it. */
export type ErrorFields = Partial<Record<ErrorFieldRole, string>> & { request?: Request };

type ErrorFieldRole = 'message' | 'errorType' | 'error' | 'stack' | 'code' | 'task' | 'upstream' | 'host' | 'port';

const plainKey = (key: string): string => key.toLowerCase().replace(/[@._-]/g, '');

const rolesOf = (keys: Partial<Record<ErrorFieldRole, string>>): Map<string, ErrorFieldRole> =>
  new Map(
    Object.entries(keys).flatMap(([role, names]) =>
      names.split(' ').map((name) => [plainKey(name), role as ErrorFieldRole]),
    ),
  );

const ROLES = rolesOf({
  message: `${MESSAGE_KEYS.join(' ')} messagetemplate renderedmessage body log`,
  errorType: 'errortype errorkind errorclass exceptiontype exceptionclass',
  error: 'err error errmsg errormsg errormessage exceptionmessage reason cause',
  stack:
    'stack stacktrace errorstack errorstacktrace exceptionstacktrace errorverbose exception x excinfo traceback backtrace',
  code: 'code errorcode errcode errno sqlstate exitcode',
  task: 'task taskname tasktype job jobname jobclass jobtype',
  upstream: 'upstream upstreamaddr upstreamhost',
  host: 'addr address endpoint target',
});
const ROLES_IN_AN_ERROR = rolesOf({
  errorType: 'type name class kind codename',
  error: 'message msg errmsg',
  stack: 'stack stacktrace extendedstacktrace trace',
  code: 'code errorcode sqlstate',
  host: 'address host hostname',
  port: 'port',
});
const ERROR_KEY = /^(?:err|error|exception|thrown|e)$/;
const MAX_DEPTH = 3;

export function readJsonFields(text: string): ErrorFields | undefined {
  if (!/^\{\s*"/.test(text)) return undefined;
  const record = jsonFields(text);
  return { ...collect(record, {}, ROLES, 1), request: requestOfFields(record) };
}

const LOGFMT_START = /^(?:[\w.@-]+=(?:"(?:[^"\\]|\\.)*"|[^\s"]*) +){2}[\w.@-]+=|^(?:level|lvl|msg)=/;
const ESCAPES: Record<string, string> = { n: '\n', t: '\t' };

export function readLogfmtFields(line: string): ErrorFields | undefined {
  if (!LOGFMT_START.test(line)) return undefined;
  const record = logfmtFields(line);
  const fields = collect(record, {}, ROLES, MAX_DEPTH);
  for (const [role, value] of Object.entries(fields) as [ErrorFieldRole, string][]) {
    fields[role] = value.replace(/\\(.)/g, (_, character: string) => ESCAPES[character] ?? character);
  }
  return { ...fields, request: requestOfFields(record) };
}

/** A key nearer to the top wins. */
function collect(record: object, fields: ErrorFields, roles: typeof ROLES, depth: number): ErrorFields {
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
