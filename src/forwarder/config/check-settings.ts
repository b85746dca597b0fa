import type * as z from 'zod/mini';
import type { ConfigProblem, ConfigSource } from './config-source.js';
import { intendedKey } from './fields.js';

/** The checked values, or undefined after adding what is wrong to `problems`. */
export function checkSettings<T>(
  schema: z.ZodMiniType<T>,
  values: ConfigSource['values'],
  problems: ConfigProblem[],
): T | undefined {
  const result = schema.safeParse(values);
  const issues = result.error?.issues ?? [];
  const misspelt = new Set<string>();
  for (const issue of issues) {
    if (issue.code !== 'unrecognized_keys') continue;
    for (const key of issue.keys) {
      // A section's message for an unknown key is the list of its keys.
      const intended = intendedKey(key, issue.message.split(', '));
      if (intended) misspelt.add([...issue.path, intended].join('.'));
      problems.push({
        path: [...issue.path, key],
        message: intended
          ? `unknown key; did you mean ${intended}?`
          : `unknown key; check its indentation. The keys here are ${issue.message}`,
      });
    }
  }
  // A key that is missing because it is misspelt is one problem, not two.
  problems.push(...issues.filter(({ code, path }) => code !== 'unrecognized_keys' && !misspelt.has(path.join('.'))));
  return result.data;
}
