import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { errorMessage } from '../common/errors.js';

/** A user's pattern runs on RE2, in linear time. The library loads only here, since most configs have no pattern. */
export function compilePattern(pattern: string): RE2JS {
  const library = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  return library.RE2JS.compile(pattern);
}

export function patternProblem(pattern: string): string | undefined {
  try {
    compilePattern(pattern);
    return undefined;
  } catch (error) {
    const cause = errorMessage(error).replace('error parsing regexp: ', '');
    return `${cause} (patterns use RE2 syntax, which has no lookaround and no backreferences)`;
  }
}
