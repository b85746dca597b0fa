import type { Level } from '../protocol/wire.js';

// Which lines belong to a stack trace, judged one at a time as they arrive.

/**
 * `named`: an exception was named. `message`: the same, and its message may run on until the first frame.
 * `frames`: a frame was seen.
 * `python`: the exception's own line is still to come. `chained`: another traceback is. `crash`: Node is quoting the
 * line that threw. `key`: inside a private key block.
 */
export type Trace = 'none' | 'named' | 'message' | 'frames' | 'python' | 'chained' | 'go' | 'crash' | 'key';

const anyOf = (...sources: string[]): RegExp => new RegExp(`^(?:${sources.join('|')})`);

const CLASS_NAME = '(?:[\\w$]{1,80}(?:\\.|::|\\\\+)){0,20}(?:[A-Z][\\w$]{0,80})?(?:Exception|Error|Throwable)';
const EXCEPTION = anyOf(
  `(?:Uncaught |\\[cause\\]: |\\[)?${CLASS_NAME}(?: \\[\\w+\\]| \\([^)]{1,40}\\))?(?::| \\(|$)`,
  '(?:[A-Z]\\w{0,80}::){1,8}[A-Z]\\w* \\(.*\\):$',
);
const QUALIFIED_NAME =
  /^(?:Caused by: |Exception in thread "[^"]*" |Unhandled [Ee]xception[.:] )?[\w$]+\.[\w$.]+(?::|$)|: *$/;
const JAVA_EXCEPTION = /^(?:Caused by: |[a-z]+\.[\w.$]{1,200}Exception(?::|$))/;
const WARNING = /^(?:\(node:\d+\) (?:\[\w+\] )?|[^ ]+:\d+: )(?:\w*Warning|warning): /;
const TRACEBACK = /(?:Exception Group )?Traceback \(most recent call last\):$/;
/** Python reports a syntax error in the main script with no heading. */
const SYNTAX_ERROR = /^ {2}File "[^"]*", line \d+$/;
const GIN_RECOVERY = 'panic recovered:';
const GO_PANIC = anyOf('panic: ', 'fatal error: ', 'SIG[A-Z]+: ');
const NODE_CRASH = /^(?:file:\/\/|node:|\/|[A-Z]:\\)[^ ]*:\d+$/;
const RUBY_ERROR = /^[^ ]{1,500}:\d+:in [`'][^']*': .* \([\w:]+\)$/;
const UNCAUGHT = anyOf(
  'Exception in thread ',
  'Exception ignored ',
  'Unhandled [Ee]xception[.:]',
  "thread '.*' (?:\\(\\d+\\) )?panicked at ",
  RUBY_ERROR.source,
);

const FRAME = anyOf(
  '[ \\t]+at ',
  'at (?:[^ ]+ ?\\(|[^ ]+:\\d+)',
  '[ \\t]*File ".*", line \\d',
  '#\\d+ +(?:/|\\{main\\}|\\[internal|0x|[A-Z]:\\\\|[^ ]+\\(\\d+\\): )',
  "[ \\t]*(?:from )?(?:[\\w-]+ \\([\\w.]+\\) )?[^ \\t]+:\\d+:in [`'][^']*'$",
  ' ?\\d+: 0x[\\da-f]+ ',
  'PHP +(?:\\d+\\. |Stack trace:)',
  '[ \\t]*\\.\\.\\. \\d+ (?:more|common)',
);
const BETWEEN_FRAMES = anyOf(
  '(?:Caused by|Suppressed|Wrapped by|Stack ?trace|stack backtrace|Require stack|Backtrace):',
  '\\(Use `node ',
  '\\[(?:stacktrace|previous exception)\\]',
  ' ?(?:--- End of |---> |-+ Native stack trace )',
  '["\\]})]+[,;]? *$',
);
const CHAIN = anyOf('During handling of the above exception', 'The above exception was the direct cause');
const AFTER_FRAMES = anyOf(
  ' [ -~]',
  'Node\\.js v\\d',
  "Emitted 'error' event",
  `Next ${CLASS_NAME}`,
  RUBY_ERROR.source,
  'note: (?:run with|Some details)',
  '(?:DETAIL|HINT|CONTEXT|LINE \\d+):',
  '\\[(?:SQL|parameters): ',
  '\\(Background on this error',
  'Error has been observed at ',
  'Original Stack Trace:',
  '- /',
  '### ',
);
const GOROUTINE = /^goroutine \d+ .*\]:$/;
const GO_LINE = anyOf(
  '[\\w./*()[\\]{}%@-]+\\([^()]*\\)$',
  'created by ',
  '\\[signal ',
  'exit status \\d',
  'runtime stack:',
  '\\.\\.\\.',
  'PC=0x',
);
const INDENTED = /^(?:\t| [ \t])/;
const KEY_LINE = /^(?:[A-Za-z0-9+/=]+|[\w-]+: [\w,-]+|-----END .*)$/;

