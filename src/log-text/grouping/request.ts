export interface Request {
  method: string;
  path: string;
  status: string;
}

const METHOD = '(?<method>[A-Z]{3,7})';
const STATUS = String.raw`(?<status>[1-5]\d\d)`;
const ACCESS_LINES = [
  // The common log format, which most servers follow, and morgan's short ones.
  String.raw`(?:^|"|- )(?!ERROR|WARN|FATAL)${METHOD} (?<path>(?:/|http)\S*)(?: HTTP/[\d.]+)?"? (?:- |-> |status: )?${STATUS}\b`,
  // Gin and HAProxy put the status first.
  String.raw` ${STATUS} \|[^|]*\|[^|]*\| ${METHOD} +"(?<path>[^"]*)"`,
  String.raw`/[-+\d]+ ${STATUS} [^"]{0,200}"${METHOD} (?<path>\S+)`,
].map((source) => new RegExp(source));

export function readAccessLine(line: string): Request | undefined {
  for (const pattern of ACCESS_LINES) {
    const request = pattern.exec(line)?.groups;
    if (request) return request as unknown as Request;
  }
  return undefined;
}

const MAX_SEGMENTS = 5;

/** `GET /orders/17/items?page=2` with a 500 is `GET /orders/:id/items returned 500`. */
export function describeRequest({ method, path, status }: Request): string {
  const segments = path
    .replace(/^\w+:\/\/[^/]*|[?#;].*/g, '')
    .split('/')
    .filter(Boolean)
    .slice(0, MAX_SEGMENTS);
  const route = segments.map((segment, index) => (isIdentifier(segment, segments[index - 1]) ? ':id' : segment));
  return `${method} /${route.join('/')} returned ${status}`.trim();
}

function isIdentifier(segment: string, parent: string = ''): boolean {
  const isSlug = parent.endsWith('s') && /[-.]/.test(segment);
  return isSlug || (/[\d%@]/.test(segment) && !/^(?:v\d+|oauth2)$/.test(segment));
}
