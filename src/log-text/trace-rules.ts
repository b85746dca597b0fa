import type { Level } from '../protocol/wire.js';
import { inEitherText } from './byte-text.js';
import { continuesReport, isLastWords, isShellReport, LAST_WORDS } from './last-words.js';
import { startingWith } from './patterns.js';

// Which lines belong to a stack trace, judged one at a time as they arrive.

/**
 * `named`: an exception was named. `message`: the same, and its message may run on until the first frame.
 * `announced`: the same, and the line ended in a colon, so the next one is its message. `frames`: a frame was seen.
 * `python`: the exception's own line is still to come. `chained`: another traceback is. `crash`: Node is quoting the
 * line that threw. `report`: a runtime's last words. `key`: inside a private key block.
 */
export type TraceState =
  'none' | 'named' | 'message' | 'announced' | 'frames' | 'python' | 'chained' | 'go' | 'crash' | 'report' | 'key';

const CLASS_NAME = '(?:[\\w$]{1,80}(?:\\.|::|\\\\+)){0,20}(?:[A-Z][\\w$]{0,80})?(?:Exception|Error|Throwable)';
const EXCEPTION = startingWith(
  `(?:Uncaught |\\[cause\\]: |\\[)?${CLASS_NAME}(?: \\[\\w+\\]| \\([^)]{1,40}\\))?(?::| \\(|$)`,
  '(?:[A-Z]\\w{0,80}::){1,8}[A-Z]\\w* \\((?:.*\\):|.*[^)])$',
  '\\*\\* \\((?:[A-Z][\\w.]*|exit|throw|EXIT from [^)]*)\\) ',
);
/** After a message of the app's own, as in `Could not save: Error: closed`. */
const INLINE_EXCEPTION = /(?:Exception|Error)(?: \[\w+\])?: /;
/** Rails puts the message in parentheses, which stay open while it runs on. */
const OPEN_MESSAGE = /^[\w:]+ \((?!.*\)(?::|$))/;
const QUALIFIED_NAME =
  /^(?:Caused by: |Exception in thread "[^"]*" |Unhandled [Ee]xception[.:] )?[\w$]+\.[\w$.]+(?::|$)/;
