import type { ConfigProblem, KeyPath } from './config-source.js';

const REFERENCE = /\$(\$)(?=\{)|\$\{([A-Za-z_]\w*)(?::-([^}]*))?\}|\$\{/g;

/**
 * Expands `${NAME}` and `${NAME:-default}` in every value, after parsing, so that a variable's text is never YAML.
 * A key whose value ends up empty counts as not given.
 */
export function expandValues(
  value: unknown,
  env: NodeJS.ProcessEnv,
  problems: ConfigProblem[],
  path: KeyPath = [],
): unknown {
  if (typeof value === 'string') return expandText(value, env, (message) => problems.push({ path, message }));
  if (Array.isArray(value)) return value.map((item, index) => expandValues(item, env, problems, [...path, index]));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, expandValues(item, env, problems, [...path, key]) || undefined]),
  );
}

function expandText(text: string, env: NodeJS.ProcessEnv, report: (message: string) => void): string {
  const unset: string[] = [];
  const expanded = text.replace(REFERENCE, (_, dollar?: string, name?: string, fallback?: string) => {
    if (dollar) return dollar;
    if (!name) {
      report('write a variable as ${NAME} or ${NAME:-default}, and a literal ${ as $${');
      return '';
    }
    // An env file saved on Windows leaves a carriage return on each value.
    const value = env[name]?.trim();
    if (value === undefined && fallback === undefined) unset.push(name);
    return value || (fallback ?? '');
  });
  if (unset.length > 0) {
    report(`the variable ${unset.join(' and ')} is not set; set it, or give a default: \${${unset[0]}:-default}`);
  }
  return expanded;
}
