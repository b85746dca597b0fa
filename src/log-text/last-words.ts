import { startingWith } from './patterns.js';

// What a runtime, the C library or a shell prints as a process dies. It goes around the app's logger, so it has no header.

const SIGNAL =
  '(?:Killed|Aborted|Segmentation fault|Bus error|Illegal instruction|Floating point exception|Trace/breakpoint trap)';
/** `Killed`, `Aborted (core dumped)`, or bash's `run.sh: line 3: 41 Killed  java -jar app.jar`. */
const SHELL_REPORT = startingWith(
  `${SIGNAL}(?: +\\(core dumped\\)|: \\d+)?$`,
  `[^ ]{1,200}: line \\d+: +\\d+ ${SIGNAL}\\b`,
);

const RUBY_REPORT = '\\[BUG\\] |\\[FATAL\\] failed to allocate memory';

/** These come first in a report. */
const OPENING = startingWith(
  // V8.
  '<--- Last few GCs --->',
  // The JVM.
  'Exception: [\\w.]+ thrown from the UncaughtExceptionHandler',
  // CPython and Ruby.
  'Fatal Python error: ',
  RUBY_REPORT,
  // Perl and .NET.
  '(?:Out of memory|Stack overflow)[.!]$',
  'Out of memory (?:in|during) ',
  '(?:Fatal error|Process terminated)\\.(?: |$)',
  'Process is terminat(?:ed|ing) due to ',
  // Go, Rust and Bun.
  'runtime: (?:goroutine stack exceeds|out of memory|program exceeds|failed to create new OS thread|VirtualAlloc)',
  'runtime/cgo: pthread_create failed',
  'unexpected fault address ',
  "thread '.{0,200}' (?:\\(\\d+\\) )?has overflowed its stack",
  'memory allocation of \\d+ bytes failed',
  'panic\\([\\w ]+\\): ',
  // C and C++.
  'terminate called ',
  'libc\\+\\+abi(?:\\.dylib)?: terminating',
  '\\*\\*\\* .{0,80}(?:detected|Error in|Aborted at|Program crashed)',
  '(?:free|malloc|realloc|munmap_chunk|malloc_consolidate)\\(\\): ',
  'double free or corruption|corrupted (?:size vs|double-linked)',
  'Assertion failed: ',
  '==\\d+== ?ERROR: \\w+Sanitizer',
  'exec [^ ]{1,200}: (?:exec format error|no such file or directory|permission denied)$',
  // Erlang, Dart and Redis.
  '\\w+_alloc: Cannot (?:re)?allocate ',
  'Exhausted heap space',
  '===== CRASH =====',
  '=== \\w+ BUG REPORT START',
  // After the name of a program or script.
  `[^ ]{1,200}: (?:${RUBY_REPORT}|Fatal error: |error while loading shared libraries|symbol lookup error|[^ ]{1,200}:\\d+: .{0,300}Assertion .* failed\\.$)`,
);

/** These open a report, or go on with one. */
const SEQUEL = startingWith(
  'FATAL ERROR: ',
  '<--- JS stacktrace --->',
  '# +(?:A fatal error has been detected|There is insufficient memory|Fatal (?:error|JavaScript|process)|java\\.lang\\.OutOfMemoryError)',
  '(?:Terminating|Aborting) due to java\\.lang\\.',
  'fatal (?:runtime )?error: ',
  '(?:\\{")?(?:Kernel pid terminated|init terminating in do_boot)',
  'Crash dump is being written',
  SHELL_REPORT.source,
);

/** Comments, rules, headings, addresses and memory maps, which is all that most reports have besides frames. */
const DETAIL = startingWith(
  '#|--|==|\\* |[\\da-f]{8,}-|c:\\d{4} ',
  '.{0,400}\\b0x[\\da-fA-F]{2}',
  '.{0,200}:$',
  '(?:Writing )?Node\\.js report',
  'Dumping heap|Heap dump file|Extension modules|Python runtime state|SUMMARY: |note: |ruby \\d|Repeat(?:ed)? \\d+ times',
);

export const LAST_WORDS: RegExp = startingWith(OPENING.source, SEQUEL.source);

export function isLastWords(line: string): boolean {
  return LAST_WORDS.test(line);
}

export function continuesReport(line: string): boolean {
  return SEQUEL.test(line) || (DETAIL.test(line) && !OPENING.test(line));
}

export function isShellReport(line: string): boolean {
  return SHELL_REPORT.test(line);
}
