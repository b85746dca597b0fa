import { type Fields, readJsonFields, readLogfmtFields } from './fields.js';
import { parseFrame } from './frames.js';
import { dropHeader } from './header.js';
import { describeRequest, readAccessLine } from './request.js';

/** What a record says, whatever its format. */
export interface Content {
  logger: string;
  /** One line, with no header. */
  text: string;
  /** The route and status, when the record is about a request. */
  request?: string;
  /** The lines that may hold a stack trace. */
  lines: string[];
}

/** More than any headline needs, and a bound on the work of every pattern that reads it. */
const MAX_HEADLINE_LENGTH = 1000;

/** What nginx and Apache add about the request, only some of it each time, and Monolog's empty context. */
const TRAILER = /, (?:client: [\w.:]+, server:|referer: ).*|(?: \[\]){1,2}\r?$/;

export function readContent(message: string): Content {
  const record = readJsonFields(message);
  if (record) return fromFields(record, message);

  // Laravel prints its trace as a JSON string, but for the line breaks.
  const lines = (message.includes('[stacktrace]') ? message.replaceAll('\\\\', '\\') : message).split('\n');
  const firstLine = lines[0] as string;
  const pairs = readLogfmtFields(firstLine);
  if (pairs?.message ?? pairs?.error ?? pairs?.status) return fromFields(pairs as Fields, firstLine, lines);

  const head = firstLine.slice(0, MAX_HEADLINE_LENGTH);
  const request = readAccessLine(head);
  if (request) return { logger: '', text: '', request: describeRequest(request), lines };

  // zap, winston and Monolog put a JSON object after the message, and process managers a header before one.
  const contextAt = head.search(/(?<!\S)\{ ?"/);
  const { logger, text } = dropHeader((contextAt < 0 ? head : head.slice(0, contextAt)).replace(TRAILER, ''));
  if (contextAt < 0) return { logger, text: withNextLine(text, lines), lines };
  const context = readJsonFields(firstLine.slice(contextAt).replace(/ \[\]\r?$/, ''));
  const own = /[a-z] +\w|^\w+$/i.test(text) ? text : (context?.message ?? text);
  return { ...fromFields({ ...context, message: own }, head.slice(contextAt), lines), logger };
}

/** Some formats give the header a line of its own, and some messages only introduce the next line. */
function withNextLine(text: string, lines: string[]): string {
  const isHeader = /^(?:[\w.$]+\.[A-Z][\w$]*(?: [\w$<>]+)?|[a-z<][\w$<>]*)?$/.test(text);
  const next = (isHeader || text.endsWith(':')) && lines.slice(1, 4).find((line) => line.trim());
  return next && !parseFrame(next)
    ? `${isHeader ? '' : text} ${dropHeader(next.trim().slice(0, MAX_HEADLINE_LENGTH)).text}`.trim()
    : text;
}

function fromFields(fields: Fields, whole: string, ownLines: string[] = []): Content {
  const { message = '', errorType, error, stack, method = '', path, status } = fields;
  const parts = [message, errorType, error ?? (message && stack?.includes('\n') ? undefined : stack)].map((part) =>
    part?.slice(0, MAX_HEADLINE_LENGTH).split('\n', 1)[0]?.trim(),
  );
  const text = parts.filter((part, index) => part && (index === 0 || !message.includes(part))).join(': ');
  const isRequest = path !== undefined && /^\d{3}$/.test(status ?? '') && !error && !stack;
  const [, verb = method, target = ''] = /^(?:([A-Z]+) )?(\S*)/.exec(path?.slice(0, MAX_HEADLINE_LENGTH) ?? '') ?? [];
  const accessLine = readAccessLine(parts[0] ?? '');
  const request = accessLine ?? (isRequest ? { method: verb, path: target, status: status as string } : undefined);
  const traced = [stack, error, message].find((part) => part?.includes('\n'));
  return {
    logger: '',
    text: accessLine ? '' : text || (request ? '' : whole.slice(0, MAX_HEADLINE_LENGTH)),
    request: request && describeRequest(request),
    lines: traced?.split('\n') ?? ownLines,
  };
}
