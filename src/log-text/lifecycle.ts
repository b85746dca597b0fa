import type { LifecycleKind } from '../protocol/wire.js';
import { LiteralIndex } from './literal-index.js';

/** A line in which a program says that it starts, stops or has died. */
export interface LifecycleLine {
  kind: LifecycleKind;
  /** The words that gave it away, which tell one program from another in the same log. */
  words: string;
  version?: string;
  head: string;
}

// A new pattern needs a text in `KEYWORDS`.
// What differs from one start to the next is matched by a lookahead, so that it is not among the words.
const PATTERNS: Partial<Record<LifecycleKind, RegExp[]>> = {
  start: [
    /Starting [A-Z]\w*(?= (?:v\S+ )?(?:using Java|on \S+ with PID))/, // Spring Boot
    /Started [A-Z]\w*(?= in [\d.]+ s)/,
    /starting PostgreSQL(?= \d)/,
    /Starting gunicorn(?= \d)/,
    /Application startup complete/, // uvicorn
    /Application started\. Press/, // .NET
    /Nest application successfully started/,
    /Puma starting in/,
    /Server startup in(?= \[?\d)/, // Tomcat
    /Running on(?= https?:)/, // Flask
    /[Rr]eady to (?:accept|handle) connections/, // PostgreSQL, Redis, PHP-FPM
    /ready for connections/, // MySQL
    /[Ll]istening (?:on|at):? (?:port |(?:https?|tcp):[^\s"]*:|[\d.]*:)?\d+/,
    /[Ss]erver (?:is )?(?:started|running|listening)(?: (?:on|at)\b(?: port \d+)?|"|$)/,
  ],
  stop: [
    /Commencing graceful shutdown/,
    /Application is shutting down/,
    /Handling signal: (?:term|int|quit)/,
    /Application shutdown complete/,
    /Gracefully stopping, waiting/, // Puma
    /received (?:fast|smart|immediate) shutdown request|database system is shut down/,
    /Received SHUTDOWN from user|d: Shutdown complete/, // mysqld
    /Redis is now ready to exit/,
    /SIG(?:TERM|INT) (?:signal )?received|[Rr]eceived SIG(?:TERM|INT)/,
    // A part of a program, or its database, can be shutting down too.
    /(?:S|s(?<=(?:^|\W |["=]|\b(?:[Ss]erver|[Aa]pp|[Aa]pplication|[Ss]ervice|[Gg]racefully|INFO|WARN|info) +(?:is )?)s))hutting down(?: gracefully|\.{0,3}(?="|$))/,
  ],
  crash: [
    /\(PID \d+\) was terminated by signal|database system was interrupted/,
    /was sent SIG(?:KILL|SEGV|ABRT)!(?! Perhaps)/, // gunicorn
  ],
  'oom-kill': [
    /ut of memory: Kill(?:ed)? process \d+ \(/,
    /this unit has been killed by the OOM killer/,
    /SIGKILL! Perhaps out of memory/,
  ],
};

const anyOf = (patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));
const BY_KIND = Object.entries(PATTERNS).map(([kind, patterns]) => ({
  kind: kind as LifecycleKind,
  pattern: anyOf(patterns),
}));

/**
 * Every match of a pattern above holds one of these, in some case. Trying the patterns on every line took a quarter of
 * ingest. A text of under 8 characters would slow the search for all.
 */
const KEYWORDS = new LiteralIndex(
  [
    ...['starting', 'started ', 'startup ', ' started', 'running on', 'listening', 'server running', 'is running'],
    ...['ready to ', 'ready for connections', 'shutdown', 'shutting down', 'shut down', 'handling signal'],
    ...['gracefully stopping', 'sigterm ', ' sigterm', 'sigint s', 'sigint r', 'd sigint', 'terminated by signal'],
    ...['was interrupted', 'was sent sig', 'of memory', 'oom killer'],
  ].map((text) => ({ text, value: true })),
);

/** All that stands before the kernel's own words, in dmesg, syslog and the journal. */
const KERNEL_PREFIX = /^(?:[^"'=]{0,80}\bkernel: |kern +:\w+ *: )?(?:\[[\w .:]+\] )?(?:Memory cgroup o|O)$/;
const MESSAGE_FIELD = /(?:"(?:msg|message|@m|@mt|event)": ?|\b(?:msg|message)=|,LOG,00000,)"/i;
const WORKER = /\bworker #?\d+ /i;
const VERSION = /\b(?:(?:version|release)"?[=: ]+"?v?|v|PostgreSQL )(\d+\.\d[\w.+-]{0,60})(?<!\.)/i;

const HEAD_LENGTH = 300;

export function readLifecycleLine(message: string): LifecycleLine | undefined {
  const lineEnd = message.indexOf('\n');
  const head = message.slice(0, lineEnd < 0 ? HEAD_LENGTH : Math.min(lineEnd, HEAD_LENGTH));
  if (!KEYWORDS.find(head)) return undefined;
  for (const { kind, pattern } of BY_KIND) {
    const match = pattern.exec(head);
    if (!match) continue;
    const before = head.slice(0, match.index);
    if (isQuoted(before) || (match[0].startsWith('ut of memory') && !KERNEL_PREFIX.test(before))) return undefined;
    // Workers start one by one, and are recycled while their service goes on.
    const worker = WORKER.exec(before)?.[0] ?? '';
    if (worker && kind === 'stop') return undefined;
    const version = kind === 'start' ? VERSION.exec(head)?.[1] : undefined;
    // A port or process id this high is picked anew at each start.
    const words = (worker + match[0]).replace(kind === 'start' ? /\d{5,}/g : /\d+/g, '');
    return { kind, words, version, head: head.toWellFormed() };
  }
  return undefined;
}

/** Whether what follows `before` is a value that the program passes on, such as a user's search, and not its own words. */
function isQuoted(before: string): boolean {
  const field = MESSAGE_FIELD.exec(before);
  const text = field ? before.slice(field.index + field[0].length) : before;
  if (/["“]/.test(field ? text : text.replace(/"[^"]*"/g, ''))) return true;
  return /(?:^|\s)'[^']*$|[=?]\S*$|\b(?:quer(?:y|ied)|search\w*|statement|comment)\b[^\]]*$/.test(
    text.replace(/^.*? : /, ''),
  );
}

/** The line at the beginning of a start, after which the program may still fail to come up. */
export function isFirstOfStart(words: string): boolean {
  return /^[Ss]tarting [A-Z]/.test(words);
}

const DATABASES: [name: string, words: RegExp][] = [
  ['PostgreSQL', /shutdown request|database system/],
  ['MySQL', /SHUTDOWN from user|Shutdown complete/],
  ['Redis', /^Redis/],
];

export function databaseNamedBy(stopWords: string): string | undefined {
  return DATABASES.find(([, words]) => words.test(stopWords))?.[0];
}
