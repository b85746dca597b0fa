import { hash } from 'node:crypto';
import { clip } from '../../common/format.js';
import { signOf } from '../signs.js';
import { type RecordContent, readContent } from './content.js';
import { errorCodes, findUpstream, sourceFiles, taskNames, type Upstream } from './details.js';
import { type Frame, parseFrame } from './frames.js';
import { toTemplate } from './template.js';
import { readTrace, type Trace } from './trace.js';

/** Part of every stored fingerprint, so it never changes: a change of the rules needs a migration that adds aliases. */
const KEY_FORMAT = 1;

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

/** An exception's own line, or a property that Node prints after its frames. */
const SAYS_MORE = /^(?:\S+(?: by:)?(?:Exception|Error)\b|Caused by: | +(?:code|address|port): )/;
const MAX_DETAIL_LINES = 8;
const MAX_DETAIL_LENGTH = 500;

export function describeGroup(message: string): GroupDescription {
  const content = readContent(message.trimStart().replaceAll('\u00a0', ' '));
  const trace = readTrace(content.lines);
  const rootCause = trace?.rootCause && [trace.rootCause.type, trace.rootCause.message].filter(Boolean).join(': ');
  const headline = [content.request, content.text].filter(Boolean).join(': ');
  const saysNothing =
    trace?.rootCause && (/^$|Traceback \(most|^\S+:\d+$/.test(headline) || parseFrame(content.lines[0] ?? ''));
  const cause = rootCause ? causeText(rootCause, content.lines.slice(trace.handledLines), content.context) : '';
  const upstream = findUpstream([cause, content.text, content.context].join('\n'));
  const key = trace ? traceKey(trace, content, cause) : messageKey(content);
  return {
    fingerprint: fingerprintOf(upstream?.key ? [...key, upstream.key] : key),
    title: withUpstream(shorten((saysNothing ? rootCause : headline) || message.trim() || '(empty message)'), upstream),
    rootCause: rootCause && shorten(rootCause),
    appFrame: trace?.frames[0] && shorten(trace.frames[0].text),
  };
}

/** The root cause, and the lines that may add a code or an address to it. A wrapper often has the address. */
function causeText(rootCause: string, lines: string[], context: string): string {
  const more = lines.filter((line) => line[0] !== '\t' && SAYS_MORE.test(line)).slice(-MAX_DETAIL_LINES);
  return [rootCause, ...more, context].map((line) => line.slice(0, MAX_DETAIL_LENGTH)).join('\n');
}

/** Whoever reads "connection refused" asks by whom. */
function withUpstream(title: string, upstream: Upstream | undefined): string {
  if (!upstream || upstream.address.split(':').every((part) => title.includes(part))) return title;
  const suffix = ` (${clip(upstream.address, MAX_TEXT_LENGTH / 2)})`;
  return clip(title, MAX_TEXT_LENGTH - suffix.length) + suffix;
}

export function fingerprintOf(key: string[]): string {
  return hash('sha1', `${KEY_FORMAT}\n${key.join('\n')}`).slice(0, 12);
}

function shorten(lines: string): string {
  return clip((lines.split('\n', 1)[0] as string).trimEnd(), MAX_TEXT_LENGTH);
}

function messageKey(content: RecordContent): string[] {
  const { logger, text, request = '', context, lines } = content;
  const template = toTemplate(text) || text.replace(/\w*\d\w*/g, '0');
  const said = request ? '' : `${text} ${context}`;
  const details = [...errorCodes(said), ...sourceFiles(said), ...nativeFrame(lines)];
  return [logger, request, template, ...notIn(template, details), ...taskKey(content)];
}

/** A template's words have lost their final s. */
function notIn(template: string, details: string[]): string[] {
  return details.filter((detail) => !` ${template} `.includes(` ${detail.replace(/s$/, '')} `));
}

/** In "Job failed", the word after "Job" is no name, and the template shows that by keeping it. */
function taskKey({ text, context, lines }: RecordContent): string[] {
  const names = taskNames(`${text} ${context}`, lines[0]?.slice(0, MAX_DETAIL_LENGTH) ?? '');
  return names.length > 0 ? notIn(toTemplate(text), names) : names;
}

/** Where the JVM itself crashed, without the offsets. */
function nativeFrame(lines: string[]): string[] {
  const frame = lines[0] === '#' ? lines[lines.indexOf('# Problematic frame:') + 1] : undefined;
  return frame && frame !== '#' ? [frame.slice(0, MAX_DETAIL_LENGTH).replace(/\w*\d\w*/g, '')] : [];
}

function traceKey({ rootCause, frames, raisedAs }: Trace, content: RecordContent, cause: string): string[] {
  const places = [...new Set(frames.map(frameKey))];
  if (!rootCause) return [...messageKey(content), ...places.slice(0, 1)];
  const { type, message } = rootCause;
  const explained = (): string[] => [type, toTemplate(message)];
  // Memory runs out in whichever code comes next, and the stack at any point of the cycle.
  if (/(?:OutOf|^No|^)Memory(?:Error|Exception)$/.test(type) || message.endsWith('out of memory')) return explained();
  if (/StackOverflow|RecursionError|SystemStackError/.test(type) || message.startsWith('Maximum call stack')) {
    return [type, ...places.sort().slice(0, 1)];
  }
  // A full disk must not hide among the broken pipes that the same line throws.
  const ranOut = signOf({ title: message.slice(0, MAX_TEXT_LENGTH) })?.about;
  const details = [...errorCodes(cause), ...[raisedAs, ranOut].flatMap((detail) => detail || [])];
  if (places.length === 0) return [...explained(), ...messageKey(content), ...details];
  // The type says nothing in Go, and the frame little when it has no name.
  const needsMessage = message.startsWith('runtime error') || /^$|<anonymous>$/.test(frames[0]?.name ?? '');
  return [...(needsMessage ? explained() : [type]), ...places.slice(0, FRAMES_IN_KEY), ...details, ...taskKey(content)];
}

/** Without what changes from build to build: numbers that compilers give out, release folders, bundle hashes. */
function frameKey({ style, name, file }: Frame): string {
  const stableName = name.replace(/([$_:]|Class)-?\d+| \[as .*/g, '$1');
  if (style === 'go' || style === 'elixir' || !file) return stableName;
  const [folder = '', fileName = folder] = file.split(/[\\/]+/).slice(-2);
  const place = `${/\d{3}/.test(folder) ? '' : folder}/${fileName.replace(/:.*|[.-](?=[a-z]*\d)\w{6,}(?=\.)/gi, '')}`;
  // A Rust panic names no function. Its column tells it from others in the file, and stays when lines are added above.
  return `${style === 'rust' ? file.slice(file.lastIndexOf(':')) : stableName} ${place}`;
}
