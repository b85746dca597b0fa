import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { UserError } from '../../../common/errors.js';
import { phraseExpression } from '../../../log-text/patterns.js';
import { patternProblem } from '../../../log-text/user-pattern.js';
import { requiredTexts } from '../../pattern-literals.js';
import { readableText } from './readable-text.js';

/** RE2's time grows with this times the text. At the limit, one block can take a few seconds. */
const MAX_PROGRAM_SIZE = 1000;

export interface TextQuery {
  /** Found anywhere in the message, whatever the case of its ASCII letters. */
  text?: string;
  /** Phrases that the message must not hold, found in the same way. */
  not?: string[];
  /** RE2, found anywhere in the message. */
  pattern?: string;
}

export interface TextMatcher {
  (message: string): boolean;
  /** Every match holds these, in some ASCII case. Longest first. */
  phrases: string[];
}

/** Spelt as stored text is. */
const asStored = (phrase: string): string => readableText(phrase).replaceAll('\0', '\ufffd').toWellFormed();

/** `name` is a whole source, a file's name, or the name of a container or unit. */
export function isSource(source: string | null, name: string): boolean {
  if (!source?.endsWith(name)) return false;
  return source === name || '/\\:'.includes(source.at(-name.length - 1) as string);
}

/** Throws a UserError for a pattern that cannot be used. */
export function createMatcher({ text, not = [], pattern }: TextQuery): TextMatcher {
  const wanted = text ? [asStored(text)] : [];
  const required = wanted.map((phrase) => phraseExpression(phrase));
  const excluded = not.filter(Boolean).map((phrase) => phraseExpression(asStored(phrase)));
  const program = pattern ? compile(readableText(pattern)) : undefined;
  const matches = (message: string): boolean =>
    required.every((phrase) => phrase.test(message)) &&
    !excluded.some((phrase) => phrase.test(message)) &&
    (program?.test(message) ?? true);
  const needed = pattern ? requiredTexts(readableText(pattern)).filter((texts) => texts.length === 1) : [];
  const phrases = [...wanted, ...needed.flat().filter((phrase) => !phrase.includes('\0'))].sort(
    (a, b) => b.length - a.length,
  );
  return Object.assign(matches, { phrases });
}

/** Not through `compilePattern`, which keeps every pattern for ever. */
function compile(pattern: string): RE2JS {
  const library = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  let program: RE2JS;
  try {
    program = library.RE2JS.compile(pattern);
  } catch {
    throw new UserError(`pattern: ${patternProblem(pattern)}`);
  }
  if (program.programSize() <= MAX_PROGRAM_SIZE) return program;
  throw new UserError('pattern: is too large. Use fewer or shorter repeats.');
}
