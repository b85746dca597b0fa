import { constants } from 'node:os';
import { anyWord } from '../patterns.js';

// A template drops every value, but a few values tell one bug from another. Each kind is picked out here.

const MOST_OF_A_KIND = 3;

function findAll(pattern: RegExp, text: string): string[] {
  const found = new Set<string>();
  pattern.lastIndex = 0;
  for (let match = pattern.exec(text); match && found.size < MOST_OF_A_KIND; match = pattern.exec(text))
    found.add(match.findLast(Boolean) as string);
  return [...found];
}

/** Codes that people type or are given. */
const NOT_AN_ERROR = anyWord(`
  zip postal post area country coupon promo discount voucher gift invite referral product item sku order tracking
  verification confirmation security access auth authorization sms otp pin qr bar currency language invalid unknown`);
const KIND_OF_CODE = anyWord('err error status exit response result return reason http sql rpc vendor');
const SYSTEM_ERROR = anyWord(`${Object.keys(constants.errno).join(' ')} ENOTFOUND EAI_AGAIN`);
const NAMED_CODE = new RegExp(
  String.raw`(?:(?<![a-z]|${NOT_AN_ERROR}[ _-])${KIND_OF_CODE}?code|\berrno|\berror[ _]?(?:number|no)|\bsql ?state|\bexit status|\bsignal)` +
    String.raw`["']?(?: ?[:=] ?| ?\[| )["']?(-?\d{1,5}|\d[\dA-Z]{4}|0x[\da-f]{1,8}|[a-z]{1,5}[-_]?\d{1,6}|(?<=["'])[a-z_.]{3,60}(?=["']))(?![\w-]|\.\d)`,
  'gi',
);
const BARE_CODE = new RegExp(
  [
    // Oracle, MySQL, Apache, MongoDB, TypeScript and others.
    String.raw`\b(?:ORA-|PLS-|TNS-|MY-|AH|TS|CS|HHH|ERR[-_]?|E)\d{3,6}(?![\w-])`,
    String.raw`\b(?:ERR_[A-Z_]+|${SYSTEM_ERROR})\b`,
    String.raw`\b(?:[Ee]rror|ERROR):? \(?(\d{4,5})(?=[:,)]| \()`,
    String.raw`(?:\b[Ss]tatus|\bHTTP(?: [Ee]rror)?|\banswered|\breturned|\bresponded)(?: with)?(?:[:=] ?| )([45]\d\d)(?![\w.]| (?:ms|rows|items|bytes|results|records)\b)`,
  ].join('|'),
  'g',
);

/** `code=42`, `SQLSTATE[23505]`, `ORA-00942`, `[Errno 28]`, `answered 502`. */
export function errorCodes(text: string): string[] {
  return [...new Set([...findAll(NAMED_CODE, text), ...findAll(BARE_CODE, text)])];
}

const TASK =
  /\b(?:(?:cron ?)?job|task|dag|workflow)(?:[_ ]?(?:name|class|type)|(?<!job)_id)?(?:[:=] ?| )["'`[<]?([a-z][\w.:\\-]*\w)/gi;
/** Sidekiq and Active Job name the class in the header. */
const TASK_CLASS = /(?<=class=|\[)[A-Z][\w:]*(?:Job|Worker|Task)(?=[ \]])/g;
const ID = /(?<!(?<![a-z])[sv])\d|\d\d|^[a-f-]{6,}$/i;

/** `Task shop.tasks.send_receipt[…]`, `job="nightly-backup"`. A name with a number is one run's id. */
export function taskNames(text: string, firstLine: string): string[] {
  return [...findAll(TASK, text), ...findAll(TASK_CLASS, firstLine)].filter((name) => !ID.test(name));
}

const SOURCE_PLACE =
  /(?<![\w-])([\w-]+\.(?:php|p[lm]|lua|rb|py|swift|c|cc|cpp|go|rs|exs?|[cm]?js|ts))(?::| on line |,? line )\d/g;

/** The file in `Undefined variable $x in /app/cart.php on line 3`. Its line changes from release to release. */
export function sourceFiles(text: string): string[] {
  return findAll(SOURCE_PLACE, text).filter((file) => !/\d{3}/.test(file));
}

/** The service that a failed call was meant for. */
export interface Upstream {
  /** As logged. */
  address: string;
  /** What counts for the group. */
  key: string;
}

const CALL_FAILED =
  /refused|ECONN|ETIMEDOUT|UNREACH|ENOTFOUND|EAI_AGAIN|\bconnect(?:ing|ion)? (?:to|failed|timed out|timeout)|\bconnect(?:\b|E|T)|\bdial |unreachable|no route|upstream|no such host|UnknownHost|ConnectionPool/i;
const HOST = String.raw`(?:[\da-f:]{0,30}::[\da-f:]{0,30}[\da-f]|[a-z\d][\w.-]{0,100}|\[[\da-f:]{2,45}\])`;
const NAMED_UPSTREAM = new RegExp(
  String.raw`\bupstream(?:: |=)(?:"|(?=\S{1,120}:[\d/]))(?:\w+://)?(unix:[^:" ]+|${HOST}(?::\d+)?)`,
  'i',
);
const SOURCE_FILE = String.raw`\.(?:java|kt|go|[cm]?js|ts|py|rb|php|rs|exs?|erl|cs|c|cc|cpp|lua)`;
const ADDRESSES = [
  String.raw`(?:ENOTFOUND|EAI_AGAIN|tcp: lookup|UnknownHostException:|resolve host:?|translate host name) "?([a-z][\w.-]*\w)`,
  // Python, libpq and curl give the port apart.
  String.raw`(?:host[= ]|server at |connect to |call failed \(|address: )["']?(${HOST})["']?(?: \([^)]{1,45}\))?,?\s+(?:port[=: ] ?|(?<=', ))(\d{2,5})\b`,
  // Java writes `db/10.0.0.5:5432`. The caller's own end comes after "from", or before an arrow.
  String.raw`(?<![\w.:-])(?<!\b(?:from|by|client|peer|for):? /?)(${HOST})(?<!${SOURCE_FILE}|\b(?:pid|tid|port|line|id|code|errno))(?:/[\d.]{7,15}|/<unresolved>)?:(\d{2,5})(?![\w-]|[.:]\d)`,
].map((source) => new RegExp(source, 'gi'));
/** Ports from here on are given out at random to clients, so they count only where one was plainly dialled. */
const FIRST_EPHEMERAL_PORT = 32768;
const DIALLED = /refused|ECONNREFUSED|\bconnect to|\bdial /i;
/** One service has several of these, and a container gets a new one at each start. */
const MACHINE = /^(?:localhost|[\d.]+|.*:.*|ip-\d.*)$/;
const CLOCK = /^(?:\d+|.*T\d+)$/;

export function findUpstream(text: string): Upstream | undefined {
  if (!CALL_FAILED.test(text)) return undefined;
  const named = NAMED_UPSTREAM.exec(text)?.[1];
  if (named) return { address: named, key: named };
  for (const pattern of ADDRESSES) {
    for (const [, host = '', port = ''] of text.matchAll(pattern)) {
      if (CLOCK.test(host)) continue;
      const isFixed = Number(port) < FIRST_EPHEMERAL_PORT || DIALLED.test(text);
      return {
        address: port ? `${host}:${port}` : host,
        key: (MACHINE.test(host) ? '' : host) + (isFixed ? port : ''),
      };
    }
  }
  return undefined;
}
