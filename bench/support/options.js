import { parseArgs } from 'node:util';

/** `--name value` for each of `defaults`, read as a number where the default is one. */
export function readOptions(defaults) {
  const options = Object.fromEntries(Object.keys(defaults).map((name) => [name, { type: 'string' }]));
  const given = Object.entries(parseArgs({ options }).values).map(([name, text]) => {
    if (typeof defaults[name] !== 'number') return [name, text];
    if (!/^\d+$/.test(text)) throw new Error(`--${name} must be a whole number.`);
    return [name, Number(text)];
  });
  return { ...defaults, ...Object.fromEntries(given) };
}
