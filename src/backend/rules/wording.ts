import { formatCount } from '../../common/format.js';
import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../common/time.js';
import type { RuleDefinition, RuleFilter } from '../store/rules/rules.js';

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

export function describeFilter({ text, pattern, source }: RuleFilter): string {
  return (pattern === undefined ? `"${text}"` : `/${pattern}/`) + (source ? ` in ${source}` : '');
}

export function describeRule(rule: RuleDefinition): string {
  const where = rule.servers.length > 0 ? `, on ${rule.servers.join(', ')}` : '';
  if ('absentForMs' in rule)
    return `${describeFilter(rule)} has not appeared for ${exactDuration(rule.absentForMs)}${where}`;
  const often = rule.count > 1 ? ` ${formatCount(rule.count)} times in ${exactDuration(rule.withinMs)}` : '';
  return `${describeFilter(rule)} appears${often}${where}`;
}
