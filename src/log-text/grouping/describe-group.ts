import { hash } from 'node:crypto';
import type { Frame } from './frames.js';
import { dropHeader } from './header.js';
import { toTemplate } from './template.js';
import { readTrace } from './trace.js';

/** Raise it with any change that moves a message to another group. */
export const GROUPING_VERSION = 1;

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

export function describeGroup(message: string): GroupDescription {
  const lines = message.split('\n');
  const headline = dropHeader((lines[0] ?? '').slice(0, 1000));
  const { rootCause, frames = [] } = readTrace(lines) ?? {};
  const key = frames.length > 0 ? [rootCause?.type, ...frames.slice(0, 2).map(frameKey)] : [toTemplate(headline)];
  return {
    fingerprint: hash('sha1', [GROUPING_VERSION, ...key].join('\n')).slice(0, 12),
    title: headline.slice(0, MAX_TEXT_LENGTH),
    rootCause: rootCause && `${rootCause.type}: ${rootCause.message}`.slice(0, MAX_TEXT_LENGTH),
    appFrame: frames[0]?.text.slice(0, MAX_TEXT_LENGTH),
  };
}

function frameKey({ name, file }: Frame): string {
  return `${name} ${file.slice(file.lastIndexOf('/') + 1)}`.replace(/\d+/g, '');
}
