import { type Fields, jsonFields, logfmtFields, MESSAGE_KEYS } from './fields.js';
import { scaled, statedDuration, trailingDuration } from './request-duration.js';
import { requestOfFields } from './request-fields.js';

// The one table of request lines. Levels, groups and the request figures all read it. It takes byte text too.

/** Rails, Phoenix and Fastify log a request in two halves: the first has no status, and the second no path. */
export interface Request {
  /** The name of the row that read it. */
  shape: string;
  /** Empty in a second half, and where the client sent no valid request. */
  method: string;
  /** As logged, without its query. It may be a whole URL. */
  path: string;
  /** 0 in a first half. */
  status: number;
  durationMs?: number;
  /** Only in a half: what the two have in common, which may be nothing. */
  id?: string;
}

const METHODS = 'GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|CONNECT';
const METHOD = `(?<method>${METHODS})`;
const ANY_METHOD = '(?<method>[A-Z]{3,9})';
const TARGET = String.raw`(?<path>[^ ?"]+)(?:\?[^ "]*)?`;
const PATH = String.raw`(?<path>/[^ ?"]*)(?:\?[^ "]*)?`;
const STATUS = String.raw`(?<status>[1-5]\d\d)`;
const QUOTED = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const REQUEST = String.raw`"${ANY_METHOD} ${TARGET}(?: HTTP/[\d.]+)?"`;
const REST = '(?<time>.{0,300})';
/** The usual way to add a duration. Reading it along with the line saves 0.2 to 0.6 µs. */
const NGINX_SECONDS = String.raw` (?:rt=|request_time=)?(?<seconds>\d{1,4}\.\d{3,6})(?=$| (?:[\d"-]|\w+=))`;
/** What an app puts between the path and the status. */
const LEADS_TO_STATUS = String.raw`(?: HTTP/[\d.]+)?"?[:,]?(?: (?:[-=|]|[-=]{1,2}>|→|\xe2\x86\x92|responded|returned|completed|finished|with|status(?:[ _]?code)?:?)){0,3} (?:status(?:_?code)?=|[[(])?`;
/** A call that the app made is not a request that it answered. urllib3 writes its calls after their origin. */
const NOT_OUTGOING = String.raw`(?<!\b(?:[Cc]all(?:ing|ed)?|[Uu]pstream|[Oo]ut(?:going|bound)|[Ff]etch(?:ing|ed)?|[Rr]etry(?:ing)?)(?: request)?(?: to)?:? |://[^ ]{1,99} ")`;

type ReadDuration = (text: string) => number | undefined;
const inMs: ReadDuration = (text) => scaled(text, 1);
const afterCommonLog: ReadDuration = (text) => trailingDuration(text, true);
const afterStatus: ReadDuration = (text) => trailingDuration(text, false);