const JAVA_EXCEPTION = /^(?:Caused by: |[a-z]+\.[\w.$]{1,200}Exception(?::|$))/;
const WARNING = /^(?:\(node:\d+\) (?:\[\w+\] )?|[^ ]+:\d+: )(?:\w*Warning|warning): /;
const TRACEBACK = /(?:Exception Group )?Traceback \(most recent call last\):$/;
/** Rich draws a box around a traceback. */
const BOX = `(?:${inEitherText('│', '╰', '└')})`;
const BOXED_TRACEBACK = new RegExp(`^(?:${inEitherText('╭', '┌')})[^ ]* Traceback \\(most recent call last\\) `);
/** Python reports a syntax error in the main script with no heading. */
const SYNTAX_ERROR = /^ {2}File "[^"]*", line \d+$/;
const GIN_RECOVERY = 'panic recovered:';
const GO_PANIC = startingWith('panic: ', 'fatal error: ', 'SIG[A-Z]+: ');
const NODE_CRASH = /^(?:file:\/\/|node:|\/|[A-Z]:\\)[^ ]*:\d+$/;
const RUBY_ERROR = /^[^ ]{1,500}:\d+:in [`'][^']*': .* \([\w:]+\)$/;
const VM_FAILED = 'Error occurred during initialization of ';
const UNCAUGHT = startingWith(
  'Exception in thread ',
  'Exception ignored ',
  'Unhandled [Ee]xception[.:]',
  'error: Uncaught ',
  VM_FAILED,
  'lua(?:jit|[\\d.]*): .*:\\d+: ',
  "thread '.*' (?:\\(\\d+\\) )?panicked at ",
  RUBY_ERROR.source,
);

const FRAME = startingWith(
  '[ \\t]+at ',
  'at (?:[^ ]+ ?\\(|[^ ]+:\\d+)',
  '>?[ \\t]*File ".*", line \\d',
  '#\\d+ {3,}[^ ].* \\([^ ]+\\)$',
  ' +(?:\\([\\w .+-]+\\) )?[^ ]+\\.(?:exs?|erl):\\d+: ',
  '\\t[\\w:]+\\(.*\\) called at [^ ]+ line \\d',
  '(?:stack (?:traceback|backtrace)|Stack trace):$',
  '#\\d+ +(?:/|\\{main\\}|\\[internal|0x|[A-Z]:\\\\|[^(]+\\(\\d+\\): )',
  "[ \\t]*(?:from )?(?:[\\w-]+ \\([\\w.]+\\) )?[^ \\t]+:\\d+:in [`'][^']*'$",
  ' ?\\d+: 0x[\\da-f]+ ',
  'PHP +(?:\\d+\\. |Stack trace:)',
  '[ \\t]*\\.\\.\\. \\d+ (?:more|common)',
);
const BETWEEN_FRAMES = startingWith(
  '(?:Caused by|Suppressed|Wrapped by|Stack ?trace|Require stack|Backtrace):',
  'Information for(?: cause)?: ',
  '<asynchronous suspension>',
  '> ?\\d+ \\|',
  '\\(Use `node ',
  '\\[(?:stacktrace|previous exception)\\]',
  ' ?(?:--- End of |---> |-+ Native stack trace )',
  '["\\]})]+[,;]? *$',
);
const CHAIN = startingWith('During handling of the above exception', 'The above exception was the direct cause');
const AFTER_FRAMES = startingWith(
  ' [ -~]',
  'Node\\.js v\\d',
  "Emitted 'error' event",
  `Next ${CLASS_NAME}`,
  RUBY_ERROR.source,
  'note: (?:run with|Some details)',
  'Did you mean\\? ',
  '(?:DETAIL|HINT|CONTEXT|LINE \\d+):',
  '\\[(?:SQL|parameters): ',
  '\\(Background on this error',
  'Error has been observed at ',
  'Original Stack Trace:',
  '- /',
  '### ',
);
const GOROUTINE = /^goroutine \d+ .*\]:$/;
const GO_LINE = startingWith(
  '[\\w./*()[\\]{}%@-]+\\([^()]*\\)$',
  'created by ',
  '\\[signal ',
  'exit status \\d',
  'runtime stack:',
  '\\.\\.\\.',
  'PC=0x',
  '[a-z\\d]{2,6} +0x[\\da-f]+$',
);
const INDENTED = new RegExp(`^(?:\\t| [ \\t]|${BOX})`);
const KEY_LINE = /^(?:[A-Za-z0-9+/=]+|[\w-]+: [\w,-]+|-----END .*)$/;
/** Each pattern that can begin a trace, give a level, or take a line while there is no trace. */
const ANY_RULE = startingWith(
  ...[INDENTED, FRAME, BETWEEN_FRAMES, CHAIN, EXCEPTION, UNCAUGHT, LAST_WORDS]
    .concat(WARNING, NODE_CRASH, GO_PANIC, GOROUTINE, BOXED_TRACEBACK)
    .map(({ source }) => source),
);

/** Whether no rule here knows a line that is outside a trace. This one test stands in for twenty on most lines. */
export function isOrdinary(line: string): boolean {
  const last = line[line.length - 1];
  return last !== ':' && last !== '-' && !ANY_RULE.test(line);
}

export function isFrame(line: string): boolean {
  return FRAME.test(line) || GOROUTINE.test(line);
}

export function isIndented(line: string): boolean {
  return INDENTED.test(line);
}

export function mentionsException(line: string): boolean {
  return INLINE_EXCEPTION.test(line);
}

/** Whether a line is so plainly part of a trace that it need not be searched for a time or a level. */
export function isTraceLine(line: string): boolean {
  const first = line.charCodeAt(0);
  return first <= 32 ? FRAME.test(line) : first >= 65 && (first > 127 ? INDENTED : JAVA_EXCEPTION).test(line);
}

