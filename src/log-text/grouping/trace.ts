import { belongsToApplication, type Frame, type FrameStyle, skimFrame } from './frames.js';
import { findFailure } from './python-trace.js';

export interface Exception {
  type: string;
  message: string;
}

export interface Trace {
  /** Absent when only frames were printed, as zap does. */
  rootCause?: Exception;
  /** The application's frames nearest to the root cause, innermost first. */
  frames: Frame[];
  /** The type that a Python handler raised in place of the root cause. */
  raisedAs?: string;
  /** How many lines at the start are about exceptions that were handled. */
  handledLines?: number;
}

/** One exception of a chain: the line numbers of its heading and of its frames. */
interface Section {
  headingStart: number;
  frameLines: number[];
}

const MAX_HEADING_LENGTH = 1000;
/** Enough to hold a whole cycle of a runaway recursion. */
const WANTED_FRAMES = 6;

const CAUSE = /^(?:Caused by:|\s*\[cause\]:|\s*cause:|\s*caused by:|\[previous exception\]| *\+-\+-+ 1 -)/;
const OUTER = /^(?:Wrapped by:|Next |[\s|+]*(?:Exception Group )?Traceback \(most)/;
const ASIDE = /^\s+Suppressed:|^goroutine \d+ \[(?!running)|^Client .* is alive/;
const RUBY_HEADING = /^(?:\S+:\d+:in [`'][^']*': |.*? -- \S*: )?(.*) \(([A-Z][\w:]*)\)$/;

/** Undefined for a record with no stack frames. */
export function readTrace(lines: string[]): Trace | undefined {
  const parsed = lines.length < 2 ? [] : lines.map(skimFrame);
  const style = parsed.find((frame) => frame !== undefined)?.style;
  if (!style || style === 'rust') return rustPanic(lines, parsed) ?? (style && readChain(lines, parsed, style));
  if (style !== 'python') return readChain(lines, parsed, style);
  const { start, wrapperLine } = findFailure(lines, parsed);
  const raisedAs = wrapperLine === undefined ? undefined : pythonException(lines, wrapperLine)?.type;
  return { ...readChain(lines.slice(start), parsed.slice(start), style), raisedAs, handledLines: start };
}

function readChain(lines: string[], parsed: (Frame | undefined)[], style: FrameStyle): Trace {
  // A fatal error's traceback is the one that Python prints innermost first.
  const isReversed = style === 'python' && !lines[0]?.includes('Fatal Python error');
  const chain = splitChain(lines, parsed);
  const frames: Frame[] = [];
  for (const { headingStart, frameLines } of chain.filter((section) => section.frameLines.length > 0)) {
    const thrownAt = style === 'php' && phpThrowSite(lines.slice(headingStart, frameLines[0]));
    if (thrownAt && belongsToApplication(thrownAt)) frames.push(thrownAt);
    for (const index of isReversed ? frameLines.toReversed() : frameLines) {
      const frame = parsed[index] as Frame;
      if (frames.length >= WANTED_FRAMES || !belongsToApplication(frame)) continue;
      frames.push(frame.style === 'go' ? withGoFunction(frame, lines[index - 1] ?? '') : frame);
    }
  }

  const { headingStart, frameLines } = chain[0] as Section;
  if (style === 'python')
    return { rootCause: isReversed ? pythonException(lines, frameLines.at(-1) ?? 0) : undefined, frames };
  const heading = lines.slice(headingStart, frameLines[0] === undefined ? undefined : frameLines[0] + 1);
  return {
    rootCause:
      style === 'go' ? goPanic(heading) : (style === 'ruby' && rubyException(heading)) || findException(heading),
    frames,
  };
}

/** The exceptions of a chain, root cause first. */
function splitChain(lines: string[], parsed: (Frame | undefined)[]): Section[] {
  let section: Section = { headingStart: 0, frameLines: [] };
  const causes = [section];
  const wrappers: Section[] = [];
  lines.forEach((line, index) => {
    const frame = parsed[index];
    const isCause = frame ? frame.style === 'ruby' && index > 0 && line.includes("': ") : CAUSE.test(line);
    if (isCause) {
      section = { headingStart: index, frameLines: [] };
      causes.push(section);
    } else if (!frame && section.frameLines.length > 0 && (OUTER.test(line) || ASIDE.test(line))) {
      section = { headingStart: index, frameLines: [] };
      if (OUTER.test(line)) wrappers.push(section);
    }
    if (frame) section.frameLines.push(index);
  });
  return [...causes.reverse(), ...wrappers];
}

const TYPE = String.raw`(?<![\w$.\\:])(?:[\w$]+(?:\.|\\+|::))*`;
const NAMED_AS_EXCEPTION = `${TYPE}(?:[A-Z][\\w$]*)?(?:Exception|Error|Throwable|Fault)(?:\\$\\w+)?`;
const AFTER_TYPE = String.raw`(?: ?\(code: [^)]*\)| \(0x\w+\)| \(\d+\)| \[\w+\])?(?:: ?| \(|$)(.*)`;
const LEADING_EXCEPTION = new RegExp(
  String.raw`^\s*(?:Caused by: |\[?cause\]?: )?((?:[\w$]+(?:\.|\\+|::))+[A-Z][\w$]*|${NAMED_AS_EXCEPTION}|error(?=:))${AFTER_TYPE}`,
);
const ELIXIR_EXCEPTION = /\*\* \(([A-Z][\w.]*[a-z])\) (.*)/;
const LARAVEL_EXCEPTION = /\[object\] \(([\w\\]+)\(code: [^)]*\): (.*)/;
const INLINE_EXCEPTION = new RegExp(`(${NAMED_AS_EXCEPTION})${AFTER_TYPE}`);

/** In the lines above the first frame, where the logger's own message may also mention an exception. */
function findException(heading: string[]): Exception | undefined {
  const lines = heading.map((line) => line.slice(0, MAX_HEADING_LENGTH).trimEnd());
  const inner = heading.findLast((line) => line.includes('---> '));
  if (inner) lines.unshift(inner.slice(inner.lastIndexOf('---> ') + 5).slice(0, MAX_HEADING_LENGTH));
  for (const pattern of [ELIXIR_EXCEPTION, LEADING_EXCEPTION, LARAVEL_EXCEPTION, INLINE_EXCEPTION]) {
    for (const line of lines) {
      const [, type, message = ''] = pattern.exec(line) ?? [];
      if (type) return { type, message: message.replace(/\):$| (?:in|at) \S+:\d+\)?$/, '') };
    }
  }
  // A class of the app's own may have any name.
  const [, type, message = ''] = /^([A-Z][a-z]+[A-Z]\w*): (.*)/.exec(lines.at(-2) ?? '') ?? [];
  return type ? { type, message } : undefined;
}

/** Ruby names the type after the message. */
function rubyException(heading: string[]): Exception | undefined {
  for (const line of heading) {
    const [, message = '', type] = RUBY_HEADING.exec(line.slice(0, MAX_HEADING_LENGTH).trimEnd()) ?? [];
    if (type) return { type, message };
  }
  return undefined;
}

/** Python names the exception after its frames and their source lines. */
function pythonException(lines: string[], lastFrameLine: number): Exception | undefined {
  for (const line of lines.slice(lastFrameLine + 1)) {
    const [, type, message = ''] = /^(?: *\| )?([A-Za-z_][\w.<>]*)(?:: (.*)|:?\s*$)/.exec(line) ?? [];
    if (type) return { type, message };
  }
  return undefined;
}

function goPanic(heading: string[]): Exception | undefined {
  for (const line of heading) {
    const [, message] =
      /\b(?:panic(?: serving \S+| recovered)?|fatal error): (.+)/.exec(line.slice(0, MAX_HEADING_LENGTH)) ?? [];
    if (message) return { type: 'panic', message };
  }
  return undefined;
}

/** Before 1.73, Rust put the message before the place. */
const RUST_PANIC = /panicked at (?:'(.*)', )?(\S+\.rs:\d+:\d+):? ?(.*)/;

/** The place of the panic is known with or without a backtrace, and gives the same group either way. */
function rustPanic(lines: string[], parsed: (Frame | undefined)[]): Trace | undefined {
  const [, before, file, after] = RUST_PANIC.exec(lines[0]?.slice(0, MAX_HEADING_LENGTH) ?? '') ?? [];
  if (!file) return undefined;
  const place: Frame = { style: 'rust', name: '', file, text: file };
  const own = [place, ...parsed].find((frame) => frame && belongsToApplication(frame));
  const message = (before ?? (after || lines[1]) ?? '').slice(0, MAX_HEADING_LENGTH).trim();
  return { rootCause: { type: 'panic', message }, frames: [own ?? place] };
}

function withGoFunction(frame: Frame, lineBefore: string): Frame {
  const name = lineBefore
    .slice(0, MAX_HEADING_LENGTH)
    .trim()
    .replace(/\([^()]*\)$/, '');
  return { ...frame, name, text: `${name} (${frame.text})` };
}

/** PHP's frames are the callers alone: the place of the throw ends the message. */
function phpThrowSite(heading: string[]): Frame | undefined {
  for (const line of heading.toReversed()) {
    const [, text, file] = / (?:in|at) ((\S+\.php):\d+)\)?\s*$/.exec(line.slice(-MAX_HEADING_LENGTH)) ?? [];
    if (text && file) return { style: 'php', name: 'throw', file, text };
  }
  return undefined;
}