/** The first row that matches decides. `needs` spares other lines its pattern, and `time` is the text that holds the duration. */
// biome-ignore format: a table
const ROWS: [name: string, needs: string, pattern: string, readDuration?: ReadDuration][] = [
  // nginx, Apache, Traefik, Tomcat, gunicorn and morgan.
  ['combined', '"', String.raw`${REQUEST} ${STATUS} [\d-]+ ${QUOTED} ${QUOTED}(?:${NGINX_SECONDS}|${REST})`, afterCommonLog],
  // Early, since its quotes and slashes would have most rows below tried on it.
  ['rails', 'Started ', String.raw`(?:^|[\]:] )Started ${ANY_METHOD} "${PATH}" for `],
  // Istio adds three fields after the flags.
  ['envoy', '"', String.raw`\] ${REQUEST} ${STATUS} [A-Z,-]+ (?:[^ ]+ [^ ]+ ${QUOTED} )?\d+ \d+ (?<time>\d+) [\d-]+ "`, inMs],
  // Also uvicorn, Django, Puma and PHP-FPM.
  ['common', '"', String.raw`"${NOT_OUTGOING}${REQUEST.slice(1)} ${STATUS}\b${REST}`, afterCommonLog],
  ['common', '"', String.raw`\] ${STATUS} ${REQUEST}(?: [\d-]+ ${QUOTED} ${QUOTED})?${REST}`, afterCommonLog],
  ['haproxy', '/', String.raw`\d/(?:-?\d+/){3}\+?(?<time>\d+) ${STATUS} (?:[^"]{0,600}"${ANY_METHOD} ${TARGET})?`, inMs],
  // Also Fiber.
  ['gin', '|', String.raw`\| ${STATUS} \|(?<time>[^|]{0,30})\|[^|]{0,60}\| ${ANY_METHOD} +(?:"|\| )?${PATH}`, statedDuration],
  ['chi', '"', `${REQUEST} from [^ ]+ - ${STATUS} ${REST}`, statedDuration],
  ['php', ']: ', String.raw` \[${STATUS}\]: ${ANY_METHOD} ${TARGET}`],
  ['uwsgi', '=> ', String.raw`\] ${ANY_METHOD} ${TARGET} => generated \d+ bytes in (?<time>\d+ \w+)[\w ()]{0,30} \(HTTP/[\d.]+ ${STATUS}\)`, statedDuration],
  ['iis', '/', String.raw`^[\d-]{10} [\d:]{8} (?:[^ ]+ ){0,3}${ANY_METHOD} ${PATH} (?:[^ ]+ ){0,10}?${STATUS} \d+ \d+ (?:\d+ \d+ )?(?<time>\d+)\r?$`, inMs],
  ['asp.net', 'Request finished', String.raw`Request finished HTTP/[\d.]+ ${ANY_METHOD} ${TARGET} (?:[^ ]+ [\d-]+ )?- ${STATUS} ${REST}`, statedDuration],
  // Tornado and Ktor.
  ['status first', '/', `${STATUS}(?<![^ :]...) (?:[A-Z][A-Za-z ]{1,30}: )?${METHOD} (?:- )?${PATH}${REST}`, afterStatus],
  // morgan's short formats, Koa, Hono, Next.js, Serilog, and an app's own `POST /checkout -> 200 in 12 ms`.
  ['plain', '/', String.raw`${METHOD}(?<=(?:^|[ "\t[])${NOT_OUTGOING}[A-Z]{3,7})\]? +${PATH}${LEADS_TO_STATUS}${STATUS}\b(?![.,]\d| ?ms\b)${REST}`, afterStatus],
  ['rails', 'Completed ', String.raw`(?:^|[\]:] )Completed ${STATUS} (?=[A-Z])${REST}`, statedDuration],
  ['phoenix', '[info]', String.raw`\[info\] ${METHOD} ${PATH}\r?$`],
  ['phoenix', '[info]', String.raw`\[info\] (?:Sent|Chunked) ${STATUS} in ${REST}`, statedDuration],
  // What a client sent was no request, such as TLS on a plain port.
  ['combined', '"', String.raw`\d\] ${QUOTED} ${STATUS} `],
];

interface Shape {
  name: string;
  needs: string;
  pattern: RegExp;
  readDuration: ReadDuration | undefined;
  isHalf: boolean;
  /** The numbers of the groups. A group that the row lacks has a number past the last. */
  method: number;
  path: number;
  status: number;
  time: number;
  seconds: number;
}

