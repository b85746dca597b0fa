import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod/mini';
import { formatBytes, formatDuration } from '../../common/format.js';
import { parseDuration, parseSize, parseSwitch, SWITCH_RULE } from '../../common/units.js';
import { parseHttpUrl } from '../../common/urls.js';

// The kinds of value in forwarder.yml. Each starts as text, since a variable can stand for any of them.

export type Field<T> = z.ZodMiniType<T>;

/** Thrown by a reader, with the rule that the value breaks. */
class InvalidValue extends Error {}

export function refuse(rule: string): never {
  throw new InvalidValue(rule);
}

export function about<S extends z.ZodMiniType>(description: string, schema: S): S {
  return schema.check(z.describe(description));
}

export function optional<T>(description: string, schema: Field<T>): z.ZodMiniOptional<Field<T>> {
  return about(description, z.optional(schema));
}

/** `given` is written as the user would write it. */
export function defaulted<T>(description: string, schema: Field<T>, given: string | object): Field<T> {
  return about(description, z.prefault(schema, given));
}

export function text<T = string>(
  read: (value: string) => T = (value): T => value as T,
  jsonSchema: Record<string, unknown> = {},
): Field<T> {
  const error = ({ input }: { input?: unknown }): string =>
    input === undefined || input === null
      ? 'is required; give it a value'
      : 'must be a single value, not a list or a map';
  return z.pipe(
    z.string({ error }).check(z.meta(jsonSchema)),
    z.transform((value: string, { issues }) => {
      try {
        return read(value);
      } catch (thrown) {
        if (!(thrown instanceof InvalidValue)) throw thrown;
        issues.push({ code: 'custom', message: thrown.message, input: value });
        return z.NEVER;
      }
    }),
  );
}

/** Text that passes when `problemOf` finds nothing. */
export function checked(problemOf: (value: string) => string | undefined): Field<string> {
  return text((value) => {
    const problem = problemOf(value);
    return problem ? refuse(problem) : value;
  });
}

export function oneOf<const T extends string>(choices: readonly T[]): Field<T> {
  return text(
    (value) =>
      choices.find((choice) => choice.toLowerCase() === value.toLowerCase()) ??
      refuse(`must be one of ${choices.join(', ')}`),
    { anyOf: [{ enum: choices }, { pattern: '\\$\\{' }] },
  );
}

export function toggle(): Field<boolean> {
  return text((value) => parseSwitch(value) ?? refuse(SWITCH_RULE), { type: ['boolean', 'string'] });
}

export function count(): Field<number> {
  return text((value) => (/^[1-9]\d{0,8}$/.test(value) ? Number(value) : refuse('must be a whole number above 0')), {
    type: ['integer', 'string'],
  });
}

export function duration(minMs: number, maxMs: number): Field<number> {
  return text((value) => {
    const ms =
      value === '0' ? 0 : (parseDuration(value) ?? refuse('must be a number with a unit, such as 500ms, 10s or 2m'));
    return ms >= minMs && ms <= maxMs
      ? ms
      : refuse(`must be between ${formatDuration(minMs)} and ${formatDuration(maxMs)}`);
  });
}

export function size(minBytes: number): Field<number> {
  return text((value) => {
    const bytes = parseSize(value) ?? refuse('must be a number with a unit, such as 256MB or 2GB');
    return bytes >= minBytes ? bytes : refuse(`must be at least ${formatBytes(minBytes)}`);
  });
}

export function readHttpUrl(value: string): URL {
  return parseHttpUrl(value) ?? refuse('must be a full URL that starts with http:// or https://');
}

export function httpUrl(): Field<string> {
  return text((value) => readHttpUrl(value).href);
}

export function list<T>(item: Field<T>, example: string): Field<T[]> {
  return z.array(item, { error: `must be a list, with a dash before each item: - ${example}` });
}

export function section<Shape extends z.core.$ZodLooseShape>(shape: Shape): z.ZodMiniObject<Shape, z.core.$strict> {
  const keys = Object.keys(shape);
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === 'unrecognized_keys'
        ? keys.join(', ')
        : `${issue.input === undefined ? 'is required, with' : 'must hold'} keys of its own, such as \`${keys[0]}: …\``,
  });
}

/** The known key that `key` is probably a misspelling of. */
export function intendedKey(key: string, known: string[]): string | undefined {
  const fold = (name: string): string => name.toLowerCase().replace(/[_-]/g, '');
  const [typed, folded] = [fold(key), known.map(fold)];
  const nearest = closest(typed, folded);
  const isNear = distance(typed, nearest) <= Math.max(2, nearest.length / 3) && typed.length > 2;
  const match = isNear
    ? nearest
    : folded.find((name) => typed.length > 2 && (name.includes(typed) || typed.includes(name)));
  return known[folded.indexOf(match ?? '')];
}
