import { messageOf, tagOf } from '../read-line.js';
import { type Request, readRequest } from '../request.js';
import { describeRequest } from '../request-route.js';
import { findTime } from '../time.js';
import { type ErrorFields, readJsonFields, readLogfmtFields } from './fields.js';
import { parseFrame } from './frames.js';
import { dropHeader } from './header.js';
import { withoutBoxes } from './python-trace.js';
import { toTemplate } from './template.js';

/** What a record says, whatever its format. */
export interface RecordContent {
  logger: string;
  /** One line, with no header. */
  text: string;
  /** The route and status, when the record is about a request. */
  request?: string;
  /** What stands beside the text and may name a code, a task or an upstream. */
  context: string;
  /** The lines that may hold a stack trace. */
  lines: string[];
}

/** More than any headline needs, and a bound on the work of every pattern that reads it. */
const MAX_HEADLINE_LENGTH = 1000;

/** What nginx and Apache add about the request, only some of it each time, and Monolog's empty context. */
const TRAILER = /, (?:client: [\w.:]+, server:|referer: ).*|(?: \[\]){1,2}\r?$/;
/** An address that goes with the trailer or the header, though it is that of the service which failed. */
const DROPPED_ADDRESS = /upstream: "[^"]*"|(?<![\w.])[\d.]{7,15}:\d+(?=[ :|\]-]+[Cc]onnection refused)/;