/** Names become numbers, since V8 builds a dictionary for each match of a pattern that has names. */
const SHAPES = ROWS.map(([name, needs, source, readDuration]): Shape => {
  const groups: string[] = [];
  const pattern = new RegExp(source.replace(/\(\?<(\w+)>/g, (_, group: string) => (groups.push(group) ? '(' : '')));
  const at = (group: string): number => groups.indexOf(group) + 1 || groups.length + 1;
  const isHalf = name === 'rails' || name === 'phoenix';
  return {
    name,
    needs,
    pattern,
    readDuration,
    isHalf,
    method: at('method'),
    path: at('path'),
    status: at('status'),
    time: at('time'),
    seconds: at('seconds'),
  };
});

/** Every request line has one of these. Apart, and starting with rare characters, they take under half the time. */
const REQUEST_WORD = new RegExp(String.raw`${METHODS}|Completed \d|(?:Sent|Chunked)(?<=\] \w{4,7}) \d|<BADREQ>`);
const AFTER_QUOTE = /"(?: [1-5]\d\d |responseTime")/;
/** nginx takes a request line of up to 8 KiB. */
const MAX_TEXT_LENGTH = 10_000;
/** A request's id as Rails and Phoenix write it, or else the process's. */
const HALF_ID = /\[[\w-]{16,}\]|request_id=[\w-]+|#\d+\]/;
const STATUS_PAIR = /(?:status|code)=["']?[1-5]\d\d\b/i;

/** Digits with a point among them. `Number` leaves optimised code, which shows in the cost of an access log. */
function decimal(text: string): number {
  let digits = 0;
  let scale = 0;
  for (let at = 0; at < text.length; at++) {
    const digit = text.charCodeAt(at) - 48;
    scale = digit < 0 ? 1 : 10 * scale;
    if (digit >= 0) digits = 10 * digits + digit;
  }
  return digits / scale;
}

function readText(line: string, withDetails: boolean): Request | undefined {
  if (line.length > MAX_TEXT_LENGTH) return undefined;
  for (const shape of SHAPES) {
    const match = line.includes(shape.needs) && shape.pattern.exec(line);
    if (!match) continue;
    const digits = match[shape.status];
    const status = digits ? statusAt(digits, 0) : 0;
    if (!withDetails) return { shape: shape.name, method: '', path: '', status };
    const seconds = match[shape.seconds];
    return {
      shape: shape.name,
      method: match[shape.method] ?? '',
      path: match[shape.path] ?? '',
      status,
      durationMs: seconds ? 1000 * decimal(seconds) : shape.readDuration?.(match[shape.time] as string),
      id: shape.isHalf ? (HALF_ID.exec(line)?.[0] ?? '') : undefined,
    };
  }
  return undefined;
}

function readJson(json: string, withDetails: boolean): Request | undefined {
  const fields = jsonFields(json);
  const request = requestOfFields(fields);
  if (request) return request;
  const message = MESSAGE_KEYS.map((key) => fields[key]).find((value) => typeof value === 'string') ?? fields.Message;
  return typeof message === 'string' ? readText(message, withDetails) : undefined;
}

/** The fields of a line of LTSV that has a status. */
export function ltsvFields(line: string): Fields | undefined {
  if (!line.includes('\tstatus:')) return undefined;
  return Object.fromEntries(line.split('\t').map((pair) => pair.split(/:(.*)/)));
}

function readPairs(line: string): Request | undefined {
  const ltsv = ltsvFields(line);
  if (ltsv) return requestOfFields(ltsv);
  return line.includes('=') && STATUS_PAIR.test(line) ? requestOfFields(logfmtFields(line)) : undefined;
}

function findRequest(line: string, withDetails: boolean): Request | undefined {
  if (!REQUEST_WORD.test(line) && !(line.includes('"') && AFTER_QUOTE.test(line))) return undefined;
  if (line.startsWith('{"') || line.startsWith('{ "')) return readJson(line, withDetails);
  const request = readText(line, withDetails) ?? readPairs(line);
  if (request) return request;
  const json = line.includes('{') ? line.search(/[ \t]\{ ?"/) : -1;
  return json < 0 ? undefined : readJson(line.slice(json + 1, line.lastIndexOf('}') + 1), withDetails);
}

/** The request that one line reports: as text, JSON, logfmt or LTSV, with or without a logger's header before it. */
export function readRequest(line: string): Request | undefined {
  return findRequest(line, true);
}

/** As much of it as a level needs, which spares reading the duration. */
export function readOutcome(line: string): Pick<Request, 'shape' | 'status'> | undefined {
  return findRequest(line, false);
}

/** The three digits at `at`. */
function statusAt(line: string, at: number): number {
  return line.charCodeAt(at) * 100 + line.charCodeAt(at + 1) * 10 + line.charCodeAt(at + 2) - 48 * 111;
}

/** Only figures follow the status. With no colon either, the line has no room for a time, a level or another format. */
const BARE_REQUEST = new RegExp(
  String.raw` ?(?:${METHODS}) /[%&)-z]{0,2000} [1-5]\d\d(?=(?: (?:in |- )?(?:[\d.]{1,12}(?: ?m?s)?|-)){0,3}$)`,
  'y',
);

/** The status of a line that is a request and nothing else, as Next.js and morgan write it, or 0. */
export function bareRequestStatus(line: string): number {
  BARE_REQUEST.lastIndex = 0;
  return BARE_REQUEST.test(line) && !line.includes(':') ? statusAt(line, BARE_REQUEST.lastIndex - 3) : 0;
}

const AFTER_TIME = new RegExp(String.raw`\] ${QUOTED} [1-5]\d\d `, 'y');

/** The status of a line in the common log format whose time ends at `timeEnd`, or 0. It allocates nothing. */
export function commonLogStatus(line: string, timeEnd: number): number {
  AFTER_TIME.lastIndex = timeEnd;
  return AFTER_TIME.test(line) ? statusAt(line, AFTER_TIME.lastIndex - 4) : 0;
}
