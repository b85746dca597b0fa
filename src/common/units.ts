import ms, { type StringValue } from 'ms';

/** Milliseconds for `10s`, `1.5 h` or `14d`. A bare number is refused, since it could be seconds or milliseconds. */
export function parseDuration(text: string): number | undefined {
  const trimmed = text.trim();
  return /^[\d.].*[a-z]$/i.test(trimmed) ? ms(trimmed as StringValue) : undefined;
}

/** Bytes for `256MB`, `5 GiB` or `512k`, in steps of 1,024. */
export function parseSize(text: string): number | undefined {
  const [, amount, prefix = ''] = /^(\d+(?:\.\d+)?) ?(?:([kmgt])(?:i?b)?|b)$/.exec(text.trim().toLowerCase()) ?? [];
  return amount ? Math.round(Number(amount) * 1024 ** ['', 'k', 'm', 'g', 't'].indexOf(prefix)) : undefined;
}

export const SWITCH_RULE = 'must be true or false';

export function parseSwitch(text: string): boolean | undefined {
  if (/^(?:true|yes|y|on|1)$/i.test(text.trim())) return true;
  return /^(?:false|no|n|off|0)$/i.test(text.trim()) ? false : undefined;
}