/** Whether a runtime wrote this line as it reported an uncaught error, so that it belongs to no record before it. */
export function startsCrash(line: string): boolean {
  return GO_PANIC.test(line) || UNCAUGHT.test(line) || NODE_CRASH.test(line) || isLastWords(line);
}

/** Where an exception's heading, or a line of its message, leaves the trace. */
function afterMessageLine(line: string, otherwise: TraceState): TraceState {
  return line.endsWith('):') ? 'named' : line.endsWith(':') ? 'announced' : otherwise;
}

/** The trace that a line begins, when it is not within one. */
export function traceBegunBy(line: string): TraceState {
  if ((line.endsWith(':') && TRACEBACK.test(line)) || BOXED_TRACEBACK.test(line)) return 'python';
  if (GO_PANIC.test(line) || GOROUTINE.test(line) || line.endsWith(GIN_RECOVERY)) return 'go';
  if (isLastWords(line)) return 'report';
  if (line.startsWith(VM_FAILED)) return 'announced';
  if (NODE_CRASH.test(line)) return 'crash';
  if (EXCEPTION.test(line) || UNCAUGHT.test(line))
    return afterMessageLine(line, QUALIFIED_NAME.test(line) || OPEN_MESSAGE.test(line) ? 'message' : 'named');
  if (line.endsWith('PRIVATE KEY-----') && line.includes('-----BEGIN')) return 'key';
  return FRAME.test(line) ? (SYNTAX_ERROR.test(line) ? 'python' : 'frames') : 'none';
}

/** The level of a record that states none. */
export function levelOfTrace(firstLine: string, trace: TraceState): Level | undefined {
  if (WARNING.test(firstLine)) return 'WARN';
  return trace === 'none' || trace === 'key' ? undefined : 'ERROR';
}

/** The trace after `line`, or nothing if the line is no part of it. */
export function continueTrace(trace: TraceState, line: string): TraceState | undefined {
  const indented = INDENTED.test(line);
  if (trace === 'key')
    return KEY_LINE.test(line) ? (line.startsWith('-') ? 'none' : 'key') : indented ? trace : undefined;
  if (trace === 'python') return indented || FRAME.test(line) ? trace : 'frames';
  if (trace === 'none' && SYNTAX_ERROR.test(line)) return undefined;
  if (FRAME.test(line)) return trace === 'go' || trace === 'report' ? trace : 'frames';
  if (trace !== 'none' && isShellReport(line)) return 'frames';
  if (trace === 'report' && line.startsWith('fatal error: ')) return 'go';
  if (trace === 'report' && (indented || continuesReport(line))) return trace;
  if (trace === 'announced' && !startsCrash(line)) {
    const begun = traceBegunBy(line);
    return begun === 'none' ? afterMessageLine(line, 'named') : begun;
  }
  if (indented) return trace === 'message' ? afterMessageLine(line, trace) : trace;
  if (trace === 'message' && line.endsWith('):') && !TRACEBACK.test(line)) return 'named';
  if (GOROUTINE.test(line) || (trace === 'go' && GO_LINE.test(line))) return 'go';
  if (CHAIN.test(line)) return 'chained';
  if (trace === 'chained' || (trace === 'crash' && EXCEPTION.test(line))) return traceBegunBy(line);
  if (trace === 'message' && TRACEBACK.test(line)) return 'python';
  if (line.startsWith('Caused by: ') && QUALIFIED_NAME.test(line)) return afterMessageLine(line, 'message');
  if (line === 'Causes:' && trace !== 'none') return 'announced';
  if ((trace === 'named' || trace === 'message') && /^(?:Dumping heap to|Aborting due to) /.test(line)) return 'report';
  return BETWEEN_FRAMES.test(line) || (trace !== 'none' && AFTER_FRAMES.test(line)) ? trace : undefined;
}
