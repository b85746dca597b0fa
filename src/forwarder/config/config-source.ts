import { UserError } from '../../common/errors.js';
import { plural } from '../../common/format.js';

export type KeyPath = readonly PropertyKey[];

export interface ConfigProblem {
  path: KeyPath;
  /** The cause and the fix. It never quotes a value, which may be a secret. */
  message: string;
}

/** Settings as the user gave them, in a file or in the environment: every value is still text. */
export interface ConfigSource {
  /** The file's path, or "the environment". */
  origin: string;
  /** Where relative paths start. */
  folder: string;
  values: Record<string, unknown>;
  /** Those found before the values were checked, such as an unset variable. */
  problems: ConfigProblem[];
  /** Where the user wrote a key, such as `forwarder.yml:4: backend.url`. */
  locate(path: KeyPath): { label: string; line: number };
}

export function configError(origin: string, lines: string[]): UserError {
  const count = plural(lines.length, 'problem');
  return new UserError([`${count} in ${origin}:`, ...lines.map((line) => `  ${line}`)].join('\n'), 2);
}

/** Throws one error that lists the problems in the order of the file, the first of each key alone. */
export function refuseProblems(source: ConfigSource, problems: ConfigProblem[]): void {
  const located = problems.map(({ path, message }) => ({ ...source.locate(path), message }));
  const lines = located
    .filter(({ label }, index) => located.findIndex((other) => other.label === label) === index)
    .sort((a, b) => a.line - b.line)
    .map(({ label, message }) => `${label}: ${message}`);
  if (lines.length > 0) throw configError(source.origin, lines);
}
