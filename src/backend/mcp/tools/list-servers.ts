import { formatDuration, plural } from '../../../common/format.js';
import { groupBy } from '../../../common/group-by.js';
import { isoTime } from '../../../common/time.js';
import { diagnoseFleet } from '../../diagnosis/fleet.js';
import type { Fleet, Question, ServerStatus } from '../../diagnosis/types.js';
import { toQuestion } from '../../diagnosis/verdict.js';
import { readLatestChecks } from '../../store/evidence/health.js';
import { UNTRUSTED_NOTICE, withEvidence } from '../text/fence.js';
import { LIST_BUDGET, lines, paragraphs, takeWithin } from '../text/layout.js';
import { describeRange, shortTime } from '../text/times.js';
import { parseQuestion, type RangeArguments, rangeArguments, repeatRange } from './arguments.js';
import { defineTool, suggestCall, type Tool } from './tool.js';

export const listServers: Tool = defineTool({
  name: 'list_servers',
  title: 'List servers',
  description:
    'Lists every registered server with its verdict, the likeliest origin of trouble first, and whose troubles began together. ' +
    "Use it when you do not know a server's exact name, or when asked whether anything is wrong anywhere.",
  input: rangeArguments,
  async answer(args, { context, now }) {
    const question = parseQuestion(args, now);
    const fleet = await diagnoseFleet(context, question);
    if (fleet.servers.length === 0)
      return 'No server is registered yet. register_server adds one, given an admin token.';
    return renderServers('Servers', fleet, question, repeatRange(args, question));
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
    const question = toQuestion({}, now);
    const servers = (await diagnoseFleet(context, question)).servers.filter(({ demo }) => demo);
    if (servers.length === 0) {
      return 'This backend has no demo servers. Start it with --demo, or run `server-doctor-forwarder demo`.';
    }
    const health = new Map<string, string>();
    for (const { id, name, verdict } of servers) {
      const [check] = verdict === 'unknown' ? [] : await readLatestChecks(context.store, id);
      health.set(name, check?.status ?? 'UNKNOWN');
    }
    return renderServers('Demo servers', { servers, together: [] }, question, {}, health);
  },
});

function renderServers(
  title: string,
  { servers, together }: Fleet,
  question: Question,
  asked: RangeArguments,
  health?: Map<string, string>,
): string {
  const tally = [...groupBy(servers, ({ verdict }) => verdict)].map(([verdict, { length }]) => `${length} ${verdict}`);
  const orders = together.slice(0, 3).map((trouble) => {
    const first = trouble[0]?.start ?? 0;
    const names = trouble
      .slice(0, 12)
      .map(({ name, start }, index) =>
        index === 0 ? `${name} at ${shortTime(start, question.until)}` : `${name} (+${formatDuration(start - first)})`,
      );
    return `Troubles that began together, in this order: ${names.join(', ')}${trouble.length > 12 ? ` and ${trouble.length - 12} more` : ''}.`;
  });
  // In a large fleet, the names matter more than the reasons.
  const detailed = takeWithin(
    servers.map((server) => renderServer(server, health?.get(server.name))),
    LIST_BUDGET / 2 - lines(...orders).length,
  );
  const named = takeWithin(
    servers.slice(detailed.length).map(({ name, verdict }) => `- ${name}: ${verdict}`),
    LIST_BUDGET / 2,
  );
  const cut = servers.length - detailed.length - named.length;
  return paragraphs(
    `# ${title}\n${tally.join(', ')}, ${question.isPast ? `at worst in ${describeRange(question)}` : `at ${isoTime(question.until)}`}. The likeliest origin of trouble is first.`,
    lines(...detailed, ...named),
    lines(...orders),
    cut > 0 &&
      `${plural(cut, 'more server')} cut for size, none worse off; \`server-doctor-forwarder server list\` names all.`,
    `The evidence: ${suggestCall('diagnose_server', { serverName: servers[0]?.name, ...asked })}`,
    servers.some(({ evidence }) => evidence) && UNTRUSTED_NOTICE,
  );
}

function renderServer({ name, demo, verdict, reason, evidence }: ServerStatus, health?: string): string {
  return withEvidence(
    `- ${name}: ${verdict}${demo ? ` (a demo${health ? `, health ${health}` : ''})` : ''}. ${reason}`,
    evidence ? [evidence] : [],
    160,
  );
}
