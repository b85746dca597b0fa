import { hash } from 'node:crypto';
import { clip } from '../../common/format.js';
import { type Content, readContent } from './content.js';
import { type Frame, parseFrame } from './frames.js';
import { toTemplate } from './template.js';
import { readTrace, type Trace } from './trace.js';

/** Raise it with any change that moves a message to another group. */
const GROUPING_VERSION = 1;

export interface GroupDescription {
  /** 12 hex digits, equal for all occurrences of one problem. */
  fingerprint: string;
  /** This occurrence's message, without its header. */
  title: string;
  /** The innermost exception, as `Type: message`. */
  rootCause?: string;
  /** The application's frame nearest to the root cause, with its line number. */
  appFrame?: string;
}

const MAX_TEXT_LENGTH = 200;

/** One would merge the bugs behind a shared helper; more would split one bug by who called it. */
const FRAMES_IN_KEY = 2;

export function describeGroup(message: string): GroupDescription {
  const content = readContent(message.trimStart());
  const trace = readTrace(content.lines);
  const rootCause = trace?.rootCause && [trace.rootCause.type, trace.rootCause.message].filter(Boolean).join(': ');
  const headline = [content.request, content.text].filter(Boolean).join(': ');
  const saysNothing =
    trace?.rootCause && (/^$|Traceback \(most|^\S+:\d+$/.test(headline) || parseFrame(content.lines[0] ?? ''));
  const key = trace ? traceKey(trace, content) : messageKey(content);
  return {
    fingerprint: fingerprintOf(key),
    title: shorten((saysNothing ? rootCause : headline) || message.trim() || '(empty message)'),
    rootCause: rootCause && shorten(rootCause),
    appFrame: trace?.frames[0] && shorten(trace.frames[0].text),
  };
}

export function fingerprintOf(key: string[]): string {
  return hash('sha1', `${GROUPING_VERSION}\n${key.join('\n')}`).slice(0, 12);
}

function shorten(lines: string): string {
  return clip((lines.split('\n', 1)[0] as string).trimEnd(), MAX_TEXT_LENGTH);
}

function messageKey({ logger, text, request = '' }: Content): string[] {
  return [logger, request, toTemplate(text) || text.replace(/\w*\d\w*/g, '0')];
}

function traceKey({ rootCause, frames }: Trace, content: Content): string[] {
  const places = [...new Set(frames.map(frameKey))];
  if (!rootCause) return [...messageKey(content), ...places.slice(0, 1)];
  const { type, message } = rootCause;
  const explained = (): string[] => [type, toTemplate(message)];
  // Memory runs out in whichever code comes next, and the stack at any point of the cycle.
  if (/(?:OutOf|^No|^)Memory(?:Error|Exception)$/.test(type)) return explained();
  if (/StackOverflow|RecursionError|SystemStackError/.test(type) || message.startsWith('Maximum call stack')) {
    return [type, ...places.sort().slice(0, 1)];
  }
  if (places.length === 0) return [...explained(), ...messageKey(content)];
  // The type says nothing in Go, and the frame little when it has no name.
  const needsMessage = message.startsWith('runtime error') || /^$|<anonymous>$/.test(frames[0]?.name ?? '');
  return [...(needsMessage ? explained() : [type]), ...places.slice(0, FRAMES_IN_KEY)];
}

/** Without what changes from build to build: numbers that compilers give out, release folders, bundle hashes. */
function frameKey({ style, name, file }: Frame): string {
  const stableName = name.replace(/([$_:]|Class)-?\d+| \[as .*/g, '$1');
  if (style === 'go' || !file) return stableName;
  const [folder = '', fileName = folder] = file.split(/[\\/]+/).slice(-2);
  const place = `${/\d{3}/.test(folder) ? '' : folder}/${fileName.replace(/:.*|[.-](?=[a-z]*\d)\w{6,}(?=\.)/gi, '')}`;
  return `${stableName} ${place}`;
}
