import type { RulePreview, RuleView } from '../backend/api-types.js';
import { plural } from '../common/format.js';
import { type ClientOptions, callBackend } from './backend-connection.js';
import { printLine, printTable } from './output.js';

interface RuleOptions extends ClientOptions {
  text?: string;
  pattern?: string;
  server?: string[];
  servers?: string[];
  source?: string;
  count?: string;
  within?: string;
  absentFor?: string;
  severity?: string;
  dryRun?: boolean;
}

export async function addRuleCommand(name: string, options: RuleOptions): Promise<void> {
  const { dataDir, dryRun, server = [], servers = [], count, ...rest } = options;
  // A count that is not a number is sent as it is, so that the backend's error explains it.
  const body = { name, ...rest, servers: [...server, ...servers], count: Number(count) || count };
  if (dryRun) return printPreview(await callBackend(options, 'POST', '/api/rules/preview', body));
  const rule = await callBackend<RuleView & { preview: RulePreview }>(options, 'POST', '/api/rules', body);
  printLine(`Added ${rule.name}. It fires when ${rule.description}.`);
  printPreview(rule.preview);
}

export async function listRulesCommand(options: ClientOptions): Promise<void> {
  const { rules } = await callBackend<{ rules: RuleView[] }>(options, 'GET', '/api/rules');
  if (rules.length === 0)
    return printLine('No rules yet. Add one with: server-doctor-forwarder rule add NAME --text PHRASE');
  const when = ({ description, problem }: RuleView): string => description + (problem ? `. Suspended: ${problem}` : '');
  printTable([['NAME', 'SEVERITY', 'FIRES WHEN'], ...rules.map((rule) => [rule.name, rule.severity, when(rule)])]);
}

export async function removeRuleCommand(name: string, options: ClientOptions): Promise<void> {
  await callBackend(options, 'DELETE', `/api/rules/${encodeURIComponent(name)}`);
  printLine(`Removed ${name}.`);
}

function printPreview({ summary, servers }: RulePreview): void {
  printLine(summary);
  for (const { serverName, firings, matches } of servers) {
    printLine(`  ${serverName}: ${plural(firings, 'time')}, ${plural(matches, 'event')}`);
  }
}
