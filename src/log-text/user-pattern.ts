import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';
import { errorMessage } from '../common/errors.js';

const compiled = new Map<string, RE2JS>();

/** A user's pattern runs on RE2, in linear time. The library loads only here, since most configs have no pattern. */
export function compilePattern(pattern: string): RE2JS {
  const known = compiled.get(pattern);
  if (known) return known;
  const library = createRequire(import.meta.url)('re2js') as typeof import('re2js');
  const fresh = library.RE2JS.compile(pattern);
  compiled.set(pattern, fresh);
  return fresh;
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