export function readContent(message: string): RecordContent {
  const record = readJsonFields(message);
  if (record) return fromFields(record, message);

  const written = message.split('\n');
  const firstLine = written[0] as string;
  const lines = plainLines(written, message);
  const pairs = readLogfmtFields(firstLine);
  if (pairs?.message ?? pairs?.error ?? pairs?.request) return fromFields(pairs as ErrorFields, firstLine, lines);

  // zap, winston and Monolog put a JSON object after the message, and process managers a header before one.
  const head = firstLine.slice(0, MAX_HEADLINE_LENGTH);
  const objectAt = head.search(/(?<!\S)\{ ?"/);
  const before = objectAt < 0 ? head : head.slice(0, objectAt);
  const { logger, text } = dropHeader(before.replace(TRAILER, ''));
  const request = readRequest(objectAt < 0 ? firstLine.trimEnd() : before);
  if (isAnswered(request)) return { logger: '', ...fromRequest(request, text), context: '', lines };
  if (objectAt < 0)
    return { logger, text: withExplanation(text, lines), context: DROPPED_ADDRESS.exec(head)?.[0] ?? '', lines };
  const object = readJsonFields(firstLine.slice(objectAt).replace(/ \[\]\r?$/, ''));
  const own = /[a-z] +\w|^\w+$/i.test(text) ? text : (object?.message ?? text);
  return { ...fromFields({ ...object, message: own }, head.slice(objectAt), lines), logger };
}

/** A record's lines as its runtime printed them, without what a logger or a process manager made of them. */
function plainLines(written: string[], message: string): string[] {
  const [first = '', second] = written;
  if (second === undefined) return written;
  // Laravel prints its trace as a JSON string, but for the line breaks.
  let lines = message.includes('[stacktrace]') ? written.map((line) => line.replaceAll('\\\\', '\\')) : written;
  if (second.startsWith(first.slice(0, 4))) lines = lines.map(withoutPrefix);
  return message.includes('─ Traceback') ? withoutBoxes(lines) : lines;
}

/** docker compose, PM2 and syslog put theirs before every line. */
function withoutPrefix(whole: string): string {
  const line = whole.slice(tagOf(whole).length);
  const stamp = findTime(line);
  return stamp?.start === 0 ? messageOf(line, { stamp }) : line;
}

function isAnswered(request: Request | undefined): request is Request {
  return request !== undefined && request.path !== '' && request.status > 0;
}

/** Words that only frame a request in an app's own line. */
const REQUEST_WORDS = /\b(?:HTTP|[Rr]equest|responded|returned|completed|finished|with|statu|in)\b/g;
const TIMINGS = /\([^()]*\d ?ms\)/;

/** An app's own line may say why the request failed, and an access log's says only who sent it. */
function fromRequest(request: Request, text: string): Pick<RecordContent, 'request' | 'text'> {
  const isOwn = ['plain', 'status first', 'php'].includes(request.shape);
  const saysMore =
    isOwn && toTemplate(text.replace(request.method, '').replace(TIMINGS, '')).replace(REQUEST_WORDS, '').trim() !== '';
  return { request: describeRequest(request), text: saysMore ? text : '' };
}

/** A class and a method, which some formats give a line of their own, or a border. */
const SAYS_NOTHING = /^(?:[\w.$]+\.[A-Z][\w$]*(?: [\w$<>]+)?|[a-z<][\w$<>]*|[^\p{L}\d]*)$/u;
/** A title in capitals, or a line that leads to the next. */
const INTRODUCES = /:$|^[A-Z]+(?: [A-Z]+)+$|^terminate called after|^Error occurred during init/;
const MAX_INTRODUCTION_LINES = 12;
/** V8 and Erlang give the cause in the middle of a report. */
const REPORT = /^(?:<--- Last few GCs|=CRASH REPORT)/;
const CAUSE_IN_REPORT = /^(?:FATAL ERROR| +exception (?:error|exit|throw)): /;

/** Reads on past borders, titles and labels to the first line that says what happened. */
function withExplanation(text: string, lines: string[]): string {
  if (lines.length < 2) return text;
  const cause = REPORT.test(lines[0] as string) && lines.find((line) => CAUSE_IN_REPORT.test(line));
  if (cause) return cause.slice(0, MAX_HEADLINE_LENGTH).trim();
  // A lone word is the message, unless the level is still to come: then it was java.util.logging's method.
  const isWord = /^\w+$/.test(text) && !/^[^a-z ]+: /.test(lines[1] as string);
  const parts = SAYS_NOTHING.test(text) && !isWord ? [] : [text];
  for (const line of lines.slice(1, MAX_INTRODUCTION_LINES)) {
    if (parseFrame(line) || !INTRODUCES.test(parts.at(-1) ?? ':')) break;
    const next = line.slice(0, MAX_HEADLINE_LENGTH).replace(/^[\s#]+/, '');
    if (/\p{L}/u.test(next)) parts.push(dropHeader(next).text);
  }
  return parts.join(' ').replace(' Description:', ':').trim() || text;
}

/** The line of a field that says what happened. */
function headlineOf(field: string | undefined): string | undefined {
  const lines = field?.slice(0, MAX_HEADLINE_LENGTH).split('\n');
  const first = lines?.[0]?.trim();
  return lines && !/^\w+$/.test(first as string) ? withExplanation(first as string, lines) : first;
}

function fromFields(fields: ErrorFields, whole: string, ownLines: string[] = []): RecordContent {
  const { message = '', errorType, error, stack, code, task, upstream, host, port } = fields;
  const parts = [message, errorType, error ?? (message && stack?.includes('\n') ? undefined : stack)].map(headlineOf);
  const text = parts.filter((part, index) => part && (index === 0 || !message.includes(part))).join(': ');
  const traced = [stack, error, message].find((part) => part?.includes('\n'));
  const lines = traced ? plainLines(traced.split('\n'), traced) : ownLines;
  const inMessage = readRequest(parts[0] ?? '');
  if (isAnswered(inMessage)) return { logger: '', ...fromRequest(inMessage, text), context: '', lines };
  // pino-http makes up an error that says no more than the status.
  if (isAnswered(fields.request) && (error?.endsWith(`status code ${fields.request.status}`) ?? !stack))
    return { logger: '', text, request: describeRequest(fields.request), context: '', lines };
  const context = [
    code && `code="${code}"`,
    task && `task="${task}"`,
    upstream && `upstream="${upstream}"`,
    host && (port ? `${host}:${port}` : host),
  ];
  return {
    logger: '',
    text: text || whole.slice(0, MAX_HEADLINE_LENGTH),
    context: context.filter(Boolean).join(' ').slice(0, MAX_HEADLINE_LENGTH),
    lines,
  };
}
