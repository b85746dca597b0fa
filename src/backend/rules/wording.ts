import { formatCount } from '../../common/format.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { RuleDefinition } from '../store/rules/rules.js';

const UNITS: [number, string][] = [
  [DAY_MS, 'd'],
  [HOUR_MS, 'h'],
  [MINUTE_MS, 'min'],
];

/** Not rounded, since the user chose it: 26 hours are not "1 day". */
export function exactDuration(ms: number): string {
  const [unitMs, unit] = UNITS.find(([size]) => ms % size === 0) ?? [1000, 's'];
  return `${ms / unitMs} ${unit}`;
}

export function describeCondition(rule: RuleDefinition): string {
  const { text, pattern, source } = rule;
  const what = (pattern === undefined ? `"${text}"` : `/${pattern}/`) + (source ? ` in ${source}` : '');
  if ('absentForMs' in rule) return `${what} has not appeared for ${exactDuration(rule.absentForMs)}`;
  return `${what} appears${rule.count > 1 ? ` ${formatCount(rule.count)} times in ${exactDuration(rule.withinMs)}` : ''}`;
}

export function describeRule(rule: RuleDefinition): string {
  return describeCondition(rule) + (rule.servers.length > 0 ? `, on ${rule.servers.join(', ')}` : '');
}