export function isFrame(line: string): boolean {
  return FRAME.test(line);
}

/** Whether a line is so plainly part of a trace that it need not be searched for a time or a level. */
export function isTraceLine(line: string): boolean {
  const first = line.charCodeAt(0);
  return first <= 32 ? FRAME.test(line) : first >= 65 && JAVA_EXCEPTION.test(line);
}

/** Whether a runtime wrote this line as it reported an uncaught error, so that it belongs to no record before it. */
export function startsCrash(line: string): boolean {
  return GO_PANIC.test(line) || UNCAUGHT.test(line) || NODE_CRASH.test(line);
}

/** The trace that a line begins, when it is not within one. */
export function traceBegunBy(line: string): Trace {
  if (line.endsWith(':') && TRACEBACK.test(line)) return 'python';
  if (GO_PANIC.test(line) || GOROUTINE.test(line) || line.endsWith(GIN_RECOVERY)) return 'go';
  if (NODE_CRASH.test(line)) return 'crash';
  if (EXCEPTION.test(line) || UNCAUGHT.test(line)) return QUALIFIED_NAME.test(line) ? 'message' : 'named';
  if (line.endsWith('PRIVATE KEY-----') && line.includes('-----BEGIN')) return 'key';
  return FRAME.test(line) ? (SYNTAX_ERROR.test(line) ? 'python' : 'frames') : 'none';
}

/** The level of a record that states none. */
export function levelOfTrace(firstLine: string, trace: Trace): Level | undefined {
  if (WARNING.test(firstLine)) return 'WARN';
  return trace === 'none' || trace === 'key' ? undefined : 'ERROR';
}

/** The trace after `line`, or nothing if the line is no part of it. */
export function continueTrace(trace: Trace, line: string): Trace | undefined {
  const indented = INDENTED.test(line);
  if (trace === 'key')
    return KEY_LINE.test(line) ? (line.startsWith('-') ? 'none' : 'key') : indented ? trace : undefined;
  if (trace === 'python') return indented || FRAME.test(line) ? trace : 'frames';
  if (trace === 'none' && SYNTAX_ERROR.test(line)) return undefined;
  if (FRAME.test(line)) return trace === 'go' ? trace : 'frames';
  if (indented) return trace;
  if (GOROUTINE.test(line) || (trace === 'go' && GO_LINE.test(line))) return 'go';
  if (CHAIN.test(line)) return 'chained';
  if (trace === 'chained' || (trace === 'crash' && EXCEPTION.test(line))) return traceBegunBy(line);
  if (trace === 'message' && TRACEBACK.test(line)) return 'python';
  if (line.startsWith('Caused by: ') && QUALIFIED_NAME.test(line)) return 'message';
  return BETWEEN_FRAMES.test(line) || (trace !== 'none' && AFTER_FRAMES.test(line)) ? trace : undefined;
}
