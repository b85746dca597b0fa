import { plural } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { listServerSummaries } from '../../diagnosis/summaries.js';
import type { ServerSummary } from '../../diagnosis/types.js';
import { LIST_BUDGET, takeWithin } from '../text/budget.js';
import { UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { lines, paragraphs } from '../text/layout.js';
import { isoTime } from '../text/times.js';
import { defineTool, suggestCall, type Tool } from './tool.js';

export const listServers: Tool = defineTool({
  name: 'list_servers',
  title: 'List servers',
  description:
    'Lists every registered server with its verdict for the last hour, worst first. ' +
    "Use it when you do not know a server's exact name, or when asked whether anything is wrong anywhere.",
  input: {},
  async answer(_args, { context, now }) {
    const servers = await listServerSummaries(context);
    if (servers.length === 0) return 'No server is registered yet. register_server adds one, given an admin token.';
    return renderServers('Servers', servers, now);
  },
});

export const listDemoServers: Tool = defineTool({
  name: 'list_demo_servers',
  title: 'List demo servers',
  description:
    'Lists the built-in sample servers with their health, never a real one. ' +
    'Use it when the user wants to try Server Doctor and has no server of their own set up.',
  input: {},
  async answer(_args, { context, now }) {
    const servers = await listServerSummaries(context, ({ demo }) => demo === 1);
    if (servers.length === 0) {
      return 'This backend has no demo servers. Start it with --demo, or run `server-doctor-forwarder demo`.';
    }
    return renderServers('Demo servers', servers, now);
  },
});

function renderServers(title: string, servers: ServerSummary[], now: number): string {
  const tally = [...groupBy(servers, ({ verdict }) => verdict)].map(([verdict, { length }]) => `${length} ${verdict}`);
  // In a large fleet, the names matter more than the reasons.
  const detailed = takeWithin(servers.map(renderServer), LIST_BUDGET / 2);
  const named = takeWithin(
    servers.slice(detailed.length).map(({ name, verdict }) => `- ${name}: ${verdict}`),
    LIST_BUDGET / 2,
  );
  const cut = servers.length - detailed.length - named.length;
  return paragraphs(
    `# ${title}\n${tally.join(', ')}, in the hour up to ${isoTime(now)}.`,
    lines(...detailed, ...named),
    cut > 0 &&
      `${plural(cut, 'more server')} cut for size, none worse off; \`server-doctor-forwarder server list\` names all.`,
    `The evidence: ${suggestCall('diagnose_server', { serverName: servers[0]?.name })}`,
    servers.some(({ evidence }) => evidence) && UNTRUSTED_NOTICE,
  );
}

function renderServer({ name, demo, verdict, reason, evidence, probeStatus }: ServerSummary): string {
  const about = demo ? ` (a demo, health ${probeStatus})` : '';
  return withEvidence(`- ${name}: ${verdict}${about}. ${reason}`, evidence ? [evidence] : [], 160);
}
